package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/expr"
)

// Source is a table, or the cells of one of its families.
type Source struct {
	Table    *model.Table
	Family   string  // empty for the table's rows
	Versions bool    // every version of the family's cells, and not just the newest
	Fields   []Field // what each column of the scan reads

	Keys             []model.Range // sorted and disjoint; none if no row can match
	Qualifiers       []model.Range // likewise, of the cells
	Ordered, Reverse bool          // rows come in the order of their keys and qualifiers
	SkipEmptyRows    bool          // a row that has none of the Fields can be left out
	Sampled          bool          // a spread of its rows is enough, if it has very many

	// IfRemote has conditions that cost more to test than a join does, but less than sending a row to another node.
	IfRemote []*expr.Expr
}

// Part is the part of a row, or of a cell, that a column reads.
type Part uint8

// The parts. Only cells have the last three, and they have no Cell.
const (
	Cell Part = iota
	Key
	Qualifier
	Timestamp
	CellValue
)

// Field is where a column of a scan comes from.
type Field struct {
	Part              Part
	Family, Qualifier string // of a Cell
}

// Compare orders cells as a row has them.
func (f Field) Compare(other Field) int {
	return cmp.Or(strings.Compare(f.Family, other.Family), strings.Compare(f.Qualifier, other.Qualifier))
}

// Everything is the ranges that hold all keys.
var Everything = []model.Range{{}}

// Field returns the column of a scan that reads a part, or nil.
func (n *Node) Field(part Part) *expr.Expr {
	if i := slices.Index(n.Source.Fields, Field{Part: part}); i >= 0 {
		return n.Defines[i]
	}
	return nil
}

// StoredOrder returns the order in which a scan's rows are stored, which tells any two apart.
func (n *Node) StoredOrder() []expr.SortKey {
	order := []expr.SortKey{{Expr: n.Field(Key)}}
	if n.Source.Family != "" {
		order = append(order, expr.SortKey{Expr: n.Field(Qualifier)})
	}
	if n.Source.Versions {
		order = append(order, expr.SortKey{Expr: n.Field(Timestamp), Descending: true})
	}
	return order
}
