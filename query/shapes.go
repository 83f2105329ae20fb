package query

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/columns"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// Planning a query of one row by its key costs more than running it, and programs send the same one with many keys. So the
// engine keeps its plan as a lookup, though never its result. These two have the same shape, and share one:
//
//	SELECT * FROM users WHERE _key = 'ada'
//	SELECT * FROM users WHERE _key = 'bob'

const (
	keptLookups      = 256
	maxLookupBytes   = 4 << 10
	maxLookupOutputs = 256
)

// shape is a statement without the text that may be its key: its one parameter, or else its first string literal.
type shape struct {
	before, after string
	parameter     bool
	session       bool
}

// shapeOf returns an empty key for a statement that cannot be a lookup.
func shapeOf(q model.Query) (s shape, key string) {
	session := q.Session != nil
	if len(q.SQL) > maxLookupBytes || (session && (q.Session.Describe || slices.ContainsFunc(q.Session.ParamTypes, isNotText))) {
		return s, ""
	}
	if len(q.Params) == 1 && q.Params[0].Kind == model.KindText {
		return shape{before: q.SQL, parameter: true, session: session}, q.Params[0].Text
	}
	before, rest, _ := strings.Cut(q.SQL, "'")
	if key, after, closed := strings.Cut(rest, "'"); closed && len(q.Params) == 0 {
		return shape{before: before, after: after, session: session}, key
	}
	return s, ""
}

func isNotText(t datatype.Type) bool { return t != "" && t != datatype.Text }

// isKeyOf reports whether the text that the shape leaves out is only ever compared with _key, and nothing else is.
func (s shape) isKeyOf(statement *syntax.Statement, key string) bool {
	q := statement.Query
	if statement.Explain || q.With != nil || q.Select == nil || q.Select.From == nil || q.Select.Where == nil || q.Select.Having != nil ||
		!q.Select.From.Table.Given() || q.Select.From.Function != "" || q.Select.From.Alias.Columns != nil || strings.Count(statement.SQL, "$") > 1 {
		return false
	}
	isKey := func(n *syntax.Node) bool {
		return n.Kind == syntax.Column && strings.EqualFold(n.Path[len(n.Path)-1].Text, "_key")
	}
	terms := slices.DeleteFunc(slices.Clone(q.Select.Where.Terms()), func(term *syntax.Node) bool { return !term.Contains(isKey) })
	if len(terms) != 1 || terms[0].Kind != syntax.Comparison || terms[0].Relation != value.Equal || !isKey(terms[0].Args[0]) {
		return false
	}
	operand, quoted := terms[0].Args[1], syntax.Span{Start: len(s.before), End: len(s.before) + len(key) + 2}
	return operand.Kind == syntax.Param || (operand.Kind == syntax.String && operand.Span == quoted && !s.parameter)
}

// lookups holds recent plans. Each shape has one place, and takes it from any other. It is safe for concurrent use.
type lookups [keptLookups]atomic.Pointer[lookup]

var shapeSeed = maphash.MakeSeed()

func (l *lookups) place(s shape) *atomic.Pointer[lookup] {
	return &l[maphash.Comparable(shapeSeed, s)%keptLookups]
}

var errNoPlan = errors.New("the query must be planned")

// answer returns the whole result of a statement, or errNoPlan.
func (l *lookups) answer(ctx context.Context, regions Regions, s shape, key string, stats *model.QueryStats) (model.QueryBatch, error) {
	if key != "" {
		if kept := l.place(s).Load(); kept != nil && kept.shape == s {
			return kept.answer(ctx, regions, key, stats)
		}
	}
	return model.QueryBatch{}, errNoPlan
}

// dependencies notes what binding one statement asks of the data.
type dependencies struct {
	columns.Data
	keys     []model.Range // the row that the statement may be a lookup of
	searches []search
	others   bool // it has asked for more than the columns of that row
}

// search is one that the binder made in the row. With no qualifiers, it was for all.
type search struct {
	families, qualifiers []string
	found                []plan.Field
}

func (s *search) covers(f plan.Field) bool {
	return slices.Contains(s.families, f.Family) && (len(s.qualifiers) == 0 || slices.Contains(s.qualifiers, f.Qualifier))
}

func (d *dependencies) Search(ctx context.Context, table *model.Table, keys []model.Range, families, qualifiers []string) ([]plan.Field, error) {
	found, err := d.Data.Search(ctx, table, keys, families, qualifiers)
	if d.others = d.others || !slices.Equal(keys, d.keys); !d.others {
		d.searches = append(d.searches, search{families, qualifiers, slices.Clone(found)})
	}
	return found, err
}

func (d *dependencies) Totals(ctx context.Context, n *plan.Node) ([]value.Value, error) {
	d.others = true
	return d.Data.Totals(ctx, n)
}

// passesOneRow reports whether an operator that is given a single row does nothing to it, and cannot fail.
func passesOneRow(n *plan.Node) bool {
	return (n.Op == plan.Limit || n.Op == plan.Sort) && n.Offset == 0 && n.Limit > 0 &&
		!slices.ContainsFunc(n.Order, func(key expr.SortKey) bool { return key.Expr.Op != expr.Input })
}

// keep holds on to a plan, if it is that of a lookup.
func (l *lookups) keep(s shape, statement *syntax.Statement, q *plan.Query, catalog *columns.Catalog, d *dependencies) {
	n := q.Root
	for passesOneRow(n) {
		n = n.Inputs[0]
	}
	if d.others || n.Op != plan.Scan || !slices.Equal(n.Source.Keys, d.keys) || len(q.Outputs) > maxLookupOutputs ||
		!s.isKeyOf(statement, d.keys[0].Start) || statement.Query.Select.From.Table.Text != n.Source.Table.Name {
		return
	}
	if table, err := catalog.Table(n.Source.Table.Name, false); err == nil {
		l.place(s).Store(newLookup(s, q, n, table, d.searches))
	}
}
