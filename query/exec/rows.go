package exec

import (
	"context"
	"math"
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

const (
	// Batches of records start small, so that a query with a LIMIT reads little, and grow.
	firstRecords, maxRecords, maxRecordBytes = 16, 4096, 4 << 20
	// A Sampled scan reads so many cells of a region.
	sampledCells = 1 << 16
)

// rowReader reads a few rows by key, or the cells of a family, through the ordinary merge. It is the source of their batches.
type rowReader struct {
	run    *Run
	node   *plan.Node
	feeder *feeder

	values []value.Value // of the records that wait, field by field
	bytes  int
	most   int
	stats  model.QueryStats
}

func (r *Run) newRowReader(n *plan.Node, p *feeder) *rowReader {
	return &rowReader{run: r, node: n, feeder: p, most: int(min(firstRecords, n.Limit))}
}

func (r *rowReader) read(ctx context.Context, view *lsm.View, keys []model.Range) (err error) {
	defer func() { r.run.note(r.node, r.stats) }()
	if r.node.Source.Family == "" {
		err = r.readKeys(ctx, view, keys)
	} else {
		err = r.readCells(ctx, view, keys)
	}
	if err != nil {
		return err
	}
	return r.flush()
}

func (r *rowReader) Column(index int) (vector.Column, error) {
	at, found := vector.Position(r.node.Defines, index)
	if !found {
		return vector.Column{}, vector.ErrNoColumn
	}
	values, width := r.values[at:], len(r.node.Defines)
	return vector.Column{At: func(row int) value.Value { return values[row*width] }}, nil
}

func (*rowReader) Stats(int) *column.Stats { return nil }

// begin adds a record whose fields are all NULL, and returns them.
func (r *rowReader) begin() []value.Value {
	width := len(r.node.Defines)
	r.values = append(r.values, make([]value.Value, width)...)
	return r.values[len(r.values)-width:]
}

// end passes on the records if there are enough of them, and then gives other queries a turn.
func (r *rowReader) end() error {
	r.stats.RowsScanned++
	r.stats.RowsMerged++
	if len(r.values) < r.most*len(r.node.Defines) && r.bytes < maxRecordBytes {
		return nil
	}
	r.most = min(2*r.most, maxRecords)
	defer r.run.job.Yield()
	return r.flush()
}

func (r *rowReader) flush() error {
	if len(r.values) == 0 {
		return nil
	}
	defer func() { r.values, r.bytes = r.values[:0], 0 }()
	return r.feeder.through(r, len(r.values)/len(r.node.Defines), nil, r.run.filter(r.node.Identity, r.node.Where, false, r.feeder.consume))
}

func (r *rowReader) get(ctx context.Context, view *lsm.View, read model.Read, yield func(model.Row) error) error {
	stats, err := view.Read(ctx, read, yield)
	r.stats.BytesRead += stats.BytesRead
	return err
}

func (r *rowReader) readKeys(ctx context.Context, view *lsm.View, keys []model.Range) error {
	fields := r.node.Source.Fields
	var cells []int // the fields that are cells, in the order of a row's
	for i, f := range fields {
		if f.Part == plan.Cell {
			cells = append(cells, i)
		}
	}
	slices.SortFunc(cells, func(a, b int) int { return fields[a].Compare(fields[b]) })
	columns := make([]model.Columns, len(cells))
	for i, at := range cells {
		columns[i] = model.Column(fields[at].Family, fields[at].Qualifier)
	}
	for i := range keys {
		if r.node.Source.Reverse {
			i = len(keys) - 1 - i
		}
		if err := r.readKey(ctx, view, model.Read{Keys: []string{keys[i].Start}, Columns: columns}, cells); err != nil {
			return err
		}
	}
	return nil
}

func (r *rowReader) readKey(ctx context.Context, view *lsm.View, read model.Read, cells []int) (err error) {
	fields, record, found := r.node.Source.Fields, r.begin(), false
	if len(cells) > 0 {
		err = r.get(ctx, view, read, func(row model.Row) error {
			found = true
			for _, cell := range row.Cells {
				for fields[cells[0]].Qualifier != cell.Qualifier || fields[cells[0]].Family != cell.Family {
					cells = cells[1:]
				}
				record[cells[0]], r.bytes = value.String(cell.Value), r.bytes+len(cell.Value)
			}
			return nil
		})
	}
	if !found && err == nil && !r.node.Source.SkipEmptyRows {
		read.Columns, read.ColumnLimit = nil, 1
		err = r.get(ctx, view, read, func(model.Row) error {
			found = true
			return nil
		})
	}
	if !found || err != nil {
		r.values = r.values[:len(r.values)-len(record)]
		return err
	}
	if at := slices.Index(fields, plan.Field{Part: plan.Key}); at >= 0 {
		record[at] = value.String(read.Keys[0])
	}
	return r.end()
}

func (r *rowReader) readCells(ctx context.Context, view *lsm.View, keys []model.Range) error {
	source := r.node.Source
	read := model.Read{Ranges: keys, Reverse: source.Reverse, ReverseColumns: source.Reverse}
	for _, qualifiers := range source.Qualifiers {
		read.Columns = append(read.Columns, model.Columns{Family: source.Family, Qualifiers: qualifiers})
	}
	if source.Versions {
		read.Versions = math.MaxInt32
	}
	if r.node.Limit != plan.NoLimit && len(r.node.Where) == 0 {
		read.ColumnLimit = int(r.node.Limit)
	}
	enough := errEnough()
	return unless(enough, r.get(ctx, view, read, func(row model.Row) error {
		for _, cell := range row.Cells {
			parts := [...]value.Value{plan.Key: value.String(row.Key), plan.Qualifier: value.String(cell.Qualifier),
				plan.Timestamp: value.Int(cell.Timestamp), plan.CellValue: value.String(cell.Value)}
			record := r.begin()
			for i, f := range source.Fields {
				record[i] = parts[min(f.Part, plan.CellValue)]
			}
			r.bytes += len(cell.Value)
			if err := r.end(); err != nil {
				return err
			}
			if source.Sampled && r.stats.RowsScanned >= sampledCells {
				return enough
			}
		}
		return nil
	}))
}
