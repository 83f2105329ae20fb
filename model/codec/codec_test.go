package codec

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/tartandb/tartan/model"
)

// Few distinct names make the encoder refer to earlier columns often.
var (
	names   = rapid.SampledFrom([]string{"", "a", "b", "c", "\x00\xff", strings.Repeat("long", 40)})
	numbers = rapid.OneOf(rapid.Just[int64](0), rapid.Just(model.ServerTime), rapid.Int64())
	ranges  = rapid.Custom(func(t *rapid.T) model.Range {
		return model.Range{Start: names.Draw(t, "start"), End: names.Draw(t, "end")}
	})
	times = rapid.Custom(func(t *rapid.T) model.TimeRange {
		return model.TimeRange{Start: numbers.Draw(t, "start"), End: numbers.Draw(t, "end")}
	})
	cells = rapid.SliceOf(rapid.Custom(func(t *rapid.T) model.Cell {
		return model.Cell{Family: names.Draw(t, "family"), Qualifier: names.Draw(t, "qualifier"),
			Timestamp: numbers.Draw(t, "timestamp"), Value: names.Draw(t, "value"), Label: names.Draw(t, "label")}
	}))
	mutations = rapid.SliceOf(rapid.Custom(func(t *rapid.T) model.Mutation {
		return model.Mutation{Kind: model.MutationKind(rapid.Byte().Draw(t, "kind")), Family: names.Draw(t, "family"),
			Qualifier: names.Draw(t, "qualifier"), QualifierEnd: names.Draw(t, "end"), Times: times.Draw(t, "times"),
			Timestamp: numbers.Draw(t, "timestamp"), Value: names.Draw(t, "value"), Delta: numbers.Draw(t, "delta")}
	}))
)

func drawFilter(t *rapid.T, depth int) model.Filter {
	f := model.Filter{Kind: model.FilterKind(rapid.Byte().Draw(t, "kind")), Pattern: names.Draw(t, "pattern"),
		Family: names.Draw(t, "family"), Range: ranges.Draw(t, "range"), Times: times.Draw(t, "times"),
		Count: rapid.Int().Draw(t, "count"), Probability: rapid.Float64().Draw(t, "probability")}
	for range rapid.IntRange(0, depth).Draw(t, "filters") {
		f.Filters = append(f.Filters, drawFilter(t, depth-1))
	}
	return f
}

func drawCondition(t *rapid.T, depth int) model.Condition {
	c := model.Condition{Kind: model.ConditionKind(rapid.IntRange(0, 5).Draw(t, "kind")), Negate: rapid.Bool().Draw(t, "negate")}
	columns := []model.Columns{{Family: names.Draw(t, "family"), Qualifiers: ranges.Draw(t, "qualifiers")}}
	switch c.Kind {
	case model.ConditionFilter:
		c.Filter = drawFilter(t, depth)
	case model.ConditionAll, model.ConditionAny:
		for range rapid.IntRange(0, depth).Draw(t, "parts") {
			c.Parts = append(c.Parts, drawCondition(t, depth-1))
		}
	case model.ConditionNumber:
		c.Columns, c.Order, c.Number = columns, model.Order(rapid.Byte().Draw(t, "order")), names.Draw(t, "number")
	case model.ConditionUnchanged:
		c.Columns, c.Digest = columns, rapid.Uint64().Draw(t, "digest")
	}
	return c
}

func checkDecoded[T any](t rapid.TB, want, got T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateNaNs()); diff != "" {
		t.Fatal(diff)
	}
}

func encodeRows(encoder *RowEncoder, rows []model.Row) string {
	for _, row := range rows {
		encoder.Add(row)
	}
	return String(encoder.Take())
}

func decodeRows(decoder *RowDecoder, data string) (rows []model.Row, err error) {
	err = decoder.Decode(data, func(row model.Row) error {
		rows = append(rows, row.Clone())
		clear(row.Cells) // a consumer may do what it likes with the cells
		return nil
	})
	return rows, err
}

