package column

// Members is a set of integers that lie close together. Bit i says whether it has Low+i, for i below Count. The bit at Count
// exists, and is zero.
type Members struct {
	Bits  Bitmap
	Low   int64
	Count uint64
}

// LookUp replaces each integer by 1 if the set has it, and otherwise by 0.
//
//go:noinline
func (m Members) LookUp(values []int64) {
	for i, n := range values {
		at := min(uint64(n-m.Low), m.Count)
		values[i] = int64(m.Bits[at>>6] >> (at & 63) & 1)
	}
}

// KeepMembers clears from mask the rows whose slot is not in a set, even rows that are absent or misfits. It reports false,
// and does nothing, unless it can test the slots without unpacking them.
func (v *Vector) KeepMembers(mask Bitmap, set Members) (done bool) {
	if v.slots.encoding != encodingPacked {
		return false
	}
	words := v.slots.values.keepMembersWide(mask[:v.Rows/wordRows], set)
	if words > 0 && words < len(mask) {
		var block [wordRows]int64
		rest := v.slots.word(&block, words)
		set.LookUp(rest)
		KeepBetween(mask[words:], rest, 1, 1)
	}
	return words > 0
}
