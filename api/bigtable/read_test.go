package bigtable

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/bigtable/apiv2/bigtablepb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/model"
)

// write stores rows faster than protobuf text would.
func (h *harness) write(writes ...model.Write) {
	h.Helper()
	results, err := h.store.Write(h.ctx, storeTable, writes)
	h.ok(err)
	for _, result := range results {
		h.ok(result.Err)
	}
}

func numberedRows(count int, value string) []model.Write {
	writes := make([]model.Write, count)
	for i := range writes {
		writes[i] = model.Write{Key: fmt.Sprintf("%06d", i), Mutations: []model.Mutation{model.Set("f", "q", value).At(0)}}
	}
	return writes
}

func TestRowSets(t *testing.T) {
	h := start(t)
	h.put("a", "b", "b\x00", "c", "\xff")
	ranges := func(ranges ...string) string { return "rows {" + each("row_ranges", ranges...) + "} " }
	h.finds(`rows {}`, "a", "b", "b\x00", "c", "\xff")
	h.finds(ranges(`start_key_closed: "c" end_key_closed: ""`), "c", "\xff")
	h.finds(ranges(`start_key_open: "b" end_key_open: ""`), "b\x00", "c", "\xff")
	h.finds(ranges(`start_key_closed: "b" end_key_closed: "b"`), "b")
	h.finds(ranges(`start_key_open: "a" end_key_open: "c"`), "b", "b\x00")
	h.finds(ranges(`start_key_open: "b" end_key_open: "b\0"`))
	overlapping := `rows {row_keys: ["c", "a", "c", "x"] row_ranges {end_key_closed: "b"} row_ranges {end_key_open: "b"}} `
	h.finds(overlapping, "a", "b", "c")
	h.finds(overlapping+`reversed: true rows_limit: 2`, "c", "b")

	for _, request := range []string{
		ranges(`start_key_closed: "z" end_key_open: "a"`), ranges(`start_key_open: "b" end_key_closed: "b"`),
		`rows {row_keys: ""}`, `rows_limit: -1`,
	} {
		h.fails(failure(h.read(request)), codes.InvalidArgument, "")
	}
}

func TestFilters(t *testing.T) {
	const empty, newer, older, binary = "r f:@0=", "r f:a@2000=x", "r f:a@1000=\n", "r g:b@0=\x80"
	h := start(t)
	h.ok(h.mutate("r", set("g:b", 0, "\x80"), set("f:a", 1000, "\n"), set("f:a", 2000, "x"), set("f:", 0, "")))
	twice := `interleave {filters {pass_all_filter: true} filters {}}`
	ifAny := func(predicate string) string {
		return `condition {predicate_filter {` + predicate + `} true_filter {family_name_regex_filter: "g"}}`
	}
	chain := func(links ...string) string { return "chain {" + each("filters", links...) + "}" }
	for filter, want := range map[string][]string{
		``:                                   {empty, newer, older, binary},
		`block_all_filter: true`:             nil,
		`row_key_regex_filter: "r."`:         nil,
		`column_qualifier_regex_filter: "a"`: {newer, older},
		`value_regex_filter: "|a"`:           {empty},
		`value_regex_filter: "\x80"`:         {binary},
		`value_regex_filter: "."`:            {newer, binary},
		`value_regex_filter: "\\C"`:          {newer, older, binary},
		`value_bitmask_filter {mask: "\10"}`: {newer, older},
		`cells_per_column_limit_filter: 1`:   {empty, newer, binary},
		`cells_per_row_limit_filter: 1`:      {empty},
		`row_sample_filter: 1e-300`:          nil,

		`column_range_filter {family_name: "f" start_qualifier_open: ""}`:                  {newer, older},
		`column_range_filter {family_name: "f" end_qualifier_closed: ""}`:                  {empty},
		`column_range_filter {family_name: "f" end_qualifier_open: ""}`:                    nil,
		`column_range_filter {family_name: "missing"}`:                                     nil,
		`value_range_filter {start_value_open: "\n" end_value_closed: "x"}`:                {newer},
		`timestamp_range_filter {start_timestamp_micros: 1000 end_timestamp_micros: 2000}`: {older},

		chain(`family_name_regex_filter: "g"`, twice):                                    {binary, binary},
		chain(twice, `cells_per_row_offset_filter: 1`, `cells_per_row_limit_filter: 3`):  {empty, newer, newer},
		chain(`value_regex_filter: "x"`, `strip_value_transformer: true`):                {"r f:a@2000="},
		chain(`value_regex_filter: "x"`, `apply_label_transformer: "l"`):                 {newer + "[l]"},
		chain(`cells_per_row_offset_filter: 3`, `sink: true`, `block_all_filter: true`):  {binary},
		ifAny(`cells_per_row_offset_filter: 3`):                                          {binary},
		ifAny(`cells_per_row_offset_filter: 4`):                                          nil,
		`condition {predicate_filter {block_all_filter: true} false_filter {chain {}} }`: {empty, newer, older, binary},
	} {
		h.holds("filter {"+filter+"}", want...)
	}
}

func TestABadFilterFailsOnAnEmptyTable(t *testing.T) {
	h := start(t)
	for _, filter := range []string{
		`value_regex_filter: "("`, `family_name_regex_filter: "f:"`, `pass_all_filter: false`, `row_sample_filter: 1.5`,
		`cells_per_row_limit_filter: -1`, `apply_label_transformer: "A"`, `condition {true_filter {sink: true}}`,
		`value_range_filter {start_value_closed: "z" end_value_open: "a"}`,
		`chain {filters {block_all_filter: true} filters {row_key_regex_filter: "*"}}`,
		`value_bitmask_filter {mask: "` + strings.Repeat("m", maxFilterBytes) + `"}`,
		strings.Repeat("chain {filters {", 21) + strings.Repeat("}}", 21),
	} {
		h.fails(failure(h.read("filter {"+filter+"}")), codes.InvalidArgument, "")
	}
	fromTheFuture := &bigtablepb.RowFilter{}
	fromTheFuture.ProtoReflect().SetUnknown([]byte{0xf8, 0x07, 1})
	h.fails(failure(drain(h.data.ReadRows(h.ctx, &bigtablepb.ReadRowsRequest{TableName: testTable, Filter: fromTheFuture}))),
		codes.Unimplemented, "filter")
}

