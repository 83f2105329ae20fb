package client_test

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
)

func counter(n int64) string { return string(binary.BigEndian.AppendUint64(nil, uint64(n))) }

func TestDeclaringTypes(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx, table := t.Context(), newTable(t, db)
		check(t, table.Apply(ctx, key(70), client.Set("f", "age", "old")))
		before, age := must(table.Schema(ctx)), map[string]client.Type{"age": client.TypeInteger}
		err := table.Declare(ctx, "f", age)
		if fails(t, err, client.ErrFailedPrecondition); !strings.Contains(err.Error(), `row "k00070" holds "old"`) {
			t.Errorf("the refusal is %q", err)
		}
		equal(t, must(table.Schema(ctx)).Version, before.Version)

		check(t, table.Apply(ctx, key(70), client.DeleteColumn("f", "age"), client.Set("f", "age", "90")))
		check(t, table.Declare(ctx, "f", age))
		check(t, table.AddFamily(ctx, client.Family{Name: "h", Columns: map[string]client.Type{"on": client.TypeDate}}))
		check(t, db.Store().StateTypes(ctx, "t", []client.ColumnType{{Family: "g", Name: "zip", Type: client.TypeText}}))
		equal(t, must(table.Schema(ctx)).Families[0].Columns, age)
		equal(t, must(table.Columns(ctx)), []client.ColumnType{
			{Family: "f", Name: "age", Type: client.TypeInteger, Declared: true},
			{Family: "g", Name: "zip", Type: client.TypeText},
			{Family: "h", Name: "on", Type: client.TypeDate, Declared: true},
		})

		check(t, table.Declare(ctx, "f", map[string]client.Type{"age": client.TypeAuto}))
		equal(t, must(table.Schema(ctx)).Families[0].Columns, nil)
		fails(t, table.Declare(ctx, "f", map[string]client.Type{"age": client.TypeInterval}), client.ErrInvalid)
		fails(t, table.Declare(ctx, "nowhere", age), client.ErrNotFound)
	})
}

func TestStructsAndCounters(t *testing.T) {
	type page struct {
		Title    string           `tartan:"f:title"`
		Digits   int              `tartan:"f:digits"`
		Hits     *int64           `tartan:"f:hits"`
		Declared int64            `tartan:"g:declared"`
		Sums     map[string]int64 `tartan:"sum"`
	}
	both(t, func(t *testing.T, db *client.DB) {
		ctx := t.Context()
		table := must(db.CreateTable(ctx, "t", client.Family{Name: "f"}, client.Family{Name: "sum", Aggregate: client.AggregateSum},
			client.Family{Name: "g", Columns: map[string]client.Type{"declared": client.TypeCounter}}))
		const spellsDigits = 0x3130303030303030 // as 8 bytes, "10000000"
		check(t, table.Apply(ctx, "a", client.Set("f", "digits", "10000000"), client.IncrementInt64("f", "hits", -3),
			client.IncrementInt64("g", "declared", math.MaxInt64),
			client.Accumulate("sum", "small", 0, 10000000), client.Accumulate("sum", "large", 0, spellsDigits)))
		var loaded page
		check(t, table.Load(ctx, "a", &loaded))
		want := page{Digits: 10000000, Hits: new(int64(-3)), Declared: math.MaxInt64, Sums: map[string]int64{"small": 10000000, "large": spellsDigits}}
		equal(t, loaded, want)
		equal(t, must(client.Collect(client.ScanAs[page](ctx, table, client.Range{}))), []page{want})

		loaded.Title, loaded.Declared = "new", 12345678
		check(t, table.Apply(ctx, "a", client.Accumulate("sum", "small", 0, 1)))
		check(t, table.WithTokens().Save(ctx, "a", loaded))
		check(t, table.Apply(ctx, "a", client.IncrementInt64("f", "hits", 1), client.Accumulate("sum", "small", 0, 1)))
		equal(t, cellsOf(table.Get(ctx, "a")), []string{
			"f:digits=10000000", "f:hits=" + counter(-2), "f:title=new", "g:declared=" + counter(12345678),
			"sum:large=10000000", "sum:small=" + counter(10000002),
		})
		fails(t, errOf(client.Marshal(loaded)), client.ErrInvalid)

		// A new row takes the form of the others, and a row of text stays text.
		check(t, table.Save(ctx, "new", page{Hits: new(int64(1))}))
		check(t, table.Apply(ctx, "text", client.Set("f", "hits", "7")))
		check(t, table.Save(ctx, "text", page{Hits: new(int64(8))}))
		equal(t, cellsOf(table.Get(ctx, "new", client.Columns("f:hits"))), []string{"f:hits=" + counter(1)})
		equal(t, cellsOf(table.Get(ctx, "text", client.Columns("f:hits"))), []string{"f:hits=8"})

		check(t, table.Apply(ctx, "a", client.Set("f", "digits", "12.50000")))
		fails(t, table.Load(ctx, "a", &loaded), client.ErrInvalid)
	})
}

