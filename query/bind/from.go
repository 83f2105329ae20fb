package bind

import (
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// fromClause binds a FROM clause, or one side of a join, as a node and a scope.
type fromClause struct{ translator }

func (b *binder) bindFrom(f *syntax.From, env environment) *fromClause {
	from := &fromClause{b.newTranslator(env)}
	from.source(f)
	return from
}

func (k *fromClause) source(f *syntax.From) {
	if f.Left != nil {
		k.join(f)
		return
	}
	s := &source{name: f.Table.Text, aliased: f.Alias.Name.Given()}
	common := k.tables
	for common != nil && !matches(f.Table, common.Name.Text, true) {
		common = common.tables
	}
	switch {
	case f.Query != nil:
		k.derive(s, k.query(f.Query, k.surroundings()))
	case common != nil && f.Function == "" && f.Schema == "":
		k.derive(s, k.query(common.Query, common.environment))
		k.rename(s, common.Columns)
	default:
		k.open(s, f)
	}
	if s.aliased {
		s.name = f.Alias.Name.Text
		k.rename(s, f.Alias.Columns)
	}
	k.scope = scope{sources: []*source{s}, star: func(span value.Span) []named { return s.all("", span) }}
}

// open binds a system table, a function or a stored table.
func (k *fromClause) open(s *source, f *syntax.From) {
	if t := k.systemTable(f); t != nil {
		s.name = t.Name
		k.derive(s, k.systemRows(t, f.Span))
		return
	}
	if f.Call != nil {
		k.function(s, f)
	} else if s.table = k.openTable(f); s.table != nil {
		s.name, k.node, k.ties = s.table.Schema().Name, s.table.scan, s.table.scan.StoredOrder()
	}
}

// function binds one that stands in FROM. Any but those that yield rows has one row.
func (k *fromClause) function(s *source, f *syntax.From) {
	name := f.Call.Text
	if s.name = name; f.Alias.Name.Given() {
		name = k.alias(f.Alias.Name)
	}
	var result, ordinal term
	if function, found := setFunctions[f.Call.Text]; found {
		result, ordinal = k.counted(k.setCall(f.Call, function)), term{Expr: k.expansion.ordinal}
	} else {
		leave := k.enter("FROM")
		result, ordinal = k.top(f.Call).typed(), integer(1)
		result.literal = false
		leave()
	}
	if s.columns = []named{{result, name, name}}; f.Ordinality && k.err == nil {
		s.columns = append(s.columns, named{ordinal, "ordinality", "ordinality"})
	}
	k.expand()
	k.attach(result.Expr)
}

// bindBeside binds a function in FROM over the rows of the sources before it, whose columns it may read.
func (k *fromClause) bindBeside(f *syntax.From) *fromClause {
	beside := &fromClause{k.newTranslator(k.surroundings())}
	beside.node, beside.scope = k.node, k.scope
	beside.source(f)
	return beside
}

func (k *fromClause) derive(s *source, r relation) {
	s.columns, k.node, k.ties = r.asSource(), r.node, r.order
}

func (k *fromClause) rename(s *source, names []syntax.Name) {
	if len(names) > len(s.columns) {
		k.fail(names[0].Span, "%d names are given, but there are %d columns; only a subquery's columns can be renamed", len(names), len(s.columns))
		return
	}
	for i, name := range names {
		s.columns[i].name, s.columns[i].label = k.alias(name), name.Text
	}
}

var joinKinds = map[string]plan.JoinKind{"inner": plan.Inner, "left": plan.Left, "right": plan.Left, "full": plan.Full}

func (k *fromClause) join(f *syntax.From) {
	k.countJoin()
	var sides [2]*fromClause
	lateral := f.Join == "inner" && f.Right.Call.Contains(func(n *syntax.Node) bool { return n.Path != nil })
	for i, from := range []*syntax.From{f.Left, f.Right} {
		if i == 1 && lateral {
			sides[1] = sides[0].bindBeside(from)
		} else if sides[i] = k.bindFrom(from, k.surroundings()); f.Join == "full" || f.Join == [...]string{"right", "left"}[i] {
			sides[i].makeNullable()
		}
	}
	left, right := sides[0].scope, sides[1].scope
	for _, s := range right.sources {
		if s.name != "" && slices.ContainsFunc(left.sources, func(other *source) bool { return other.name == s.name }) {
			k.fail(f.Span, "%s stands twice in FROM; give one an alias", model.Quote(s.name))
		}
	}
	k.scope = scope{sources: slices.Concat(left.sources, right.sources), shared: slices.Concat(left.shared, right.shared)}
	on := k.using(f, sides)
	if f.On != nil {
		on = k.clauseCondition(f.On, "ON")
	}
	if f.Join == "right" {
		slices.Reverse(sides[:])
	}
	join := &plan.Node{Op: plan.Join, Kind: joinKinds[f.Join], Inputs: []*plan.Node{sides[0].node, sides[1].node}}
	if k.node, k.ties = join, nil; join.Kind == plan.Inner {
		if lateral {
			k.node = sides[1].node
		}
		k.filter(on)
		return
	}
	join.Where = expr.Conjuncts(on)
	k.attachToSides(join)
}

// using returns the condition of a join's USING, and makes each column that it names one column of the scope.
func (k *fromClause) using(f *syntax.From, sides [2]*fromClause) *expr.Expr {
	conditions := []*expr.Expr{expr.Bool(true)}
	var shared []named
	isShared := func(c named) bool {
		return slices.ContainsFunc(f.Using, func(name syntax.Name) bool { return matches(name, c.name, true) })
	}
	for _, name := range f.Using {
		n := &syntax.Node{Span: name.Span, Kind: syntax.Column, Path: []syntax.Name{name}}
		var pair [2]named
		for i, side := range sides {
			alone := namespace{binder: k.binder, scope: side.scope}
			pair[i], _ = alone.resolve(n)
		}
		conditions = append(conditions, k.compare(value.Equal, pair[0].term, pair[1].term, name.Span))
		switch f.Join {
		case "right":
			pair[0].term = pair[1].term
		case "full":
			pair[0].term = k.coalesce(termsOf(pair[:]), name.Span)
		}
		shared = append(shared, pair[0])
	}
	for _, s := range k.scope.sources {
		s.hidden = append(s.hidden, f.Using...)
	}
	k.scope.shared = append(slices.DeleteFunc(k.scope.shared, isShared), shared...)
	k.scope.star = func(span value.Span) []named {
		return slices.Concat(shared, slices.DeleteFunc(slices.Concat(sides[0].scope.star(span), sides[1].scope.star(span)), isShared))
	}
	return expr.Connect(expr.And, f.Span, conditions...)
}

// makeNullable computes the columns below an outer join, so that they are NULL where it finds no match. Above it,
// a constant or a coalesce would not be.
func (k *fromClause) makeNullable() {
	var columns, exprs []*expr.Expr
	computed := func(c named) named {
		c.term = c.each(func(face *expr.Expr) *expr.Expr {
			if at := slices.IndexFunc(exprs, face.Equal); at >= 0 {
				return columns[at].At(face.Span)
			}
			return face
		})
		return c
	}
	compute := func(c named) named {
		for _, face := range faces(c.term) {
			if !isColumn(face) || !k.node.Columns().Covers(face) {
				columns, exprs = append(columns, k.newColumn(face.Type, face.Span)), append(exprs, face)
			}
		}
		return computed(c)
	}
	for _, s := range k.scope.sources {
		s.columns = expr.Map(s.columns, compute)
	}
	if k.scope.shared = expr.Map(k.scope.shared, compute); columns != nil {
		star := k.scope.star // which has its own copies of the shared columns
		k.node, k.scope.star = project(k.node, columns, exprs), func(span value.Span) []named { return expr.Map(star(span), computed) }
	}
}
