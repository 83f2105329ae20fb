package plan

import (
	"reflect"
	"slices"

	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/value"
)

// Twins is shared by the Aggregates of one plan that yield the same rows, column for column, so that one can do the work of all.
//
// An entry of WITH is bound anew for each use, which lets each take its own conditions. Its groupings are twins wherever those
// turn out the same. Each twin remains a whole plan, and can run without the others.
type Twins struct{ Count int }

// twinFinder holds the Aggregates that it has met, by the place of their first column in the statement.
type twinFinder map[value.Span][]*Node

// mark sets Twins in a tree that pushDown has just made. It does not look under a later twin, whose input should never run.
func (f twinFinder) mark(n *Node) {
	if n.Op == Aggregate && len(n.Defines) > 0 {
		place := n.Defines[0].Span
		if i := slices.IndexFunc(f[place], n.yieldsTheSame); i >= 0 {
			first := f[place][i]
			if first.Twins == nil {
				first.Twins = &Twins{Count: 1}
			}
			n.Twins = first.Twins
			n.Twins.Count++
			return
		}
		f[place] = append(f[place], n)
	}
	for _, input := range n.Inputs {
		f.mark(input)
	}
}

// yieldsTheSame reports whether two trees differ only in the numbers of their columns.
func (n *Node) yieldsTheSame(other *Node) bool {
	var operators [2][]*Node
	var columns [2][]*expr.Expr
	for side, tree := range []*Node{n, other} {
		tree.Walk(func(n *Node) {
			operators[side], columns[side] = append(operators[side], n), append(columns[side], n.Defines...)
		})
	}
	renumbered := func(a, b *expr.Expr) bool { return a.Substitute(columns[0], columns[1]).Equal(b) }
	return len(columns[0]) == len(columns[1]) && slices.EqualFunc(operators[0], operators[1], func(a, b *Node) bool {
		return reflect.DeepEqual(a.outline(), b.outline()) && slices.EqualFunc(a.OwnExprs(), b.OwnExprs(), renumbered)
	})
}

// outline returns an operator with blanks for its inputs, columns and expressions.
func (n *Node) outline() *Node {
	blank := expr.Column(0, value.Text, value.Span{})
	m := n.MapExprs(func(*expr.Expr) *expr.Expr { return blank })
	m.Inputs, m.Defines, m.Subquery, m.Twins = make([]*Node, len(n.Inputs)), make([]*expr.Expr, len(n.Defines)), nil, nil
	return m
}
