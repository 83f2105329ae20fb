package query

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/columns"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
)

// lookup answers a shape with a get, whose cells it gives to the expressions of a plan. It never changes.
//
// A plan depends on the table's record in the catalog, and on what the binder's searches found in the row. So the get reads the
// columns that were searched for too, and the lookup serves only if they would lead to the same plan. Say that `SELECT *` was
// planned for a row with the cells a and b. The lookup reads whole rows and requires both, and a row with only a, or with c as
// well, is planned afresh. A driver's `*` is every column on record, so there neither is required, and only c is unexpected.
//
// Whatever else is unusual also goes to the planner, which learns new types and words the errors.
type lookup struct {
	shape shape
	table *model.Table // the same pointer for as long as the table's record is the same

	columns  []model.Columns // to get
	cells    []lookupCell    // that a row may have among those, in its order
	required int             // how many of the cells are

	width, key int  // how many columns the expressions may read, and which of them is _key
	needsCell  bool // a row that has none of the cells is no part of the result
	where      []*expr.Expr
	outputs    []plan.Output
	header     model.QueryBatch
}

type lookupCell struct {
	plan.Field
	column   int
	required bool
}

// newLookup takes a query, and the scan of one key that is all of its plan.
func newLookup(s shape, q *plan.Query, scan *plan.Node, table *columns.Table, searches []search) *lookup {
	l := &lookup{shape: s, table: scan.Source.Table, needsCell: scan.Source.SkipEmptyRows, where: scan.Where, outputs: q.Outputs, header: headerOf(q)}
	unread := 0 // the column that takes what no expression reads
	for _, column := range scan.Defines {
		unread = max(unread, column.Index+1)
	}
	l.width, l.key = unread+1, unread
	columnOf := map[plan.Field]int{}
	for _, search := range searches {
		for _, f := range search.found {
			columnOf[f] = unread
		}
		for _, family := range search.families {
			if len(search.qualifiers) == 0 {
				l.columns = append(l.columns, model.Columns{Family: family})
				columnOf[plan.Field{Family: family}] = unread // the cell that marks a row with no values
			}
			for _, qualifier := range search.qualifiers {
				l.include(plan.Field{Family: family, Qualifier: qualifier})
			}
		}
	}
	for i, f := range scan.Source.Fields {
		if f.Part == plan.Key {
			l.key = scan.Defines[i].Index
		} else {
			columnOf[f] = scan.Defines[i].Index
			l.include(f)
		}
	}
	for f, column := range columnOf {
		decisive := slices.IndexFunc(searches, func(search search) bool { return search.covers(f) && s.dependsOn(&search, f, table) })
		switch {
		case decisive < 0:
			l.cells = append(l.cells, lookupCell{f, column, false})
		case slices.Contains(searches[decisive].found, f):
			l.cells, l.required = append(l.cells, lookupCell{f, column, true}), l.required+1
		}
	}
	slices.SortFunc(l.cells, func(a, b lookupCell) int { return a.Compare(b.Field) })
	slices.SortFunc(l.columns, func(a, b model.Columns) int {
		return plan.Field{Family: a.Family, Qualifier: a.Qualifiers.Start}.Compare(plan.Field{Family: b.Family, Qualifier: b.Qualifiers.Start})
	})
	return l
}

// dependsOn reports whether the plan might differ if a search had found otherwise of a cell.
func (s shape) dependsOn(search *search, f plan.Field, table *columns.Table) bool {
	if len(search.qualifiers) > 0 { // it decides which family a name belongs to
		return !table.IsRecorded(f) || len(table.Known("", f.Qualifier, false)) > 1
	}
	return f.Qualifier != "" && (!s.session || table.IsWide(f.Family) || !table.IsRecorded(f))
}

func (l *lookup) reads(family, qualifier string) bool {
	return slices.ContainsFunc(l.columns, func(c model.Columns) bool { return c.Family == family && c.Qualifiers.Contains(qualifier) })
}

func (l *lookup) include(f plan.Field) {
	if !l.reads(f.Family, f.Qualifier) {
		l.columns = append(l.columns, model.Column(f.Family, f.Qualifier))
	}
}