func TestWritesRoundTrip(t *testing.T) {
	var decoder WriteDecoder
	rapid.Check(t, func(t *rapid.T) {
		writes := rapid.SliceOf(rapid.Custom(func(t *rapid.T) model.Write {
			w := model.Write{Key: names.Draw(t, "key"), Token: names.Draw(t, "token"),
				Mutations: mutations.Draw(t, "then"), Else: mutations.Draw(t, "else")}
			if rapid.Bool().Draw(t, "conditional") {
				w.If = new(drawCondition(t, 2))
			}
			return w
		})).Draw(t, "writes")
		writes = slices.Concat(writes, writes[len(writes)/2:], writes[len(writes)/2:])
		data := String(AppendWrites(nil, writes))
		got, err := decoder.Decode(data)
		checkDecoded(t, writes, got, err)
		if pieces := WritePieces(writes, rapid.IntRange(1, 5).Draw(t, "apart")); string(slices.Concat(pieces...)) != data {
			t.Fatalf("the pieces %q are not %q", pieces, data)
		}
		got, err = decoder.Decode(data + data)
		checkDecoded(t, slices.Concat(writes, writes), got, err)
		if len(writes) == 0 {
			return
		}
		if _, err := decoder.Decode(data[:rapid.IntRange(1, len(data)-1).Draw(t, "cut")]); !errors.Is(err, model.ErrCorrupt) {
			t.Fatalf("a truncated batch gave %v", err)
		}
	})
}

func TestRowsRoundTrip(t *testing.T) {
	var encoder RowEncoder
	var decoder RowDecoder
	rapid.Check(t, func(t *rapid.T) {
		var rows []model.Row
		for _, full := range rapid.SliceOf(cells).Draw(t, "rows") {
			for range rapid.IntRange(1, 4).Draw(t, "similar rows") {
				sparse := slices.DeleteFunc(slices.Clone(full), func(model.Cell) bool { return rapid.IntRange(0, 5).Draw(t, "drop") == 5 })
				rows = append(rows, model.Row{Key: names.Draw(t, "key"), Cells: sparse, Partial: rapid.Bool().Draw(t, "partial")})
			}
		}
		got, err := decodeRows(&decoder, encodeRows(&encoder, rows))
		checkDecoded(t, rows, got, err)
	})
}

func TestReadRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		read := rapid.MakeCustom[model.Read](rapid.MakeConfig{Types: map[reflect.Type]*rapid.Generator[any]{
			reflect.TypeFor[model.Condition](): rapid.Custom(func(t *rapid.T) model.Condition { return drawCondition(t, 2) }).AsAny(),
			reflect.TypeFor[model.Filter]():    rapid.Custom(func(t *rapid.T) model.Filter { return drawFilter(t, 3) }).AsAny(),
		}}).Draw(t, "read")
		got, err := DecodeRead(String(AppendRead(nil, &read)))
		checkDecoded(t, read, got, err)
	})
}

func TestResultsKeepCodesAndText(t *testing.T) {
	results := []model.WriteResult{
		{Matched: true, Cells: []model.Cell{{Family: "f", Qualifier: "n", Timestamp: 7, Value: "3"}}},
		{Err: model.ErrNotFound.Errorf("no 100%% \xff")},
		{Err: context.DeadlineExceeded},
		{},
	}
	got, err := DecodeResults(String(AppendResults(nil, results)))
	if err != nil || len(got) != len(results) {
		t.Fatal(got, err)
	}
	for i, kind := range []error{nil, model.ErrNotFound, context.DeadlineExceeded, nil} {
		if !errors.Is(got[i].Err, kind) || fmt.Sprint(got[i]) != fmt.Sprint(results[i]) {
			t.Errorf("got %v, want %v", got[i], results[i])
		}
	}
}

