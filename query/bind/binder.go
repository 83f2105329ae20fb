// Package bind turns a parsed statement into a tree of operators over typed expressions. It decides what every name refers
// to and what type every operand has, so nothing after it has to guess.
package bind

import (
	"cmp"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/columns"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/system"
)

// The limits of one statement.
// binder holds what all parts of a statement share.
type binder struct {
	budget
	statement *syntax.Statement
	catalog   *columns.Catalog
	params    []term
	session   *model.Session   // nil unless the caller is a PostgreSQL driver
	system    *system.Database // nil until it is needed
	now       time.Time
	volatile  bool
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
		b := &binder{budget: budget{faults: faults{sql: s.SQL}}, statement: s, catalog: catalog, session: q.Session, now: now}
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
