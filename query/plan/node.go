// Package plan holds a query as a tree of operators, and rearranges the tree so that it does less work.
//
// The binder makes a tree that follows the text. Optimize then moves each condition as near to its table as it can go,
// orders the joins by how many rows each is likely to yield, and drops the columns that nothing reads.
package plan

import (
	"math"
	"slices"

	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/value"
)

// NoLimit is the Limit of an operator that has none. An offset can be added to it.
const NoLimit = math.MaxInt64 / 4

// Op is what an operator does. The numbers of Scan, Aggregate and Sort travel between nodes.
type Op uint8

// The operators, with the fields that each uses. Unless it says otherwise, each passes on the columns of its inputs and
// adds those that it Defines.
const (
	Scan      Op = iota // the rows of Source that pass Where; if it is Ordered, Limit of them are enough
	Aggregate           // a row for each value of Exprs, with only those and then the Aggregates; if it has an Order, only the first Limit need be right
	Sort                // the first Limit rows by Order, less the first Offset
	Values              // Rows, which are constants
	Filter              // the rows that pass Where
	Project             // computes Exprs
	Join                // pairs the rows of two inputs that have equal Keys and pass Where, as Kind says
	Window              // computes Calls on rows that come sorted by the partitions in Exprs, and then by Order
	Limit               // Limit rows after Offset
	Union               // the rows of all its inputs, with only the columns that each one's entry in Rows gives
	Apply               // computes Exprs on the one row of Subquery, which it runs for each value of the columns in Outer
	Expand              // each row as many times as Exprs[0] says, with a column that counts them from 1
)

// JoinKind says which rows a join yields.
type JoinKind uint8

// The kinds of join.
const (
	Inner  JoinKind = iota
	Left            // also each left row that has no match, with NULLs
	Full            // also each such row of either side
	Single          // as Left, but a second match is an error
	Semi            // each left row that has a match, once, with only its own columns
	Anti            // each left row that has none
	Mark            // each left row, and a column that is the OR of Test over its matches
)

// Node is an operator. It never changes once its parent has it.
type Node struct {
	Op      Op
	Inputs  []*Node
	Defines []*expr.Expr // Inputs; those of a Scan ascend
	Span    value.Span   // of a subquery, for errors

	Source        *Source
	Where         []*expr.Expr // conditions that must all hold
	Exprs         []*expr.Expr
	Rows          [][]*expr.Expr
	Order         []expr.SortKey
	Offset, Limit int64
	Aggregates    []Aggregation
	Calls         []WindowCall

	Kind      JoinKind
	Keys      [2][]*expr.Expr // of the left and of the right
	Test      *expr.Expr      // nil if every match counts as true
	NullAware bool            // Keys holds the Test of a Mark, which is NULL where the key of either side is
	Build     int             // the side that is held in a hash table
	Domains   []float64       // by key: about how many values it can take

	Subquery *Node
	Outer    []*expr.Expr

	// Optimize sets these.
	Carries  []*expr.Expr // the columns that the operators above read, in ascending order
	Identity []*expr.Expr // the key, and perhaps the qualifier, that an error about one of its rows names
	Estimate float64      // rows; zero in a plan with no join
	Twins    *Twins       // nil unless it is an Aggregate that has some
	Origin   *Node        // the operator that this one is a restricted copy of, or else itself
}

// With returns a copy of n over other inputs.
func (n *Node) With(inputs ...*Node) *Node {
	changed := *n
	changed.Inputs = inputs
	return &changed
}

// WithoutBuildIdentity returns a Join whose build side does not carry columns just to name its rows in errors.
func (n *Node) WithoutBuildIdentity() *Node {
	inputs, build := slices.Clone(n.Inputs), *n.Inputs[n.Build]
	build.Carries, build.Identity = expr.Inputs(slices.Concat(n.OwnExprs(), n.Carries)...).Among(build.Carries), nil
	inputs[n.Build] = &build
	return n.With(inputs...)
}

// Filtered returns the rows of n that pass some conditions.
func (n *Node) Filtered(conditions []*expr.Expr) *Node {
	if len(conditions) == 0 {
		return n
	}
	return &Node{Op: Filter, Inputs: []*Node{n}, Where: conditions}
}

