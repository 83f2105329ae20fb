package bigtable

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/bigtable/apiv2/bigtablepb"
	"google.golang.org/grpc/codes"

	"github.com/tartandb/tartan/model"
)

func (h *harness) change(rules ...string) (*bigtablepb.ReadModifyWriteRowResponse, error) {
	return h.data.ReadModifyWriteRow(h.ctx,
		parse(h, &bigtablepb.ReadModifyWriteRowRequest{TableName: testTable, RowKey: []byte("r")}, each("rules", rules...)))
}

func (h *harness) check(request string) (*bigtablepb.CheckAndMutateRowResponse, error) {
	return h.data.CheckAndMutateRow(h.ctx, parse(h, &bigtablepb.CheckAndMutateRowRequest{TableName: testTable, RowKey: []byte("r")}, request))
}

// bulk returns the code of each entry.
func (h *harness) bulk(entries ...string) ([]codes.Code, error) {
	responses, err := drain(h.data.MutateRows(h.ctx, parse(h, &bigtablepb.MutateRowsRequest{TableName: testTable}, each("entries", entries...))))
	outcomes := slices.Repeat([]codes.Code{codes.Unimplemented}, len(entries))
	for _, response := range responses {
		for _, entry := range response.Entries {
			outcomes[entry.Index] = codes.Code(entry.Status.Code)
		}
	}
	return outcomes, err
}

func int64Bytes(n byte) string { return "\x00\x00\x00\x00\x00\x00\x00" + string([]byte{n}) }

func TestARowChangesAllOrNone(t *testing.T) {
	h := start(t)
	h.fails(h.mutate("r", set("f:a", 0, "x"), set("missing:a", 0, "x")), codes.NotFound, "missing")
	h.fails(failure(h.change(column("f:a")+` append_value: "x"`, column("missing:a")+` increment_amount: 1`)), codes.NotFound, "missing")
	h.holds("")

	h.ok(h.mutate("r", set("f:short", 0, "1")))
	h.fails(failure(h.change(column("f:a")+` append_value: "x"`, column("f:short")+` increment_amount: 1`)), codes.FailedPrecondition, "")
	h.holds("", "r f:short@0=1")
}

func TestRefusedWrites(t *testing.T) {
	h := start(t)
	h.fails(h.mutate("", set("f:a", 0, "x")), codes.InvalidArgument, "Row keys must be non-empty")
	h.fails(h.mutate(strings.Repeat("k", model.MaxKeyBytes+1), set("f:a", 0, "x")), codes.InvalidArgument, "over the limit")
	h.fails(h.mutate("r"), codes.InvalidArgument, "No mutations provided")
	h.fails(h.mutate("r", ""), codes.InvalidArgument, "empty")
	h.fails(h.mutate("r", `delete_from_column {`+column("f:a")+` time_range {start_timestamp_micros: 2000 end_timestamp_micros: 1000}}`),
		codes.InvalidArgument, "2000")
	h.fails(failure(h.check(`predicate_filter {pass_all_filter: true}`)), codes.InvalidArgument, "No mutations provided")
	h.fails(failure(h.check(`predicate_filter {value_regex_filter: "("} false_mutations {`+set("f:a", 0, "x")+`}`)), codes.InvalidArgument, "pattern")
	h.fails(failure(h.change()), codes.InvalidArgument, "")
	h.fails(failure(h.change(column("f:a"))), codes.InvalidArgument, "append_value")
	h.fails(failure(h.bulk()), codes.InvalidArgument, "No mutations provided")
	h.fails(h.mutateWith(`table_name: "t"`), codes.InvalidArgument, "projects/P")
	h.fails(h.mutateWith(`authorized_view_name: "v"`), codes.Unimplemented, "views")
	h.fails(h.mutateWith(`table_name: "`+testTable+`2" row_key: "r" mutations {delete_from_row {}}`), codes.NotFound, "t2")
	h.holds("")
}

