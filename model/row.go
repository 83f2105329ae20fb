// Package model defines Tartan's data model and the Store interface that every front end adapts.
//
// A table is a sorted map from (row key, family, qualifier, timestamp) to bytes. Keys, qualifiers and values are Go
// strings that may hold any bytes. Strings are immutable, so every layer can share them without a copy.
package model

import (
	"slices"
	"strings"
	"time"
)

// Cell is one version of one column.
type Cell struct {
	Family    string
	Qualifier string
	Timestamp int64 // microseconds since the Unix epoch
	Value     string
	Label     string // set only by a FilterLabel
}

// Time returns the cell's timestamp, in UTC.
func (c Cell) Time() time.Time { return time.UnixMicro(c.Timestamp).UTC() }

// Row holds cells by ascending family and qualifier, newest version first.
type Row struct {
	Key   string
	Cells []Cell
	// Partial marks a piece of a wide row: more of its cells follow in the next Row. The last piece may be empty.
	Partial bool
}

// Clone returns a row that does not share its Cells slice with r.
func (r Row) Clone() Row {
	r.Cells = slices.Clone(r.Cells)
	return r
}

// Value returns the newest value that the row holds for a column.
func (r Row) Value(family, qualifier string) (value string, found bool) {
	for i := range r.Cells {
		if c := &r.Cells[i]; c.Qualifier == qualifier && c.Family == family {
			return c.Value, true
		}
	}
	return "", false
}

// Size is the number of bytes in the row's key, qualifiers, timestamps and values.
func (r Row) Size() int {
	size := len(r.Key)
	for i := range r.Cells {
		size += r.Cells[i].Size()
	}
	return size
}

// Size is the number of bytes in the cell's qualifier, timestamp and value.
func (c *Cell) Size() int { return len(c.Qualifier) + 8 + len(c.Value) }

// Columns selects a range of qualifiers in one family.
type Columns struct {
	Family     string
	Qualifiers Range // the zero Range is the whole family
}

// Column selects exactly one column.
func Column(family, qualifier string) Columns {
	return Columns{Family: family, Qualifiers: Only(qualifier)}
}

// ParseColumns reads "family" as a whole family and "family:qualifier" as one column.
func ParseColumns(name string) Columns {
	if family, qualifier, found := strings.Cut(name, ":"); found {
		return Column(family, qualifier)
	}
	return Columns{Family: name}
}
