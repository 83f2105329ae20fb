package vector

import (
	"iter"
	"math/bits"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/internal/sched"
)

// WindowRows is the most entries in a Window. A few arrays of this length stay in the fastest cache.
const WindowRows = 1024

// Window is some neighbouring rows of a mask, numbered from zero. Where most rows are in the mask it has an entry for
// every row, and those that are not are its holes, since unpacking them all costs less than picking.
type Window struct {
	Len int

	from    int
	rows    []int32       // nil if there is an entry for every row
	mask    column.Bitmap // the words that cover the window
	picked  []int32
	buffers [][]int64
	used    int
}

// Windows covers the rows of a mask. The loop may change the mask in the window that it was given.
func (c *calculator) Windows(mask column.Bitmap) iter.Seq[*Window] { return c.windows(mask, 2) }

// windows picks the rows where the mask has fewer than one in so many. Such a window reaches on until it is full, so that the
// processor can fetch many of its scattered values at once.
func (c *calculator) windows(mask column.Bitmap, sparse int) iter.Seq[*Window] {
	return func(yield func(*Window) bool) {
		w := &c.window
		stretch := func(from int) (rows, inMask int) {
			rows = min(WindowRows, c.size-from)
			return rows, mask[from/64 : (from+rows+63)/64].Count()
		}
		for end := 0; end < c.size; {
			rows, count := stretch(end)
			if w.from, end = end, end+rows; count == 0 {
				continue
			}
			w.Len, w.rows, w.used = rows, nil, 0
			if count*sparse < rows {
				for ; end < c.size; end += rows {
					var more int
					if rows, more = stretch(end); more*sparse >= rows || count+more > WindowRows {
						break
					}
					count += more
				}
				w.picked = mask.AppendRows(w.picked[:0], w.from, end)
				w.rows, w.Len = w.picked, count
			}
			w.mask = w.words(mask, end-w.from)
			if sched.GiveWay(); !yield(w) {
				return
			}
		}
	}
}

func (w *Window) words(mask column.Bitmap, rows int) column.Bitmap {
	return mask[w.from/64 : (w.from+rows+63)/64]
}

// Buffer returns room for an integer for each entry. It lasts until the next window.
func (w *Window) Buffer() []int64 {
	if w.used == len(w.buffers) {
		w.buffers = append(w.buffers, make([]int64, WindowRows))
	}
	w.used++
	return w.buffers[w.used-1][:w.Len]
}

// release gives back the last Buffer.
func (w *Window) release() { w.used-- }

// Row returns the row of an entry.
func (w *Window) Row(entry int) int {
	if w.rows != nil {
		return int(w.rows[entry])
	}
	return w.from + entry
}

// First returns the first entry that is not a hole.
func (w *Window) First() int {
	if w.rows == nil {
		for entry := range w.mask.All() {
			return entry
		}
	}
	return 0
}

// Holes yields the entries whose rows are not in the mask.
func (w *Window) Holes() iter.Seq[int] {
	return func(yield func(int) bool) {
		if w.rows != nil {
			return
		}
		for i, word := range w.mask {
			for word = ^word; word != 0; word &= word - 1 {
				if entry := i*64 + bits.TrailingZeros64(word); entry >= w.Len || !yield(entry) {
					return
				}
			}
		}
	}
}

// Plug sets the holes among values to filler.
func (w *Window) Plug(values []int64, filler int64) {
	for entry := range w.Holes() {
		values[entry] = filler
	}
}

// Set gives filler to the entries whose rows are in a set, which may be nil.
func (w *Window) Set(values []int64, rows column.Bitmap, filler int64) {
	switch {
	case rows == nil:
	case w.rows == nil:
		for entry := range w.words(rows, w.Len).All() {
			values[entry] = filler
		}
	default:
		for entry, row := range w.rows {
			if rows.Has(int(row)) {
				values[entry] = filler
			}
		}
	}
}

// blend copies from src to dst the entries whose rows are in a set.
func (w *Window) blend(dst, src []int64, rows column.Bitmap) {
	if w.rows == nil {
		for entry := range w.words(rows, w.Len).All() {
			dst[entry] = src[entry]
		}
		return
	}
	for entry, row := range w.rows {
		chosen := -int64(rows[row>>6] >> (row & 63) & 1)
		dst[entry] ^= (dst[entry] ^ src[entry]) & chosen
	}
}

// Pick returns the window's part of an array that has an element for each row. If the two are not the same memory, the
// part is a copy in room.
func (w *Window) Pick(byRow, room []int32) []int32 {
	for entry, row := range w.rows {
		room[entry] = byRow[row]
	}
	return w.Room(byRow, room)
}

// Room is Pick for a caller that sets every entry, so a copy is left unfilled.
func (w *Window) Room(byRow, room []int32) []int32 {
	if w.rows == nil {
		return byRow[w.from : w.from+w.Len]
	}
	return room[:w.Len]
}

// Put stores the changes that were made to a result of Room.
func (w *Window) Put(byRow, part []int32) {
	for entry, row := range w.rows {
		byRow[row] = part[entry]
	}
}

// keep clears from the window's mask the rows whose value is not from low to high.
func (w *Window) keep(values []int64, low, high int64) {
	if w.rows != nil {
		for entry, row := range w.rows {
			_, outside := bits.Sub64(uint64(high-low), uint64(values[entry]-low), 0)
			w.mask[(int(row)-w.from)>>6] &^= outside << (row & 63)
		}
		return
	}
	column.KeepBetween(w.mask, values, low, high)
}

// store puts the window's integers of a series in an array that has an element for each row.
func (w *Window) store(byRow []int64, s *Series) {
	if w.rows == nil {
		s.Fill(w, byRow[w.from:w.from+w.Len])
		return
	}
	for entry, n := range s.Values(w) {
		byRow[w.rows[entry]] = n
	}
}

// load is the reverse of store.
func (w *Window) load(dst, byRow []int64) {
	if w.rows == nil {
		copy(dst, byRow[w.from:])
	}
	for entry, row := range w.rows {
		dst[entry] = byRow[row]
	}
}

func (w *Window) unpack(dst []int64, v *column.Vector) {
	if w.rows == nil {
		v.Slots(dst, w.from)
	} else {
		v.SlotsAt(dst, w.rows)
	}
}

// IsHole reports whether an entry's row is not in the mask.
func (w *Window) IsHole(entry int) bool { return w.rows == nil && !w.mask.Has(entry) }
