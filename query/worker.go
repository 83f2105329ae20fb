package query

import (
	"cmp"
	"context"
	"iter"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/group"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/result"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// partBytes is the size at which rows or records are passed on.
const partBytes = 256 << 10

// collector gathers rows that must all be seen before the first result: a group.Groups or a result.Sorter.
type collector interface {
	AddRow(row plan.Row) (failure value.Value)
	AddBatch(f *vector.Frame, mask column.Bitmap) (failure value.Value)
	Bytes() int64
	Records() iter.Seq[[]byte]
	MergeRecord(r *codec.Reader)
}

// worker filters rows, and collects or emits those that pass. One goroutine has it at a time. A run makes one only when
// all its others are taken, so it has about one for each core however many regions it covers.
type worker struct {
	*run
	memory   holding
	seen     []bool
	frame    vector.Frame
	place    func() string // names the current row
	canceled func() error
	added    uint // rows that addRow was given

	collector collector // nil if the run streams
	rows      []byte    // encoded, and not yet emitted
	emit      emitter
}

func (r *run) takeWorker() *worker {
	r.mu.Lock()
	defer r.mu.Unlock()
	if last := len(r.idle) - 1; last >= 0 {
		w := r.idle[last]
		r.idle = r.idle[:last]
		return w
	}
	w := &worker{run: r, memory: holding{run: r}, seen: make([]bool, len(r.plan.Inputs))}
	if r.plan.Grouped {
		w.collector = group.New(r.plan)
	} else if !r.streams() {
		w.collector = result.NewSorter(r.plan, w.raiseHere)
	}
	return w
}

// work does a job with a core and a worker. If the run streams, all that the job produced has been emitted on return.
func (r *run) work(ctx context.Context, emit emitter, job func(w *worker) error) error {
	r.engine.cores.acquire()
	defer r.engine.cores.release()
	w := r.takeWorker()
	w.canceled, w.emit = ctx.Err, emit
	err := job(w)
	err = cmp.Or(w.pause(false), err) // the rows before a failure may be enough
	r.note(report{seen: w.seen})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle = append(r.idle, w)
	return err
}

// pause passes on the rows that wait and accounts for memory. With giveWay it lets other queries have the core first.
func (w *worker) pause(giveWay bool) error {
	if rows := codec.String(w.rows); rows != "" || giveWay {
		w.rows = nil
		err := w.engine.cores.without(func() error {
			if rows == "" {
				return nil
			}
			return w.emit(rows)
		})
		if err != nil {
			return err
		}
	}
	return w.check()
}

// check accounts for memory, and reports whether the work must stop.
func (w *worker) check() error {
	if w.collector == nil {
		return w.canceled()
	}
	return cmp.Or(w.canceled(), w.memory.resize(w.collector.Bytes()))
}

func (w *worker) raiseHere(failure value.Value) error { return w.raise(w.place(), failure) }

// addRow filters and takes one row. It reports whether the row passed.
func (w *worker) addRow(row plan.Row) (passed bool, err error) {
	if w.added++; w.added%32 == 0 {
		if err := w.check(); err != nil {
			return false, err
		}
	}
	var failure value.Value
	for _, term := range w.plan.Where {
		if v := term.Eval(row); v.Failed() {
			failure = v
		} else if !v.IsTrue() {
			return false, nil
		}
	}
	switch {
	case failure.Failed():
	case w.collector != nil:
		failure = w.collector.AddRow(row)
	default:
		w.rows = result.AppendRow(w.rows, w.plan, row, w.raiseHere)
	}
	if failure.Failed() {
		return false, w.raiseHere(failure)
	}
	if len(w.rows) >= partBytes {
		err = w.pause(false)
	}
	return true, err
}
