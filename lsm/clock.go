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
	"time"

	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
)

const (
	minLeap     = time.Hour      // a step of the clock that might be a mistake
	maxLeapHold = 24 * time.Hour // how long after one its effect on the files is put off
)

// ClockGuard is what a manifest remembers in order to undo a leap of its clock.
type ClockGuard struct {
	// Version is 2 from the first entry of that version on. Before it, no leap is recorded.
	Version version.Cluster `json:"version,omitempty"`
	Leap    Leap            `json:"leap,omitzero"`
}

// Leap is a step of the clock. The zero Leap is none.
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
	if !g.holds(at.Time) {
		g.Leap = Leap{}
		if g.Version >= version.V2 && clock != 0 && at.Time-clock > minLeap.Microseconds() {
			g.Leap = Leap{From: clock, To: at.Time}
		}
	}
	return max(clock+1, at.Time)
}

func (g *ClockGuard) holds(clock int64) bool {
	return g.Leap != (Leap{}) && clock-g.Leap.To < maxLeapHold.Microseconds()
}

// join makes the guard that of two trees which have merged. What either may have deleted must count as deleted, so it keeps
// no more of a leap than both have.
func (g *ClockGuard) join(other *ClockGuard) {
	size, to := min(g.Leap.To-g.Leap.From, other.Leap.To-other.Leap.From), min(g.Leap.To, other.Leap.To)
	if g.Leap = (Leap{}); size > 0 {
		g.Leap = Leap{From: to - size, To: to}
	}
}

// deletionClock returns the time by which a family's expired cells may leave its files: the clock without its last leap.
//
// That ends early once the rule's own age limit has passed since the leap. The cells from before it have then expired either
// way, and a family that keeps a minute of writes must not pile up a day of them.
func (g *ClockGuard) deletionClock(clock int64, rule *model.Rule) int64 {
	if !g.holds(clock) || rule.Hides(0, g.Leap.To, clock) {
		return clock
	}
	return clock - (g.Leap.To - g.Leap.From)
}

// RewindClock sets the clock back to the entry's time, if that is earlier. Cells that only the last leap had made too old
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
		d.clock, d.guard.Leap = at.Time, Leap{}
		t.account.charge(d.restartHistory())
		return sealNow, nil
	})
}
