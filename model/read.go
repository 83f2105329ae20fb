package model

import (
	"slices"
	"sort"
)

// AllVersions as Read.Versions returns every version that the family's rule keeps.
const AllVersions = -1

// Read chooses rows and cells. The zero Read is the newest version of everything.
//
// Cells are chosen in this order: the family's rule, Columns, Times, Versions, ColumnLimit, Filter. A row that is left
// with no cells is not returned and does not count towards Limit.
type Read struct {
	// Keys and Ranges together choose the rows, each returned once. When both are nil, the whole table is read. A list
	// that is empty but not nil chooses no rows.
	Keys    []string
	Ranges  []Range
	Reverse bool // rows in descending order of key
	Limit   int  // the most rows; 0 is no limit
	// Where leaves out the rows for which it does not hold, so that they do not count towards Limit.
	Where *Condition

	Columns  []Columns // in any order and perhaps overlapping; with none, every family
	Times    TimeRange
	Versions int // the most versions of a column; 0 is the newest only

	ReverseColumns bool // each family's qualifiers in descending order; versions stay newest first
	ColumnLimit    int  // the most columns in a row; 0 is no limit

	Filter Filter

	// OneInstant makes a failure inside a region an error. Otherwise the read resumes, at a later instant.
	OneInstant bool
	// Progress also yields a Row with no cells now and then during a long stretch of rejected rows. Its Key is the last
	// row that was rejected.
	Progress bool
}

// ReadStats counts the work behind a Read.
type ReadStats struct {
	RowsSeen  int64 // rows that had a cell before Filter, or that Where left out
	CellsSeen int64 // cells given to Filter
	BytesRead int64 // stored bytes of the SSTable blocks that were used, cached or not
}

// Add folds other into s.
func (s *ReadStats) Add(other ReadStats) {
	s.RowsSeen += other.RowsSeen
	s.CellsSeen += other.CellsSeen
	s.BytesRead += other.BytesRead
}

// Validate checks the read against the limits and the table's schema. Package filter checks the Filter.
func (r *Read) Validate(table *Table) error {
	for _, key := range r.Keys {
		if err := ValidateKey(key); err != nil {
			return err
		}
	}
	for _, keys := range r.Ranges {
		if err := keys.validate("key range"); err != nil {
			return err
		}
	}
	for _, columns := range r.Columns {
		if _, err := table.Family(columns.Family); err != nil {
			return err
		}
		if err := columns.Qualifiers.validate("qualifier range"); err != nil {
			return err
		}
	}
	if r.Limit < 0 || r.ColumnLimit < 0 || r.Versions < AllVersions {
		return ErrInvalid.Errorf("a limit or a number of versions cannot be negative")
	}
	if r.Where != nil {
		if err := r.Where.validate(table); err != nil {
			return err
		}
	}
	return r.Times.validate()
}

// Normalized returns a read of the same rows that has either sorted, distinct Keys or sorted, disjoint Ranges, never
// both. It reports false if the read chooses no row. The receiver's slices are left unchanged.
func (r Read) Normalized() (Read, bool) {
	switch {
	case len(r.Ranges) > 0:
		ranges := slices.Clip(r.Ranges)
		for _, key := range r.Keys {
			ranges = append(ranges, Only(key))
		}
		r.Keys, r.Ranges = nil, MergeRanges(ranges)
		return r, len(r.Ranges) > 0
	case r.Keys == nil && r.Ranges == nil:
		r.Ranges = []Range{{}}
	case len(r.Keys) == 0:
		return r, false
	case len(r.Keys) > 1:
		r.Keys = slices.Compact(slices.Sorted(slices.Values(r.Keys)))
	}
	return r, true
}

// Within narrows a Normalized read to the rows in bounds. It reports false if none is left.
func (r Read) Within(bounds Range) (Read, bool) {
	if bounds.Empty() {
		return r, false
	}
	if len(r.Keys) > 0 {
		r.Keys = r.Keys[sort.SearchStrings(r.Keys, bounds.Start):]
		if bounds.End != "" {
			r.Keys = r.Keys[:sort.SearchStrings(r.Keys, bounds.End)]
		}
		return r, len(r.Keys) > 0
	}
	first := sort.Search(len(r.Ranges), func(i int) bool { return r.Ranges[i].End == "" || r.Ranges[i].End > bounds.Start })
	rest := r.Ranges[first:]
	r.Ranges = nil
	for _, keys := range rest {
		if keys = keys.Intersect(bounds); keys.Empty() {
			break
		}
		r.Ranges = append(r.Ranges, keys)
	}
	return r, len(r.Ranges) > 0
}

// Past narrows a Normalized read to the rows that it would return after the row key. It reports false if none is left.
// The caller lowers Limit.
func (r Read) Past(key string) (Read, bool) {
	if r.Reverse {
		return r.Within(Range{End: key})
	}
	return r.Within(Range{Start: After(key)})
}
