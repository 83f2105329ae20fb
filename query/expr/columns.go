package expr

import (
	"slices"

	"github.com/tartandb/tartan/column"
)

// Columns is a set of a query's columns. The zero Columns is empty.
type Columns column.Bitmap

// Add adds a column.
func (c *Columns) Add(index int) {
	for len(*c) <= index/64 {
		*c = append(*c, 0)
	}
	column.Bitmap(*c).Set(index)
}

// Has reports whether a column is in the set.
func (c Columns) Has(index int) bool { return index/64 < len(c) && column.Bitmap(c).Has(index) }

// Union returns the columns of both sets.
func (c Columns) Union(other Columns) Columns {
	if len(c) < len(other) {
		c, other = other, c
	}
	c = slices.Clone(c)
	column.Bitmap(c).Or(column.Bitmap(other))
	return c
}

// Covers reports whether e reads only columns of the set.
func (c Columns) Covers(e *Expr) bool {
	return !e.Contains(func(part *Expr) bool { return part.Op == Input && !c.Has(part.Index) })
}

// Touches reports whether e reads a column of the set.
func (c Columns) Touches(e *Expr) bool {
	return e.Contains(func(part *Expr) bool { return part.Op == Input && c.Has(part.Index) })
}

// Among returns those of some Inputs that are in the set.
func (c Columns) Among(inputs []*Expr) (kept []*Expr) {
	for _, input := range inputs {
		if c.Has(input.Index) {
			kept = append(kept, input)
		}
	}
	return kept
}
