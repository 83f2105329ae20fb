package query

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/result"
)

// stream delivers rows as the regions produce them, one region after another.
func (c *coordinator) stream(ctx context.Context, spans []model.Range, delivery *result.Delivery) error {
	task := c.task.encode()
	deliver := func(rows string) error {
		if err := delivery.Add(rows); err != nil {
			return err
		}
		return delivery.Flush()
	}
	if c.plan.Reverse {
		return c.streamBackwards(ctx, spans, task, deliver)
	}
	const readAhead = 2
	return inOrder(ctx, len(spans), readAhead, deliver, func(ctx context.Context, i int, emit emitter) error {
		return c.visit(ctx, spans[i], task, emit, nil)
	})
}

var errPutOff = errors.New("the region comes later")

// streamBackwards visits the spans from the last. Visit goes forwards through a span that has split since it was cut,
// so a region that does not reach the end of its span is put off until the rest of the span is done.
func (c *coordinator) streamBackwards(ctx context.Context, spans []model.Range, task []byte, emit emitter) error {
	for spans = slices.Clone(spans); len(spans) > 0; {
		span := spans[len(spans)-1]
		spans = spans[:len(spans)-1]
		var split bool
		err := c.visit(ctx, span, task, emit, func(covered model.Range) error {
			if split = covered.End != "" && covered.End > span.Start && covered.End != span.End; !split {
				return nil
			}
			spans = append(spans, model.Range{Start: span.Start, End: covered.End}, model.Range{Start: covered.End, End: span.End})
			return errPutOff
		})
		if err != nil && !split {
			return err
		}
	}
	return nil
}

// visit runs the plan on a span. If begin is not nil, it is told the keys of each region first, and may refuse it.
func (c *coordinator) visit(ctx context.Context, span model.Range, task []byte, emit emitter, begin func(model.Range) error) error {
	if c.plan.Table == nil {
		return c.work(ctx, emit, func(w *worker) error {
			_, err := w.addRow(plan.Values{})
			return err
		})
	}
	if begin == nil {
		begin = func(model.Range) error { return nil }
	}
	return c.regions.Visit(ctx, c.plan.Table, span, Visitor{
		Local: func(view *lsm.View) error {
			if err := begin(view.Range()); err != nil {
				return err
			}
			return c.process(ctx, view, emit)
		},
		Task:   task,
		Remote: func(part []byte) error { return c.receive(ctx, part, emit, begin) },
	})
}

// gather collects from all regions at once, and then delivers the result.
func (c *coordinator) gather(ctx context.Context, spans []model.Range, delivery *result.Delivery) error {
	task := c.task.encode()
	err := c.engine.crew.each(ctx, len(spans), regionsAtOnce, func(ctx context.Context, i int) error {
		return c.visit(ctx, spans[i], task, nil, nil)
	})
	if err != nil {
		return err
	}
	if err := c.merge(ctx, true); err != nil {
		return err
	}
	sorter, isSorter := c.idle[0].collector.(*result.Sorter)
	if !isSorter {
		if sorter, err = c.sortGroups(ctx); err != nil {
			return err
		}
	}
	for rows := range sorter.Rows() {
		if err := cmp.Or(ctx.Err(), delivery.Add(rows)); err != nil {
			return err
		}
	}
	return nil
}

// receive takes a part that Serve sent.
func (c *coordinator) receive(ctx context.Context, part []byte, emit emitter, begin func(model.Range) error) error {
	r := codec.NewReader(codec.String(part))
	var err error
	switch kind := r.Byte(); {
	case kind == partBegin:
		err = begin(readRange(r))
	case kind == partRows && c.streams():
		err = emit(r.Rest())
	case kind == partRecords && !c.streams():
		err = c.work(ctx, nil, func(w *worker) error {
			for r.Len() > 0 {
				w.collector.MergeRecord(r)
			}
			return nil
		})
	case kind == partReport:
		c.note(readReport(r))
	default:
		r.Fail(errUnknownKind)
	}
	return cmp.Or(err, finish(r))
}
