package column

// This file sorts a dictionary. It moves ranks and not values: a rank is 48 bits of a value above its 16-bit position. So most
// comparisons are of integers, and visit no string. "http://b.org" and "http://a.org" share "http://", so they are ranked by
// "b.org" and "a.org". Strings that tie are ranked again by their next six bytes.

import (
	"cmp"
	"math/bits"
	"slices"
)

const positionBits, rankBytes = 16, 6

// rankSort puts the ranks of distinct values in the order of those. It has room for as many ranks again.
type rankSort[T any] func(values []T, ranks, room []uint64)

func sortIntegers(values []int64, ranks, room []uint64) {
	low, high, _ := extremes(values)
	spare := bits.LeadingZeros64(uint64(high - low))
	for i, value := range values {
		ranks[i] |= uint64(value-low) << spare >> positionBits << positionBits
	}
	sortRanks(ranks, room, func(tied []uint64) { sortByValue(values, tied) })
}

func sortStrings(values []string, ranks, room []uint64) { sortStringsFrom(values, ranks, room, 0) }

// sortStringsFrom sorts strings that agree in their first bytes.
func sortStringsFrom(values []string, ranks, room []uint64, agreed int) {
	const few = 4
	if len(ranks) < few || slices.ContainsFunc(ranks, func(rank uint64) bool { return len(values[uint16(rank)]) < agreed }) {
		sortByValue(values, ranks)
		return
	}
	shared := values[uint16(ranks[0])][agreed:]
	for i := 1; i < len(ranks) && shared != ""; i++ {
		shared = shared[:SharedPrefix(shared, values[uint16(ranks[i])][agreed:])]
	}
	agreed += len(shared)
	for i, rank := range ranks {
		var next uint64
		if value := values[uint16(rank)]; len(value) >= agreed+8 {
			next = bits.ReverseBytes64(load64(value, agreed))
		} else {
			for j := agreed; j < len(value); j++ {
				next |= uint64(value[j]) << (56 - 8*(j-agreed))
			}
		}
		ranks[i] = next>>positionBits<<positionBits | uint64(uint16(rank))
	}
	sortRanks(ranks, room, func(tied []uint64) { sortStringsFrom(values, tied, room, agreed+rankBytes) })
}

func sortByValue[T cmp.Ordered](values []T, ranks []uint64) {
	slices.SortFunc(ranks, func(a, b uint64) int { return cmp.Compare(values[uint16(a)], values[uint16(b)]) })
}

// sortRanks sorts by the bits of the values, and calls breakTie for each run of ranks that those leave in doubt.
func sortRanks(ranks, room []uint64, breakTie func([]uint64)) {
	const manyRanks = 96
	if len(ranks) < manyRanks {
		slices.Sort(ranks)
	} else {
		radixSort(ranks, room[:len(ranks)])
	}
	for start, end := 0, 1; start < len(ranks); start, end = end, end+1 {
		for end < len(ranks) && ranks[end]>>positionBits == ranks[start]>>positionBits {
			end++
		}
		if end-start > 1 {
			breakTie(ranks[start:end])
		}
	}
}

// radixSort sorts by one byte at a time, from the lowest that is not of the position.
func radixSort(ranks, room []uint64) {
	var counts [rankBytes][256]uint16
	for _, rank := range ranks {
		counts[0][byte(rank>>16)]++
		counts[1][byte(rank>>24)]++
		counts[2][byte(rank>>32)]++
		counts[3][byte(rank>>40)]++
		counts[4][byte(rank>>48)]++
		counts[5][byte(rank>>56)]++
	}
	for i := range counts {
		next, shift := &counts[i], (positionBits+8*i)&63
		if int(next[byte(ranks[0]>>shift)]) == len(ranks) {
			continue
		}
		var total uint16
		for digit, count := range next {
			next[digit], total = total, total+count
		}
		for _, rank := range ranks {
			digit := byte(rank >> shift)
			room[next[digit]] = rank
			next[digit]++
		}
		copy(ranks, room)
	}
}
