package scan

import (
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
)

// This file serves scans in order of key. Owners yield their rows in no common order: a memtable may own b and d, and a file
// a, c and e. So a morsel gathers all the batches of its range, narrows them by the conditions, and interleaves what is left.
// A range with one batch, as most are, passes it on untouched.

// readOrdered yields all the rows in a range, in order.
func (r *reader) readOrdered(keys model.Range) error {
	rowGroups, yield := r.drivingRowGroups(keys), r.yield
	if len(rowGroups) == 0 && !r.request.Reverse {
		return r.readLoose(keys)
	}
	var batches []*Batch
	r.yield = func(b *Batch) error {
		batches = append(batches, b)
		return nil
	}
	for _, p := range rowGroups {
		if err := r.readRowGroup(p, clip(r.ranges, keys)); err != nil {
			return err
		}
	}
	err := r.readLoose(keys)
	if err == nil && len(rowGroups) > 0 && len(batches) > 1 {
		batches, err = r.interleave(batches)
	}
	if r.request.Reverse {
		slices.Reverse(batches)
	}
	for i := 0; i < len(batches) && err == nil; i++ {
		err = yield(batches[i])
	}
	return err
}

// pick is a row of one of the batches that are interleaved.
type pick struct{ batch, row int32 }

// pickedSource serves picks as text, since finding each column's type again would cost more than printing the rows.
type pickedSource struct {
	batches []*Batch
	rowKeys []*column.Strings // by batch
	picks   []pick
}

// interleave returns batches that hold the live rows of others in order of key.
func (r *reader) interleave(batches []*Batch) (ordered []*Batch, err error) {
	var all pickedSource
	var runs [][]pick
	for _, b := range batches {
		if err := b.narrow(everyColumn); err != nil {
			return nil, err
		}
		if b.Live.Empty() {
			continue
		}
		keys, err := b.Keys()
		if err != nil {
			return nil, err
		}
		run := make([]pick, 0, b.Live.Count())
		for row := range b.Live.All() {
			run = append(run, pick{int32(len(runs)), int32(row)})
		}
		all.batches, all.rowKeys, runs = append(all.batches, b), append(all.rowKeys, keys.Plain), append(runs, run)
	}
	if len(runs) < 2 {
		return all.batches, nil
	}
	settled := slices.DeleteFunc(slices.Clone(all.batches[0].settled), func(condition int) bool {
		return slices.ContainsFunc(all.batches, func(b *Batch) bool { return !b.Settled(condition) })
	})
	for some := range slices.Chunk(all.merge(runs), maxMergedRows) {
		b := r.newBatch(len(some), column.FullBitmap(len(some)), &pickedSource{all.batches, all.rowKeys, some})
		b.settled, ordered = settled, append(ordered, b)
	}
	return ordered, nil
}

func (s *pickedSource) key(p pick) string { return s.rowKeys[p.batch].At(int(p.row)) }

// merge joins runs of picks whose keys ascend.
func (s *pickedSource) merge(runs [][]pick) []pick {
	if len(runs) == 1 {
		return runs[0]
	}
	a, b := s.merge(runs[:len(runs)/2]), s.merge(runs[len(runs)/2:])
	merged := make([]pick, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		limit, count := s.key(b[0]), 0
		for count < len(a) && s.key(a[count]) < limit {
			merged, count = append(merged, a[count]), count+1
		}
		merged, a, b = append(merged, b[0]), b[1:], a[count:]
	}
	return append(append(merged, a...), b...)
}

func (s *pickedSource) vector(col int) (*column.Vector, error) {
	return s.print(func(b *Batch) (*column.Vector, error) { return b.Vector(col) })
}

func (s *pickedSource) keys() (*column.Vector, error) { return s.print((*Batch).Keys) }

func (*pickedSource) stats(int) *column.Stats { return nil }

func (s *pickedSource) print(vectorOf func(*Batch) (*column.Vector, error)) (_ *column.Vector, err error) {
	vectors := make([]*column.Vector, len(s.batches))
	for i, b := range s.batches {
		if vectors[i], err = vectorOf(b); err != nil {
			return nil, err
		}
	}
	return column.Printed(len(s.picks), func(row int) (*column.Vector, int) {
		return vectors[s.picks[row].batch], int(s.picks[row].row)
	}), nil
}
