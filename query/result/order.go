package result

import (
	"math/bits"
	"slices"
)

// sortRecords is slices.SortFunc for a comparison that goes by digests first. It sorts a long list as plain integers, each
// the top of a digest over a position, and compares only the records that those leave tied.
func sortRecords(records []record, compare func(a, b record) int) []record {
	const fewRecords = 256
	if len(records) <= fewRecords {
		slices.SortFunc(records, compare)
		return records
	}
	low, high := records[0].digest, records[0].digest
	for i := range records {
		low, high = min(low, records[i].digest), max(high, records[i].digest)
	}
	positionBits := bits.Len(uint(len(records)))
	dropped := max(bits.Len64(uint64(high-low))+positionBits-64, 0)
	keys := make([]uint64, len(records))
	for i := range keys {
		keys[i] = uint64(records[i].digest-low)>>dropped<<positionBits | uint64(i)
	}
	slices.Sort(keys)
	sorted := make([]record, len(records))
	for i, key := range keys {
		sorted[i] = records[key&(1<<positionBits-1)]
	}
	for start, end := 0, 1; start < len(keys); start, end = end, end+1 {
		for end < len(keys) && keys[end]>>positionBits == keys[start]>>positionBits {
			end++
		}
		if end > start+1 {
			slices.SortFunc(sorted[start:end], compare)
		}
	}
	return sorted
}