func TestTimestamps(t *testing.T) {
	const generated = " timestamp_origin: CLIENT_AUTO_GENERATED"
	h := start(t)
	h.fails(h.mutate("r", set("f:a", 1234, "x")), codes.InvalidArgument, "1234")
	h.fails(h.mutate("r", set("f:a", 1234, "x")+generated, set("f:b", 5678, "x")), codes.InvalidArgument, "5678")
	h.fails(h.mutate("r", set("f:a", -2, "x")), codes.InvalidArgument, "-2")
	h.ok(h.mutate("r", set("f:a", 1234, "x")+generated, set("f:a", 0, "zero")))
	h.holds("", "r f:a@1000=x", "r f:a@0=zero")

	before := time.Now().Truncate(time.Millisecond).UnixMicro()
	h.ok(h.mutate("s", set("f:a", -1, "")))
	responses, err := h.read(`rows {row_keys: "s"}`)
	h.ok(err)
	if got := responses[0].Chunks[0].TimestampMicros; got < before || got > time.Now().UnixMicro()+1000 || got%1000 != 0 {
		t.Errorf("the server's time is %d, want whole milliseconds from %d on", got, before)
	}

	h.ok(h.create("micro", `table {granularity: MICROS column_families {key: "f" value {}}}`))
	micro := `table_name: "` + testInstance + `/tables/micro" `
	h.ok(h.mutateWith(micro + `row_key: "r" ` + each("mutations", set("f:a", 1234, "x"), set("f:a", 5678, "y")+generated)))
	h.holds(micro, "r f:a@5678=y", "r f:a@1234=x")
}

func TestDeletes(t *testing.T) {
	h := start(t)
	h.ok(h.mutate("r", set("f:a", 5000, "old")))
	h.ok(h.store.Flush(h.ctx, storeTable))
	h.ok(h.mutate("r", `delete_from_row {}`))
	h.ok(h.mutate("r", set("f:a", 1000, "1")))
	h.holds("", "r f:a@1000=1")

	h.ok(h.mutate("r", set("f:a", 2000, "2"), set("f:a", 3000, "3"), set("f:b", 0, ""), set("g:a", 0, ""),
		`delete_from_column {`+column("f:a")+` time_range {start_timestamp_micros: 2000 end_timestamp_micros: 3000}}`,
		`delete_from_column {`+column("f:b")+`}`, `delete_from_family {family_name: "g"}`))
	h.holds("", "r f:a@3000=3", "r f:a@1000=1")
}

func TestAHiddenVersionNeverReturns(t *testing.T) {
	h := start(t)
	h.ok(h.mutate("r", set("one:a", 1000, "1")))
	h.ok(h.store.Flush(h.ctx, storeTable))
	h.ok(h.mutate("r", set("one:a", 2000, "2")))
	h.ok(h.mutate("r", `delete_from_column {`+column("one:a")+` time_range {start_timestamp_micros: 2000}}`))
	h.holds("")
	h.ok(h.store.Compact(h.ctx, storeTable))
	h.holds("")
}

func TestCheckAndMutateRow(t *testing.T) {
	h := start(t)
	matches := func(predicate string, want bool) {
		t.Helper()
		response, err := h.check(predicate + ` true_mutations {` + set("f:a", 0, "true") + `} false_mutations {` + set("f:a", 0, "false") + `}`)
		h.ok(err)
		if response.PredicateMatched != want {
			t.Errorf("{%s} matched: %v", predicate, !want)
		}
		h.holds("", fmt.Sprint("r f:a@0=", want))
	}
	matches(``, false)
	matches(``, true)
	matches(`predicate_filter {block_all_filter: true}`, false)
	matches(`predicate_filter {value_regex_filter: "false"}`, true)
	matches(`predicate_filter {cells_per_row_offset_filter: 1}`, false)
}

func TestReadModifyWriteRow(t *testing.T) {
	const future = "9000000000000000"
	h := start(t)
	h.ok(h.mutate("r", set("f:n", 9e15, int64Bytes(1)), set("g:s", 9e15, "a")))
	response, err := h.change(column("g:s")+` append_value: "b"`, column("f:n")+` increment_amount: 5`, column("f:n")+` increment_amount: -2`)
	h.ok(err)
	h.equal(response, `row {key: "r"
		families {name: "f" columns {qualifier: "n" cells {timestamp_micros: `+future+` value: "\0\0\0\0\0\0\0\4"}}}
		families {name: "g" columns {qualifier: "s" cells {timestamp_micros: `+future+` value: "ab"}}}}`)
}

