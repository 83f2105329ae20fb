package exec

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/plan"
)

// A query that reads a table more than once must see each region at one instant. So before it first reads a region, it
// starts a visit that does nothing but keep that view open, under the query's number. Its scans then ask the region's leader
// for the view with that number. The visit ends with the query, or with its connection, so a pin cannot leak.

// pinnedViews is the views that a node keeps open for queries.
type pinnedViews struct {
	mu    sync.Mutex
	views map[uint64][]*pinnedView
}

type pinnedView struct {
	*lsm.View
	readers sync.WaitGroup
}

// hold offers a view under a number until ctx ends. It calls ready once the view is there.
func (p *pinnedViews) hold(ctx context.Context, pin uint64, view *lsm.View, ready func() error) error {
	pinned := &pinnedView{View: view}
	p.change(pin, func(views []*pinnedView) []*pinnedView { return append(views, pinned) })
	defer pinned.readers.Wait()
	defer p.change(pin, func(views []*pinnedView) []*pinnedView {
		return slices.DeleteFunc(views, func(v *pinnedView) bool { return v == pinned })
	})
	if err := ready(); err != nil {
		return err
	}
	<-ctx.Done()
	return ctx.Err()
}

func (p *pinnedViews) change(pin uint64, change func([]*pinnedView) []*pinnedView) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.views == nil {
		p.views = map[uint64][]*pinnedView{}
	}
	if p.views[pin] = change(p.views[pin]); len(p.views[pin]) == 0 {
		delete(p.views, pin)
	}
}

// use gives read the view under a number that covers a fresh one. If the number is zero, that is the fresh one itself.
func (p *pinnedViews) use(pin uint64, fresh *lsm.View, read func(*lsm.View) error) error {
	if pin == 0 {
		return read(fresh)
	}
	var pinned *pinnedView
	p.change(pin, func(views []*pinnedView) []*pinnedView {
		if i := slices.IndexFunc(views, func(v *pinnedView) bool {
			return v.Schema().ID == fresh.Schema().ID && v.Range().Covers(fresh.Range())
		}); i >= 0 {
			pinned = views[i]
			pinned.readers.Add(1)
		}
		return views
	})
	if pinned == nil {
		return model.ErrFailedPrecondition.Errorf("a region of table %q changed its leader between two reads by the query; run it again",
			fresh.Schema().Name)
	}
	defer pinned.readers.Done()
	return read(pinned.View)
}

// pinner owns the visits that pin regions for one query.
type pinner struct {
	number uint64
	tables map[uint64][]model.Range // by the id of each table that is read more than once: what is pinned, sorted

	mu      sync.Mutex
	cancels []context.CancelFunc
	visits  sync.WaitGroup
}

// choose finds the tables that a plan reads more than once.
func (p *pinner) choose(root *plan.Node) {
	var seen []uint64
	var count func(n *plan.Node)
	count = func(n *plan.Node) {
		switch {
		case n.Op == plan.Apply:
			n.Subquery.Walk(count) // so that its scans count twice
		case n.Op != plan.Scan:
		case !slices.Contains(seen, n.Source.Table.ID):
			seen = append(seen, n.Source.Table.ID)
		case p.tables == nil:
			p.number, p.tables = rand.Uint64()|1, map[uint64][]model.Range{n.Source.Table.ID: nil}
		default:
			p.tables[n.Source.Table.ID] = nil
		}
	}
	root.Walk(count)
}

// cover pins the regions of a span if its table needs that, and returns the number to read them by, or else zero.
func (p *pinner) cover(ctx context.Context, r *Run, table *model.Table, span model.Range) (pin uint64, err error) {
	if p.number == 0 {
		return 0, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, needed := p.tables[table.ID]; !needed {
		return 0, nil
	}
	for {
		gap, found := firstGap(p.tables[table.ID], span)
		if !found {
			return p.number, nil
		}
		// A whole region is pinned, since a later scan may want more of it.
		regions, err := r.regions.Spans(ctx, table, gap)
		if err != nil {
			return 0, err
		}
		at := slices.IndexFunc(regions, func(region model.Range) bool { return region.End == "" || region.End > max(span.Start, gap.Start) })
		pinned, err := p.pin(ctx, r, table, regions[at])
		if err != nil {
			return 0, err
		}
		p.tables[table.ID] = model.MergeRanges(append(p.tables[table.ID], pinned))
	}
}

// firstGap returns the first whole stretch between sorted, disjoint ranges that holds some of a span.
func firstGap(covered []model.Range, span model.Range) (gap model.Range, found bool) {
	for _, r := range covered {
		if gap.End = r.Start; gap.End > gap.Start && gap.Overlaps(span) {
			return gap, true
		}
		if gap = (model.Range{Start: r.End}); r.End == "" {
			return gap, false
		}
	}
	return gap, gap.Overlaps(span)
}

// pin starts a visit to the first region of a span, and returns its keys once its view is held.
func (p *pinner) pin(ctx context.Context, r *Run, table *model.Table, span model.Range) (model.Range, error) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	p.cancels = append(p.cancels, cancel)
	held, failed := make(chan model.Range, 1), make(chan error, 1)
	ready := func(keys model.Range) error {
		select {
		case held <- keys:
		default: // only the first is waited for
		}
		return nil
	}
	p.visits.Go(func() {
		failed <- guarded(func() error {
			return r.regions.Visit(lasting, table, span, Visitor{
				Local: func(view *lsm.View) error {
					return r.pins.hold(lasting, p.number, view, func() error { return ready(view.Range()) })
				},
				Task:   func() []byte { return binary.AppendUvarint([]byte{taskPin}, p.number) },
				Remote: func(part []byte) error { return ready(plan.ReadRange(codec.NewReader(string(part)))) },
			})
		})
	})
	select {
	case keys := <-held:
		return keys, nil
	case err := <-failed:
		return model.Range{}, model.CodeOf(err).Errorf("a region could not be pinned: %w", err)
	case <-ctx.Done():
		return model.Range{}, ctx.Err()
	}
}

func (p *pinner) close() {
	for _, cancel := range p.cancels {
		cancel()
	}
	p.visits.Wait()
}
