package lsm

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tartandb/tartan/compaction"
	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/sstable"
)

const (
	// flushLoss is what reads may lose to the memtables before those are flushed for them. A small flush costs a fifth of it.
	flushLoss = 10 * time.Millisecond
	// flushInterval spaces out such flushes. Each adds a run, so every run from flushRuns on doubles the loss that it takes.
	flushInterval = 250 * time.Millisecond
	flushRuns     = compaction.BacklogRuns / 2

	// A projection is suggested after so many look-ups, and for so many columns of a family at most.
	leastLookups = 5
	mostWanted   = 8
)

// advisor learns from a tree's reads what would make them quicker: another layout, a flush, a merge or a projection. It keeps
// nothing on disk, and each replica has its own, since none of that changes an answer.
type advisor struct {
	version        *version.Gate
	flush, compact func() // neither waits for the work

	mu           sync.Mutex // taken last
	families     map[uint32]*advice
	memtableLoss family.ReadOverhead // since lastFlush
	lastFlush    time.Time
}

// advice is about one family.
type advice struct {
	choice compaction.Choice // if its layout is auto
	demand compaction.Demand
	wanted map[string]*model.Suggestion // by the column that is looked up

	// lostAtRest is what reads have lost to rows in several layers since the last write, which was at the time restingSince.
	lostAtRest   time.Duration
	restingSince int64
}

// of needs a.mu.
func (a *advisor) of(f *model.Family) *advice {
	if a.families[f.ID] == nil {
		if a.families == nil {
			a.families = map[uint32]*advice{}
		}
		a.families[f.ID] = &advice{}
	}
	return a.families[f.ID]
}

// choose returns the layout for a family's new files. For one that is not auto it has no reason.
func (a *advisor) choose(f *model.Family, layers []family.Layer) compaction.Choice {
	a.mu.Lock()
	defer a.mu.Unlock()
	if f.Layout == model.LayoutAuto {
		return a.update(f, layers, func(*advice, time.Time) {})
	}
	if known := a.families[f.ID]; known != nil {
		known.demand = compaction.Demand{}
	}
	return compaction.Choice{Layout: f.Layout}
}

// update chooses an auto family's layout again, after a change to its demand. Until it has some, it follows its files. a.mu is held.
func (a *advisor) update(f *model.Family, layers []family.Layer, change func(*advice, time.Time)) compaction.Choice {
	known, now := a.of(f), time.Now()
	if known.demand == (compaction.Demand{}) {
		in := compaction.Input{Layers: layers, Options: sstable.Options{Family: *f, Format1: !a.version.Allows(version.V2)}}
		known.choice, known.demand = in.FirstChoice(now)
	}
	change(known, now)
	known.choice = compaction.ChooseLayout(known.choice, known.demand, f, layers, now)
	return known.choice
}

// noteDemand changes an auto family's demand, and has its files rewritten if that changes the choice.
func (a *advisor) noteDemand(stack *family.Stack, change func(*advice, time.Time)) {
	if stack.Family.Layout != model.LayoutAuto {
		return
	}
	a.mu.Lock()
	before := a.of(stack.Family).choice
	after := a.update(stack.Family, stack.Layers, change)
	if a.mu.Unlock(); after != before {
		a.compact()
	}
}

// noteLoss counts the time that a read lost to a family's memtables, and to what a merge of all its runs would clear away.
func (a *advisor) noteLoss(stack *family.Stack, memtables, runs time.Duration, idle bool) {
	now, stored := time.Now(), stack.Runs()
	if runs > 0 && len(stored) > 0 {
		stored[0].Run.ReadOverhead.Add(runs, now)
		stored[len(stored)-1].Run.Waste.Add(runs, now)
		if _, due := compaction.ForReads(stored); due || compaction.Repaid(stored, idle) {
			a.compact()
		}
	}
	if memtables == 0 {
		return
	}
	a.mu.Lock()
	a.memtableLoss.Add(memtables, now)
	due := a.memtableLoss.Excess()>>max(len(stored)-flushRuns+1, 0) >= flushLoss && now.Sub(a.lastFlush) >= flushInterval
	if due {
		a.memtableLoss, a.lastFlush = family.ReadOverhead{}, now
	}
	if a.mu.Unlock(); due {
		a.flush()
	}
}

// noteLayeredRows has a family that is read but no longer written merged into one run. Under writes that would not last.
func (a *advisor) noteLayeredRows(stack *family.Stack, lastWrite int64, lost time.Duration) {
	a.mu.Lock()
	known := a.of(stack.Family)
	if known.restingSince != lastWrite {
		known.restingSince, known.lostAtRest = lastWrite, 0
	}
	known.lostAtRest += lost
	due := compaction.ClaimAtRest(stack, known.lostAtRest)
	if due {
		known.lostAtRest = 0
	}
	switch a.mu.Unlock(); {
	case !due:
	case stack.Layers[0].Run == nil:
		a.flush() // which starts the merge when it ends
	default:
		a.compact()
	}
}

func (a *advisor) noteLookup(f *model.Family, wanted model.Projection, rows int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	known, column := a.of(f), wanted.OrderBy[0]
	if known.wanted == nil {
		known.wanted = map[string]*model.Suggestion{}
	}
	if known.wanted[column] == nil {
		if len(known.wanted) == mostWanted {
			rarer := func(x, y string) int { return int(known.wanted[x].Lookups - known.wanted[y].Lookups) }
			delete(known.wanted, slices.MinFunc(slices.Collect(maps.Keys(known.wanted)), rarer))
		}
		known.wanted[column] = &model.Suggestion{Column: column}
	}
	s := known.wanted[column]
	s.Carried, s.Lookups, s.RowsScanned = wanted.Columns, s.Lookups+1, s.RowsScanned+rows
}

// suggestions returns the projections that look-ups keep missing.
func (a *advisor) suggestions(f *model.Family) (suggestions []model.Suggestion) {
	a.mu.Lock()
	defer a.mu.Unlock()
	wanted := a.of(f).wanted
	for _, column := range slices.Sorted(maps.Keys(wanted)) {
		served := slices.Contains(f.BitmapIndexes, column) ||
			slices.ContainsFunc(f.Projections, func(p model.Projection) bool { return p.OrderBy[0] == column })
		if !served && wanted[column].Lookups >= leastLookups {
			suggestions = append(suggestions, *wanted[column])
		}
	}
	return suggestions
}

// ScanCost is what one query's scan of a family has cost.
type ScanCost struct {
	Rows      int64
	Memtables time.Duration    // that a flush would have saved
	Runs      time.Duration    // that a compaction would have saved
	Wanted    model.Projection // that would have saved nearly all; zero if none would
}

// ChargeScan lets the tree adapt to a scan of one of the view's families.
func (v *View) ChargeScan(stack *family.Stack, cost ScanCost) {
	a := v.tree.advisor
	a.noteDemand(stack, func(known *advice, now time.Time) { known.demand.AddScan(cost.Rows, now) })
	a.noteLoss(stack, cost.Memtables, cost.Runs, v.tree.idleness.idle())
	if len(cost.Wanted.OrderBy) > 0 {
		a.noteLookup(stack.Family, cost.Wanted, cost.Rows)
	}
}
