package column

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/datatype"
)

// cells is a column in the plainest form: nil is an absent row.
type cells []*string

func (c cells) build() *Vector { return c.buildWith(new(Builder)) }

func (c cells) buildWith(b *Builder) *Vector {
	for row, value := range c {
		if value != nil {
			b.Add(row, *value)
		}
	}
	return b.Build(len(c))
}

func generated(rows int, value func(row int) string) cells {
	c := make(cells, rows)
	for row := range c {
		c[row] = new(value(row))
	}
	return c
}

func listed(values ...string) cells {
	return generated(len(values), func(row int) string { return values[row] })
}

var awkward = []string{
	"", "NA", "007", "+7", "-0", "-0.0", "0.0", ".5", "5.", "1e3", "1.2.3", "-", "999999999999999999", "9223372036854775807",
	"0.000000000000000001", "-0.00000000000000001", "2023-02-29", "2024-02-29", "0000-01-01", "9999-12-31", "2023-13-01",
	"2023-01-01T24:00:00Z", "2023-01-01T00:00:60Z", "0000-01-01T00:00:00Z", "2023-01-01T00:00:00.Z", "\xff\xff\xff\xff\xff\xff\xff\xff",
	strings.Repeat("\xff", 60), "DELIVERY", "-9223372036854775808", "9223372036854775808", "-9223372036854775809", "9999999999999999999",
	"NaN", "-inf", "1e-7", "1.0E10", "0.30000000000000004", "2023-01-01T00:00:00.123456789-07:00", "9999-12-31 23:59:59.9 CST",
}

var valueKinds = []func(n int64) string{
	func(n int64) string { return fmt.Sprint(n) },
	func(n int64) string { return fmt.Sprintf("%.2f", float64(n)/100) },
	func(n int64) string { return fmt.Sprint(float64(n) / 8) },
	func(n int64) string { return fmt.Sprintf("%.*f", int(n&3), float64(n)/4) },
	func(n int64) string { return string(binary.BigEndian.AppendUint64(nil, uint64(n))) },
	func(n int64) string { return time.Unix(n%700000*daySeconds, 0).UTC().Format(time.DateOnly) },
	func(n int64) string { return time.Unix(n%1e10*3, 0).UTC().Format(time.RFC3339) },
	func(n int64) string { return time.UnixMilli(n % 1e13).UTC().Format("2006-01-02 15:04:05.000+01") },
	func(n int64) string { return fmt.Sprintf("customer/%012d", n) },
	func(n int64) string { return fmt.Sprintf("%x said so", n*n) },
	func(n int64) string { return fmt.Sprint(n * 0x1e3779b97f4a7c15) },
	func(n int64) string { return fmt.Sprint(math.MaxInt64 - 20 + n) },
	func(n int64) string { return fmt.Sprint(n << 58) },
	func(n int64) string { return fmt.Sprint(float64(n) / 7) },
	func(n int64) string { return fmt.Sprint(math.Sin(float64(n))) },
	func(n int64) string { return fmt.Sprint(math.Float64frombits(uint64(n * 0x1e3779b97f4a7c15))) },
	func(n int64) string { return time.Unix(0, n*1000003).UTC().Format(time.RFC3339Nano) },
	func(n int64) string {
		return time.UnixMilli(n % 1e13).In(time.FixedZone("", int(n%3)*1800)).Format(time.RFC3339Nano)
	},
}

func drawCells(t *rapid.T) cells {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	kind := valueKinds[rapid.IntRange(0, len(valueKinds)-1).Draw(t, "kind")]
	spread := int64(1) << rapid.IntRange(0, 61).Draw(t, "spread")
	ascending, repeats := rapid.Bool().Draw(t, "ascending"), rapid.SampledFrom([]int{1, 1, 40}).Draw(t, "repeats")
	absent := rapid.SampledFrom([]float64{0, 0, 0.1, 0.98}).Draw(t, "absent")
	misfits := rapid.SampledFrom([]float64{0, 0, 0.05, 0.6}).Draw(t, "misfits")
	c := make(cells, rapid.SampledFrom([]int{1, 2, 63, 64, 65, 300, 1500}).Draw(t, "rows"))
	var n int64
	for row := range c {
		if next := random.Int64N(spread); random.IntN(repeats) == 0 && ascending {
			n += next
		} else if !ascending && random.IntN(repeats) == 0 {
			n = next - spread/2
		}
		switch {
		case random.Float64() < absent:
		case random.Float64() < misfits:
			c[row] = &awkward[random.IntN(len(awkward))]
		default:
			c[row] = new(kind(n))
		}
	}
	return c
}

