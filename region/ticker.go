package region

import (
	"cmp"
	"slices"
	"sync"
)

// roundTicks is how often a replica that has gone to sleep is looked at, for what needs no hurry, such as an old log.
const roundTicks = 30 * electionTicks

// tickList holds the replicas that need ticks, so that a node's idle regions cost it next to nothing. A replica leaves a while after
// it falls asleep, and is added again by whatever wakes it.
type tickList struct {
	mu    sync.Mutex
	added []*Replica

	ticking []*Replica // only the host's timer uses it
}

// add may be called with any lock held.
func (l *tickList) add(r *Replica) {
	if !r.ticking.Load() && !r.ticking.Swap(true) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.added = append(l.added, r)
	}
}

// addDue adds those of a node's replicas that a tick concerns though they sleep.
func (l *tickList) addDue(all []*Replica, t *tick) {
	for i := int(t.count % roundTicks); i < len(all); i += roundTicks {
		l.add(all[i])
	}
	if len(t.changed) == 0 && t.clockTrusted {
		return
	}
	for _, r := range all {
		if !t.clockTrusted || r.involves(t.changed) {
			l.add(r)
		}
	}
}

// tick returns how many replicas it has ticked.
func (l *tickList) tick(t *tick) int {
	l.mu.Lock()
	added := l.added
	l.added = nil
	l.mu.Unlock()
	// Flushes add replicas in an order that a simulation's seed does not decide.
	slices.SortFunc(added, func(a, b *Replica) int { return cmp.Compare(a.region, b.region) })
	all := append(l.ticking, added...)
	l.ticking = all[:0]
	for _, r := range all {
		if r.tick(t) {
			l.ticking = append(l.ticking, r)
		}
	}
	clear(all[len(l.ticking):])
	return len(all)
}
