// Package family is one column family in one region: a stack of layers from new to old, their merged view, and the
// version and age rules that apply to it.
package family

import (
	"slices"
	"sort"

	"github.com/tartandb/tartan/memtable"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// Stack is all of a family's data at one instant. Nothing in it changes.
type Stack struct {
	Family *model.Family
	Layers []Layer // from new to old
}

// Layer has exactly one field set.
type Layer struct {
	Memtable *memtable.Snapshot
	Run      *Run
	Frozen   *Frozen
}

// Frozen is a rule that has been replaced. All older layers are read as one unit under it, at the time of the change,
// so that what it hid stays hidden.
type Frozen struct {
	Rule  model.Rule `json:"rule"`
	Clock int64      `json:"clock"`
}

// Run is a layer on disk: sorted files, at least one, whose bounds are disjoint. After a split they may reach outside
// the region.
type Run struct {
	Files []*File
	// Detours are those of reads while this was their family's newest run.
	Detours Detours
	masks   bool // some file has a tombstone
}

// RunOf returns the layers that hold these files: one run, or nothing if there are none.
func RunOf(files []*File) []Layer {
	if len(files) == 0 {
		return nil
	}
	return []Layer{{Run: &Run{Files: files, masks: slices.ContainsFunc(files, func(f *File) bool { return f.Tombstones > 0 })}}}
}

// Bytes returns the run's size within its region.
func (r *Run) Bytes() (bytes int64) {
	for _, file := range r.Files {
		bytes += file.OwnBytes
	}
	return bytes
}

// endingAfter returns the index of the first file whose bounds end after key.
func (r *Run) endingAfter(key *layer.Key) int {
	return sort.Search(len(r.Files), func(i int) bool { return key.Less(&r.Files[i].Bounds.End) })
}

// Overlapping returns the files whose bounds share a key with span.
func (r *Run) Overlapping(span layer.Span) []*File {
	files := r.Files[r.endingAfter(&span.Start):]
	return files[:sort.Search(len(files), func(i int) bool { return !files[i].Bounds.Start.Less(&span.End) })]
}

// Files lists the files of all the runs among layers.
func Files(layers []Layer) (files []*File) {
	for _, l := range layers {
		if l.Run != nil {
			files = append(files, l.Run.Files...)
		}
	}
	return files
}

// MayHold reports false if no layer can have a cell in span, so that a tombstone over it would mask nothing.
func MayHold(layers []Layer, span layer.Span) bool {
	for _, l := range layers {
		if l.Memtable != nil || (l.Run != nil && len(l.Run.Overlapping(span)) > 0) {
			return true
		}
	}
	return false
}

// BytesIn estimates what the runs among layers spend on a span. It reads only indexes. A span inside one block counts as
// a cell of average size, so that many small ones add up.
func BytesIn(layers []Layer, span layer.Span) (bytes int64, err error) {
	for _, l := range layers {
		if l.Run == nil {
			continue
		}
		for _, file := range l.Run.Overlapping(span) {
			start, end, err := file.Offsets(span)
			if err != nil {
				return 0, err
			}
			if file.Cells > 0 {
				bytes += max(end-start, file.Bytes/file.Cells, 1)
			}
		}
	}
	return bytes, nil
}