func store(v *Vector) []byte {
	return v.AppendTo(v.Stats.AppendTo(binary.AppendUvarint(nil, uint64(v.Rows))))
}

func load(stored []byte) (*Vector, error) {
	r := codec.NewReader(string(stored))
	stats, err := ReadStats(r, int(r.Uvarint()))
	if err != nil {
		return nil, err
	}
	return ReadVector(r, stats)
}

func checkVector(t rapid.TB, v *Vector, want cells) {
	checkRows(t, v, want)
	for row, value := range want {
		if value != nil && !v.Texts.Contains(*value) {
			t.Fatalf("row %d is %q, which is outside %v", row, *value, v.Texts)
		}
	}
}

// checkRows is checkVector without the bounds on texts.
func checkRows(t rapid.TB, v *Vector, want cells) {
	count, sum := 0, new(big.Int)
	slots := make([]int64, v.Rows)
	if v.HasSlots() {
		v.Slots(slots, 0)
	}
	for row, value := range want {
		if v.HasSlots() && (slots[row] != v.Slot(row) || slots[row] < v.Min || slots[row] > v.Max) {
			t.Fatalf("row %d has slot %d or %d, with %+v", row, slots[row], v.Slot(row), v.Stats)
		}
		if v.Has(row) != (value != nil) {
			t.Fatalf("row %d: Has is %v", row, v.Has(row))
		}
		if value == nil {
			continue
		}
		count++
		if got := v.Value(row); got != *value {
			t.Fatalf("row %d is %q, want %q", row, got, *value)
		}
		if v.HasSlots() && !v.isMisfit(row) {
			sum.Add(sum, big.NewInt(slots[row]))
			checkMeaning(t, v, slots[row], *value)
			if v.Canonical() && string(v.AppendSlot(nil, slots[row])) != *value {
				t.Fatalf("slot %d does not print as %q", slots[row], *value)
			}
		}
	}
	if count != v.Count || v.Rows != len(want) || (v.HasSum && sum.Cmp(big.NewInt(v.Sum)) != 0) {
		t.Fatalf("%+v, want count %d and sum %v", v.Stats, count, sum)
	}
}

// checkMeaning holds a slot to what SQL reads in its value.
func checkMeaning(t rapid.TB, v *Vector, slot int64, value string) {
	want, ok := slot, true
	if scale, offset, instants := v.Instants(); instants {
		var instant time.Time
		instant, ok = datatype.ParseTimestamp(value)
		seconds, fraction := floorDivide(slot-offset, powersOfTen[scale])
		ok = ok && instant.Equal(time.Unix(seconds, int64(fraction)*powersOfTen[9-scale]))
	} else if v.Type == Date {
		want, ok = datatype.ParseDate(value)
	} else if v.Type == Decimal && v.Scale == 0 {
		want, ok = datatype.ParseInteger(value)
	} else if v.Type == Float {
		var f float64
		f, ok = datatype.ParseFloat(value)
		want = datatype.FloatKey(f)
	}
	if !ok || slot != want {
		t.Fatalf("%q has slot %d, with %+v", value, slot, v.Stats)
	}
}

// roundTrip checks a vector as it is built, and again once it is stored and loaded.
func roundTrip(t rapid.TB, want cells) *Vector { return roundTripWith(t, new(Builder), want) }

func roundTripWith(t rapid.TB, b *Builder, want cells) *Vector {
	v := want.buildWith(b)
	checkVector(t, v, want)
	loaded, err := load(store(v))
	if err != nil || loaded.Stats != v.Stats {
		t.Fatalf("%+v does not load: %v", v.Stats, err)
	}
	checkVector(t, loaded, want)
	return loaded
}

