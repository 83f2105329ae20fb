package lsm

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/memtable"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// pins counts the memory of memtables that only slow reads still hold, and spills them when it is too much.
//
// Say that a scan begins while the memtable has 30 MB, and its client then reads slowly. The memtable grows to 45 MB and is
// flushed. The scan cannot move to that file, which has later writes too, so its 30 MB are counted as pinned, and the block
// cache gives them up. If the node's pins pass half of the memtables' budget, the scan's own snapshot is written to a file that
// no manifest names, and the scan goes on in that. Rows that are overwritten under a read count too, even before a flush.
// The files of a bulk load are in memory until their flush, and are then counted and spilled in the same way.
type pins struct {
	background

	mu     sync.Mutex
	held   map[*state]int // by so many reads
	now    progress       // with churn as of the last review
	bytes  int64          // that the budget has been told of
	closed bool

	spilling  family.Layer
	stopSpill context.CancelFunc // nil unless a spill is under way
}

func newPins(shared background) *pins { return &pins{background: shared, held: map[*state]int{}} }

// add is called by a read that may wait for its caller, and remove when it ends.
func (p *pins) add(s *state) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.held[s]++; p.outdated(s) {
		p.review()
	}
}

func (p *pins) remove(s *state) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.held[s]--; p.held[s] > 0 {
		return
	}
	if delete(p.held, s); p.outdated(s) {
		p.review()
	}
}

func (p *pins) outdated(s *state) bool { return s.flushes < p.now.flushes || s.churn < p.now.churn }

// hold is one read's place among the pins. A get takes it only if its row turns out to be wide. The zero hold does nothing.
type hold struct {
	pins  *pins
	state *state
	taken bool
}

func (h *hold) take() {
	if h.pins != nil && !h.taken {
		h.taken = true
		h.pins.add(h.state)
	}
}

func (h *hold) release() {
	if h.taken {
		h.pins.remove(h.state)
	}
}

// noteFlush is called once new reads no longer see the oldest sealed memtables.
func (p *pins) noteFlush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.now.flushes++
	p.review()
}

// noteChurn is called after each entry, under the write buffer's lock.
func (p *pins) noteChurn(total int64) {
	if total-p.now.churn > p.engine.budget.limit/64 {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.now.churn = total
		p.review()
	}
}

// close stops counting, since a tree whose work has ended cannot spill.
func (p *pins) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.review()
}

// pinned is a snapshot or an ingested run that takes memory which no budget has counted.
type pinned struct {
	layer family.Layer
	keys  model.Range
}

// measure returns a bound on that memory, and its layers from old to new.
//
// The snapshots of one table share their chunks, but for those that were replaced between one and the next. So a flushed table
// costs its largest snapshot, and each snapshot costs besides its table's churn from it to the next, as far as it has that much to
// lose. One whose table has had no churn costs nothing, and must not be spilled, since new reads may share it.
func (p *pins) measure() (bytes int64, all []pinned) {
	type table struct {
		generation int64
		family     uint32
	}
	largest, counted := map[table]int64{}, map[table]int64{} // counted is the churn since the next snapshot
	ingested := map[*family.Run]bool{}
	states := slices.SortedFunc(maps.Keys(p.held), func(a, b *state) int {
		return cmp.Or(cmp.Compare(a.seals, b.seals), cmp.Compare(a.churn, b.churn))
	})
	for _, s := range slices.Backward(states) {
		for _, stack := range s.stacks {
			for _, l := range stack.Layers {
				if l.Run != nil && !ingested[l.Run] {
					if held, generation := l.Run.Files[0].Memory(); held > 0 && generation < p.now.flushes {
						bytes, all, ingested[l.Run] = bytes+held, append(all, pinned{l, s.keys}), true
					}
				}
				m := l.Memtable
				if m == nil || m.Bytes() == 0 {
					continue
				}
				id, churn := table{m.Generation, stack.Family.ID}, m.Churn()
				flushed, changed := m.Generation < p.now.flushes, churn > 0 && s.churn < p.now.churn
				if flushed && m.Bytes() > largest[id] {
					bytes += m.Bytes() - largest[id]
					largest[id] = m.Bytes()
				}
				if changed {
					bytes += min(m.Bytes(), churn-counted[id])
					counted[id] = churn
				}
				if flushed || changed {
					all = append(all, pinned{l, s.keys})
				}
			}
		}
	}
	slices.Reverse(all)
	return bytes, all
}

// review tells the budget what is pinned now, and starts or stops a spill. p.mu is held.
func (p *pins) review() {
	if p.closed {
		clear(p.held)
	}
	bytes, all := p.measure()
	tooMany := p.engine.budget.pin(bytes - p.bytes)
	p.bytes = bytes
	switch {
	case p.stopSpill != nil && !slices.ContainsFunc(all, func(other pinned) bool { return other.layer == p.spilling }):
		p.stopSpill()
	case p.stopSpill == nil && tooMany && len(all) > 0:
		ctx, stop := context.WithCancel(p.work.Context())
		p.spilling, p.stopSpill = all[0].layer, stop
		p.work.Go(func() {
			defer stop()
			p.spill(ctx, all[0].layer, all[0].keys)
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.spilling, p.stopSpill = (family.Layer{}), nil; !p.work.Stopped() {
				p.review()
			}
		})
	}
}

// spill moves a layer to disk. If that fails the memory is freed all the same, and the reads fail, or resume if they can.
func (p *pins) spill(ctx context.Context, l family.Layer, keys model.Range) {
	if l.Run != nil {
		l.Run.Files[0].Spill(p.engine.directory, tooSlow)
		return
	}
	// With no rule every version is kept, and with a memtable beneath it, every tombstone.
	header, everything := Manifest{Range: keys}, model.Family{Layout: model.LayoutRow}
	input := p.input(&header, &everything, []family.Layer{l})
	result, err := input.Flush(ctx, p.engine.directory, l.Memtable)
	if err != nil && ctx.Err() != nil {
		return
	}
	if err != nil {
		err = tooSlow(err)
	}
	run := &family.Run{Files: result.Files}
	spilled := &memtable.Spilled{Open: func() (layer.Cursor, layer.Tombstones, error) {
		source := new(family.Source)
		source.Reset(family.Layer{Run: run}, &layer.Access{})
		return source.Cursor, source.Tombstones, err
	}}
	runtime.AddCleanup(spilled, p.engine.directory.Release, result.Written)
	l.Memtable.Spill(spilled)
}

// tooSlow returns the error for the reads of a layer whose spill failed.
func tooSlow(cause error) error {
	return model.ErrUnavailable.Errorf("the read was too slow to keep its rows in memory, and they could not be written out: %s",
		diskError(cause).Error())
}
