package expr

import (
	"iter"
	"sync"

	"github.com/bits-and-blooms/bloom/v3"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/value"
)

// KeyFilter is what a join tells the scans of one side about the keys of its other. It passes all of those, and
// perhaps a few more. Integers that lie close together get a bit each, and other keys a Bloom filter.
type KeyFilter struct {
	Low, High int64         // bound the keys, if they are in Dense
	Dense     column.Bitmap // by key, from Low; it has one spare bit, which is zero
	bloom     func() *bloom.BloomFilter
}

// NewDenseFilter returns a filter of some integers, which lie from low to high.
func NewDenseFilter(keys iter.Seq[value.Value], low, high int64) *KeyFilter {
	f := &KeyFilter{Low: low, High: high, Dense: column.NewBitmap(int(high-low) + 2)}
	for key := range keys {
		f.Dense.Set(int(key.Int() - low))
	}
	return f
}

// NewBloomFilter returns a filter of at most count keys of any type. It reads them only when it is first used.
func NewBloomFilter(keys iter.Seq[value.Value], count int) *KeyFilter {
	const bitsPerKey, probes = 12, 3 // about 1% of other keys pass
	return &KeyFilter{bloom: sync.OnceValue(func() *bloom.BloomFilter {
		filter := bloom.New(uint(count*bitsPerKey), probes)
		var encoded []byte
		for key := range keys {
			encoded = key.Normalized().Append(encoded[:0])
			filter.Add(encoded)
		}
		return filter
	})}
}

// MayHave reports false only if a key that is not NULL is not among the filter's.
func (f *KeyFilter) MayHave(key value.Value) bool {
	if f.bloom != nil {
		var room [64]byte
		return f.bloom().Test(key.Normalized().Append(room[:0]))
	}
	return key.Int() >= f.Low && key.Int() <= f.High && f.Dense.Has(int(key.Int()-f.Low))
}
