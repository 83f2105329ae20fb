// Package bind turns a parsed statement into a tree of operators over typed expressions. It decides what every name refers
// to and what type every operand has, so nothing after it has to guess.
package bind

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/columns"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/system"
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
	session   *model.Session   // nil unless the caller is a PostgreSQL driver
	system    *system.Database // nil until it is needed
	now       time.Time
	volatile  bool

	columns, nodes, joins, selects int
	err                            error
}

// Result is a bound statement.
type Result struct {
	*plan.Query
	ParamTypes []datatype.Type // as they were given, or else as their places need; only in a description
	Volatile   bool            // it depends on the time, the session, or tables that it does not scan
}

// Statement binds a statement with the parameters and the session of q.
// An error that a newer type of some column might cure is an expr.ErrMisfit.
func Statement(s *syntax.Statement, q model.Query, catalog *columns.Catalog, now time.Time) (Result, error) {
	describing := q.Session != nil && q.Session.Describe
	if len(q.Params) != s.Params && (!describing || q.Params != nil) {
		return Result{}, model.ErrInvalid.Errorf("the query takes %d parameters, but %d were given", s.Params, len(q.Params))
	}
	types := make([]datatype.Type, s.Params)
	if q.Session != nil {
		copy(types, q.Session.ParamTypes)
	}
	bind := func() (Result, error) {
		b := &binder{statement: s, catalog: catalog, session: q.Session, now: now}
		b.takeParams(q.Params, types)
		r := b.query(s.Query, environment{})
		bound := &plan.Query{Root: r.sorted(plan.NoLimit), Outputs: expr.Map(r.columns, b.result)}
		return Result{bound, types, b.volatile}, cmp.Or(catalog.Err(), b.err)
	}
	if len(q.Params) < s.Params { // once to find the parameters' types, on which those of the result may depend
		if _, err := bind(); err != nil {
			return Result{}, err
		}
		for i := range types {
			types[i] = cmp.Or(types[i], datatype.Text)
		}
	}
	return bind()
}

// describing reports whether the statement is only to be described, so that its parameters may have no values.
func (b *binder) describing() bool { return b.session != nil && b.session.Describe }

// failWith does nothing with a nil error.
func (b *binder) failWith(err error) term {
	if b.err == nil {
		b.err = err
	}
	return null()
}

func (b *binder) fail(span value.Span, format string, args ...any) term {
	return b.failAs(syntax.SyntaxError, span, format, args...)
}

func (b *binder) failAs(state syntax.State, span value.Span, format string, args ...any) term {
	if b.err != nil {
		return null()
	}
	err := syntax.ErrorAt(state, b.statement.SQL, span, fmt.Sprintf(format, args...))
	if state == syntax.DatatypeMismatch || state == syntax.InvalidText {
		err = expr.Misfit(err)
	}
	return b.failWith(err)
}

// failTypes is fail for operands whose types do not agree.
func (b *binder) failTypes(span value.Span, format string, args ...any) term {
	return b.failAs(syntax.DatatypeMismatch, span, format, args...)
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
	return b.failAs(syntax.InvalidText, t.Value.Site(), "%s", t.Value.Explain(b.statement.SQL))
}

// check turns an error from building an expression into one of the statement.
func (b *binder) check(e *expr.Expr, err error, span value.Span) term {
	if err != nil {
		return b.failAs(syntax.DataException, span, "%v", err)
	}
	return term{Expr: e}
}
