package vector

import (
	"slices"
	"sync"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/value"
)

// MaxStackBytes is the most that the offsets of a column's texts can address, with room to spare.
const MaxStackBytes = 1 << 31

// Stack is held batches, laid end to end. Each column is joined up when it is first asked for. It is safe for concurrent use.
type Stack struct {
	Rows    int
	exprs   []*expr.Expr
	columns []func() Column
}

// NewStack takes batches that hold some expressions, and how many rows are likely to be selected if that is more than they have.
func NewStack(exprs []*expr.Expr, batches []*Batch, reads int) *Stack {
	s := &Stack{exprs: exprs}
	for _, b := range batches {
		s.Rows += b.Rows
	}
	for position, e := range exprs {
		s.columns = append(s.columns, sync.OnceValue(func() Column { return concat(batches, position, e.Type.Kind(), max(reads, s.Rows)) }))
	}
	return s
}

// At returns a column by its place among the expressions.
func (s *Stack) At(position int) Column { return s.columns[position]() }

// Of returns the column of one of the expressions.
func (s *Stack) Of(e *expr.Expr) Column { return s.At(slices.IndexFunc(s.exprs, e.Equal)) }

func concat(batches []*Batch, position int, kind value.Kind, reads int) Column {
	if slices.ContainsFunc(batches, func(b *Batch) bool { return b.Columns[position].Vector != nil }) {
		parts := expr.Map(batches, func(b *Batch) *column.Vector { return b.Columns[position].encoded(kind, b.Rows) })
		return Column{Vector: column.Concat(parts, reads)}
	}
	var values []value.Value
	for _, b := range batches {
		for row := range b.Rows {
			values = append(values, b.Columns[position].At(row))
		}
	}
	return Packed(values)
}

func (c Column) encoded(kind value.Kind, rows int) *column.Vector {
	if c.Vector != nil {
		return c.Vector
	}
	var builder column.Builder
	for row := range rows {
		if v := c.At(row); kind == value.KindNumber && !v.IsNull() {
			builder.Add(row, string(v.AppendNumber(nil)))
		} else if !v.IsNull() {
			builder.Add(row, v.Text())
		}
	}
	return builder.Build(rows)
}

// Selection is some rows of a stack, as a Source of those of its expressions that are columns.
type Selection struct {
	Stack *Stack
	Rows  []int32
}

// Column implements Source.
func (s Selection) Column(index int) (Column, error) {
	position := slices.IndexFunc(s.Stack.exprs, func(e *expr.Expr) bool { return e.Op == expr.Input && e.Index == index })
	if position < 0 {
		return Column{}, ErrNoColumn
	}
	return s.Stack.At(position).Select(s.Rows, nil), nil
}

// Stats implements Source.
func (Selection) Stats(int) *column.Stats { return nil }
