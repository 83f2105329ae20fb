// Package family is one column family in one region: a stack of layers from new to old, their merged view, and the
// version and age rules that apply to it.
package family

import (
	"slices"
	"sort"
	"sync/atomic"

	"github.com/tartandb/tartan/memtable"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// Stack is all of a family's data at one instant. Nothing in it changes.
type Stack struct {
	Family *model.Family
	Layers []Layer // from new to old
}

// Runs returns the layers that are below every memtable and frozen rule.
func (s *Stack) Runs() []Layer {
	first := len(s.Layers)
	for first > 0 && s.Layers[first-1].Run != nil {
		first--
	}
	return s.Layers[first:]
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
	// ReadOverhead is what reads lost while this was their family's newest run.
	ReadOverhead ReadOverhead
	// Waste is what they lost to deleted, overwritten and expired cells while this was the oldest.
	Waste ReadOverhead
	// Claimed says that reads at rest have paid for merging it with all that is newer.
	Claimed atomic.Bool

	masks  bool  // some file has a tombstone
	newest int64 // the highest timestamp in the files
}

// RunOf returns the layers that hold these files: one run, or nothing if there are none.
func RunOf(files []*File) []Layer {
	if len(files) == 0 {
		return nil
	}
	run := &Run{Files: files}
	for _, file := range files {
		run.masks, run.newest = run.masks || file.Tombstones > 0, max(run.newest, file.Newest)
	}
	return []Layer{{Run: run}}
}

// Bytes returns the run's size within its region.
func (r *Run) Bytes() (bytes int64) {
	for _, file := range r.Files {
		bytes += file.OwnBytes
	}
	return bytes
}

// Rows estimates the run's rows within its region.
func (r *Run) Rows() (rows int64) {
	for _, file := range r.Files {
		rows += file.Own(file.Rows)
	}
	return rows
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

// LayersAfter returns as many of the newest layers as it takes to read the row's versions that are later than a timestamp.
// It reads no file, and returns none if there can be no such version.
func LayersAfter(layers []Layer, row string, timestamp int64) []Layer {
	for i := len(layers) - 1; i >= 0; i-- {
		l := &layers[i]
		if (l.Memtable != nil && l.Memtable.MayHoldAfter(row, timestamp)) || (l.Run != nil && l.Run.mayHoldAfter(row, timestamp)) {
			return layers[:i+1]
		}
	}
	return nil
}

// LayersSince returns as many of the newest layers as it takes to find the cells of a span that are not older than a timestamp.
func LayersSince(layers []Layer, span layer.Span, timestamp int64) []Layer {
	recent := func(f *File) bool { return f.Newest >= timestamp }
	for i, l := range slices.Backward(layers) {
		if (l.Memtable != nil && !l.Memtable.Empty()) || (l.Run != nil && slices.ContainsFunc(l.Run.Overlapping(span), recent)) {
			return layers[:i+1]
		}
	}
	return nil
}

func (r *Run) mayHoldAfter(row string, timestamp int64) bool {
	return r.newest > timestamp &&
		slices.ContainsFunc(r.Overlapping(layer.Columns(row, model.Range{})), func(f *File) bool { return f.Newest > timestamp })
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