// These are the examples in docs/formats/batch.md. Stored logs and backups depend on them.
func TestStoredFormIsStable(t *testing.T) {
	writes := AppendWrites(nil, []model.Write{
		{Key: "a", Mutations: []model.Mutation{model.Set("f", "x", "1"), model.Set("f", "y", "2")}},
		{Key: "b", Mutations: []model.Mutation{model.Increment("f", "y", 3)}, Token: "t"},
	})
	checkDecoded(t, "02"+"01610002"+"0801660178010131"+"0101790132"+"01620801"+"5c02000506"+"0174", hex.EncodeToString(writes), nil)
	rows := encodeRows(new(RowEncoder), []model.Row{
		{Key: "a", Cells: []model.Cell{{Family: "f", Qualifier: "x", Timestamp: 5, Value: "1"}}},
		{Key: "b", Cells: []model.Cell{{Family: "f", Qualifier: "x", Timestamp: 5, Value: "2"}}},
	})
	checkDecoded(t, "01610001"+"08016601780a0131"+"01620001"+"030132", hex.EncodeToString([]byte(rows)), nil)
}

func TestOversizedRequestsAreRefused(t *testing.T) {
	batch := String(AppendWrites(nil, []model.Write{{Key: "k", Mutations: make([]model.Mutation, model.MaxMutations+1)}}))
	if _, err := (&WriteDecoder{Untrusted: true}).Decode(batch); !errors.Is(err, model.ErrTooLarge) {
		t.Errorf("too many mutations gave %v", err)
	}
	if _, err := new(WriteDecoder).Decode(batch); err != nil {
		t.Errorf("a log entry may hold several requests, but gave %v", err)
	}
	var read model.Read
	for range maxNesting {
		read.Filter = model.Filter{Kind: model.FilterChain, Filters: []model.Filter{read.Filter}}
	}
	if _, err := DecodeRead(String(AppendRead(nil, &read))); !errors.Is(err, model.ErrTooLarge) {
		t.Errorf("a deep filter gave %v", err)
	}
}

// FuzzDecoders checks that whatever a decoder accepts survives another round trip.
func FuzzDecoders(f *testing.F) {
	f.Add(String(AppendWrites(nil, []model.Write{{Key: "k", If: model.IfEquals("f", "q", "v"), Else: []model.Mutation{model.DeleteRow()}}})))
	f.Add(String(AppendRead(nil, &model.Read{Keys: []string{"k"}, Columns: []model.Columns{model.Column("f", "q")}})))
	f.Add(String(AppendResults(nil, []model.WriteResult{{Err: model.ErrBusy}})))
	f.Add(encodeRows(new(RowEncoder), sampleRows(2)))
	f.Fuzz(func(t *testing.T, data string) {
		if writes, err := new(WriteDecoder).Decode(data); err == nil {
			again, err := new(WriteDecoder).Decode(String(AppendWrites(nil, writes)))
			checkDecoded(t, writes, again, err)
		}
		if read, err := DecodeRead(data); err == nil {
			again, err := DecodeRead(String(AppendRead(nil, &read)))
			checkDecoded(t, read, again, err)
		}
		if results, err := DecodeResults(data); err == nil {
			again, err := DecodeResults(String(AppendResults(nil, results)))
			checkDecoded(t, fmt.Sprint(results), fmt.Sprint(again), err)
		}
		if rows, err := decodeRows(new(RowDecoder), data); err == nil {
			again, err := decodeRows(new(RowDecoder), encodeRows(new(RowEncoder), rows))
			checkDecoded(t, rows, again, err)
		}
	})
}

func sampleRows(count int) []model.Row {
	rows := make([]model.Row, count)
	for i := range rows {
		rows[i].Key = fmt.Sprintf("row%08d", i)
		for field := range 10 {
			rows[i].Cells = append(rows[i].Cells,
				model.Cell{Family: "data", Qualifier: fmt.Sprint("field", field), Timestamp: int64(i), Value: strings.Repeat("v", 100)})
		}
	}
	return rows
}

func BenchmarkHundredRows(b *testing.B) {
	rows := sampleRows(100)
	var encoder RowEncoder
	var decoder RowDecoder
	var batch []byte
	b.ReportAllocs()
	for b.Loop() {
		encoder.Reset(batch[:0])
		for _, row := range rows {
			encoder.Add(row)
		}
		batch = encoder.Take()
		if err := decoder.Decode(String(batch), func(model.Row) error { return nil }); err != nil {
			b.Fatal(err)
		}
	}
	b.SetBytes(int64(len(batch)))
}
