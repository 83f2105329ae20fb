// Package bind turns a parsed statement into a tree of operators over typed expressions. It decides what every name refers
// to and what type every operand has, so nothing after it has to guess.
package bind

import (
	"fmt"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/columns"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// The limits of one statement.
const (
	maxColumns = columns.MaxColumns // outputs, entries in GROUP BY or ORDER BY, or aggregates
	maxNodes   = 100_000            // BETWEEN, CASE, aliases and subqueries repeat an operand, and each repeat counts
	maxJoins   = 100                // subqueries in expressions count too
	maxSelects = 1000               // a WITH entry counts each time that it is used
)

// binder holds what all parts of a statement share. After an error it carries on with NULLs, and keeps the first error.
type binder struct {
	statement *syntax.Statement
	catalog   *columns.Catalog
	params    []term
	now       func() time.Time

	columns, nodes, joins, selects int
	err                            error
}

// Statement binds a statement, and calls now if that needs the time.
// An error that a newer type of some column might cure is an expr.ErrMisfit.
func Statement(s *syntax.Statement, params []model.Value, catalog *columns.Catalog, now func() time.Time) (*plan.Query, error) {
	if len(params) != s.Params {
		return nil, model.ErrInvalid.Errorf("the query takes %d parameters, but %d were given", s.Params, len(params))
	}
	b := &binder{statement: s, catalog: catalog, now: now}
	for i, param := range params {
		t, ok := parameter(param)
		if !ok {
			return nil, model.ErrInvalid.Errorf("parameter %d is not a valid number or boolean: %s", i+1, model.Quote(param.Text))
		}
		b.params = append(b.params, t)
	}
	r := b.query(s.Query, environment{})
	q := &plan.Query{Root: r.sorted(plan.NoLimit), Outputs: expr.Map(r.columns, output)}
	if err := catalog.Err(); err != nil {
		return nil, err
	}
	return q, b.err
}

func parameter(param model.Value) (term, bool) {
	switch param.Kind {
	case model.KindNull:
		return null(), true
	case model.KindText:
		return literal(param.Text, value.Span{}), true
	case model.KindNumber:
		return number(param.Text, value.Span{})
	}
	truth := value.Boolean.Parse(param.Text)
	return term{Expr: expr.Bool(truth.IsTrue())}, param.Kind == model.KindBool && !truth.Failed()
}

func output(c named) plan.Output {
	o := plan.Output{Name: c.label, Expr: c.stored(), Type: c.Type}
	if c.counter {
		o.Type = value.Counter
	}
	return o
}

func (b *binder) failWith(err error) term {
	if b.err == nil {
		b.err = err
	}
	return null()
}

func (b *binder) fail(span value.Span, format string, args ...any) term {
	if b.err != nil {
		return null()
	}
	return b.failWith(syntax.ErrorAt(model.ErrInvalid, b.statement.SQL, span, fmt.Sprintf(format, args...)))
}

// failTypes is fail for operands whose types do not agree.
func (b *binder) failTypes(span value.Span, format string, args ...any) term {
	if b.err == nil {
		b.fail(span, format, args...)
		b.err = expr.Misfit(b.err)
	}
	return null()
}

func (b *binder) limit(count, most int, what string) {
	if count > most {
		b.failWith(model.ErrTooLarge.Errorf("a query has at most %d %s", most, what))
	}
}

func (b *binder) text(span value.Span) string { return span.In(b.statement.SQL) }

// newColumn numbers a column of the query.
func (b *binder) newColumn(t value.Type, span value.Span) *expr.Expr {
	b.limit(b.columns, expr.MaxColumns-1, "columns in all its tables and subqueries")
	b.columns++
	return expr.Column(b.columns-1, max(t, value.Text), span)
}

// counted adds an expression that is finished to the size of the statement.
func (b *binder) counted(t term) term {
	t = b.checked(t)
	b.nodes += t.Size()
	return t
}

// checked refuses an expression that is too large, or that has an operand that can never be computed.
func (b *binder) checked(t term) term {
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
	return b.failTypes(t.Value.Site(), "%s", t.Value.Explain(b.statement.SQL))
}

// check turns an error from building an expression into one of the statement.
func (b *binder) check(e *expr.Expr, err error, span value.Span) term {
	if err != nil {
		return b.fail(span, "%v", err)
	}
	return term{Expr: e}
}
