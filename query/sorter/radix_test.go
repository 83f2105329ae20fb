package sorter

import (
	"cmp"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestRadixSortAgreesWithComparing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{0, 1, 2, fewWords, fewWords + 1, 255, 256, 1000, 1000, 1000, 1000, 1000, 1000, 3 * manyWords} {
		var keys []radixKey
		for range 1 + random.IntN(4) {
			d := randomDigits(random, count)
			keys = append(keys, radixKey{digits: func() *digits { return d }, costly: random.IntN(2) == 0})
		}
		compare := func(a, b int32) (order int) {
			for _, key := range keys {
				if d := key.digits(); d.text != nil {
					order = cmp.Or(order, strings.Compare(d.text(int(a)), d.text(int(b))))
				} else {
					order = cmp.Or(order, cmp.Compare(d.ranks[a], d.ranks[b]))
				}
			}
			return order
		}
		rows, err := radixSort(count, keys, inTurn)
		if distinct := len(slices.Compact(slices.Sorted(slices.Values(rows)))); err != nil || distinct != count || !slices.IsSortedFunc(rows, compare) {
			t.Errorf("%d rows with %d keys: %d came back, in the wrong order or with the error %v", count, len(keys), distinct, err)
		}
	}
}

// randomDigits have many ties, and values that differ only late.
func randomDigits(random *rand.Rand, count int) *digits {
	if random.IntN(2) == 0 {
		texts := make([]string, count)
		for row := range texts {
			for range random.IntN(4) {
				texts[row] += []string{"\x00", "a", "\xff", "abcde", "abcdefghijkl"}[random.IntN(5)]
			}
		}
		return &digits{text: func(row int) string { return texts[row] }}
	}
	varying := (random.Uint64()&random.Uint64()&random.Uint64()&random.Uint64())>>(16*random.IntN(4)) | 1
	d := &digits{ranks: make([]uint64, count), width: bits.Len64(varying)}
	for row := range d.ranks {
		d.ranks[row] = random.Uint64() & varying
	}
	return d
}
