package sstable

import (
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

// maxListedBytes bounds a file's list of its qualifiers, which stays in memory while the file is open.
const maxListedBytes = 16 << 10

// qualifierSet gathers a file's qualifiers while they are few.
type qualifierSet struct {
	sorted []string
	bytes  int
}

func (s *qualifierSet) add(cells []model.Cell) {
	next := 0 // most rows have the same qualifiers, so the next one is usually the one after the last
	for i := 0; i < len(cells) && s.bytes <= maxListedBytes; i++ {
		if qualifier := cells[i].Qualifier; next == len(s.sorted) || s.sorted[next] != qualifier {
			var found bool
			if next, found = slices.BinarySearch(s.sorted, qualifier); !found {
				s.sorted = slices.Insert(s.sorted, next, strings.Clone(qualifier))
				s.bytes += len(qualifier) + 16
			}
		}
		next++
	}
}

func (s *qualifierSet) finish(sections footer) {
	if s.bytes > maxListedBytes {
		return
	}
	var root []byte
	for _, qualifier := range s.sorted {
		root = codec.AppendText(root, qualifier)
	}
	sections[sectionQualifiers] = string(root)
}

func decodeQualifiers(root string) ([]string, error) {
	qualifiers := []string{}
	for fields := codec.NewReader(root); fields.Len() > 0; {
		if qualifiers = append(qualifiers, fields.Text()); fields.Err() != nil {
			return nil, errMalformed
		}
	}
	return qualifiers, nil
}

// Qualifiers returns the sorted qualifiers of the file's cells, or false if they were too many to list.
func (r *Reader) Qualifiers() (qualifiers []string, listed bool) {
	return r.qualifiers, r.qualifiers != nil
}

// Lacks reports whether the file surely has no cell with this qualifier.
func (r *Reader) Lacks(qualifier string) bool {
	_, found := slices.BinarySearch(r.qualifiers, qualifier)
	return r.qualifiers != nil && !found
}
