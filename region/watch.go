package region

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
)

// ProgressInterval is the longest that a stream of changes stays silent.
const ProgressInterval = time.Second

// WatchMode says what a WatchRequest asks for. The values travel between nodes.
type WatchMode uint8

// The modes.
const (
	// WatchChanges streams the changes after After, and ends once it has sent them through Until, if that is not 0.
	WatchChanges WatchMode = iota
	// WatchSurvey checks that it could, and sends one empty batch through the region's clock. With an Until, it also checks that
	// this clock is not far ahead of the node's.
	WatchSurvey
	// WatchCopy sends the rows at one instant, whose time is in Through of the last batch.
	WatchCopy
	// WatchRecopy is WatchCopy after a change that deletes all the keys, for a reader that may have some of them already.
	WatchRecopy
)

// Unbounded is a WatchRequest's After or Rewound that no region refuses.
const Unbounded = math.MaxInt64

// WatchRequest asks a region's leader for part of a stream of changes.
type WatchRequest struct {
	Mode         WatchMode
	Keys         model.Range // which the region must cover
	After, Until int64
	Rewound      int64 // the last time to which the reader knows that a clock of the table was set back
	BatchBytes   int
}

// ChangeBatch is what a region sends at a time. Its changes have no cursors, and are in order of time and then of key.
type ChangeBatch struct {
	Changes []model.Change
	// Through is the time up to which every change has now been sent. It follows from the log, whatever the clocks do.
	Through int64
	// Settled is the same as long as the nodes' clocks agree. It goes on rising while the region sleeps.
	Settled int64
	Rewound int64 // in a survey, the region's lsm.History.Rewound
}

// Watch serves a request. A Refusal may come at any point, and the reader can then go on elsewhere from the last Through.
func (r *Replica) Watch(ctx context.Context, request WatchRequest, send func(ChangeBatch) error) error {
	if err := r.Sync(ctx); err != nil {
		return err
	}
	if request.Mode == WatchChanges {
		return r.refuseIfMoved(r.streamChanges(ctx, &request, send))
	}
	// A position must not start out old. Nor must it be before the moment at which a neighbour's history began, which becomes its
	// floor if the two merge.
	due := r.now()
	if _, history := r.tree.History(); due.Sub(time.UnixMicro(history.Floor)) > time.Minute {
		due = due.Add(-maxClockLag)
	}
	if err := r.moveClockPast(ctx, due); err != nil {
		return err
	}
	if request.Mode != WatchSurvey {
		return r.refuseIfMoved(r.copyRows(ctx, &request, send))
	}
	clock, history := r.tree.History()
	if !r.tree.Range().Covers(request.Keys) {
		return r.refuse(reasonMoved)
	}
	if err := r.tree.CheckHistory(request.After, request.Rewound); err != nil {
		return err
	}
	if request.Until != 0 && r.ClockAhead() {
		return model.ErrFailedPrecondition.Errorf("the table's clock is ahead, at %s, so its regions have no present instant in common; "+
			"make sure that the nodes' clocks are right, and see `tartan table rewind-clock`", time.UnixMicro(clock).UTC().Format(time.RFC3339))
	}
	return send(ChangeBatch{Through: clock, Rewound: history.Rewound})
}

func (r *Replica) now() time.Time {
	now, _ := r.host.clock.now()
	return now
}

// moveClockPast proposes an empty entry if the region's clock is before a time.
func (r *Replica) moveClockPast(ctx context.Context, at time.Time) error {
	if r.tree.Clock() >= at.UnixMicro() {
		return nil
	}
	_, err := r.driver.proposeWrites(ctx, nil)
	if errors.Is(err, model.ErrOutcomeUnknown) {
		return r.refuse(reasonNoLeader)
	}
	return err
}

// ExpireHistory moves the clock of an idle region that has changes which may be due to expire.
func (r *Replica) ExpireHistory(ctx context.Context) error {
	length := r.tree.Schema().History
	if _, history := r.tree.History(); length == 0 || history.Newest <= history.Floor {
		return nil
	}
	return r.moveClockPast(ctx, r.now().Add(-lsm.HistoryStep(length)))
}

