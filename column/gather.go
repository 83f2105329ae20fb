package column

import (
	"slices"
	"sync"
)

var gatherRoom = sync.Pool{New: func() any { return new([MaxRows]int64) }}

// Gather is Select for a vector that will be kept: its slots are packed and its statistics exact. There are 1 to MaxRows rows.
func (v *Vector) Gather(rows []int32) *Vector {
	room := gatherRoom.Get().(*[MaxRows]int64)
	defer gatherRoom.Put(room)
	g := v.Select(rows, room[:])
	if slots := g.slots.flat; slots != nil {
		if g.slots = (Ints{count: g.Rows, values: pack(slots)}); g.Dictionary == nil {
			g.summarize(slots)
		}
	}
	return g
}

// Select returns a vector whose row i is v's row rows[i], or is absent if that is negative. It keeps v's type, bounds and
// dictionary, so nothing is printed or parsed; the dictionary may hold unused values. Its slots live in room, if that is
// long enough.
func (v *Vector) Select(rows []int32, room []int64) *Vector {
	g := &Vector{Stats: v.Stats, Dictionary: v.Dictionary, format: v.format, hashes: v.hashes}
	g.Rows, g.Count, g.MisfitCount, g.Sum, g.HasSum = len(rows), len(rows), 0, 0, false
	if v.Present != nil || v.Misfits != nil || slices.Min(rows) < 0 {
		rows = g.gatherRows(v, rows)
	}
	switch {
	case g.Count == 0:
		return Absent(g.Rows)
	case rows == nil: // only misfits, so there is no slot to lend them
		g.slots, g.places = ConstantInts(g.Rows, v.Min), ConstantInts(g.Rows, v.places.At(0))
	case v.Plain != nil:
		g.Plain = v.Plain.selected(rows, g.Present)
	default:
		slots := resized(room, len(rows))
		v.slots.gather(slots, rows)
		if g.slots, g.places = flatInts(slots), ConstantInts(g.Rows, v.places.At(0)); !v.Canonical() {
			places := make([]int64, len(rows))
			v.places.gather(places, rows)
			g.places = Ints{count: g.Rows, values: pack(places)}
		}
	}
	return g
}

// Without returns a vector in which some rows, which may be nil, are absent too. Like Select, it keeps v's bounds.
func (v *Vector) Without(rows Bitmap) *Vector {
	if rows == nil {
		return v
	}
	present := FullBitmap(v.Rows)
	if present.AndNot(rows); v.Present != nil {
		present.And(v.Present)
	}
	switch count := present.Count(); {
	case count == v.Count:
		return v
	case count == 0:
		return Absent(v.Rows)
	case v.Plain == nil && v.Misfits == nil:
		w := *v
		w.Present, w.Count, w.Sum, w.HasSum = present, count, 0, false
		return &w
	}
	positions := slices.Repeat([]int32{-1}, v.Rows)
	for row := range present.All() {
		positions[row] = int32(row)
	}
	return v.Select(positions, nil)
}

// selected copies some of the strings. Those that are not present, which may be nil for all, come out empty.
func (s *Strings) selected(rows []int32, present Bitmap) *Strings {
	w, total := newStringsWriter(len(rows)), 0
	for _, row := range rows {
		total += len(s.At(int(row)))
	}
	w.data = make([]byte, 0, total)
	for i, row := range rows {
		if present == nil || present.Has(i) {
			w.data = append(w.data, s.At(int(row))...)
		}
		w.offsets[i+1] = uint32(len(w.data))
	}
	return w.finish()
}

// gatherRows sets which of g's rows are present and which are misfits. It returns rows with each of the others' sources
// replaced by that of a row that fits, or nil if none does.
func (g *Vector) gatherRows(v *Vector, rows []int32) []int32 {
	present, misfits, sources := NewBitmap(g.Rows), NewBitmap(g.Rows), slices.Clone(rows)
	var misfitValues []string
	fitting := int32(-1)
	for i, row := range rows {
		switch {
		case row < 0 || !v.Has(int(row)):
			g.Count--
		case v.isMisfit(int(row)):
			present.Set(i)
			misfits.Set(i)
			misfitValues = append(misfitValues, v.Value(int(row)))
		default:
			present.Set(i)
			if fitting < 0 {
				for earlier := range i {
					sources[earlier] = row
				}
			}
			fitting = row
		}
		sources[i] = fitting
	}
	if g.Count < g.Rows {
		g.Present = present
	}
	if g.MisfitCount = len(misfitValues); g.MisfitCount > 0 {
		g.Misfits = misfits
		g.setMisfits(NewStrings(misfitValues))
	}
	if fitting < 0 {
		return nil
	}
	return sources
}
