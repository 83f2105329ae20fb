package bigtable

import (
	"slices"
	"testing"

	"cloud.google.com/go/bigtable/apiv2/bigtablepb"
	"google.golang.org/protobuf/proto"

	"github.com/tartandb/tartan/model"
)

// agrees compares a decoded write with the generated decoder's row.
func agrees(write model.Write, refusal error, key []byte, mutations []*bigtablepb.Mutation, idempotency *bigtablepb.Idempotency) bool {
	want, err := new(batch).addAll(mutations)
	token, tokenErr := tokenOf(idempotency)
	if err != nil || tokenErr != nil {
		return refusal != nil
	}
	return refusal == nil && write.Key == string(key) && write.Token == token && slices.Equal(write.Mutations, want)
}

// FuzzSingleRequest holds the hand-written decoder against the generated one.
func FuzzSingleRequest(f *testing.F) {
	seed, err := proto.Marshal(parse(f, &bigtablepb.MutateRowRequest{TableName: testTable}, `authorized_view_name: "v" row_key: "r"
		idempotency {token: "12345678"} `+each("mutations", set("f:q", -1, "v"), `delete_from_row {}`)))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		got, write, err := decodeSingleRequest(data)
		var want bigtablepb.MutateRowRequest
		if proto.Unmarshal(data, &want) == nil && (got.table != want.TableName || got.view != want.AuthorizedViewName ||
			!agrees(write, err, want.RowKey, want.Mutations, want.Idempotency)) {
			t.Fatalf("got %+v, %+v, %v; want %v", got, write, err, &want)
		}
	})
}

// FuzzBulkRequest is FuzzSingleRequest for MutateRows.
func FuzzBulkRequest(f *testing.F) {
	for _, mutation := range []string{set("f:q", -1, "v"), set("f:", 1234, "") + " timestamp_origin: 2", `delete_from_row {}`, ""} {
		seed, err := proto.Marshal(parse(f, &bigtablepb.MutateRowsRequest{TableName: testTable},
			`authorized_view_name: "v" entries {row_key: "r" idempotency {token: "12345678"} `+each("mutations", mutation, set("g:q", 0, "w"))+`}`))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := decodeBulkRequest(data)
		var want bigtablepb.MutateRowsRequest
		if proto.Unmarshal(data, &want) != nil || !slices.ContainsFunc(want.Entries, func(e *bigtablepb.MutateRowsRequest_Entry) bool {
			return len(e.Mutations) > 0
		}) {
			return
		}
		if err != nil || got.table != want.TableName || got.view != want.AuthorizedViewName || len(got.writes) != len(want.Entries) {
			t.Fatalf("got %+v, %v; want %v", got, err, &want)
		}
		for i, entry := range want.Entries {
			if write := got.writes[i]; !agrees(write, got.refused[i], entry.RowKey, entry.Mutations, entry.Idempotency) {
				t.Fatalf("entry %d is %+v, %v; want %v", i, write, got.refused[i], entry)
			}
		}
	})
}
