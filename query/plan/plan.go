// Package plan turns a parsed statement into typed expressions and the key ranges that they need, and defines what
// every expression means for one row.
package plan

import (
	"math"
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// MaxColumns is the most outputs, and the most entries in GROUP BY or ORDER BY or aggregates, that a query has.
const MaxColumns = 2000

// NoLimit is the Limit of a query that has none. An offset can be added to it.
const NoLimit = math.MaxInt64 / 4

// Plan is a query that is ready to run. The same statement, table, parameters and catalog give the same plan on every
// node. Goroutines share it.
type Plan struct {
	// Survey is nil unless the plan is a draft, of which only Keys counts. Build it again with a Catalog.
	Survey *Survey

	Table      *model.Table  // nil without FROM, and then there is one row with no columns
	Cells      string        // the family of cells()
	Keys       []model.Range // sorted and disjoint; none if no row can match
	Qualifiers []model.Range // likewise, for cells()
	Inputs     []Source
	Where      []*Expr // the conditions that Keys and Qualifiers leave to be checked

	// If Grouped, then Having, Outputs and Sort read a group's keys and then its aggregates. Otherwise they read Inputs.
	Grouped     bool
	GroupBy     []*Expr
	Aggregates  []Aggregate
	Having      *Expr
	ReadsCounts bool // some Count without DISTINCT is read for more than to tell whether a Sum is NULL

	Names    []string
	Outputs  []*Expr
	Sort     []SortKey // a total order; none if rows come in key order, or there is one group
	Reverse  bool      // rows come in descending key order
	Distinct bool      // grouping leaves repeated results, which must be dropped
	Offset   int64
	Limit    int64

	statement *syntax.Statement
}

// Build plans a statement. The table is nil if it has no FROM, and the catalog is nil until a draft asks for one.
func Build(statement *syntax.Statement, table *model.Table, params []model.Value, catalog *Catalog) (*Plan, error) {
	b := binder{plan: &Plan{Table: table, Limit: NoLimit, statement: statement}, catalog: catalog, inputs: map[Source]int{}}
	if len(params) != statement.Params {
		return nil, model.ErrInvalid.Errorf("the query has %d ? marks, but %d parameters were given", statement.Params, len(params))
	}
	for i, param := range params {
		v, ok := value.Import(param)
		if !ok {
			return nil, model.ErrInvalid.Errorf("parameter %d is not a valid number or boolean: %s", i+1, model.Quote(param.Text))
		}
		b.params = append(b.params, v.Normalized())
	}
	if family := statement.From.Family; family != nil {
		if _, err := table.Family(family.Text); err != nil {
			return nil, err
		}
		b.plan.Cells = family.Text
	}
	if b.clauses(statement); b.err != nil {
		return nil, b.err
	}
	return b.plan, nil
}

func (b *binder) clauses(s *syntax.Statement) {
	p := b.plan
	b.where(s.Where)
	aliases := b.selectList(s.Items)
	b.aliases, b.clause = aliases, "GROUP BY"
	for _, n := range s.GroupBy {
		if p.GroupBy = append(p.GroupBy, b.positional(n)); p.GroupBy[len(p.GroupBy)-1].aggregates {
			b.fail(n.Span, "an aggregate cannot stand in GROUP BY")
		}
	}
	b.clause = ""
	var having *Expr
	if s.Having != nil {
		having = b.counted(b.bind(s.Having).as(Bool))
	}
	for _, o := range s.OrderBy {
		e := b.positional(o.Expr)
		p.Sort = append(p.Sort, SortKey{Expr: e, Order: e.Type.Order(), Descending: o.Descending, NullsFirst: o.NullsFirst})
	}
	b.limit(max(len(p.GroupBy), len(p.Sort)), "entries in GROUP BY or ORDER BY")
	b.aliases = nil
	p.Limit, p.Offset = b.count(s.Limit, "LIMIT", NoLimit), b.count(s.Offset, "OFFSET", 0)
	if b.err == nil && p.Survey == nil {
		b.shape(having)
	}
}

// shape settles how the result is grouped and ordered.
func (b *binder) shape(having *Expr) {
	p := b.plan
	p.Grouped = len(p.GroupBy)+len(p.Aggregates) > 0 || having != nil
	p.Distinct = p.statement.Distinct && p.Grouped
	if p.statement.Distinct && !p.Grouped {
		p.Grouped, p.GroupBy = true, p.Outputs
	}
	if p.Grouped {
		b.group(having)
	} else {
		b.breakTies()
	}
	p.Outputs = mapped(p.Outputs, withConditions)
	for i := range p.Sort {
		p.Sort[i].Expr = withConditions(p.Sort[i].Expr)
	}
}

func (b *binder) where(n *syntax.Node) {
	p := b.plan
	p.Keys, p.Qualifiers = everything, everything
	if n == nil {
		return
	}
	b.clause = "WHERE"
	p.Where = terms(condition(b.counted(b.bind(n).as(Bool)), false), All)
	b.clause = ""
	indexOf := func(part Part) int { return slices.Index(p.Inputs, Source{Part: part}) }
	if p.Keys, p.Where = narrow(p.Where, indexOf(Key)); p.Cells != "" {
		if p.Qualifiers, p.Where = narrow(p.Where, indexOf(Qualifier)); len(p.Qualifiers) == 0 {
			p.Keys = nil
		}
	}
}

func (b *binder) selectList(items []syntax.Item) (aliases map[string]*Expr) {
	for _, item := range items {
		n := item.Expr
		if n.Kind == syntax.Star {
			b.star(n)
			continue
		}
		name, e := b.plan.statement.Source(n.Span), b.bind(n)
		if n.Kind == syntax.Name && len(n.Args) == 0 {
			name = n.Text
		}
		if item.Alias != nil {
			if name = item.Alias.Text; aliases == nil {
				aliases = map[string]*Expr{}
			}
			if aliases[name] == nil {
				aliases[name] = e
			}
		}
		b.output(name, e)
	}
	return aliases
}

func (b *binder) output(name string, e *Expr) {
	b.plan.Names, b.plan.Outputs = append(b.plan.Names, name), append(b.plan.Outputs, b.counted(e))
	b.limit(len(b.plan.Outputs), "columns in its result; read a wide family with FROM cells(table, family)")
}

func (b *binder) limit(count int, what string) {
	if count > MaxColumns && b.err == nil {
		b.err = model.ErrTooLarge.Errorf("a query has at most %d %s", MaxColumns, what)
	}
}

// positional binds an entry of GROUP BY or ORDER BY, where a number is a place in the select list.
func (b *binder) positional(n *syntax.Node) *Expr {
	e := b.top(n)
	if n.Kind != syntax.Number || b.plan.Survey != nil {
		return e
	}
	place, scale, ok := e.Value.Small()
	if !ok || scale != 0 || place < 1 || place > int64(len(b.plan.Outputs)) {
		return b.fail(n.Span, "the select list has no column %s", n.Text)
	}
	return b.counted(b.plan.Outputs[place-1])
}

func (b *binder) count(n *syntax.Node, clause string, absent int64) int64 {
	if n == nil {
		return absent
	}
	e := b.bind(n).as(Number)
	if e.Op != Const || e.Value.Kind() != value.KindNumber || e.Value.Compare(value.Abs(e.Value).Round(0, value.Down)) != 0 {
		b.fail(n.Span, "%s needs a whole number that is not negative", clause)
		return absent
	}
	return e.Value.Clamped(NoLimit)
}

// IgnoresEmptyRows reports whether a row in which every column that the plan reads is NULL can be left out unseen.
func (p *Plan) IgnoresEmptyRows() bool {
	empty := &Uniform{}
	keyless := func(e *Expr) bool {
		return !e.contains(func(part *Expr) bool { return part.Op == Input && p.Inputs[part.Index].Part != Column })
	}
	ignored := p.Grouped && len(p.GroupBy) == 0
	for _, term := range p.Where {
		if keyless(term) && term.Rejects(empty) {
			return true
		}
		ignored = ignored && (!term.Fallible || (keyless(term) && !term.Eval(empty).Failed()))
	}
	for _, a := range p.Aggregates {
		ignored = ignored && keyless(a.Arg) && a.Arg.Eval(empty).IsNull()
	}
	return ignored
}
