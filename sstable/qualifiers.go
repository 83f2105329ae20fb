package sstable

import (
	"slices"

	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
)

func finishQualifiers(sections footer, set *layer.QualifierSet) {
	qualifiers, listed := set.Sorted()
	if !listed {
		return
	}
	var root []byte
	for _, qualifier := range qualifiers {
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
