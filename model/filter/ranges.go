package filter

import (
	"slices"
	"sort"
	"strings"

	"github.com/tartandb/tartan/model"
)

// firstReaching returns the index of the first of some sorted, disjoint ranges that ends after key.
func firstReaching(ranges []model.Range, key string) int {
	return sort.Search(len(ranges), func(i int) bool { return ranges[i].End == "" || ranges[i].End > key })
}

// inRanges reports whether key lies in one of some sorted, disjoint ranges.
func inRanges(ranges []model.Range, key string) bool {
	i := firstReaching(ranges, key)
	return i < len(ranges) && ranges[i].Start <= key
}

// intersectRanges takes and returns sorted, disjoint ranges.
func intersectRanges(a, b []model.Range) []model.Range {
	var both []model.Range
	for _, r := range a {
		for _, other := range b[firstReaching(b, r.Start):] {
			if !r.Overlaps(other) {
				break
			}
			both = append(both, r.Intersect(other))
		}
	}
	return both
}

// disjoint sorts ranges that are not empty, and reports whether no two overlap.
func disjoint(ranges []model.Range) bool {
	slices.SortFunc(ranges, func(a, b model.Range) int { return strings.Compare(a.Start, b.Start) })
	for i := 1; i < len(ranges); i++ {
		if ranges[i-1].Overlaps(ranges[i]) {
			return false
		}
	}
	return true
}
