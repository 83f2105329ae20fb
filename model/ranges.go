package model

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Range is the row keys or qualifiers from Start up to but not including End, in byte order. An empty End is no bound,
// so the zero Range holds everything.
type Range struct {
	Start, End string
}

// Only returns the range that holds just key.
func Only(key string) Range { return Range{Start: key, End: After(key)} }

// After returns the smallest key that is greater than key.
func After(key string) string { return key + "\x00" }

// Prefix returns the range of keys that begin with prefix.
func Prefix(prefix string) Range {
	end := []byte(prefix)
	for len(end) > 0 && end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	if len(end) > 0 {
		end[len(end)-1]++
	}
	return Range{Start: prefix, End: string(end)}
}

// Contains reports whether key lies in r.
func (r Range) Contains(key string) bool { return key >= r.Start && (r.End == "" || key < r.End) }

// Empty reports whether no key lies in r.
func (r Range) Empty() bool { return r.End != "" && r.Start >= r.End }

// Single reports whether Start is the only key in r.
func (r Range) Single() bool {
	n := len(r.Start)
	return len(r.End) == n+1 && r.End[n] == 0 && r.End[:n] == r.Start
}

// Intersect returns the keys in both ranges. The result may be Empty.
func (r Range) Intersect(other Range) Range {
	r.Start = max(r.Start, other.Start)
	if r.End == "" || (other.End != "" && other.End < r.End) {
		r.End = other.End
	}
	return r
}

// Overlaps reports whether some key lies in both ranges.
func (r Range) Overlaps(other Range) bool { return !r.Intersect(other).Empty() }

// Covers reports whether r holds all of other.
func (r Range) Covers(other Range) bool { return r.Intersect(other) == other }

func (r Range) String() string {
	if r.End == "" {
		return fmt.Sprintf("[%s, end)", Quote(r.Start))
	}
	return fmt.Sprintf("[%s, %s)", Quote(r.Start), Quote(r.End))
}

// MarshalJSON writes the bounds as a pair of base64 strings, since JSON strings cannot hold every byte.
func (r Range) MarshalJSON() ([]byte, error) {
	return json.Marshal([2][]byte{[]byte(r.Start), []byte(r.End)})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (r *Range) UnmarshalJSON(data []byte) error {
	var bounds [2][]byte
	err := json.Unmarshal(data, &bounds)
	*r = Range{Start: string(bounds[0]), End: string(bounds[1])}
	return err
}

func (r Range) validate(what string) error {
	if r.End != "" && r.Start > r.End {
		return ErrInvalid.Errorf("%s %s starts after its end", what, r)
	}
	return nil
}

// MergeRanges returns the same keys as sorted, disjoint ranges, none of them empty. It leaves its argument unchanged.
func MergeRanges(ranges []Range) []Range {
	sorted := slices.DeleteFunc(slices.Clone(ranges), Range.Empty)
	slices.SortFunc(sorted, func(a, b Range) int { return strings.Compare(a.Start, b.Start) })
	merged := sorted[:0]
	for _, r := range sorted {
		last := len(merged) - 1
		switch {
		case last < 0 || (merged[last].End != "" && merged[last].End < r.Start):
			merged = append(merged, r)
		case merged[last].End != "" && (r.End == "" || r.End > merged[last].End):
			merged[last].End = r.End
		}
	}
	return merged
}

// AreMerged reports whether MergeRanges would change nothing.
func AreMerged(ranges []Range) bool {
	for i, r := range ranges {
		if r.Empty() || (i > 0 && (ranges[i-1].End == "" || ranges[i-1].End >= r.Start)) {
			return false
		}
	}
	return true
}

// TimeRange is the timestamps from Start up to but not including End. A zero End is no bound.
type TimeRange struct {
	Start, End int64
}

// Contains reports whether timestamp lies in r.
func (r TimeRange) Contains(timestamp int64) bool {
	return timestamp >= r.Start && (r.End == 0 || timestamp < r.End)
}

func (r TimeRange) validate() error {
	if r.Start < 0 || r.End < 0 {
		return ErrInvalid.Errorf("time range [%d, %d) has a negative bound", r.Start, r.End)
	}
	if r.End != 0 && r.Start > r.End {
		return ErrInvalid.Errorf("time range [%d, %d) starts after its end", r.Start, r.End)
	}
	return nil
}
