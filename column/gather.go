package column

import (
	"slices"
	"sync"
)

// Gather returns a vector whose row i is v's row rows[i], or is absent if that is negative. There are 1 to MaxRows
// rows. It keeps v's type and dictionary, so nothing is printed or parsed; the dictionary may hold unused values.
func (v *Vector) Gather(rows []int32) *Vector {
	g := &Vector{Stats: v.Stats, Dictionary: v.Dictionary, format: v.format}
	g.Rows, g.Count, g.MisfitCount = len(rows), len(rows), 0
	if v.Present != nil || v.Misfits != nil || slices.Min(rows) < 0 {
		rows = g.gatherRows(v, rows)
	}
	switch {
	case g.Count == 0:
		return Absent(g.Rows)
	case rows == nil: // only misfits, so there is no slot to lend them
		g.slots, g.places = Absent(g.Rows).slots, Absent(g.Rows).places
		g.Min, g.Max, g.Sum = 0, 0, 0
	case v.Plain != nil:
		values := make([]string, len(rows))
		for i, row := range rows {
			if g.Has(i) {
				values[i] = v.Plain.At(int(row))
			}
		}
		g.Plain = NewStrings(values)
	default:
		g.gatherSlots(v, rows)
	}
	return g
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

var gatherRoom = sync.Pool{New: func() any { return new([MaxRows]int64) }}

func (g *Vector) gatherSlots(v *Vector, rows []int32) {
	room := gatherRoom.Get().(*[MaxRows]int64)
	defer gatherRoom.Put(room)
	numbers := room[:len(rows)]
	v.slots.gather(numbers, rows)
	g.slots = Ints{count: g.Rows, values: pack(numbers)}
	if v.Dictionary == nil {
		g.summarize(numbers)
	}
	if g.places = v.places; v.Canonical() {
		g.places.count = g.Rows
	} else {
		v.places.gather(numbers, rows)
		g.places = Ints{count: g.Rows, values: pack(numbers)}
	}
}
