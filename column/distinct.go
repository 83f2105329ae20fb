package column

import (
	"hash/maphash"
	"math/bits"
	"slices"
)

// dictionaryBuilder numbers the distinct values of a column. It reuses its memory. Its table is three times as quick as a
// map, and a load spends most of its time on text here.
type dictionaryBuilder[T comparable] struct {
	distinct []T      // in the order in which they came
	table    []uint32 // open addressing; a place holds a position in distinct plus one, or zero
	sample   map[T]struct{}
	ranks    []uint64 // of distinct, followed by room to sort them
}

// trialValues is how many distinct values a dictionary takes before it asks whether to go on.
const trialValues = 1024

var dictionarySeed = maphash.MakeSeed()

// build returns the distinct values, in order, and puts each value's position among them in codes. It gives up, and
// returns nil, if there are more than most, or if there might be and a trial shows that values hardly repeat.
func (d *dictionaryBuilder[T]) build(values []T, codes []int64, most int, sort rankSort[T]) []T {
	d.table, d.distinct = append(d.table[:0], make([]uint32, 2<<bits.Len(uint(len(values)-1)))...), d.distinct[:0]
	defer func() { clear(d.distinct) }()
	for i, value := range values {
		place := d.find(value)
		if *place == 0 {
			if n := len(d.distinct); n > most || (n == trialValues && most < len(values) && i < trialValues+trialValues/32 && !d.repeat(values[i:])) {
				return nil
			}
			d.distinct = append(d.distinct, value)
			*place = uint32(len(d.distinct))
		}
		codes[i] = int64(*place - 1)
	}
	count := len(d.distinct)
	d.ranks = slices.Grow(d.ranks[:0], 2*count)[:2*count]
	ranks, positions, sorted := d.ranks[:count], d.table, make([]T, count)
	for i := range ranks {
		ranks[i] = uint64(i)
	}
	sort(d.distinct, ranks, d.ranks[count:])
	for position, rank := range ranks {
		sorted[position], positions[uint16(rank)] = d.distinct[uint16(rank)], uint32(position)
	}
	for i, code := range codes {
		codes[i] = int64(positions[code])
	}
	return sorted
}

// find returns the place in the table that a value has, or would take.
func (d *dictionaryBuilder[T]) find(value T) *uint32 {
	for at := maphash.Comparable(dictionarySeed, value); ; at++ {
		if place := &d.table[at&uint64(len(d.table)-1)]; *place == 0 || d.distinct[*place-1] == value {
			return place
		}
	}
}

// repeat reports whether a scattered sample of the values has repeats, among itself or of the known. The first values alone
// would miss a column that cycles, such as the names of 2,000 sensors in a table keyed by time.
func (d *dictionaryBuilder[T]) repeat(values []T) bool {
	const size, enough = 512, 8
	if d.sample == nil {
		d.sample = map[T]struct{}{}
	}
	defer clear(d.sample)
	repeats, stride := 0, len(values)/size+1
	for start := 0; start+stride <= len(values) && repeats < enough; start += stride {
		value := values[start+int(uint32(start)*0x9e3779b1>>16)%stride] // a fixed stride could keep step with the cycle
		if _, sampled := d.sample[value]; sampled || *d.find(value) != 0 {
			repeats++
		}
		d.sample[value] = struct{}{}
	}
	return repeats == enough
}
