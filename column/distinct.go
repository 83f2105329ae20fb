package column

import (
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"
)

// dictionaryBuilder numbers the distinct values of a column. It reuses its memory. Its table is three times as quick as a
// map, and a load spends most of its time on text here.
type dictionaryBuilder[T comparable] struct {
	distinct []T      // in the order in which they came
	table    []uint32 // open addressing; a place holds a position in distinct plus one, or zero
	sample   map[T]struct{}
}

// trialValues is how many distinct values a dictionary takes before it asks whether to go on.
const trialValues = 1024

var dictionarySeed = maphash.MakeSeed()

// build returns the distinct values, as sort leaves them, and puts each value's position among them in codes. It gives up, and
// returns nil, if there are more than most, or if a trial shows that values hardly repeat.
func (d *dictionaryBuilder[T]) build(values []T, codes []int64, most int, sort func([]T)) []T {
	d.table, d.distinct = append(d.table[:0], make([]uint32, 2<<bits.Len(uint(len(values)-1)))...), d.distinct[:0]
	defer func() { clear(d.distinct) }()
	for i, value := range values {
		place := d.find(value)
		if *place == 0 {
			if n := len(d.distinct); n > most || (n == trialValues && i < trialValues+trialValues/32 && !d.repeat(values[i:])) {
				return nil
			}
			d.distinct = append(d.distinct, value)
			*place = uint32(len(d.distinct))
		}
		codes[i] = int64(*place - 1)
	}
	sorted, positions := slices.Clone(d.distinct), make([]int32, len(d.distinct))
	sort(sorted)
	for position, value := range sorted {
		positions[*d.find(value)-1] = int32(position)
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

// sortStrings sorts at most MaxRows strings. It compares six of their bytes at a time as integers, which spares it a visit to
// both strings for each comparison. "http://b.org" and "http://a.org" share "http://", so they are ranked by "b.org" and
// "a.org". Those that tie are ranked again by their next bytes.
func sortStrings(values []string) {
	sortFrom(values, 0, make([]uint64, len(values)), make([]string, len(values)))
}

// sortFrom sorts strings that agree in their first bytes. The other two slices are as long as values, and are its room.
func sortFrom(values []string, agreed int, ranks []uint64, room []string) {
	const few, rankBytes, indexBits = 12, 6, 16
	if len(values) < few || slices.ContainsFunc(values, func(value string) bool { return len(value) < agreed }) {
		slices.SortFunc(values, strings.Compare)
		return
	}
	shared := values[0][agreed:]
	for _, value := range values {
		shared = shared[:SharedPrefix(shared, value[agreed:])]
	}
	agreed += len(shared)
	for i, value := range values {
		var next uint64
		if len(value) >= agreed+8 {
			next = bits.ReverseBytes64(load64(value, agreed))
		} else {
			for j := agreed; j < len(value); j++ {
				next |= uint64(value[j]) << (56 - 8*(j-agreed))
			}
		}
		ranks[i] = next>>indexBits<<indexBits | uint64(i)
	}
	slices.Sort(ranks)
	copy(room, values)
	for i, rank := range ranks {
		values[i] = room[uint16(rank)]
	}
	for start, end := 0, 1; start < len(values); start, end = end, end+1 {
		for end < len(values) && ranks[end]>>indexBits == ranks[start]>>indexBits {
			end++
		}
		if end-start > 1 {
			sortFrom(values[start:end], agreed+rankBytes, ranks[start:end], room[start:end])
		}
	}
}