// passedInputs returns the inputs whose columns n passes on.
func (n *Node) passedInputs() []*Node {
	switch {
	case n.Op == Aggregate || n.Op == Union:
		return nil
	case n.Op == Join && n.Kind >= Semi:
		return n.Inputs[:1]
	}
	return n.Inputs
}

// Columns returns the columns that n has.
func (n *Node) Columns() expr.Columns {
	columns := expr.Inputs(n.Defines...)
	for _, input := range n.passedInputs() {
		columns = columns.Union(input.Columns())
	}
	return columns
}

// Position returns the place of a column among those that n defines, or -1.
func (n *Node) Position(index int) int {
	return slices.IndexFunc(n.Defines, func(column *expr.Expr) bool { return column.Index == index })
}

// Walk visits n and every operator under it, those of subqueries included.
func (n *Node) Walk(visit func(*Node)) {
	visit(n)
	for _, input := range n.Inputs {
		input.Walk(visit)
	}
	if n.Subquery != nil {
		n.Subquery.Walk(visit)
	}
}

// MapExprs returns a copy of n in which each of its own expressions is changed.
func (n *Node) MapExprs(change func(*expr.Expr) *expr.Expr) *Node {
	optional := func(e *expr.Expr) *expr.Expr {
		if e == nil {
			return nil
		}
		return change(e)
	}
	all := func(exprs []*expr.Expr) []*expr.Expr { return expr.Map(exprs, change) }
	aggregation := func(a Aggregation) Aggregation {
		// A Meaning must stay a Read, so it follows its Arg. A change could put a group's key in place of the whole of it.
		if a.Arg = optional(a.Arg); a.Meaning != nil && a.Meaning.Op == expr.Read && a.Arg != a.Meaning.Args[0] {
			a.Meaning = expr.Reading(a.Arg, a.Meaning.As, a.Meaning.Strict, a.Meaning.Span)
		}
		return a
	}
	m := *n
	m.Where, m.Exprs, m.Rows, m.Outer, m.Test = all(n.Where), all(n.Exprs), expr.Map(n.Rows, all), all(n.Outer), optional(n.Test)
	m.Keys, m.Aggregates = [2][]*expr.Expr{all(n.Keys[0]), all(n.Keys[1])}, expr.Map(n.Aggregates, aggregation)
	m.Order = expr.Map(n.Order, func(k expr.SortKey) expr.SortKey {
		k.Expr = change(k.Expr)
		return k
	})
	m.Calls = expr.Map(n.Calls, func(c WindowCall) WindowCall {
		c.Args, c.Aggregation = all(c.Args), aggregation(c.Aggregation)
		for _, b := range []*Bound{&c.Frame.Start, &c.Frame.End} {
			b.Key, b.Reach = optional(b.Key), optional(b.Reach)
		}
		return c
	})
	return &m
}

// OwnExprs lists the expressions that n itself evaluates. Those of an Apply's Exprs read its subquery.
func (n *Node) OwnExprs() (exprs []*expr.Expr) {
	n.MapExprs(func(e *expr.Expr) *expr.Expr {
		exprs = append(exprs, e)
		return e
	})
	return exprs
}

// Rewrite returns a copy of the tree in which every expression is changed.
func (n *Node) Rewrite(change func(*expr.Expr) *expr.Expr) *Node {
	m := n.MapExprs(change)
	m.Inputs = expr.Map(n.Inputs, func(input *Node) *Node { return input.Rewrite(change) })
	if m.Subquery != nil {
		m.Subquery = n.Subquery.Rewrite(change)
		m.Outer = slices.DeleteFunc(m.Outer, func(e *expr.Expr) bool { return e.Op == expr.Const })
	}
	return m
}

// Output is a column of a query's result.
type Output struct {
	Name string
	Expr *expr.Expr // the stored text, if the column is returned as it is stored
	Type value.Type
	// Array says that Expr is the text of an array, and Type that of its items.
	Array bool
	// Narrow, unless it is empty, is what the header gives in place of Type. Only a PostgreSQL driver gets one.
	Narrow datatype.Type
}

// Query is a whole plan.
type Query struct {
	Root    *Node
	Outputs []Output
}
