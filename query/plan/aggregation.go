package plan

import (
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/value"
)

// Fold is what an aggregate computes. The binder makes the others of these, as an average of a Sum and a Count.
type Fold uint8

// The folds. Each ignores NULLs, and has one result in whatever order its rows come.
const (
	Count Fold = iota
	Sum        // exact; of floats, rounded once at the end
	Min
	Max
	Spelling // Min, of stored values that all mean the same
	Collect  // a list; see package value
	Exact    // Sum, of floats or their exact products, as encoded terms of package exact
	Classify // an encoded datatype.Tally of stored values
	folds
)

// Aggregation is a value that is computed for each group.
type Aggregation struct {
	Fold     Fold
	Arg      *expr.Expr // a constant for count(*)
	Distinct bool
	// Meaning, in a Min or Max of stored text, is the Read of Arg by which it ranks. Equal values rank by their bytes.
	Meaning *expr.Expr
}

// Type returns the type of the result.
func (a *Aggregation) Type() value.Type {
	switch {
	case a.Fold == Count:
		return value.Integer
	case a.Fold == Sum && a.Arg.Type != value.Float:
		return value.Decimal
	case a.Fold >= Collect:
		return value.Text
	}
	return a.Arg.Type
}

// Prefers reports whether a Min, Max or Spelling takes a value over the best so far, which may be NULL.
func (a *Aggregation) Prefers(v, best value.Value) bool {
	if v.IsNull() || v == best || best.IsNull() {
		return !v.IsNull() && v != best
	}
	order := 0
	if a.Meaning != nil {
		order = a.Meaning.ReadText(v.Text()).Compare(a.Meaning.ReadText(best.Text()))
	}
	if order == 0 {
		order = v.Compare(best)
	}
	return order != 0 && (order > 0) == (a.Fold == Max)
}

// Argument evaluates Arg for one row. It fails if the value has no Meaning.
func (a *Aggregation) Argument(row expr.Row) value.Value {
	if a.Meaning != nil {
		if meaning := a.Meaning.Eval(row); meaning.Failed() {
			return meaning
		}
	}
	return a.Arg.Eval(row)
}

// WindowFunction is what a WindowCall computes.
type WindowFunction uint8

// The window functions, with their Args.
const (
	RowNumber WindowFunction = iota
	Rank
	DenseRank
	LastRank // the RowNumber of the last of the row's peers
	Shifted  // a value, how many rows ahead to take it, and what to give if there is no such row
	Nth      // a value, and its place in the Frame, where the first is 1 and the last -1
	Folded   // none; it computes the Aggregation over the Frame
)

// WindowCall is a column that a Window computes.
type WindowCall struct {
	Function    WindowFunction
	Args        []*expr.Expr
	Aggregation Aggregation
	Frame       Frame
}

// CountsRows reports whether the call's result depends on the order of peers.
func (c WindowCall) CountsRows() bool {
	return c.Function == RowNumber || c.Function == Shifted || c.Function == Nth || (c.Frame.Rows && (!c.Frame.Start.Unbounded || !c.Frame.End.Unbounded))
}

// Frame chooses, for each row, some rows of its partition.
type Frame struct {
	Rows       bool // it counts rows, and otherwise goes by the values of the order
	Start, End Bound
}

// Bound is one end of a frame.
type Bound struct {
	Unbounded bool
	Rows      int64 // how far ahead of the current row, in a frame that counts rows
	// In any other, a row is within the bound while its Key is not past the current row's Reach. With neither, the bound
	// is at the current row's peers.
	Key, Reach *expr.Expr
}
