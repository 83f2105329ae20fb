package bigtable

import (
	"fmt"
	"strings"
	"testing"

	"cloud.google.com/go/bigtable/apiv2/bigtablepb"
	"google.golang.org/protobuf/proto"

	"github.com/tartandb/tartan/model"
)

func BenchmarkEncodeRow(b *testing.B) {
	cells := make([]model.Cell, 10)
	for i := range cells {
		cells[i] = model.Cell{Family: "f", Qualifier: fmt.Sprint("field", i), Timestamp: 1e15, Value: strings.Repeat("v", 100)}
	}
	var chunks chunkEncoder
	b.ReportAllocs()
	for b.Loop() {
		chunks.encoded = chunks.encoded[:0]
		for i := range cells {
			chunks.add("user0000000001", &cells[i], i == len(cells)-1)
		}
	}
}

func BenchmarkDecodeThousandRows(b *testing.B) {
	entry := `row_key: "user0000000001" ` + strings.Repeat(each("mutations", set("f:field0", 1e15, strings.Repeat("v", 100))), 10)
	data, err := proto.Marshal(parse(b, &bigtablepb.MutateRowsRequest{}, strings.Repeat(each("entries", entry), 1000)))
	if err != nil {
		b.Fatal(err)
	}
	for name, decode := range map[string]func() error{
		"in place": func() error {
			request, err := decodeBulkRequest(data)
			request.release()
			return err
		},
		"generated": func() error { return proto.Unmarshal(data, &bigtablepb.MutateRowsRequest{}) },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := decode(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
