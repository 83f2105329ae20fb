package bind

import (
	"github.com/tartandb/tartan/query/columns"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

const (
	maxColumns = columns.MaxColumns // outputs, entries in GROUP BY or ORDER BY, or aggregates
	maxNodes   = 100_000            // BETWEEN, CASE, aliases and subqueries repeat an operand, and each repeat counts
	maxJoins   = 100                // subqueries in expressions count too
	maxSelects = 1000               // a WITH entry counts each time that it is used
)

// budget counts the parts of a statement, and fails it when it passes a limit.
type budget struct {
	faults
	columns, nodes, joins, selects int
}

func (b *budget) countJoin() {
	b.joins++
	b.limit(b.joins, maxJoins, "joins and subqueries")
}

func (b *budget) countSelect() {
	if b.selects++; b.err == nil {
		b.limit(b.selects, maxSelects, "SELECTs, counting an entry of WITH each time that it is used")
	}
}

// newColumn numbers a column of the query.
func (b *budget) newColumn(t value.Type, span value.Span) *expr.Expr {
	b.limit(b.columns, expr.MaxColumns-1, "columns in all its tables and subqueries")
	b.columns++
	return expr.Column(b.columns-1, max(t, value.Text), span)
}

// counted adds an expression that is finished to the size of the statement.
func (b *budget) counted(t term) term {
	t = b.checked(t)
	b.nodes += t.Size()
	return t
}

// checked refuses an expression that is too large, or that has an operand that can never be computed.
func (b *budget) checked(t term) term {
	if b.limit(b.nodes+t.Size(), maxNodes, "operators and operands"); b.err != nil {
		return null()
	}
	for _, arg := range t.Args {
		if arg.Failed() {
			return b.checked(term{Expr: arg})
		}
	}
	if !t.Failed() {
		return t
	}
	return b.failAs(syntax.InvalidText, t.Value.Site(), "%s", t.Value.Explain(b.sql))
}
