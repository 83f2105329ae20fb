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
	last   int // most rows have the same qualifiers, so the next one is usually the one after this, or a further version
	bytes  int
}

// Add records a qualifier.
func (s *QualifierSet) Add(qualifier string) {
	next := s.last + 1
	if next >= len(s.sorted) {
		next = 0
	}
	switch {
	case s.bytes > maxListedBytes:
	case len(s.sorted) > 0 && !Differ(s.sorted[next], qualifier):
		s.last = next
	case len(s.sorted) == 0 || Differ(s.sorted[s.last], qualifier):
		s.find(qualifier)
	}
}

func (s *QualifierSet) find(qualifier string) {
	var found bool
	if s.last, found = slices.BinarySearch(s.sorted, qualifier); !found {
		s.sorted = slices.Insert(slices.Clip(s.sorted), s.last, strings.Clone(qualifier))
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
