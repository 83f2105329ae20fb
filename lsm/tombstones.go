package lsm

import (
	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/memtable"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// joiner widens a new tombstone to meet its neighbours in the memtable, where the older layers have nothing in between.
//
// A queue deletes the rows 1, 2, 3 and so on. Each tombstone would cover just its own row, and a read of the first row would step
// over them all. Joined, they are one, which a read crosses with one seek. That hides no more than before, so replicas need not
// agree on it.
//
// Looking costs a read of the older layers, which scattered deletes would pay for nothing. So a look that finds a cell uses up
// credit, and with none left only one delete in joinRetry looks.
type joiner struct {
	debt, skipped int

	merge  family.Merge
	access layer.Access
	cell   [1]model.Cell
}

const (
	joinCredit = 16 // looks that may fail in a row
	joinReward = 4  // for one that succeeds
	joinRetry  = 64
	joinSteps  = 8 // over hidden cells, before a look gives up
)

func (j *joiner) widen(span layer.Span, table *memtable.Table, older []family.Layer) layer.Span {
	if j.skipped++; j.debt >= joinCredit && j.skipped < joinRetry {
		return span
	}
	before, after := table.Gaps(span)
	if before.Empty() && after.Empty() {
		return span
	}
	j.merge.Reset(older, &j.access)
	defer j.merge.Reset(nil, nil)
	j.skipped, j.debt = 0, min(j.debt+1, joinCredit)
	for _, gap := range [...]layer.Span{before, after} {
		if !gap.Empty() && j.vacant(gap) {
			span, j.debt = span.Hull(gap), max(j.debt-1-joinReward, 0)
		}
	}
	return span
}

// vacant reports whether the merge surely has no cell in a span. A file that cannot be read may have one.
func (j *joiner) vacant(gap layer.Span) bool {
	defer clear(j.cell[:])
	head := j.merge.Seek(gap.Start)
	for steps := 0; head != nil && head.Less(&gap.End); steps++ {
		var cells []model.Cell
		if cells, head = j.merge.Take(j.cell[:0], &gap.End, 1); len(cells) > 0 || steps == joinSteps {
			return false
		}
	}
	return j.merge.Err() == nil
}