func TestSaveSparesACounterThatItNeverLoaded(t *testing.T) {
	type totals struct {
		Name string `tartan:"f:name"`
		Sum  int    `tartan:"sum:n"`
	}
	both(t, func(t *testing.T, db *client.DB) {
		ctx := t.Context()
		table := must(db.CreateTable(ctx, "t", client.Family{Name: "f"}, client.Family{Name: "sum", Aggregate: client.AggregateSum}))
		check(t, table.Apply(ctx, "a", client.Accumulate("sum", "n", 0, 5)))
		check(t, table.Save(ctx, "a", totals{"eight digits", 10000000}))
		equal(t, cellsOf(table.Get(ctx, "a")), []string{"f:name=eight digits", "sum:n=" + counter(5)})
	})
}

type typedFields struct {
	Time  time.Time `tartan:"f:time"`
	Float float64   `tartan:"f:float"`
	Bool  bool      `tartan:"f:bool"`
}

func TestFieldsAreStoredAsTheirSQLTypes(t *testing.T) {
	for _, fields := range []typedFields{
		{},
		{time.Date(1880, 1, 1, 0, 0, 0, 1, time.FixedZone("LMT", -(4*3600+56*60+2))), math.SmallestNonzeroFloat64, true},
		{time.Date(2013, 1, 1, 0, 0, 0, 0, time.FixedZone("", 20*3600)), math.Inf(1), true},
		{time.Date(9999, 1, 1, 0, 0, 0, 0, time.FixedZone("", 5*3600+45*60)), -math.MaxFloat64, false},
		{Float: math.NaN()},
	} {
		stored := must(client.Marshal(fields))
		instant, isTime := datatype.ParseTimestamp(stored[0].Value)
		float, isFloat := datatype.ParseFloat(stored[1].Value)
		truth, isBool := datatype.ParseBoolean(stored[2].Value)
		if !isTime || !isFloat || !isBool || !instant.Equal(fields.Time) || datatype.FloatKey(float) != datatype.FloatKey(fields.Float) || truth != fields.Bool {
			t.Errorf("%+v is stored as %+v", fields, stored)
		}
	}
}

func TestFieldsAndScanReadEverySpelling(t *testing.T) {
	day := time.Date(2015, 3, 1, 0, 0, 0, 0, time.UTC)
	for texts, want := range map[[3]string]typedFields{
		{"2015-03-01", "-Infinity", "YES"}:                   {day, math.Inf(-1), true},
		{"March 1, 2015", "+.5e1", "off"}:                    {day, 5, false},
		{"2015/3/1 1:30 PM", "inf", "On"}:                    {day.Add(810 * time.Minute), math.Inf(1), true},
		{"2015-03-01 01:00:00.5 +0100 CET", "007.", "fAlSe"}: {day.Add(time.Second / 2), 7, false},
	} {
		var loaded, scanned typedFields
		row, record := client.Row{}, client.Record{Columns: []string{"time", "float", "bool"}}
		for i, text := range texts {
			row.Cells = append(row.Cells, client.Cell{Family: "f", Qualifier: record.Columns[i], Value: text})
			record.Values = append(record.Values, client.Value{Kind: client.KindText, Text: text})
		}
		check(t, client.Unmarshal(row, &loaded))
		check(t, record.Scan(&scanned.Time, &scanned.Float, &scanned.Bool))
		equal(t, []typedFields{loaded, scanned}, []typedFields{want, want})
	}
	ambiguous := client.Row{Cells: []client.Cell{{Family: "f", Qualifier: "time", Value: "01/03/2015"}}}
	fails(t, client.Unmarshal(ambiguous, new(typedFields)), client.ErrInvalid)
}

func TestParametersThatAreTimesOrNotFinite(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		now := time.Now()
		record := must(db.QueryAll(t.Context(), "SELECT ?, ?, ?", now, float32(math.Inf(-1)), math.NaN())).Records[0]
		var then time.Time
		var infinite, nan float64
		if check(t, record.Scan(&then, &infinite, &nan)); !then.Equal(now) || !math.IsInf(infinite, -1) || !math.IsNaN(nan) {
			t.Errorf("got %v", record.Values)
		}
	})
}

// cannedResult is a store that answers every query with two batches of one row.
type cannedResult struct{ model.Store }

func (cannedResult) Query(_ context.Context, _ model.Query, yield func(model.QueryBatch) error) (model.QueryStats, error) {
	batch := model.QueryBatch{
		Columns: []string{"a", "b"}, Types: []client.Type{client.TypeDate, client.TypeInterval}, Rows: [][]client.Value{make([]client.Value, 2)},
	}
	return model.QueryStats{}, errors.Join(yield(batch), yield(batch))
}

func TestEveryRecordFromAServerHasItsTypes(t *testing.T) {
	db := dial(t, serve(t, cannedResult{nodetest.Open(t)}).addr)
	result, want := must(db.QueryAll(t.Context(), "SELECT a, b FROM t")), []client.Type{client.TypeDate, client.TypeInterval}
	equal(t, [][]client.Type{result.Types, result.Records[0].Types, result.Records[1].Types}, [][]client.Type{want, want, want})
}