// streamChanges sends a batch whenever there are changes, and at the end of each interval in any case. Neither waiting nor an
// empty batch gives Raft any input, so an idle region sleeps, but for one entry in each step of its history. That keeps
// the reader's position from growing too old.
func (r *Replica) streamChanges(ctx context.Context, request *WatchRequest, send func(ChangeBatch) error) error {
	subscription := r.tree.Subscribe(request.Keys, request.After, request.Rewound, request.BatchBytes)
	defer subscription.Close()
	for {
		if !r.Leads() {
			return r.refuse(reasonNotLeader)
		}
		now, wait := r.now(), ProgressInterval
		due := now.Add(-lsm.HistoryStep(r.tree.Schema().History))
		if until := time.UnixMicro(request.Until); request.Until != 0 && until.After(now) {
			wait = min(wait, until.Sub(now))
		} else if request.Until != 0 {
			due = until
		}
		if err := r.moveClockPast(ctx, due); err != nil {
			return err
		}
		// A frozen region's neighbour may be taking writes to its keys. The check comes second, so the time is from before any freeze.
		settled := r.settled()
		if r.Descriptor().Frozen() {
			return r.refuse(reasonMerging)
		}
		interval, cancel := task.WithTimeout(ctx, wait)
		done, err := sendChanges(interval, subscription, request.Until, settled, send)
		if cancel(); done || err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

// sendChanges sends one batch at once, and more as they come, until the interval ends. It reports whether it has reached until.
func sendChanges(interval context.Context, subscription *lsm.Subscription, until, settled int64, send func(ChangeBatch) error) (bool, error) {
	for first := true; ; first = false {
		changes, caughtUp, err := subscription.Take()
		if err != nil {
			return false, err
		}
		batch := ChangeBatch{Changes: changes, Through: subscription.Through(), Settled: subscription.Through()}
		if caughtUp {
			batch.Settled = max(batch.Settled, settled)
		}
		done := until != 0 && batch.Through >= until
		if until != 0 {
			batch.Changes = slices.DeleteFunc(changes, func(c model.Change) bool { return c.Timestamp > until })
			batch.Through, batch.Settled = min(batch.Through, until), min(batch.Settled, until)
		}
		if first || done || len(batch.Changes) > 0 {
			err = send(batch)
		}
		if done || err != nil || interval.Err() != nil || task.Wait(interval, subscription.Ready()) != nil {
			return done, err
		}
	}
}

// settled returns a time that no entry which is yet to be applied will have, as long as clocks agree, or 0 if it knows none.
func (r *Replica) settled() (settled int64) {
	now, voters := r.now(), r.Descriptor().Voters()
	margin := ProgressInterval // the log writer reads the clock a moment before it proposes
	if len(voters) > 1 {
		margin = 2 * model.MaxClockSkew // another node may lead already, with a clock that is behind
	}
	if _, reached := r.host.peers.Majority(voters); !reached {
		return 0
	}
	r.driver.locked(func() {
		if c := r.driver.consensus; c.group.current() && c.group.applied.Index == c.group.last && c.proposals.empty() {
			settled = now.Add(-margin).UnixMicro()
		}
	})
	return settled
}

func (r *Replica) copyRows(ctx context.Context, request *WatchRequest, send func(ChangeBatch) error) error {
	view, err := r.tree.View(request.Keys)
	if err != nil {
		return err
	}
	defer view.Close()
	var batch ChangeBatch
	if request.Mode == WatchRecopy {
		batch.Changes = []model.Change{{Kind: model.ChangeDeleteRange, Timestamp: view.Clock(), Keys: request.Keys}}
	}
	bytes := 0
	_, err = view.Read(ctx, model.Read{Versions: model.AllVersions}, func(row model.Row) error {
		if len(row.Cells) == 0 {
			return nil
		}
		sets := make([]model.Mutation, len(row.Cells))
		for i, cell := range row.Cells {
			sets[i] = model.Set(cell.Family, cell.Qualifier, cell.Value).At(cell.Timestamp)
		}
		batch.Changes = append(batch.Changes, model.Change{Kind: model.ChangeCopy, Timestamp: view.Clock(), Key: row.Key, Mutations: sets})
		if bytes += row.Size(); bytes < request.BatchBytes {
			return nil
		}
		full := batch
		batch, bytes = ChangeBatch{}, 0
		return send(full)
	})
	if err != nil {
		return err
	}
	batch.Through = view.Clock()
	return send(batch)
}
