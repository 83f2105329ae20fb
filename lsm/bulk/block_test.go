package bulk_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/lsm/bulk"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/sstable"
)

func TestAColumnMustDeclareItsTrueSize(t *testing.T) {
	table, err := model.Table{Name: "t", Families: []model.Family{{Name: "f"}}}.Created(1)
	if err != nil {
		t.Fatal(err)
	}
	var builder column.Builder
	builder.Add(0, strings.Repeat("v", 5000))
	v := builder.Build(1)
	packed, size := new(sstable.Packer).Pack(v), len(v.AppendTo(nil))
	text := func(n int) string { return string(binary.AppendUvarint(nil, uint64(n))) }
	header := len(text(v.Rows)) + len(v.Stats.AppendTo(nil)) + 1
	for declared, want := range map[int]error{
		size: nil, size - 1: model.ErrInvalid, size + 1: model.ErrInvalid, bulk.MaxColumnarBytes + 1: model.ErrTooLarge,
	} {
		t.Run(fmt.Sprint(declared), func(t *testing.T) {
			changed := packed[:header] + text(declared) + packed[header+len(text(size)):]
			block := bulk.Columnar(column.NewStrings([]string{"row"}), []bulk.PackedColumn{{Family: "f", Qualifier: "q", Packed: changed}})
			if err := new(bulk.Rows).Decode(block, &table, model.Range{}, func() {}); !errors.Is(err, want) {
				t.Errorf("a column of %d bytes gave %v, want %v", size, err, want)
			}
		})
	}
}