func TestIntegersHaveAll64Bits(t *testing.T) {
	for name, value := range map[string]func(row int64) int64{
		"the ends":  func(row int64) int64 { return math.MaxInt64 + row%2 },
		"wrapping":  func(row int64) int64 { return math.MaxInt64 - 500 + row },
		"ascending": func(row int64) int64 { return math.MinInt64 + row<<54 + row%3 },
		"repeating": func(row int64) int64 { return row * row % 101 * 0x1e3779b97f4a7c15 },
	} {
		v := roundTrip(t, generated(1024, func(row int) string { return fmt.Sprint(value(int64(row))) }))
		if v.Type != Decimal || v.MisfitCount > 0 {
			t.Fatalf("%s: %+v", name, v.Stats)
		}
		for _, r := range [][2]int64{{math.MinInt64, v.Min}, {v.Max, math.MaxInt64}, {v.Min + 1, v.Max - 1}, {math.MinInt64, -1}, {0, math.MaxInt64}} {
			mask := FullBitmap(v.Rows)
			v.KeepRange(mask, r[0], r[1])
			for row := range v.Rows {
				if n := value(int64(row)); mask.Has(row) != (n >= r[0] && n <= r[1]) {
					t.Fatalf("%s as %s: %d against %v", name, v.Encoding(), n, r)
				}
			}
		}
	}
}

func TestValuesComeBackExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var b Builder
		for i := range 6 {
			b.Format1 = i%3 == 2
			roundTripWith(t, &b, drawCells(t))
		}
	})
}

func TestGather(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := drawCells(t)
		rows := rapid.SliceOfN(rapid.Int32Range(-1, int32(len(source)-1)), 1, 200).Draw(t, "picked")
		want := make(cells, len(rows))
		for i, row := range rows {
			if row >= 0 {
				want[i] = source[row]
			}
		}
		checkVector(t, source.build().Gather(rows), want)
	})
}

func TestWithout(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := drawCells(t)
		want, rows := slices.Clone(source), NewBitmap(len(source))
		for _, row := range rapid.SliceOf(rapid.IntRange(0, len(source)-1)).Draw(t, "left out") {
			rows.Set(row)
			want[row] = nil
		}
		v := source.build()
		without := v.Without(rows)
		if without.HasSum && without.Count > 0 && without.Count < v.Count {
			t.Fatal("it kept the sum")
		}
		all := make([]int32, len(source))
		for row := range all {
			all[row] = int32(row)
		}
		checkVector(t, without.Gather(all), want)
		checkVector(t, v, source)
	})
}

func TestFiltersAgreeWithValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCells(t)
		v, anyRow := c.build(), rapid.IntRange(0, len(c)-1)
		check := func(name string, keep func(Bitmap), passes func(row int) bool) {
			mask := FullBitmap(v.Rows)
			mask.ClearRange(anyRow.Draw(t, "from"), anyRow.Draw(t, "to"))
			before := slices.Clone(mask)
			keep(mask)
			for row := range c {
				if want := before.Has(row) && v.Has(row) && (v.isMisfit(row) || passes(row)); mask.Has(row) != want {
					t.Fatalf("%s on %s: row %d kept is not %v", name, v.Encoding(), row, want)
				}
			}
		}
		text := rapid.SampledFrom(awkward).Draw(t, "text")
		if value := c[anyRow.Draw(t, "row")]; value != nil {
			text = *value
		}
		if !v.HasSlots() {
			part := text[len(text)/2:] + rapid.SampledFrom([]string{"", "c", "1"}).Draw(t, "more")
			check("KeepContaining", func(m Bitmap) { v.KeepContaining(m, part) },
				func(row int) bool { return strings.Contains(*c[row], part) })
			return
		}
		low := v.Slot(anyRow.Draw(t, "low")) + rapid.Int64Range(-1, 1).Draw(t, "nudge")
		for _, high := range []int64{low, v.Slot(anyRow.Draw(t, "high")), math.MaxInt64} {
			check("KeepRange", func(m Bitmap) { v.KeepRange(m, low, high) },
				func(row int) bool { return v.Slot(row) >= low && v.Slot(row) <= high })
		}
		if uint64(v.Max-v.Min) < 5000 {
			wanted, every := make([]bool, v.Max-v.Min+1), rapid.IntRange(1, 9).Draw(t, "every")
			for i := range wanted {
				wanted[i] = i/2%every == 0
			}
			check("KeepSet", func(m Bitmap) { v.KeepSet(m, wanted) }, func(row int) bool { return wanted[v.Slot(row)-v.Min] })
		}
		if first, past, ok := v.Locate(text); ok {
			check("before", func(m Bitmap) { v.KeepRange(m, math.MinInt64, first-1) }, func(row int) bool { return *c[row] < text })
			check("equal", func(m Bitmap) { v.KeepRange(m, first, past-1) }, func(row int) bool { return *c[row] == text })
		}
	})
}

func TestIndexAgreesWithTheLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		letters := rapid.RuneFrom([]rune("aab"))
		text := strings.Repeat("c", rapid.IntRange(0, 100).Draw(t, "lead")) + rapid.StringOfN(letters, 0, 300, -1).Draw(t, "text")
		if part := rapid.StringOfN(letters, 1, 12, -1).Draw(t, "part"); index(text, part) != strings.Index(text, part) {
			t.Fatalf("got %d, want %d", index(text, part), strings.Index(text, part))
		}
	})
}

func TestEveryWidth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for width := range 65 {
		for _, step := range []int64{1, 1000, math.MaxUint32, 1 << 33} {
			values := make([]int64, 203)
			for i := range values {
				values[i] = int64(random.Uint64()>>uint(64-width))*step - 5
			}
			checkInts(t, NewInts(values), values)
			if width == evenLoadWidth && step == 1 {
				checkInts(t, Ints{count: len(values), values: packed{base: -5, step: 1, width: width}.filled(values)}, values)
			}
		}
	}
}

func checkInts(t *testing.T, s Ints, values []int64) {
	for _, from := range []int{0, 3, 8, 64, 200} {
		got := make([]int64, len(values)-from)
		if s.Unpack(got, from); !slices.Equal(got, values[from:]) {
			t.Fatalf("width %d from %d: got %v, want %v", s.values.width, from, got, values[from:])
		}
	}
	low, high, mask := min(values[1], values[2]), max(values[1], values[2]), FullBitmap(len(values))
	mask[1] = 0
	s.KeepRange(mask, low, high)
	for i, value := range values {
		if mask.Has(i) != (i/wordRows != 1 && value >= low && value <= high) {
			t.Fatalf("width %d: row %d, %d, against %d to %d", s.values.width, i, value, low, high)
		}
	}
}

func TestEncodingsAndSizes(t *testing.T) {
	const rows = 8192
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(values ...string) func(int) string {
		return func(int) string { return values[random.IntN(len(values))] }
	}
	for _, test := range []struct {
		value    func(row int) string
		encoding string
		bits     float64 // for each row, at most
	}{
		{pick("same"), "text constant", 0.1},
		{pick("AIR", "RAIL", "SHIP", "DELIVERY"), "text dictionary bit-packed", 2.2},
		{func(row int) string { return fmt.Sprint("shop ", row/500) }, "text dictionary run-length", 0.3},
		{pick("1.5", "2", "1.50", "3.25"), "decimal bit-packed", 5.2},
		{func(row int) string { return fmt.Sprint(1e9 + row*7) }, "decimal delta", 0.2},
		{func(row int) string {
			if row%100 == 0 {
				return "NA"
			}
			return fmt.Sprint(random.IntN(256))
		}, "decimal bit-packed", 9.3},
		{func(int) string { return valueKinds[4](random.Int64N(1024) - 512) }, "int64 bit-packed", 10.2},
		{func(int) string { return valueKinds[5](random.Int64N(2048)) }, "date bit-packed", 11.2},
		{func(int) string { return valueKinds[6](random.Int64N(256) * 1200) }, "time bit-packed", 8.2},
		{func(row int) string { return fmt.Sprintf("sensor %08x", uint32(row%2048)*0x9e3779b1) }, "text dictionary bit-packed", 26},
		{func(int) string { return fmt.Sprintf("%x said so", random.Uint64N(rows)*0x9e3779b97f4a7c15) }, "text dictionary bit-packed", 140},
		{func(int) string { return valueKinds[10](random.Int64N(256)) }, "decimal dictionary", 10.2},
		{func(int) string { return valueKinds[10](random.Int64()) }, "decimal bit-packed", 64.2},
		{func(row int) string { return valueKinds[8](int64(row)) }, "text prefix", 15},
		{func(int) string { return fmt.Sprintf("%016x", random.Uint64()) }, "text plain", 128.2},
	} {
		v := generated(rows, test.value).build()
		if bits := float64(8*len(store(v))) / rows; v.Encoding() != test.encoding || bits > test.bits {
			t.Errorf("%q: %s in %.2f bits a row, want %s in %v", v.Value(1), v.Encoding(), bits, test.encoding, test.bits)
		}
	}
}

