package exact

import (
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/datatype"
)

func TestTotalsAreThoseOfFractions(t *testing.T) {
	floats := rapid.OneOf(rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64), rapid.Float64Range(-8, 8),
		rapid.SampledFrom([]float64{0, 1, -1, 0x1p-53, 0x1p-200, 0x1p-1074, -0x1p-1022, math.MaxFloat64}))
	rapid.Check(t, func(t *rapid.T) {
		var x, y, xy Total
		var wantX, wantY, wantXY big.Rat
		n := rapid.IntRange(1, 8).Draw(t, "n")
		for range n {
			a, b := floats.Draw(t, "a"), floats.Draw(t, "b")
			x.Add(OfFloat(datatype.FloatKey(a)))
			x.Add(OfFloat(datatype.FloatKey(b)))
			x.Remove(OfFloat(datatype.FloatKey(b)))
			y.Add(OfFloat(datatype.FloatKey(b)))
			product := OfProduct(datatype.FloatKey(a), datatype.FloatKey(b))
			Read(codec.NewReader(string(Append(nil, product[:]...))), xy.Add)
			exactA, exactB := new(big.Rat).SetFloat64(a), new(big.Rat).SetFloat64(b)
			wantX.Add(&wantX, exactA)
			wantY.Add(&wantY, exactB)
			wantXY.Add(&wantXY, exactA.Mul(exactA, exactB))
		}
		if want, _ := wantX.Float64(); x.Float() != want {
			t.Fatalf("the sum is %v, want %v", x.Float(), want)
		}
		want, _ := wantXY.Sub(wantXY.Mul(&wantXY, big.NewRat(int64(n), 1)), wantX.Mul(&wantX, &wantY)).Float64()
		if got := Scatter(int64(n), &xy, &x, &y); got != want {
			t.Fatalf("the scatter is %v, want %v", got, want)
		}
	})
}