func aggregate(kind, family, input string) string {
	return fmt.Sprintf(`%s {family_name: %q column_qualifier {raw_value: "n"} timestamp {raw_timestamp_micros: 0} input {%s}}`, kind, family, input)
}

func TestAggregates(t *testing.T) {
	h := start(t)
	h.ok(h.modify(`id: "min" create {`+aggregateType("min")+`}`, `id: "max" create {`+aggregateType("max")+`}`))
	for _, family := range []string{"max", "min", "sum"} {
		h.ok(h.mutate("r", aggregate("add_to_cell", family, "int_value: 5"), aggregate("merge_to_cell", family, "")))
		h.ok(h.mutate("r", aggregate("merge_to_cell", family, fmt.Sprintf("raw_value: %q", int64Bytes(3)))))
	}
	h.holds("", "r max:n@0="+int64Bytes(5), "r min:n@0="+int64Bytes(3), "r sum:n@0="+int64Bytes(8))
	h.fails(h.mutate("r", aggregate("add_to_cell", "f", "int_value: 1")), codes.InvalidArgument, "not an aggregate")
	h.fails(h.mutate("r", aggregate("add_to_cell", "sum", `raw_value: "1"`)), codes.InvalidArgument, "8 big-endian")
}

func TestIdempotencyTokens(t *testing.T) {
	h := start(t)
	add := `row_key: "r" mutations {` + aggregate("add_to_cell", "sum", "int_value: 5") + `} `
	for range 2 {
		h.ok(h.mutateWith(add + `idempotency {token: "12345678"}`))
		h.ok(failure(h.bulk(add + `idempotency {token: "abcdefgh"}`)))
	}
	h.fails(h.mutateWith(add+`idempotency {token: "short"}`), codes.InvalidArgument, "8 bytes")
	h.fails(h.mutateWith(add+`idempotency {token: "87654321" start_time {seconds: 1}}`), codes.FailedPrecondition, "expired")
	h.holds("", "r sum:n@0="+int64Bytes(10))
}

func TestMutateRowsReportsEachEntry(t *testing.T) {
	h := start(t)
	entry := func(key string, mutations ...string) string {
		return fmt.Sprintf("row_key: %q ", key) + each("mutations", mutations...)
	}
	const many = 3000
	outcomes, err := h.bulk(append(slices.Repeat([]string{entry("a", set("f:q", 0, ""))}, many),
		entry("b", set("f:q", 0, ""), set("missing:q", 0, "")),
		entry("c", set("f:q", 0, ""), ""),
		entry("d", set("g:q", 0, ""), `delete_from_row {}`, set("f:q", 999, "")+" timestamp_origin: CLIENT_AUTO_GENERATED"),
		entry("", set("f:q", 0, "")),
	)...)
	h.ok(err)
	if want := append(make([]codes.Code, many), codes.NotFound, codes.InvalidArgument, codes.OK, codes.InvalidArgument); !slices.Equal(outcomes, want) {
		t.Errorf("the last outcomes are %v, want %v", outcomes[many-1:], want[many-1:])
	}
	h.finds("", "a", "d")
}

// failingStore gives every write the same error.
type failingStore struct {
	model.Store
	err error
}

func (s failingStore) Write(_ context.Context, _ string, writes []model.Write) ([]model.WriteResult, error) {
	return slices.Repeat([]model.WriteResult{{Err: s.err}}, len(writes)), nil
}

func TestClientsRetryOnlyDefiniteRefusals(t *testing.T) {
	for cause, want := range map[error]codes.Code{
		model.ErrOutcomeUnknown.Errorf("waiting: %w", context.DeadlineExceeded): codes.Unknown,
		model.ErrDiskFull.Errorf("no room"):                                     codes.FailedPrecondition,
		model.ErrCorrupt.Errorf("bad \xff byte"):                                codes.DataLoss,
		model.ErrUnavailable.Errorf("no leader"):                                codes.Unavailable,
	} {
		h := serve(t, failingStore{err: cause})
		h.fails(h.mutate("r", `delete_from_row {}`), want, "")
		if outcomes, err := h.bulk(`row_key: "r" mutations {delete_from_row {}}`); err != nil || outcomes[0] != want {
			t.Errorf("%v in MutateRows: %v, %v; want %v", cause, outcomes, err, want)
		}
	}
}