func TestMessagesHoldWholeRows(t *testing.T) {
	h := start(t)
	h.write(numberedRows(2500, strings.Repeat("v", 1000))...)
	wide := model.Write{Key: "001000 wide"}
	for i := range 30_000 {
		wide.Mutations = append(wide.Mutations, model.Set("f", fmt.Sprintf("%05d", i), strings.Repeat("w", 110)).At(0))
	}
	h.write(wide) // with the rows before it, more than the 4 MiB that a client accepts in one message
	cells := h.cells("")
	if len(cells) != 32_500 || !slices.IsSorted(slices.DeleteFunc(cells, func(c string) bool { return strings.HasPrefix(c, "001000") })) {
		t.Errorf("read %d cells, want 32500 in order", len(cells))
	}
}

func TestASliceOfAWideRowSeeks(t *testing.T) {
	h := start(t)
	wide := model.Write{Key: "r", Mutations: []model.Mutation{model.Set("g", "q", "")}}
	for i := range 10_000 {
		wide.Mutations = append(wide.Mutations, model.Set("f", fmt.Sprintf("%04d", i), ""))
	}
	h.write(wide)
	for filter, cells := range map[string]int{
		`column_range_filter {family_name: "f" start_qualifier_closed: "5000" end_qualifier_open: "5100"}`: 100,
		`column_qualifier_regex_filter: "0042|9000"`:                                                       2,
		`column_qualifier_regex_filter: "500.*"`:                                                           10,
		`family_name_regex_filter: "g"`:                                                                    1,
		`cells_per_row_limit_filter: 5`:                                                                    5,
	} {
		responses, err := h.read(`request_stats_view: REQUEST_STATS_FULL filter {` + filter + `}`)
		h.ok(err)
		h.equal(responses[len(responses)-1].RequestStats.GetFullReadStatsView().ReadIterationStats,
			fmt.Sprintf("rows_seen_count: 1 rows_returned_count: 1 cells_seen_count: %d cells_returned_count: %[1]d", cells))
	}
}

func TestALongScanReportsProgressIfAsked(t *testing.T) {
	h := start(t)
	h.write(numberedRows(model.MaxMutations, "")...)
	const request = `filter {value_regex_filter: "absent"}`
	if responses, err := h.read(request); err != nil || len(responses) > 0 {
		t.Errorf("a client that did not ask got %v, %v", responses, err)
	}
	flags, err := proto.Marshal(&bigtablepb.FeatureFlags{LastScannedRowResponses: true})
	h.ok(err)
	h.ctx = metadata.AppendToOutgoingContext(h.ctx, "bigtable-features", base64.URLEncoding.EncodeToString(flags))
	responses, err := h.read(request)
	h.ok(err)
	last := ""
	for _, response := range responses {
		if key := string(response.LastScannedRowKey); key > last && len(response.Chunks) == 0 {
			last = key
		} else {
			t.Fatalf("after %q came %v", last, response)
		}
	}
	if last == "" {
		t.Error("no progress was reported")
	}
}

func TestARowOverTheLimitIsReadInParts(t *testing.T) {
	h := serveBehind(t, start(t).store, admission.NewGate(10, 1<<20, time.Minute))
	h.put("a")
	value := strings.Repeat("v", 3<<20) // itself over the limit
	for i := 41; i <= 42; i++ {
		h.write(model.Write{Key: "huge", Mutations: []model.Mutation{model.Set("f", fmt.Sprint(i), value).At(0)}})
	}
	responses, err := h.read("")
	h.fails(err, codes.FailedPrecondition, `"huge"`)
	if len(responses) != 1 || len(responses[0].Chunks) != 1 {
		t.Errorf("got %d messages, want one with just the row before", len(responses))
	}
	if cells := h.cells(`filter {column_qualifier_regex_filter: "42"}`); len(cells) != 1 || cells[0] != "huge f:42@0="+value {
		t.Errorf("a filtered read gave %d cells, want the one", len(cells))
	}
}

func TestSampleRowKeys(t *testing.T) {
	h := start(t)
	h.ok(h.create("split", `initial_splits {key: "d"} initial_splits {key: "m"} initial_splits {key: "t"}`))
	split := `table_name: "` + testInstance + `/tables/split" `
	for request, want := range map[string][]string{
		``:    {""},
		split: {"d", "m", "t", ""},
		split + `row_range {start_key_closed: "d" end_key_open: "p"}`: {"m", "p"},
		split + `row_range {end_key_closed: "m"}`:                     {"d", "m"},
	} {
		samples, err := drain(h.data.SampleRowKeys(h.ctx, parse(t, &bigtablepb.SampleRowKeysRequest{TableName: testTable}, request)))
		h.ok(err)
		var keys []string
		for i, sample := range samples {
			if keys = append(keys, string(sample.RowKey)); i > 0 && sample.OffsetBytes <= samples[i-1].OffsetBytes {
				t.Errorf("offsets do not rise: %v", samples)
			}
		}
		if !slices.Equal(keys, want) {
			t.Errorf("{%s} gave %q, want %q", request, keys, want)
		}
	}
}