func TestInvertFindsEachValuesRows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := append(drawCells(t), new("last"))
		values, sets, err := new(Builder).Invert(c.build())
		if err != nil {
			t.Fatal(err)
		}
		rows, wanted := FullBitmap(len(c)), map[string]bool{}
		var chosen []*RowSet
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, values.Rows-1), 1, 4).Draw(t, "chosen") {
			set, err := ReadRowSet(codec.NewReader(string(sets[i])), len(c))
			if err != nil {
				t.Fatal(err)
			}
			chosen, wanted[values.Value(i)] = append(chosen, &set), true
		}
		KeepUnion(rows, chosen)
		for row, value := range c {
			if rows.Has(row) != (value != nil && wanted[*value]) {
				t.Fatalf("row %d is wrong", row)
			}
		}
	})
}

func FuzzValues(f *testing.F) {
	f.Add(strings.Join(awkward, "|"))
	f.Add("1.5|2|1.50|-3")
	f.Add("2020-01-01T10:00:00.120Z|2020-01-01T10:00:01.000Z")
	f.Add("2020-01-01T10:00:00Z|2020-01-01 10:00:01.123456789+02:00")
	f.Add("9223372036854775807|-9223372036854775808")
	for _, list := range printedFloats {
		f.Add(strings.ReplaceAll(list, " ", "|"))
	}
	f.Fuzz(func(t *testing.T, joined string) {
		want := listed(strings.SplitN(joined, "|", MaxRows)...)
		roundTrip(t, want)
		roundTripWith(t, &Builder{Format1: true}, want)
	})
}

func FuzzChunk(f *testing.F) {
	for _, kind := range valueKinds {
		c := generated(70, func(row int) string { return kind(int64(row / 9 * row)) })
		c[3], c[5] = nil, new("NA")
		f.Add(store(c.build()))
		f.Add(store(c.buildWith(&Builder{Format1: true})))
	}
	f.Fuzz(func(_ *testing.T, stored []byte) {
		v, err := load(stored)
		if err != nil {
			return
		}
		for row := 0; row < v.Rows; row += 1 + v.Rows/100 {
			v.Value(row)
		}
		v.Gather([]int32{0, -1, int32(v.Rows - 1)})
		v.Locate("5")
		if v.HasSlots() && uint64(v.Max-v.Min) < 1000 {
			v.KeepSet(FullBitmap(v.Rows), make([]bool, v.Max-v.Min+1))
		}
	})
}

func FuzzRowSet(f *testing.F) {
	const rows = 1000
	_, sets, err := new(Builder).Invert(generated(rows, func(row int) string { return fmt.Sprint(row/400*(row%3), row%499 == 0) }).build())
	if err != nil {
		f.Fatal(err)
	}
	for _, set := range sets {
		f.Add(set)
	}
	f.Fuzz(func(_ *testing.T, stored []byte) {
		if set, err := ReadRowSet(codec.NewReader(string(stored)), rows); err == nil {
			KeepUnion(NewBitmap(rows), []*RowSet{&set})
		}
	})
}

const benchmarkRows = 16384

func BenchmarkBuild(b *testing.B) {
	for _, kind := range valueKinds {
		c := generated(benchmarkRows, func(int) string { return kind(rand.Int64N(2000)) })
		b.Run(c.build().Encoding(), func(b *testing.B) {
			var builder Builder
			b.ReportAllocs()
			for b.Loop() {
				for row, value := range c {
					builder.Add(row, *value)
				}
				builder.Build(len(c))
			}
		})
	}
}

func BenchmarkKernels(b *testing.B) {
	for name, value := range map[string]func() string{
		"12 bits":        func() string { return fmt.Sprint(rand.IntN(2500)) },
		"64 bits":        func() string { return fmt.Sprint(int64(rand.Uint64())) },
		"uniform floats": func() string { return fmt.Sprint(rand.Float64()) },
		"normal floats":  func() string { return fmt.Sprint(rand.NormFloat64()) },
	} {
		b.Run(name, func(b *testing.B) {
			benchmarkKernels(b, generated(benchmarkRows, func(int) string { return value() }).build())
		})
	}
}

func benchmarkKernels(b *testing.B, v *Vector) {
	low, high := min(v.Slot(0), v.Slot(1)), max(v.Slot(0), v.Slot(1))
	mask, slots := NewBitmap(v.Rows), make([]int64, 1024)
	b.Run("KeepRange", func(b *testing.B) {
		for b.Loop() {
			mask.SetRange(0, v.Rows)
			v.KeepRange(mask, low, high)
		}
	})
	b.Run("Slots", func(b *testing.B) {
		for b.Loop() {
			for from := 0; from < v.Rows; from += len(slots) {
				v.Slots(slots, from)
			}
		}
	})
}
