package compaction

import (
	"slices"
	"time"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/model"
)

// This file decides when all of a family is worth rewriting for what it wastes: the time of reads, or space on an idle disk.

const (
	// About what a compaction takes.
	rewriteCellTime = 100 * time.Nanosecond
	rewriteByteTime = 2 * time.Nanosecond
	// idleWaste is the part of an idle family that may be dead, which leaves it at most 1.25 times its live size.
	idleWaste = 0.2
	// leastLossAtRest keeps a short pause in the writes from counting as their end.
	leastLossAtRest = 50 * time.Millisecond
)

// RewriteTime estimates how long it takes to compact all the runs among layers.
func RewriteTime(layers []family.Layer) (total time.Duration) {
	for _, file := range family.Files(layers) {
		total += time.Duration(file.Own(file.Cells))*rewriteCellTime + time.Duration(file.Own(file.RawBytes))*rewriteByteTime
	}
	return total
}

// Repaid reports whether reads have lost enough to deletes, overwrites and expiry to pay for merging all the runs.
//
// While writes go on the loss comes back, so it must be twice the cost of the merge, which then adds at most half to it. Once they
// have stopped the merge is paid for once, and an eighth will do. Expiry never stops, and is all that a single run can lose to.
func Repaid(layers []family.Layer, idle bool) bool {
	if len(layers) == 0 || layers[len(layers)-1].Run == nil {
		return false
	}
	oldest := layers[len(layers)-1].Run
	lost, cost := oldest.Waste.Excess(), max(RewriteTime(layers), time.Millisecond)
	return oldest.Claimed.Load() || lost > 2*cost || (idle && len(layers) > 1 && lost > cost/8)
}

// ClaimAtRest makes the merge of all a family's runs due, and reports true, if reads have lost an eighth of its cost with no write
// between. Enough of the rows must have changed too, or one busy row could have the family rewritten after each of its writes.
func ClaimAtRest(stack *family.Stack, lost time.Duration) bool {
	const leastChangedShare = 16
	runs := stack.Runs()
	if len(runs) == 0 || lost < leastLossAtRest {
		return false
	}
	var changed int64
	for _, l := range stack.Layers[:len(stack.Layers)-1] {
		if l.Memtable != nil {
			changed += int64(l.Memtable.Chunks())
		} else if l.Run != nil {
			changed += l.Run.Rows()
		}
	}
	oldest := runs[len(runs)-1].Run
	if changed*leastChangedShare <= oldest.Rows() {
		return false
	}
	due := lost > RewriteTime(runs)/8
	if due {
		oldest.Claimed.Store(true)
	}
	return due
}

// forWaste returns the merge of all the runs, if it is due.
func (in *Input) forWaste() (Plan, bool) {
	var expired, total float64
	for _, file := range family.Files(in.Layers) {
		expired += float64(file.OwnBytes) * ExpiredShare(file, &in.Options.Family.Rule, in.Clock)
		total += float64(file.OwnBytes)
	}
	plan := Plan{To: len(in.Layers), Purge: expired > 0}
	switch {
	case len(in.Layers) == 1 && expired == 0:
	case Repaid(in.Layers, in.Idle):
		plan.Reason = "lost time"
	case in.Idle && expired/total+in.replacedShare() >= idleWaste && !slices.ContainsFunc(family.Files(in.Layers), (*family.File).Shared):
		plan.Reason = "idle space" // which a file that a clone holds too would not give back
	}
	return plan, plan.Reason != ""
}

// replacedShare bounds the part of the oldest run that the newer ones have deleted or overwritten. Each of their rows may have
// replaced one of its own, even a much larger one.
func (in *Input) replacedShare() float64 {
	var bytes, rows, masked int64
	for _, l := range in.Layers[:len(in.Layers)-1] {
		bytes, rows = bytes+l.Run.Bytes(), rows+l.Run.Rows()
		for _, file := range l.Run.Files {
			masked += file.MaskedBytes
		}
	}
	oldest := in.Layers[len(in.Layers)-1].Run
	size := float64(oldest.Bytes())
	return float64(masked)/size + max(float64(bytes)/size, float64(rows)/float64(max(oldest.Rows(), 1)))
}

// ExpiredShare estimates the part of a file that has outlived a rule's age limit, taking its timestamps to be evenly spread.
func ExpiredShare(file *family.File, rule *model.Rule, now int64) float64 {
	const steps = 20
	if file.Cells == 0 || file.Oldest >= now {
		return 0
	}
	expired, step := 0, float64(min(file.Newest, now)-file.Oldest)/steps
	for expired < steps && rule.Hides(0, file.Oldest+int64(step*(float64(expired)+0.5)), now) {
		expired++
	}
	return float64(expired) / steps
}
