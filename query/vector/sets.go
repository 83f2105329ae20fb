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

// NewSet returns an empty set of the batch's rows. Like every set that a frame makes, it lasts until Reset.
func (f *Frame) NewSet() column.Bitmap {
	set := f.room()
	clear(set)
	return set
}

// Clone copies a set of the batch's rows.
func (f *Frame) Clone(set column.Bitmap) column.Bitmap {
	clone := f.room()
	copy(clone, set)
	return clone
}

func (f *Frame) room() column.Bitmap { return f.words.take((f.rows + 63) / 64) }

func (f *Frame) fullSet() column.Bitmap {
	set := f.room()
	set[len(set)-1] = 0
	set.SetRange(0, f.rows)
	return set
}

// Take removes from mask the rows of other, which may be nil, and returns them, or nil if there are none.
func (f *Frame) Take(mask, other column.Bitmap) column.Bitmap {
	taken := f.both(mask, other)
	mask.AndNot(taken)
	return taken
}

// both returns the rows that two sets share, or nil if there are none.
func (f *Frame) both(a, b column.Bitmap) column.Bitmap {
	if a == nil || b == nil {
		return nil
	}
	shared := f.Clone(a)
	if shared.And(b); shared.Empty() {
		return nil
	}
	return shared
}

// either returns the union of two sets, each of which may be nil. It changes neither, but may return one.
func (f *Frame) either(a, b column.Bitmap) column.Bitmap {
	if a == nil {
		return b
	}
	if b != nil {
		a = f.Clone(a)
		a.Or(b)
	}
	return a
}

func (f *Frame) absent(v *column.Vector) column.Bitmap {
	if v.Present == nil {
		return nil
	}
	rows := f.fullSet()
	rows.AndNot(v.Present)
	return rows
}
