package bind

import (
	"fmt"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// faults keeps the first error in a statement. A method that fails returns NULL, so binding carries on and callers need not check.
type faults struct {
	sql string
	err error
}

// failWith does nothing with a nil error.
func (f *faults) failWith(err error) term {
	if f.err == nil {
		f.err = err
	}
	return null()
}

func (f *faults) fail(span value.Span, format string, args ...any) term {
	return f.failAs(syntax.SyntaxError, span, format, args...)
}

func (f *faults) failAs(state syntax.State, span value.Span, format string, args ...any) term {
	if f.err != nil {
		return null()
	}
	err := syntax.ErrorAt(state, f.sql, span, fmt.Sprintf(format, args...))
	if state == syntax.DatatypeMismatch || state == syntax.InvalidText {
		err = expr.Misfit(err)
	}
	return f.failWith(err)
}

// failTypes is fail for operands whose types do not agree.
func (f *faults) failTypes(span value.Span, format string, args ...any) term {
	return f.failAs(syntax.DatatypeMismatch, span, format, args...)
}

func (f *faults) limit(count, most int, what string) {
	if count > most {
		f.failWith(model.ErrTooLarge.Errorf("a query has at most %d %s", most, what))
	}
}

func (f *faults) text(span value.Span) string { return span.In(f.sql) }

// check turns an error from building an expression into one of the statement.
func (f *faults) check(e *expr.Expr, err error, span value.Span) term {
	if err != nil {
		return f.failAs(syntax.DataException, span, "%v", err)
	}
	return term{Expr: e}
}
