package lsm

// This file keeps a wrong wall clock from destroying rows.
//
// A tree cannot tell a clock that is a year ahead from a year of rest, so it follows the entry, and reads hide whatever that
// makes too old. But for a while it does not delete those cells, so that RewindClock can bring them back. For a family that
// keeps cells for 30 days:
//
//	                        reads hide by        flushes and compactions delete by
//	1 March, 12:00          1 March, 12:00       1 March, 12:00
//	the clock leaps a year  next March, 12:00    1 March, 12:00
//	an hour passes          next March, 13:00    1 March, 13:00
//	RewindClock             1 March, 13:00       1 March, 13:00
//
// Both times follow from the log alone, so replicas agree on what comes back, however much each has compacted.

import (
	"slices"
	"time"

	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
)

const (
	minLeap     = time.Hour      // a step of the clock that might be a mistake
	maxLeapHold = 24 * time.Hour // how long after one its effect on the files is put off
	// maxLeaps are remembered. A table that is used for a minute each day leaps every time, and must still free its space.
	maxLeaps = 3
)

// ClockGuard is what a manifest remembers in order to undo a leap of its clock.
type ClockGuard struct {
	// Version is 2 from the first entry of that version on. Before it, no leap is recorded.
	Version version.Cluster `json:"version,omitempty"`
	Leaps   []Leap          `json:"leaps,omitempty"` // oldest first; replaced, never changed
}

// Leap is a step of the clock.
type Leap struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// advance returns what an entry makes of a tree's clock.
func (g *ClockGuard) advance(clock int64, at Position) int64 {
	if at.Version >= version.V2 {
		g.Version = version.V2
	}
	if at.Time == 0 {
		return clock
	}
	if n := len(g.Leaps); n > 0 && !g.Leaps[n-1].holds(clock) {
		g.Leaps = nil
	}
	if g.Version >= version.V2 && clock != 0 && at.Time-clock > minLeap.Microseconds() {
		g.Leaps = append(slices.Clone(g.Leaps[max(0, len(g.Leaps)+1-maxLeaps):]), Leap{From: clock, To: at.Time})
	}
	return max(clock+1, at.Time)
}

func (l Leap) holds(clock int64) bool { return clock-l.To < maxLeapHold.Microseconds() }

// join makes the guard that of two trees which have merged. What either may have deleted must count as deleted, so it keeps
// no more of their last leaps than both have.
func (g *ClockGuard) join(other *ClockGuard) {
	if len(g.Leaps) == 0 || len(other.Leaps) == 0 {
		g.Leaps = nil
		return
	}
	a, b := g.Leaps[len(g.Leaps)-1], other.Leaps[len(other.Leaps)-1]
	to := min(a.To, b.To)
	g.Leaps = []Leap{{From: to - min(a.To-a.From, b.To-b.From), To: to}}
}

// deletionClock returns the time by which a family's expired cells may leave its files: the clock without its recent leaps. A leap's
// age leaves out the later ones, or a second mistake would end the hold on the first.
//
// A hold ends early once the rule's own age limit has passed since the leap. The cells from before it have then expired either
// way, and a family that keeps a minute of writes must not pile up a day of them.
func (g *ClockGuard) deletionClock(clock int64, rule *model.Rule) int64 {
	for _, leap := range slices.Backward(g.Leaps) {
		if !leap.holds(clock) || rule.Hides(0, leap.To, clock) {
			break
		}
		clock -= leap.To - leap.From
	}
	return clock
}

// RewindClock sets the clock back to the entry's time, if that is earlier. Cells that only the recent leaps had made too old
// are visible again, unless their family's rule has changed since or maxLeapHold has passed. Cells keep their timestamps, so
// those written meanwhile lie in the future.
func (t *Tree) RewindClock(at Position) error {
	return t.buffer.apply(at, func(d *draft) (flushNeed, error) {
		if at.Time == 0 || at.Time >= d.clock {
			return noFlush, nil
		}
		// What some replica may have deleted must stay hidden on all.
		d.freezeAt = map[uint32]int64{}
		for _, f := range familiesOf(d.schema) {
			if deleted := d.guard.deletionClock(d.clock, &f.Rule); f.Rule.Expires() && deleted > at.Time {
				d.freezeAt[f.ID] = deleted
			}
		}
		d.clock, d.guard.Leaps = at.Time, nil
		t.account.charge(d.restartHistory())
		return sealNow, nil
	})
}