// answer returns the whole result for a key, or errNoPlan if it cannot be sure that planning afresh would give the same.
func (l *lookup) answer(ctx context.Context, regions Regions, key string, stats *model.QueryStats) (model.QueryBatch, error) {
	if table, _, err := regions.Describe(ctx, l.table.Name); table != l.table || err != nil {
		return model.QueryBatch{}, errNoPlan
	}
	g := gets.Get().(*get)
	defer g.release()
	*g = get{lookup: l, keys: []string{key}, values: slices.Grow(g.values, l.width)[:l.width], rest: l.cells}
	exists, err := g.run(ctx, regions)
	if errors.Is(err, model.ErrNotFound) { // the table or a family has just gone
		return model.QueryBatch{}, errNoPlan
	}
	if stats.BytesRead = g.bytesRead; err != nil || !exists {
		return l.header, err
	}
	stats.RowsScanned, stats.RowsMerged, g.values[l.key] = 1, 1, value.String(key)
	return g.result()
}

// get is one use of a lookup.
type get struct {
	*lookup
	keys      []string
	values    expr.Values
	rest      []lookupCell // those that may still come
	seen      int          // cells
	matched   int          // required cells
	bytesRead int64
}

var gets = sync.Pool{New: func() any { return new(get) }}

// release returns the get to the pool, holding on to no cell.
func (g *get) release() {
	clear(g.values)
	*g = get{values: g.values[:0]}
	gets.Put(g)
}

// probedCells is the widest row that can be shown at little cost to have none of a lookup's cells.
const probedCells = 64

// run reports whether the row exists.
func (g *get) run(ctx context.Context, regions Regions) (exists bool, err error) {
	read := func(read model.Read, yield func(model.Row) error) error {
		read.Keys = g.keys
		stats, err := regions.Read(ctx, g.table, read, yield)
		g.bytesRead += stats.BytesRead
		return err
	}
	if len(g.columns) == 0 {
		err = read(model.Read{ColumnLimit: 1}, g.probe)
		return g.seen > 0, err
	}
	if err = read(model.Read{Columns: g.columns, ColumnLimit: len(g.cells) + 1}, g.take); err == nil && g.matched < g.required {
		return false, errNoPlan
	}
	if err != nil || g.seen > 0 || g.needsCell {
		return g.seen > 0, err
	}
	// The row may have other cells. A write may come between two gets, so the second must settle the answer by itself.
	err = read(model.Read{ColumnLimit: probedCells, Filter: model.Filter{Kind: model.FilterStripValue}}, g.probe)
	return g.seen > 0, err
}

func (g *get) take(row model.Row) error {
	for i := range row.Cells {
		cell := &row.Cells[i]
		for len(g.rest) > 0 && (g.rest[0].Qualifier != cell.Qualifier || g.rest[0].Family != cell.Family) {
			g.rest = g.rest[1:]
		}
		if len(g.rest) == 0 {
			return errNoPlan
		}
		if g.values[g.rest[0].column] = value.String(cell.Value); g.rest[0].required {
			g.matched++
		}
		g.seen, g.rest = g.seen+1, g.rest[1:]
	}
	return nil
}

// probe counts the cells of a row that must have none of the lookup's.
func (g *get) probe(row model.Row) error {
	g.seen += len(row.Cells)
	if g.seen >= probedCells || slices.ContainsFunc(row.Cells, func(cell model.Cell) bool { return g.reads(cell.Family, cell.Qualifier) }) {
		return errNoPlan
	}
	return nil
}

func (g *get) result() (model.QueryBatch, error) {
	batch := g.header
	for _, condition := range g.where {
		if v := condition.Eval(&g.values); v.Failed() {
			return batch, errNoPlan
		} else if !v.IsTrue() {
			return batch, nil
		}
	}
	fields, bytes := make([]model.Value, len(g.outputs)), 0
	for i := range g.outputs {
		v := g.outputs[i].Expr.Eval(&g.values)
		if bytes += len(v.Text()); v.Failed() || bytes > model.MaxRowBytes {
			return batch, errNoPlan
		}
		fields[i] = export(&g.outputs[i], v)
	}
	batch.Rows = [][]model.Value{fields}
	return batch, nil
}
