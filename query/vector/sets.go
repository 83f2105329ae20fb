package vector

import "github.com/tartandb/tartan/column"

// slab is memory that a frame uses again for each batch.
type slab[T int64 | uint64] []T

// take returns elements that hold anything.
func (s *slab[T]) take(count int) []T {
	const mostKept = 32 << 10
	if len(*s)+count > cap(*s) {
		*s = make([]T, 0, min(max(2*cap(*s), count, min(4*count, 1<<10)), max(mostKept, 4*count)))
	}
	start := len(*s)
	*s = (*s)[:start+count]
	return (*s)[start : start+count : start+count]
}

// rowSets makes sets of a batch's rows. Each lasts until the frame's next Reset.
type rowSets struct {
	size  int // the rows in the batch
	words slab[uint64]
}

func (r *rowSets) resetSets(rows int) { r.size, r.words = rows, r.words[:0] }

// NewSet returns an empty set of the batch's rows.
func (r *rowSets) NewSet() column.Bitmap {
	set := r.room()
	clear(set)
	return set
}

// Clone copies a set of the batch's rows.
func (r *rowSets) Clone(set column.Bitmap) column.Bitmap {
	clone := r.room()
	copy(clone, set)
	return clone
}

func (r *rowSets) room() column.Bitmap { return r.words.take((r.size + 63) / 64) }

func (r *rowSets) fullSet() column.Bitmap {
	set := r.room()
	set[len(set)-1] = 0
	set.SetRange(0, r.size)
	return set
}

// Take removes from mask the rows of other, which may be nil, and returns them, or nil if there are none.
func (r *rowSets) Take(mask, other column.Bitmap) column.Bitmap {
	taken := r.both(mask, other)
	mask.AndNot(taken)
	return taken
}

// both returns the rows that two sets share, or nil if there are none.
func (r *rowSets) both(a, b column.Bitmap) column.Bitmap {
	if a == nil || b == nil {
		return nil
	}
	shared := r.Clone(a)
	if shared.And(b); shared.Empty() {
		return nil
	}
	return shared
}

// either returns the union of two sets, each of which may be nil. It changes neither, but may return one.
func (r *rowSets) either(a, b column.Bitmap) column.Bitmap {
	if a == nil {
		return b
	}
	if b != nil {
		a = r.Clone(a)
		a.Or(b)
	}
	return a
}

func (r *rowSets) absent(v *column.Vector) column.Bitmap {
	if v.Present == nil {
		return nil
	}
	rows := r.fullSet()
	rows.AndNot(v.Present)
	return rows
}
