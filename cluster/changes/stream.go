// Package changes joins the changes of a table's regions into one stream, with one cursor.
//
// A stream first surveys its regions, so that a bad start fails at once. If it starts from a copy, it then reads the rows of each
// region in turn, each at an instant of its own, and brings them all up to the latest of those instants. After that it follows all
// the regions at once. A frontier records how far each key has come, and a cursor is that frontier as text.
package changes

import (
	"cmp"
	"context"
	"errors"

	"github.com/tartandb/tartan/cluster/catalog"
	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/cluster/route"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

const (
	// A stream holds a batch for each region, and the region queues another. They are sized to share streamBytes.
	streamBytes   = 4 << 20
	minBatchBytes = 8 << 10
	maxBatchBytes = 256 << 10
)

// Streams is the model.Changes of a cluster.
type Streams struct {
	Tables    *catalog.Tables
	Router    *route.Router
	ClusterID func() string
}

// Watch implements model.Changes.
func (c *Streams) Watch(ctx context.Context, name string, watch model.Watch, yield func([]model.Change) error) error {
	if err := watch.Validate(); err != nil {
		return err
	}
	record, err := c.Tables.GetFinished(ctx, name)
	if err != nil {
		return err
	}
	s := &stream{router: c.Router, table: &record.Schema, keys: watch.Keys, yield: yield}
	if err := s.table.CheckHistory(); err != nil {
		return err
	}
	s.origin = originOf(c.ClusterID(), s.table.ID)
	s.origin.copying = watch.Copy
	present, err := s.start(ctx, &watch)
	if err != nil {
		return err
	}
	until := watch.Until
	if until == model.ServerTime {
		until = present
	}
	if s.origin.copying {
		copied, err := s.copy(ctx, present, watch.Cursor != "")
		if err != nil {
			return err
		}
		if watch.Until == model.ServerTime {
			until = copied
		}
	}
	if err := s.follow(ctx, until); err != nil {
		return err
	}
	return s.mark(model.ChangeProgress, until)
}

// stream is one call of Watch. Only the caller's goroutine uses it.
type stream struct {
	router *route.Router
	table  *model.Table
	keys   model.Range
	yield  func([]model.Change) error

	origin    origin
	delivered frontier
	settled   frontier // by region.ChangeBatch.Settled
	latest    int64    // the highest time of a change so far

	// Scratch space for the changes that are on their way to yield.
	cursor  frontier
	encoded []byte
	out     []model.Change
}

// start finds where the stream begins, and announces it. It returns a time that every acknowledged write is within.
func (s *stream) start(ctx context.Context, watch *model.Watch) (present int64, err error) {
	known := int64(region.Unbounded) // the last rewind; only a cursor can be from before one
	switch {
	case watch.Cursor != "":
		err = s.resume(watch.Cursor)
		known = s.origin.rewound
	case watch.Since != 0:
		s.delivered = newFrontier(s.keys, watch.Since-1)
	default:
		s.delivered = newFrontier(s.keys, uncopied)
	}
	if err != nil {
		return 0, err
	}
	clocks, rewound, err := survey(ctx, s.router, s.table, s.keys, func(request *region.WatchRequest) {
		if after, _ := s.delivered.bounds(request.Keys); after != uncopied {
			request.After = after
		}
		if request.Rewound = known; watch.Until == model.ServerTime || s.origin.copying {
			request.Until = model.ServerTime
		}
	})
	if err != nil {
		return 0, err
	}
	s.origin.rewound = max(s.origin.rewound, rewound)
	if *watch == (model.Watch{Keys: watch.Keys, Until: watch.Until}) {
		s.delivered = clocks
	}
	s.settled = s.delivered.within(s.keys)
	_, present = clocks.bounds(s.keys)
	return present, s.progress()
}

func (s *stream) resume(cursor string) error {
	o, f, err := parseCursor(cursor)
	switch {
	case err != nil:
		return err
	case o.cluster != s.origin.cluster || o.table != s.origin.table:
		return model.ErrFailedPrecondition.Errorf("the cursor is of another table, or of one that had the name %q before; start again from a copy",
			s.table.Name)
	case !f.keys().Covers(s.keys):
		return model.ErrInvalid.Errorf("the cursor is of a stream of only the keys %s; give the same prefix or range again", f.keys())
	}
	s.origin, s.delivered = o, f.within(s.keys)
	return nil
}

// errAgain leaves the router, so that the next attempt starts from new keys and with new patience.
var errAgain = errors.New("route again")

// copy delivers the rows that have not been copied, and then the changes that bring all rows to one time, no earlier than present.
func (s *stream) copy(ctx context.Context, present int64, resumed bool) (at int64, err error) {
	for rest := s.delivered.before(s.keys, 0); len(rest) > 0; rest = s.delivered.before(s.keys, 0) {
		err := s.router.Walk(ctx, s.table, rest[0], func(to route.Target, part model.Range) error {
			request := region.WatchRequest{Mode: region.WatchCopy, Keys: part, BatchBytes: maxBatchBytes}
			if resumed {
				request.Mode = region.WatchRecopy
			}
			var begun bool
			var yieldErr error
			err := to.Service.Watch(ctx, peer.Address(s.table), request, func(batch region.ChangeBatch) error {
				begun, yieldErr = true, s.deliverCopy(part, batch)
				return yieldErr
			})
			switch {
			case yieldErr != nil:
				return route.Final(yieldErr)
			case begun && peer.Refused(err):
				resumed = true
				return errAgain
			}
			return err
		})
		if err != nil && !errors.Is(err, errAgain) {
			return 0, err
		}
	}
	_, at = s.delivered.bounds(s.keys)
	at = max(at, present)
	if err := s.follow(ctx, at); err != nil {
		return 0, err
	}
	s.origin.copying = false
	return at, s.mark(model.ChangeCopied, at)
}

// deliverCopy passes on rows. A row's cursor stops short of it, since more of its pieces may follow.
func (s *stream) deliverCopy(keys model.Range, batch region.ChangeBatch) error {
	s.delivered.coarsen(&s.cursor, changeSpans)
	var done model.Range
	for _, change := range batch.Changes {
		if change.Kind == model.ChangeCopy {
			done = model.Range{Start: keys.Start, End: change.Key}
			s.cursor.advance(done, change.Timestamp)
		}
		s.add(change)
	}
	if batch.Through != 0 {
		s.delivered.advance(keys, batch.Through)
	} else if done.End != "" {
		s.delivered.advance(done, batch.Changes[0].Timestamp)
	}
	return s.flush()
}

// deliver passes on those of a region's changes that are past the frontier. A region starts from the lowest time among its keys,
// and after a failure from its last Through, so it may send some that are not.
func (s *stream) deliver(keys model.Range, batch region.ChangeBatch) error {
	if len(batch.Changes) > 0 {
		s.delivered.coarsen(&s.cursor, changeSpans)
		s.latest = max(s.latest, batch.Changes[len(batch.Changes)-1].Timestamp)
	}
	for i, change := range batch.Changes {
		endsTime := change.Timestamp <= batch.Through && (i+1 == len(batch.Changes) || batch.Changes[i+1].Timestamp > change.Timestamp)
		if change.Kind == model.ChangeRow {
			if s.delivered.spans[s.delivered.find(change.Key)].time < change.Timestamp {
				pass(&s.cursor, keys, &change, endsTime)
				s.add(change)
			}
			continue
		}
		if next := change.Schema; next != nil && next.Version > s.table.Version && next.Renames != s.table.Renames {
			return cmp.Or(s.flush(), model.ErrNotFound.Errorf("table %q has been renamed or dropped", s.table.Name))
		}
		for _, change.Keys = range s.delivered.before(change.Keys, change.Timestamp) {
			pass(&s.cursor, keys, &change, false)
			s.add(change)
		}
	}
	if last := len(batch.Changes) - 1; last >= 0 && batch.Changes[last].Timestamp > batch.Through {
		pass(&s.delivered, keys, &batch.Changes[last], false)
	}
	s.delivered.advance(keys, batch.Through)
	s.settled.advance(keys, batch.Settled)
	return s.flush()
}

// pass moves a frontier past a change of the region that has keys. The changes of one time come in the order of their keys, so
// unless this is the last, the keys after it have come only to the time before.
func pass(f *frontier, keys model.Range, change *model.Change, endsTime bool) {
	if !endsTime {
		f.advance(keys, change.Timestamp-1)
		keys.End = change.Rows().End
	}
	f.advance(keys, change.Timestamp)
}

// progress says how far the stream has come.
func (s *stream) progress() error {
	var through int64
	if !s.origin.copying {
		through, _ = s.settled.bounds(s.keys)
	}
	return s.mark(model.ChangeProgress, through)
}

func (s *stream) mark(kind model.ChangeKind, timestamp int64) error {
	s.delivered.coarsen(&s.cursor, markSpans)
	s.add(model.Change{Kind: kind, Timestamp: timestamp})
	return s.flush()
}

// add queues a change with the present cursor.
func (s *stream) add(change model.Change) {
	s.encoded = appendCursor(s.encoded[:0], &s.origin, &s.cursor)
	size := len(s.encoded)
	s.encoded = cursorText.AppendEncode(s.encoded, s.encoded)
	change.Cursor = string(s.encoded[size:])
	s.out = append(s.out, change)
}

func (s *stream) flush() (err error) {
	if len(s.out) > 0 {
		err = s.yield(s.out)
	}
	clear(s.out)
	s.out = s.out[:0]
	return err
}
