package query

import (
	"context"
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/lsm/scan"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/result"
	"github.com/tartandb/tartan/query/vector"
)

// process runs the plan on one region's view. If the run streams, its rows go to emit in order.
func (r *run) process(ctx context.Context, view *lsm.View, emit emitter) error {
	keys := within(r.plan.Keys, view.Range())
	switch {
	case len(keys) == 0:
		return nil
	case r.plan.Cells != "":
		return r.work(ctx, emit, func(w *worker) error { return w.readCells(ctx, view, keys) })
	case fewKeys(keys):
		return r.work(ctx, emit, func(w *worker) error { return w.readKeys(ctx, view, keys) })
	}
	b := newBatches(ctx, r.plan, keys)
	b.request.Ordered, b.request.Reverse = r.streams(), r.plan.Reverse
	s, err := scan.New(view, b.request)
	if err != nil {
		return err
	}
	defer func() { r.note(report{stats: s.Stats()}) }()
	morsel := func(ctx context.Context, i int, emit emitter) error {
		return r.work(ctx, emit, func(w *worker) error {
			return s.Read(ctx, i, func(batch *scan.Batch) error { return w.addBatch(source{b, batch, w}) })
		})
	}
	if r.streams() {
		return inOrder(ctx, s.Morsels(), cap(r.engine.cores)+1, emit, morsel)
	}
	return r.engine.crew.each(ctx, s.Morsels(), cap(r.engine.cores), func(ctx context.Context, i int) error { return morsel(ctx, i, nil) })
}

// batches is a plan as a request to scan.
type batches struct {
	request    scan.Request
	columns    []int // by input: its place in the request
	conditions []int // by term of WHERE: its place in the request
}

// The places of what is not in the request.
const (
	nowhere = -1
	inKeys  = -2
)

func newBatches(ctx context.Context, p *plan.Plan, keys []model.Range) *batches {
	b := &batches{request: scan.Request{Ranges: keys, SkipEmptyRows: p.IgnoresEmptyRows()}}
	for _, input := range p.Inputs {
		place := nowhere
		if input.Part == plan.Key {
			place = inKeys
		} else if input.Family != "" {
			place, b.request.Columns = len(b.request.Columns), append(b.request.Columns, scan.Column(input.Name))
		}
		b.columns = append(b.columns, place)
	}
	for _, term := range p.Where {
		place := nowhere
		if term.Sole >= 0 && b.columns[term.Sole] >= 0 && term.Rejects(&plan.Uniform{}) {
			place, b.request.Conditions = len(b.request.Conditions), append(b.request.Conditions, scan.Condition{
				Column:   b.columns[term.Sole],
				MayMatch: func(stats *column.Stats) bool { return vector.MayMatch(term, narrowStats(stats)) },
				Equals:   func(stats *column.Stats) []string { return vector.Spellings(term, narrowStats(stats)) },
				Narrow: func(v *column.Vector, mask column.Bitmap) bool {
					return vector.Narrow(ctx, term, narrowVector(v), mask)
				},
			})
		}
		b.conditions = append(b.conditions, place)
	}
	return b
}

// narrowStats describes as text the floats and 19-digit integers whose slots the kernels cannot take.
func narrowStats(s *column.Stats) *column.Stats {
	if s != nil && (s.Type == column.Float || (s.Type == column.Decimal && (s.Min <= -1e18 || s.Max >= 1e18))) {
		return &column.Stats{Rows: s.Rows, Count: s.Count, Texts: s.Texts}
	}
	return s
}

// narrowVector prints such a vector, and times that do not order as their bytes do.
func narrowVector(v *column.Vector) *column.Vector {
	usable := narrowStats(&v.Stats) == &v.Stats
	if v.Type == column.Time {
		_, _, usable = v.Locate("")
	}
	if usable {
		return v
	}
	return column.Printed(v.Rows, func(row int) (*column.Vector, int) { return v, row })
}

// source is a batch as a vector.Source.
type source struct {
	*batches
	batch  *scan.Batch
	worker *worker
}

func (s source) Check() error { return s.worker.check() }

func (s source) Vector(input int) (*column.Vector, error) {
	switch place := s.columns[input]; place {
	case nowhere:
		return column.Absent(s.batch.Rows), nil
	case inKeys:
		return s.batch.Keys()
	default:
		v, err := s.batch.Vector(place)
		if err != nil {
			return nil, err
		}
		return narrowVector(v), nil
	}
}

func (s source) Stats(input int) *column.Stats {
	if place := s.columns[input]; place >= 0 {
		return narrowStats(s.batch.Stats(place))
	}
	return nil
}

// unsettled returns the terms of WHERE that no index has applied to the batch.
func (s source) unsettled(where []*plan.Expr) []*plan.Expr {
	terms := make([]*plan.Expr, 0, len(where))
	for i, term := range where {
		if place := s.conditions[i]; place < 0 || !s.batch.Settled(place) {
			terms = append(terms, term)
		}
	}
	return terms
}

func (w *worker) addBatch(s source) error {
	f, mask := &w.frame, s.batch.Live
	f.Reset(s, len(s.columns), s.batch.Rows)
	w.place = func() string {
		keys, err := s.batch.Keys()
		if err != nil {
			return "a row whose key cannot be read"
		}
		return placeOfRow(keys.Value(f.Row()))
	}
	failed := f.FilterAll(s.unsettled(w.plan.Where), mask)
	err := w.take(mask, failed)
	for input, seen := range w.seen {
		if !seen {
			stats := f.Stats(input)
			w.seen[input] = stats != nil && stats.Count > 0
		}
	}
	if f.Err() != nil {
		w.rows = nil
		return f.Err()
	}
	return err
}

// take consumes the rows of a batch that passed WHERE, and raises the failure of one that failed it.
func (w *worker) take(mask, failed column.Bitmap) error {
	f := &w.frame
	if w.collector == nil {
		return w.emitBatch(mask, failed)
	}
	for range f.Each(failed) {
		if _, err := w.addRow(f); err != nil {
			return err
		}
	}
	if mask.Empty() {
		return nil
	}
	if failure := w.collector.AddBatch(f, mask); failure.Failed() {
		return w.raiseHere(failure)
	}
	return w.pause(false)
}

// emitBatch encodes rows in order, so that a LIMIT which is reached before a failure hides it.
func (w *worker) emitBatch(mask, failed column.Bitmap) error {
	f := &w.frame
	mask.Or(failed)
	rows := mask.AppendRows(nil, 0, f.Rows())
	if w.plan.Reverse {
		slices.Reverse(rows)
	}
	rows = rows[:min(int64(len(rows)), w.plan.Offset+w.plan.Limit)]
	for i, row := range rows {
		if f.Seek(int(row)); failed != nil && failed.Has(int(row)) {
			_, err := w.addRow(f)
			return err
		}
		first := len(w.rows) == 0
		if w.rows = result.AppendRow(w.rows, w.plan, f, w.raiseHere); f.Err() != nil {
			return f.Err()
		}
		if first { // the rest are likely to be of much the same size
			w.rows = slices.Grow(w.rows, min((len(rows)-i-1)*len(w.rows)*9/8, partBytes+partBytes/32))
		}
		if len(w.rows) >= partBytes {
			if err := w.pause(false); err != nil {
				return err
			}
		}
	}
	if w.plan.Limit == plan.NoLimit {
		return nil
	}
	return w.pause(false)
}

func placeOfRow(key string) string { return "row " + model.Quote(key) }
