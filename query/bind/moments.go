package bind

import (
	"slices"

	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
)

// moments computes statistics from exact sums, so that they lose nothing to cancellation and do not depend on the order of
// the rows.
type moments struct {
	*aggregation
	numbers []term // the arguments, where none is NULL; all floats or all decimals
}

func (c *aggregation) moments() moments {
	m, common := moments{c, expr.Map(c.args, c.amount)}, value.Decimal
	if slices.ContainsFunc(m.numbers, func(t term) bool { return t.Type == value.Float }) {
		common = value.Float
	}
	for i, t := range m.numbers {
		x := term{Expr: t.Expr}.as(common)
		if len(c.args) == 2 {
			x = term{Expr: expr.When(expr.NullTest(c.args[1-i].stored(), true, c.span), x.Expr)}
		}
		m.numbers[i] = x
	}
	return m
}

// product returns n times the sum of the products of two arguments' distances from their means.
func (m moments) product(i, j int) term {
	x, y := m.numbers[i], m.numbers[j]
	if x.Type != value.Float {
		times := func(a, b term) term { return m.apply("*", m.span, a, b) }
		return m.apply("-", m.span, times(m.count(x), m.sum(times(x, y))), times(m.sum(x), m.sum(y)))
	}
	products := m.add(plan.Aggregation{Fold: plan.Exact, Arg: expr.Apply("exact product", m.span, m.filtered(x.Expr), m.filtered(y.Expr))})
	sums := m.apply("||", m.span, m.fold(plan.Exact, x.Expr), m.fold(plan.Exact, y.Expr))
	return m.apply("scatter of", m.span, m.count(x), m.apply("||", m.span, term{Expr: products}, sums))
}

// spread divides a product by n, and by n less so many degrees of freedom.
func (m moments) spread(i, j int, lost int64) term {
	n := m.count(m.numbers[0]).as(value.Decimal)
	return m.apply("/", m.span, m.product(i, j), m.apply("*", m.span, n, m.apply("-", m.span, n, integer(lost))))
}

func variance(lost int64, root bool) aggregate {
	return aggregate{1, 1, false, func(c *aggregation) term {
		t := c.moments().spread(0, 0, lost)
		if root {
			return c.apply("sqrt", c.span, t)
		}
		return t
	}}
}

func covariance(lost int64) aggregate {
	return aggregate{2, 2, false, func(c *aggregation) term { return c.moments().spread(0, 1, lost).as(value.Float) }}
}
