package parquetfile

import (
	"bytes"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
)

// flatFile has a column of each kind of plain value, with nulls, in small pages and row groups.
func flatFile(t testing.TB, r *rand.Rand, rows int) []byte {
	extreme := r.IntN(3) == 0
	integer := func(usual int64) int64 {
		if extreme && r.IntN(50) == 0 {
			return []int64{math.MinInt64, math.MaxInt64, -1, 1e18, math.MaxInt32, 0}[r.IntN(6)]
		}
		return r.Int64N(usual) - usual/4
	}
	int32s := func() parquet.Value { return parquet.Int32Value(int32(integer(30000))) }
	int64s := func(usual, step int64) func() parquet.Value {
		return func() parquet.Value { return parquet.Int64Value(integer(usual) * step) }
	}
	doubles := func(usual func() float64) func() parquet.Value {
		return func() parquet.Value {
			if extreme && r.IntN(50) == 0 {
				return parquet.DoubleValue([]float64{math.NaN(), math.Inf(-1), math.Copysign(0, -1), 1e21, 1e-7, 1e-6, 1e15}[r.IntN(7)])
			}
			return parquet.DoubleValue(usual())
		}
	}
	kinds := map[string]struct {
		node parquet.Node
		next func() parquet.Value
	}{
		"int32": {parquet.Int(32), int32s}, "int64": {parquet.Int(64), int64s(1<<62, 1)}, "date": {parquet.Date(), int32s},
		"uint32": {parquet.Uint(32), int32s}, "uint64": {parquet.Uint(64), int64s(3, 1)},
		"decimal": {parquet.Decimal(2, 18, parquet.Int64Type), int64s(1000, 10)}, "tiny": {parquet.Decimal(18, 18, parquet.Int64Type), int64s(1000, 1)},
		"seconds": {parquet.Timestamp(parquet.Microsecond), int64s(1e9, 1e6)}, "nanos": {parquet.Timestamp(parquet.Nanosecond), int64s(1e17, 10)},
		"local": {parquet.TimestampAdjusted(parquet.Millisecond, false), int64s(1e12, 1)}, "time": {parquet.Time(parquet.Microsecond), int64s(3, 1)},
		"price":  {parquet.Leaf(parquet.DoubleType), doubles(func() float64 { return float64(r.IntN(1e5)-50) / 1000 })},
		"double": {parquet.Leaf(parquet.DoubleType), doubles(r.NormFloat64)},
		"float":  {parquet.Leaf(parquet.FloatType), func() parquet.Value { return parquet.FloatValue(r.Float32()) }},
		"bool":   {parquet.Leaf(parquet.BooleanType), func() parquet.Value { return parquet.BooleanValue(r.IntN(2) == 0) }},
		"text":   {parquet.String(), func() parquet.Value { return parquet.ValueOf(strings.Repeat("ab", r.IntN(9))) }},
	}
	root, nulls := parquet.Group{}, map[string]float64{}
	for _, field := range slices.Sorted(maps.Keys(kinds)) {
		node := kinds[field].node
		if r.IntN(2) == 0 && field != "bool" {
			node = parquet.Encoded(node, &parquet.RLEDictionary)
		}
		root[field], nulls[field] = parquet.Optional(node), []float64{0, 0, 0.3, 0.99, 1}[r.IntN(5)]
	}
	var file bytes.Buffer
	schema := parquet.NewSchema("flat", root)
	w := parquet.NewGenericWriter[any](&file, schema, parquet.PageBufferSize(100+r.IntN(9000)), parquet.MaxRowsPerRowGroup(1+r.Int64N(int64(rows))),
		parquet.DataPageVersion(1+r.IntN(2)))
	for range rows {
		var row parquet.Row
		for i, field := range schema.Fields() {
			if row = append(row, kinds[field.Name()].next().Level(0, 1, i)); r.Float64() < nulls[field.Name()] {
				row[i] = parquet.NullValue().Level(0, 0, i)
			}
		}
		if _, err := w.WriteRows([]parquet.Row{row}); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestColumnsGiveTheTextThatRowsDo(t *testing.T) {
	for seed := range uint64(40) {
		file := flatFile(t, rand.New(rand.NewPCG(seed, 1)), max(300, 18_000-int(seed)*18_000))
		want, err := readAs(file, false)
		if err != nil {
			t.Fatal(err)
		}
		got, err := readAs(file, true)
		if err != nil || len(got) != len(want) {
			t.Fatalf("seed %d: got %d of %d rows and %v", seed, len(got), len(want), err)
		}
		for i := range want {
			if !maps.Equal(got[i], want[i]) {
				t.Fatalf("seed %d, row %d: %s", seed, i, cmp.Diff(want[i], got[i]))
			}
		}
	}
}

func TestADictionaryOfLongValuesIsReadInParts(t *testing.T) {
	type note struct {
		Text string `parquet:"text,dict"`
	}
	notes := make([]note, 700)
	for i := range notes {
		notes[i].Text = strings.Repeat("abc"[i%3:][:1], 30_000)
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, notes); err != nil {
		t.Fatal(err)
	}
	rows, err := readAs(file.Bytes(), true)
	if err != nil || !slices.EqualFunc(rows, notes, func(row map[string]string, n note) bool { return row["text"] == n.Text }) {
		t.Errorf("got %d rows and %v", len(rows), err)
	}
}
