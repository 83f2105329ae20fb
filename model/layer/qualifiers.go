package layer

import (
	"slices"
	"strings"
)

// maxListedBytes bounds a layer's list of its qualifiers, which stays in memory.
const maxListedBytes = 16 << 10

// QualifierSet gathers a layer's qualifiers while they are few. A copy is not changed by later additions.
type QualifierSet struct {
	sorted []string
	next   int // most rows have the same qualifiers, so the next one is usually the one after the last
	bytes  int
}

// Add records a qualifier.
func (s *QualifierSet) Add(qualifier string) {
	if s.next >= len(s.sorted) {
		s.next = 0
	}
	if s.bytes <= maxListedBytes && (len(s.sorted) == 0 || s.sorted[s.next] != qualifier) {
		s.find(qualifier)
	}
	s.next++
}

func (s *QualifierSet) find(qualifier string) {
	var found bool
	if s.next, found = slices.BinarySearch(s.sorted, qualifier); !found {
		s.sorted = slices.Insert(slices.Clip(s.sorted), s.next, strings.Clone(qualifier))
		s.bytes += len(qualifier) + 16
	}
}

// Sorted returns the qualifiers, or false if they were too many to list.
func (s *QualifierSet) Sorted() (qualifiers []string, listed bool) {
	if s.bytes > maxListedBytes {
		return nil, false
	}
	return s.sorted, true
}
