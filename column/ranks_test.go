package column

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tartandb/tartan/model/codec"
)

func checkDictionary[T cmp.Ordered](t *testing.T, values []T, sort rankSort[T]) {
	t.Helper()
	codes := make([]int64, len(values))
	distinct := new(dictionaryBuilder[T]).build(values, codes, len(values), sort)
	if !slices.Equal(distinct, slices.Compact(slices.Sorted(slices.Values(values)))) {
		t.Fatalf("the dictionary of %d values is not their sorted set", len(values))
	}
	for i, code := range codes {
		if distinct[code] != values[i] {
			t.Fatalf("%v has the code of %v", values[i], distinct[code])
		}
	}
}

func TestADictionaryIsTheSortedSetOfItsValues(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(1, 2)), []string{"", "\x00", "\xff", "a", "http://example.org/", "abcdef"}
	for _, count := range []int{1, 3, 50, 3000, MaxRows} {
		texts, narrow, wide := make([]string, count), make([]int64, count), make([]int64, count)
		for i := range count {
			var text strings.Builder
			for range random.IntN(9) {
				text.WriteString(pieces[random.IntN(len(pieces))])
			}
			texts[i], narrow[i] = text.String(), int64(count-i)
			wide[i] = []int64{math.MinInt64, 0, math.MaxInt64 - 1<<20}[i%3] + random.Int64N(1<<20)
		}
		checkDictionary(t, texts, sortStrings)
		checkDictionary(t, narrow, sortIntegers)
		checkDictionary(t, wide, sortIntegers)
	}
}

// An import builds vectors from buffers that it then reuses.
func TestAVectorKeepsNoPartOfItsValues(t *testing.T) {
	for _, value := range []string{"word", "2024-01-01T10:00:00+01:00", "2024-01-01 10:00:00 UTC", "1.5"} {
		for _, rows := range []int{1, 4} {
			buffer := []byte(value)
			v := generated(rows, func(int) string { return codec.Borrow(buffer) }).build()
			if clear(buffer); v.Value(0) != value || !v.Texts.Contains(value) {
				t.Errorf("%q became %q, within %q", value, v.Value(0), v.Texts)
			}
		}
	}
}
