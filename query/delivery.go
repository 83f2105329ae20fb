package query

import (
	"cmp"
	"slices"
	"strings"
	"unsafe"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/exec"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// The most that one batch of a result holds, unless it is a single row.
const (
	batchFields = 8 << 10
	batchBytes  = 256 << 10
)

// delivery computes the outputs of a plan's rows, and yields them in batches. It holds back the first batch until that is
// full, so that a query with a small result can start again unseen.
type delivery struct {
	run     *exec.Run
	query   *plan.Query
	yield   func(model.QueryBatch) error
	header  model.QueryBatch
	printer column.Printer
	fields  []model.Value // of the rows that wait
	bytes   int
	started bool
}

func newDelivery(run *exec.Run, q *plan.Query, yield func(model.QueryBatch) error) *delivery {
	return &delivery{run: run, query: q, yield: yield, header: headerOf(q)}
}

// headerOf returns a batch of the result that has no rows.
func headerOf(q *plan.Query) model.QueryBatch {
	return model.QueryBatch{
		Columns: expr.Map(q.Outputs, func(o plan.Output) string { return o.Name }),
		Types: expr.Map(q.Outputs, func(o plan.Output) datatype.Type {
			if o.Array {
				return o.Type.Name().Array()
			}
			return cmp.Or(o.Narrow, o.Type.Name())
		}),
	}
}

// add is a vector.Consumer.
func (d *delivery) add(f *vector.Frame, mask column.Bitmap) error {
	d.fields = slices.Grow(d.fields, min(mask.Count()*len(d.query.Outputs), batchFields))
	for range f.Each(mask) {
		if err := d.addRow(f); err != nil {
			return err
		}
		if len(d.fields) >= batchFields || d.bytes >= batchBytes {
			if !d.started {
				if err := d.run.Commit(d.bufferBytes(f)); err != nil {
					return err
				}
			}
			if err := d.run.Wait(d.flush); err != nil {
				return err
			}
			d.fields = make([]model.Value, 0, batchFields+len(d.query.Outputs))
		}
	}
	if !d.started || f.Err() != nil {
		return f.Err()
	}
	return d.run.Wait(d.flush)
}

// bufferBytes estimates, from the first batch, what the query will hold while its caller takes one: that batch, its copy on the
// way out, and the vectors that it came from.
func (d *delivery) bufferBytes(f *vector.Frame) int64 {
	const vectorFieldBytes = 8
	rows := len(d.fields) / len(d.query.Outputs)
	batch := len(d.fields)*int(unsafe.Sizeof(model.Value{})) + d.bytes
	rowBytes := (len(d.fields)*vectorFieldBytes + d.bytes) / rows
	return int64(2*batch + rowBytes*f.Rows()*d.run.BatchesHeld(d.query.Root))
}

func (d *delivery) addRow(f *vector.Frame) error {
	before := d.bytes
	for i := range d.query.Outputs {
		o := &d.query.Outputs[i]
		v := d.value(f, o.Expr)
		if v.Failed() {
			return d.raise(f, o, v)
		}
		field := export(o, v)
		if d.fields, d.bytes = append(d.fields, field), d.bytes+len(field.Text); d.bytes-before > model.MaxRowBytes {
			return model.ErrTooLarge.Errorf("a row of the result is over the limit of %d bytes", model.MaxRowBytes)
		}
	}
	return f.Err()
}

// export returns a value that has not failed as a field of the result.
func export(o *plan.Output, v value.Value) model.Value {
	if o.Array && !v.IsNull() {
		return model.Value{Kind: model.KindText, Text: v.Text()}
	}
	return o.Type.Export(v)
}

// raise names a column that came from a * by its own name.
func (d *delivery) raise(f *vector.Frame, o *plan.Output, failure value.Value) error {
	site := failure.Site().In(d.run.SQL())
	if strings.HasSuffix(site, "*") {
		site = syntax.Quoted(o.Name)
	}
	return exec.RaiseAbout(site, d.query.Root.Identity, f, failure)
}

// value is Eval, but lets many stored values that must be printed share one allocation.
func (d *delivery) value(f *vector.Frame, e *expr.Expr) value.Value {
	if e.Op == expr.Input && e.Type.Kind() == value.KindText {
		if v := f.Column(e.Index).Vector; v != nil && v.Has(f.Row()) {
			return value.String(d.printer.Value(v, f.Row()))
		}
	}
	return e.Eval(f)
}

// flush yields the rows that wait, if there are any.
func (d *delivery) flush() error {
	if len(d.fields) == 0 {
		return nil
	}
	batch, width := d.header, len(d.header.Columns)
	batch.Rows = slices.AppendSeq(make([][]model.Value, 0, len(d.fields)/width), slices.Chunk(d.fields, width))
	d.fields, d.bytes, d.started = d.fields[len(d.fields):], 0, true
	return d.yield(batch)
}

// finish yields the rows that wait, or the names alone if there never was a row.
func (d *delivery) finish() error {
	if !d.started {
		if err := d.run.Commit(0); err != nil {
			return err
		}
		if len(d.fields) == 0 {
			return d.yield(d.header)
		}
	}
	return d.flush()
}
