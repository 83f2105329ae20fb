package changes

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/cluster/route"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// followers has a goroutine for each region of a stream. Each offers one batch at a time, and waits until it has been delivered,
// so a consumer that stops taking changes stops its regions' reading too.
type followers struct {
	router *route.Router
	table  *model.Table
	start  frontier
	until  int64
	// rewound is that of the stream's origin.
	rewound int64
	group   *task.Group
	ready   chan struct{} // receives once there is news below

	mu      sync.Mutex
	offers  []offer
	running int
	regions int // the most that have run at once, or are known to be about to
	failure error
}

type offer struct {
	keys  model.Range
	batch region.ChangeBatch
	taken chan struct{}
}

// A short cursor gives neighbouring regions the lowest of their times, so an idle one makes it repeat the changes of a busy one. While
// that is so, a stream moves the idle regions' clocks on this often.
const tighteningInterval = 10 * time.Second

// follow delivers the changes after the frontier, up to a time or, if that is 0, for ever.
func (s *stream) follow(ctx context.Context, until int64) error {
	if low, _ := s.delivered.bounds(s.keys); until != 0 && low >= until {
		return nil
	}
	f := &followers{
		router: s.router, table: s.table, start: s.delivered.within(s.keys), until: until, rewound: s.origin.rewound,
		group: task.NewGroup(ctx), ready: make(chan struct{}, 1), regions: len(s.router.Spans(s.table.ID, s.keys)),
	}
	defer f.group.Close()
	f.add(s.keys, 0)
	for tightened := task.Now(ctx); ; {
		interval, cancel := task.WithTimeout(ctx, region.ProgressInterval)
		done, err := f.pass(interval, s.deliver)
		if cancel(); ctx.Err() != nil {
			return ctx.Err()
		}
		if done || err != nil {
			return err
		}
		if err := s.progress(); err != nil {
			return err
		}
		low, _ := s.delivered.bounds(s.keys)
		if now := task.Now(ctx); len(s.delivered.spans) > changeSpans && low < s.latest && now.Sub(tightened) >= tighteningInterval {
			tightened = now
			f.group.Go(func() {
				_, _, _ = survey(f.group.Context(), f.router, f.table, s.keys, func(*region.WatchRequest) {}) // the followers report any failure
			})
		}
	}
}

// pass delivers batches until the interval ends. It reports whether every region has finished.
func (f *followers) pass(interval context.Context, deliver func(model.Range, region.ChangeBatch) error) (done bool, err error) {
	var offers []offer
	for interval.Err() == nil && task.Wait(interval, f.ready) == nil {
		f.mu.Lock()
		offers, f.offers = f.offers, offers[:0]
		done, err = f.running == 0, f.failure
		f.mu.Unlock()
		if done || err != nil {
			return done, err
		}
		for _, o := range offers {
			if err := deliver(o.keys, o.batch); err != nil {
				return false, err
			}
			o.taken <- struct{}{}
		}
		clear(offers)
	}
	return false, nil
}

func (f *followers) tell(change func()) {
	f.mu.Lock()
	change()
	f.mu.Unlock()
	select {
	case f.ready <- struct{}{}:
	default:
	}
}

// add starts to follow keys whose changes have been delivered at least through a time.
func (f *followers) add(keys model.Range, after int64) {
	f.mu.Lock()
	f.running++
	f.regions = max(f.regions, f.running)
	f.mu.Unlock()
	f.group.Go(func() {
		err := f.run(f.group.Context(), keys, after)
		f.tell(func() {
			if f.running--; f.failure == nil {
				f.failure = err
			}
		})
	})
}

// run follows the region at the start of keys wherever it is led, and hands the keys that it does not hold to a new follower.
func (f *followers) run(ctx context.Context, keys model.Range, after int64) error {
	taken := make(chan struct{}, 1)
	var batches int // of this attempt
	send := func(batch region.ChangeBatch) error {
		after, batches = max(after, batch.Through), batches+1
		f.tell(func() { f.offers = append(f.offers, offer{keys, batch, taken}) })
		return task.Wait(ctx, taken)
	}
	for {
		err := f.router.Walk(ctx, f.table, keys, func(to route.Target, part model.Range) error {
			if part != keys {
				f.add(model.Range{Start: part.End, End: keys.End}, after)
				keys = part
				return errAgain
			}
			batches = 0
			err := to.Service.Watch(ctx, peer.Address(f.table), f.request(keys, after), send)
			if peer.Refused(err) && batches > 1 { // the first proves little, as a region sends it at once
				return errAgain
			}
			return err
		})
		if !errors.Is(err, errAgain) {
			return err
		}
	}
}

func (f *followers) request(keys model.Range, after int64) region.WatchRequest {
	f.mu.Lock()
	regions := f.regions
	f.mu.Unlock()
	low, _ := f.start.bounds(keys)
	return region.WatchRequest{
		Keys: keys, After: max(after, low), Until: f.until, Rewound: f.rewound,
		BatchBytes: min(max(streamBytes/regions, minBatchBytes), maxBatchBytes),
	}
}
