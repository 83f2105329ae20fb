package scan

import (
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/sstable"
)

// overlaidSource serves a merge plan's overlaid rows, packed together, by copying each value from the newest
// row group that has it.
type overlaidSource struct {
	reader    *reader
	mergePlan *mergePlan
	rows      []int32 // their positions in the owner
	places    map[*overlap][]place
}

// place is where an overlap has one of the rows.
type place struct{ row, position int32 }

func (r *reader) readOverlaid(c *mergePlan) error {
	if c.overlaid.Empty() {
		return nil
	}
	if err := r.listOlder(c); err != nil {
		return r.failed(err)
	}
	rows := c.overlaid.AppendRows(nil, 0, c.owner.rows)
	r.counts.RowsScanned += int64(len(rows))
	return r.emit(r.newBatch(len(rows), column.FullBitmap(len(rows)), &overlaidSource{r, c, rows, map[*overlap][]place{}}))
}

func (s *overlaidSource) placesIn(h *overlap) []place {
	places, known := s.places[h]
	switch {
	case known:
		return places
	case h.aligned:
		for row, position := range s.rows {
			places = append(places, place{int32(row), position})
		}
	default:
		row := 0
		for own, other := range h.PairsAmong(s.mergePlan.overlaid) {
			for int(s.rows[row]) < own {
				row++
			}
			places = append(places, place{int32(row), int32(other)})
		}
	}
	if h.gone != nil {
		places = slices.DeleteFunc(places, func(at place) bool { return h.gone.Has(int(at.position)) })
	}
	s.places[h] = places
	return places
}

func (s *overlaidSource) vector(col int) (*column.Vector, error) {
	qualifier, overlaps := s.reader.request.Columns[col].Qualifier, s.mergePlan.overlaps[s.reader.familyOf[col].number]
	picked := newPickedValues(len(s.rows))
	for i := 0; i < len(overlaps) && picked.count < len(s.rows); i++ {
		h := &overlaps[i]
		if h.count(qualifier) == 0 {
			continue
		}
		v, err := h.vector(qualifier)
		if err != nil {
			return nil, err
		}
		cleared := h.clearedOf(qualifier)
		for _, at := range s.placesIn(h) {
			if cleared == nil || !cleared.Has(int(at.position)) {
				picked.offer(int(at.row), v, int(at.position))
			}
		}
	}
	return picked.build(), nil
}

func (s *overlaidSource) keys() (*column.Vector, error) {
	all, err := s.mergePlan.owner.keys()
	if err != nil {
		return nil, err
	}
	return column.Sorted(all).Gather(s.rows), nil
}

func (s *overlaidSource) stats(int) *column.Stats { return nil }

// filledVector returns a column of an owner in a file, in which each row that lacks a value has the newest of the older files'.
// It takes no notice of masks or timestamps, so it is right only for the rows that the merge plan calls filled.
func (c *mergePlan) filledVector(qualifier string) (*column.Vector, error) {
	owner := c.owner
	return owner.stored.Filled(qualifier, owner.store.below, owner.access, func() (*column.Vector, error) {
		own, err := owner.vector(qualifier)
		if err != nil || own.Present == nil {
			return own, err
		}
		picked, missing := newPickedValues(owner.rows), column.FullBitmap(owner.rows)
		missing.AndNot(own.Present)
		err = owner.stored.Overlaps(owner.store.below, owner.access, func(older *sstable.Group, shared sstable.Shared) (bool, error) {
			if !missing.Meets(shared.Own) {
				return true, nil
			}
			contents, err := older.Contents(owner.access)
			if err != nil {
				return false, err
			}
			v, err := contents.Vector(qualifier, owner.access)
			if err != nil {
				return false, err
			}
			for row, position := range shared.PairsAmong(missing) {
				picked.offer(row, v, position)
			}
			missing.AndNot(picked.present)
			return !missing.Empty(), nil
		})
		if err != nil {
			return nil, err
		}
		if picked.count == 0 {
			return own, nil
		}
		for row := range owner.rows {
			picked.offer(row, own, row)
		}
		return picked.build(), nil
	})
}

// pickedValues makes one vector of values from several, in any order.
type pickedValues struct {
	values  []string
	present column.Bitmap
	count   int
	printer column.Printer
}

func newPickedValues(rows int) *pickedValues {
	return &pickedValues{values: make([]string, rows), present: column.NewBitmap(rows)}
}

// offer gives a row the value at a position of a vector, if the row has none yet.
func (p *pickedValues) offer(row int, from *column.Vector, position int) {
	if !p.present.Has(row) && from.Has(position) {
		p.present.Set(row)
		p.values[row], p.count = p.printer.Value(from, position), p.count+1
	}
}

func (p *pickedValues) build() *column.Vector {
	sparse := sparseValues{rows: p.present.AppendRows(make([]int32, 0, p.count), 0, len(p.values)), values: p.values}
	for i, row := range sparse.rows {
		p.values[i] = p.values[row]
	}
	return sparse.build(len(p.values))
}
