package column

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tartandb/tartan/model/datatype"
)

func TestArithmeticIsThatOfGo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, bound := range []int64{1, 1000, math.MaxInt32, math.MaxInt32 + 1, 1 << 40} {
		draw := func() int64 { return []int64{bound, -bound, random.Int64N(bound)}[random.IntN(3)] }
		for size := range 40 {
			a, b, factor, offset := make([]int64, size), make([]int64, size), draw(), random.Int64()
			for i := range a {
				a[i], b[i] = draw(), draw()
			}
			scaled, product, sum := slices.Clone(a), slices.Clone(a), slices.Repeat([]int64{offset}, size)
			Scale(scaled, factor, offset, bound)
			Multiply(product, b, bound)
			AddMultiple(sum, b, factor, bound)
			for i := range a {
				if scaled[i] != a[i]*factor+offset || product[i] != a[i]*b[i] || sum[i] != offset+b[i]*factor {
					t.Fatalf("%d and %d, with %d and %d, gave %d, %d and %d", a[i], b[i], factor, offset, scaled[i], product[i], sum[i])
				}
			}
		}
	}
}

func TestUnfoldedVectorsReadAndFilterAlike(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		values := make([]int64, 1+random.IntN(1500))
		base, span := []int64{0, -5000, 1 << 40, math.MinInt64 + 9}[seed%4], int64(1)<<random.IntN(24)
		for i := range values {
			switch values[i] = base + random.Int64N(span); {
			case i > 0 && seed%3 == 0 && random.IntN(4) > 0: // short runs
				values[i] = values[i-1]
			case i > 0 && seed%3 == 1: // ascending ids
				values[i] = values[i-1] + random.Int64N(4)
			}
		}
		v := roundTrip(t, generated(len(values), func(row int) string { return fmt.Sprint(values[row]) }))
		v.Unfold()
		from := random.IntN(len(values))
		got := make([]int64, len(values)-from)
		if v.Slots(got, from); !slices.Equal(got, values[from:]) {
			t.Fatalf("seed %d: %s unpacks wrongly from row %d", seed, v.Encoding(), from)
		}

		set := Members{Low: values[from] - random.Int64N(9), Count: 1 + random.Uint64N(3000)}
		set.Bits = NewBitmap(int(set.Count) + 1)
		for range set.Count {
			set.Bits.Set(random.IntN(int(set.Count)))
		}
		mask := FullBitmap(v.Rows)
		mask.ClearRange(from/2, from)
		rows := mask.AppendRows(nil, 0, v.Rows)
		got, kept := make([]int64, len(rows)), 0
		v.SlotsAt(got, rows)
		done := v.KeepMembers(mask, set)
		for i, row := range rows {
			at := uint64(values[row] - set.Low)
			want := !done || (at < set.Count && set.Bits.Has(int(at)))
			if got[i] != values[row] || mask.Has(int(row)) != want {
				t.Fatalf("seed %d: row %d of %s is read as %d, and kept is not %v", seed, row, v.Encoding(), got[i], want)
			}
			if want {
				kept++
			}
		}
		if mask.Count() != kept {
			t.Fatalf("seed %d: the filter added rows", seed)
		}
	}
}

func TestFloatArithmeticIsThatOfGo(t *testing.T) {
	floats := []float64{0, 1, -1, 0.1, -2.5, 1e308, -1e308, 5e-324, -5e-324, math.Inf(1), math.Inf(-1), math.NaN(), 1 << 53}
	for op, apply := range map[FloatOp]func(a, b float64) float64{
		FloatAdd: func(a, b float64) float64 { return a + b }, FloatSubtract: func(a, b float64) float64 { return a - b },
		FloatMultiply: func(a, b float64) float64 { return a * b }, FloatDivide: func(a, b float64) float64 { return a / b },
	} {
		var dst, src, want []int64
		for _, a := range floats {
			for _, b := range floats {
				dst, src, want = append(dst, datatype.FloatKey(a)), append(src, datatype.FloatKey(b)), append(want, datatype.FloatKey(apply(a, b)))
			}
		}
		if CombineFloats(op, dst, src); !slices.Equal(dst, want) {
			t.Errorf("operator %d gives %x, want %x", op, dst, want)
		}
	}
	for _, bound := range []int64{7, 1<<51 - 1, 1 << 51, math.MaxInt64} {
		integers := []int64{0, 1, -1, bound, -bound, bound / 3, -bound / 3, 5, -5}
		got := slices.Clone(integers)
		DivideToFloats(got, 100, bound)
		for i, n := range integers {
			if want := float64(n) / 100; got[i] != datatype.FloatKey(want) {
				t.Errorf("%d / 100 is %v, want %v", n, datatype.KeyFloat(got[i]), want)
			}
		}
	}
}

func TestRunsAreFilteredAndTalliedAsTheirRowsAre(t *testing.T) {
	inRuns := 0
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		values, mean := make([]int64, 1+random.IntN(6000)), 2<<random.IntN(9)
		mask := FullBitmap(len(values))
		for i := range values {
			if values[i] = random.Int64N(300) - 100; i%3000 >= 130 && random.IntN(mean) > 0 { // some words are all starts
				values[i] = values[i-1]
			}
			if random.IntN(4) < int(seed%4) {
				mask.Clear(i)
			}
		}
		v := roundTrip(t, generated(len(values), func(row int) string { return fmt.Sprint(values[row]) }))
		if !v.InRuns() {
			continue
		}
		inRuns++
		low, high := random.Int64N(150)-100, 50+random.Int64N(150)
		wantKept, wantCounts := slices.Clone(mask), make([]int32, v.Max-v.Min+1)
		for row := range mask.All() {
			if wantCounts[values[row]-v.Min]++; values[row] < low || values[row] > high {
				wantKept.Clear(row)
			}
		}
		counts, samples := make([]int32, len(wantCounts)), make([]int32, len(wantCounts))
		if v.TallyRuns(mask, counts, samples); !slices.Equal(counts, wantCounts) {
			t.Fatalf("seed %d: the counts are %v, not %v", seed, counts, wantCounts)
		}
		for slot, row := range samples {
			if counts[slot] > 0 && (!mask.Has(int(row)) || values[row] != v.Min+int64(slot)) {
				t.Fatalf("seed %d: row %d cannot stand for slot %d", seed, row, slot)
			}
		}
		if v.KeepRange(mask, low, high); !slices.Equal(mask, wantKept) {
			t.Fatalf("seed %d: the filter kept the wrong rows", seed)
		}
	}
	if inRuns < 100 {
		t.Fatalf("only %d vectors were in runs", inRuns)
	}
}

func TestADirectoryFindsEachStringAndNoOther(t *testing.T) {
	for _, count := range []int{1, 2, 3, 1000, MaxRows} {
		values := make([]string, count)
		for i := range values {
			values[i] = fmt.Sprint(2 * i)
		}
		listed := NewStrings(values)
		directory := NewDirectory(listed)
		for n := range 2*count + 9 {
			if position, found := directory.Find(listed, fmt.Sprint(n)); found != (n%2 == 0 && n < 2*count) || (found && position != n/2) {
				t.Fatalf("among %d, %d is at %d, %t", count, n, position, found)
			}
		}
	}
}
