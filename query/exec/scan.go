package exec

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/vector"
)

const (
	// regionsAtOnce is how many regions a scan visits together when their order does not matter. Most wait on the network.
	regionsAtOnce = 16
	// A Sampled scan reads so many regions, spread over the table.
	sampledRegions = 32
)

// isLookup reports whether keys are so few that sharing them among goroutines would cost more than reading them.
func isLookup(keys []model.Range) bool {
	const mostKeys = 16
	return len(keys) <= mostKeys && areSingle(keys)
}

func areSingle(keys []model.Range) bool {
	return !slices.ContainsFunc(keys, func(r model.Range) bool { return !r.Single() })
}

// within clips sorted, disjoint ranges to bounds.
func within(ranges []model.Range, bounds model.Range) []model.Range {
	read, _ := model.Read{Ranges: ranges}.Within(bounds)
	return read.Ranges
}

// spans returns the regions' ranges that hold some of the keys.
func (r *Run) spans(ctx context.Context, table *model.Table, keys []model.Range) ([]model.Range, error) {
	if len(keys) == 0 || (len(keys) == 1 && keys[0].Single()) {
		return keys, nil
	}
	all, err := r.regions.Spans(ctx, table, model.Range{Start: keys[0].Start, End: keys[len(keys)-1].End})
	return slices.DeleteFunc(slices.Clone(all), func(span model.Range) bool { return len(within(keys, span)) == 0 }), err
}

// spread returns at most so many items, evenly spaced.
func spread[T any](items []T, most int) []T {
	if len(items) <= most {
		return items
	}
	some := make([]T, most)
	for i := range some {
		some[i] = items[(2*i+1)*len(items)/(2*most)]
	}
	return some
}

// tableScan takes one fragment to the regions of its table.
type tableScan struct {
	run      *Run
	fragment *plan.Node
	scan     *plan.Node
	records  func(*codec.Reader) error // takes the groups that another node sends

	encoding sync.Once
	task     []byte
}

func (r *Run) scan(ctx context.Context, n *plan.Node, out sink) error {
	s := &tableScan{run: r, fragment: n, scan: n}
	if !isSerial(n) {
		return s.visitAll(ctx, out)
	}
	spans, err := r.spans(ctx, n.Source.Table, n.Source.Keys)
	if err != nil {
		return err
	}
	if n.Source.Reverse {
		return s.visitBackwards(ctx, spans, out)
	}
	const readAhead = 2
	return r.inOrder(ctx, n.Carries, len(spans), readAhead, out, func(ctx context.Context, i int, out sink) error {
		return s.visit(ctx, spans[i], feeders(ctx, out), nil)
	})
}

// gather gives a sink the rows of a scan in the regions that this node leads. For the others it gives what a fragment over
// the scan yields there: rows to the sink, and groups to records.
func (r *Run) gather(ctx context.Context, fragment, scan *plan.Node, out sink, records func(*codec.Reader) error) error {
	out, done := r.profile(scan, out)
	defer done()
	return (&tableScan{run: r, fragment: fragment, scan: scan, records: records}).visitAll(ctx, out)
}

func (s *tableScan) visitAll(ctx context.Context, out sink) error {
	source := s.scan.Source
	spans, err := s.run.spans(ctx, source.Table, source.Keys)
	if err != nil {
		return err
	}
	if source.Sampled {
		spans = spread(spans, sampledRegions)
	}
	feeders := feeders(ctx, out)
	return s.run.workers.each(ctx, len(spans), regionsAtOnce, func(ctx context.Context, i int) error { return s.visit(ctx, spans[i], feeders, nil) })
}

var errPutOff = errors.New("the region comes later")

// visitBackwards visits the spans from the last. Visit goes forwards through a span that has split since it was cut, so
// a region that does not reach the end of its span is put off until the rest of the span is done.
func (s *tableScan) visitBackwards(ctx context.Context, spans []model.Range, out sink) error {
	feeders := feeders(ctx, out)
	for spans = slices.Clone(spans); len(spans) > 0; {
		span := spans[len(spans)-1]
		spans = spans[:len(spans)-1]
		var split bool
		err := s.visit(ctx, span, feeders, func(covered model.Range) error {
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

// visit runs the fragment on a span. If begin is not nil, it is told the keys of each region first, and may refuse it.
func (s *tableScan) visit(ctx context.Context, span model.Range, feeders *shares[*feeder], begin func(model.Range) error) error {
	r, table := s.run, s.scan.Source.Table
	pin, err := r.pinner.cover(ctx, r, table, span)
	if err != nil {
		return err
	}
	if begin == nil {
		begin = func(model.Range) error { return nil }
	}
	return r.regions.Visit(ctx, table, span, Visitor{
		Local: func(view *lsm.View) error {
			if err := begin(view.Range()); err != nil {
				return err
			}
			return r.readRegion(ctx, s.scan, view, pin, feeders)
		},
		Task: func() []byte {
			s.encoding.Do(func() { s.task = appendFragmentTask(pin, r.sql, s.fragment) })
			return s.task
		},
		Remote: func(part []byte) error { return s.receive(codec.NewReader(codec.String(part)), feeders, begin) },
	})
}

// receive takes a part that Serve sent.
func (s *tableScan) receive(part *codec.Reader, feeders *shares[*feeder], begin func(model.Range) error) (err error) {
	switch kind := part.Byte(); {
	case kind == partBegin:
		err = begin(plan.ReadRange(part))
	case kind == partRows && s.records == nil:
		b, malformed := vector.ReadBatch(part, s.fragment.Carries)
		if malformed != nil {
			part.Fail(malformed)
			break
		}
		err = s.run.job.Run(func() error { return feeders.use(func(p *feeder) error { return p.feed(b, b.Rows, nil) }) })
	case kind == partRecords && s.records != nil:
		err = s.run.job.Run(func() error { return s.records(part) })
	case kind == partReport:
		s.run.note(s.scan, readStats(part))
	case kind == partMisfit:
		err = misfit(part.Rest())
	default:
		part.Fail(errUnknownKind)
	}
	if err != nil {
		return err
	}
	return finish(part)
}
