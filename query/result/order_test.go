package result

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestSortRecords(t *testing.T) {
	compare := func(a, b record) int { return cmp.Or(cmp.Compare(a.digest, b.digest), strings.Compare(a.row, b.row)) }
	random := rand.New(rand.NewPCG(1, 2))
	for _, centres := range [][]int64{{0}, {-5000, 1 << 40}, {math.MinInt64, 0, math.MaxInt64 - 500}} {
		for _, count := range []int{0, 100, 1024, 3000} {
			var records []record
			for i := range count {
				records = append(records, record{digest: centres[random.IntN(len(centres))] + random.Int64N(500), row: fmt.Sprint(i)})
			}
			want := slices.SortedFunc(slices.Values(records), compare)
			if slices.CompareFunc(sortRecords(records, compare), want, compare) != 0 {
				t.Errorf("%d records around %v are out of order", count, centres)
			}
		}
	}
}
