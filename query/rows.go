package query

import (
	"context"
	"slices"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
)

// A few rows by key, and the records of cells(), are read one at a time through the ordinary merge.

// maxGets is the most keys in a region that are got one by one. More are scanned.
const maxGets = 1024

// recordsPerTurn is how many records of cells() a worker reads before it gives way to other queries.
const recordsPerTurn = 4096

func fewKeys(keys []model.Range) bool {
	return len(keys) <= maxGets && !slices.ContainsFunc(keys, func(r model.Range) bool { return !r.Single() })
}

// noteRead adds a read's work to the run's report.
func (r *run) noteRead(stats model.ReadStats, rows int64) {
	r.note(report{stats: model.QueryStats{BytesRead: stats.BytesRead, RowsScanned: rows, RowsMerged: rows}})
}

func (w *worker) readKeys(ctx context.Context, view *lsm.View, keys []model.Range) error {
	g := newGetter(w.plan, view)
	defer func() { w.noteRead(g.stats, g.rows) }()
	var key string
	w.place = func() string { return placeOfRow(key) }
	for i := range keys {
		if key = keys[i].Start; w.plan.Reverse {
			key = keys[len(keys)-1-i].Start
		}
		found, err := g.get(ctx, key)
		if found && err == nil {
			for input, v := range g.row {
				w.seen[input] = w.seen[input] || !v.IsNull()
			}
			_, err = w.addRow(&g.row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// getter reads the inputs of a plan from one row at a time.
type getter struct {
	plan    *plan.Plan
	view    *lsm.View
	columns []model.Columns // sorted, as a row's cells are
	inputs  []int           // by column
	row     plan.Values
	stats   model.ReadStats
	rows    int64
}

func newGetter(p *plan.Plan, view *lsm.View) *getter {
	g := &getter{plan: p, view: view, row: make(plan.Values, len(p.Inputs)), inputs: make([]int, 0, len(p.Inputs))}
	for i, input := range p.Inputs {
		if input.Family != "" {
			g.inputs = append(g.inputs, i)
		}
	}
	slices.SortFunc(g.inputs, func(a, b int) int { return p.Inputs[a].Compare(p.Inputs[b].Name) })
	g.columns = make([]model.Columns, len(g.inputs))
	for i, input := range g.inputs {
		g.columns[i] = model.Column(p.Inputs[input].Family, p.Inputs[input].Qualifier)
	}
	return g
}

// get fills row, and reports whether the key has a row that the query must see.
func (g *getter) get(ctx context.Context, key string) (found bool, err error) {
	for i, input := range g.plan.Inputs {
		if g.row[i] = value.Null; input.Part == plan.Key {
			g.row[i] = value.Text(key)
		}
	}
	read, inputs := model.Read{Keys: []string{key}, Columns: g.columns}, g.inputs
	if len(g.columns) > 0 {
		err = g.read(ctx, read, func(row model.Row) error {
			found = true
			for _, cell := range row.Cells {
				for g.plan.Inputs[inputs[0]].Name != (plan.Name{Family: cell.Family, Qualifier: cell.Qualifier}) {
					inputs = inputs[1:]
				}
				g.row[inputs[0]] = value.Text(cell.Value)
			}
			return nil
		})
	}
	if !found && err == nil && !g.plan.IgnoresEmptyRows() {
		read.Columns, read.ColumnLimit = nil, 1
		err = g.read(ctx, read, func(model.Row) error {
			found = true
			return nil
		})
	}
	if found {
		g.rows++
	}
	return found, err
}

func (g *getter) read(ctx context.Context, read model.Read, yield func(model.Row) error) error {
	stats, err := g.view.Read(ctx, read, yield)
	g.stats.Add(stats)
	return err
}

// cellRecord is a record of cells() as a plan.Row.
type cellRecord struct {
	inputs []plan.Source
	key    string
	cell   *model.Cell
}

func (c *cellRecord) Input(input int) value.Value {
	switch c.inputs[input].Part {
	case plan.Key:
		return value.Text(c.key)
	case plan.Qualifier:
		return value.Text(c.cell.Qualifier)
	case plan.Timestamp:
		return value.Int(c.cell.Timestamp)
	default:
		return value.Text(c.cell.Value)
	}
}

func (*cellRecord) Number(int) (value.Value, bool) { return value.Null, false }

func (w *worker) readCells(ctx context.Context, view *lsm.View, keys []model.Range) error {
	p := w.plan
	read := model.Read{Ranges: keys, Reverse: p.Reverse, ReverseColumns: p.Reverse}
	for _, qualifiers := range p.Qualifiers {
		read.Columns = append(read.Columns, model.Columns{Family: p.Cells, Qualifiers: qualifiers})
	}
	wanted := int64(plan.NoLimit)
	if w.streams() && p.Limit != plan.NoLimit {
		if wanted = p.Offset + p.Limit; len(p.Where) == 0 {
			read.ColumnLimit = int(wanted)
		}
	}
	record, records := &cellRecord{inputs: p.Inputs}, int64(0)
	w.place = func() string { return placeOfRow(record.key) + ", column " + model.Quote(record.cell.Qualifier) }
	stats, err := view.Read(ctx, read, func(row model.Row) error {
		for i := range row.Cells {
			record.key, record.cell, records = row.Key, &row.Cells[i], records+1
			passed, err := w.addRow(record)
			if passed {
				wanted--
			}
			if err == nil && (records%recordsPerTurn == 0 || (passed && wanted == 0)) {
				err = w.pause(true)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	w.noteRead(stats, records)
	return err
}
