package plan

import (
	"slices"

	"github.com/tartandb/tartan/query/expr"
)

// Restrict returns the tree with a test of a key added to the scans that the key comes from, or that it is joined to. The
// caller would drop every row whose key fails the test, so the result need only keep the others.
func (n *Node) Restrict(key *expr.Expr, test func(key *expr.Expr) *expr.Expr) *Node {
	switch {
	case key.Op == expr.Const:
		return n
	case n.Op == Scan && n.Limit == NoLimit:
		condition := test(key)
		if condition.Op != expr.Member && condition.Op != expr.In { // ranges cost too much to try on each row
			scan := n.narrowed([]*expr.Expr{condition})
			scan.Where = n.Where
			return scan
		}
		if condition.Op != expr.Member || condition.Filter.Dense != nil {
			return n.narrowed([]*expr.Expr{condition})
		}
		scan, source := *n, *n.Source
		scan.Source, source.IfRemote = &source, append(slices.Clip(source.IfRemote), condition)
		return &scan
	case n.Op == Union:
		inputs := make([]*Node, len(n.Inputs))
		for i, input := range n.Inputs {
			inputs[i] = input.Restrict(key.Substitute(n.Defines, n.Rows[i]), test)
		}
		return n.With(inputs...)
	case n.Op == Join:
		return n.restrictJoin(key, test)
	}
	if moved := n.beneath(key); moved != nil {
		return n.With(n.Inputs[0].Restrict(moved, test))
	}
	return n
}

func (n *Node) restrictJoin(key *expr.Expr, test func(key *expr.Expr) *expr.Expr) *Node {
	for side, input := range n.Inputs {
		if n.Kind == Full || (side == 1 && n.Kind != Inner) || !input.Columns().Covers(key) {
			continue
		}
		inputs := slices.Clone(n.Inputs)
		inputs[side] = input.Restrict(key, test)
		if i := slices.IndexFunc(n.Keys[side], key.Equal); i >= 0 && !n.NullAware {
			inputs[1-side] = inputs[1-side].Restrict(n.Keys[1-side][i], test)
		}
		return n.With(inputs...)
	}
	return n
}
