package family

import (
	"math"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// Retention is a rule at a moment.
type Retention struct {
	Rule *model.Rule
	Now  int64
	// OmitsNewer says that newer layers, which may delete versions, are left out of the merge. A version then counts as
	// hidden only by its age alone or by its rank alone: it may have risen in rank before it grew old.
	OmitsNewer bool
}

func (r *Retention) hides(newer int, timestamp int64) bool {
	if r.OmitsNewer {
		return r.Rule.Hides(0, timestamp, r.Now) || r.Rule.Hides(newer, timestamp, 0)
	}
	return r.Rule.Hides(newer, timestamp, r.Now)
}

// VersionFilter chooses among the versions of each column as a merge's cells stream past.
//
// The family's rule goes first, and then the read's own choice. With the versions 50, 40, 30 and 20, a rule that keeps three,
// and a read of two versions before 45, it counts 50 but leaves it out, keeps 40 and 30, and seeks past the rest of the column.
type VersionFilter struct {
	retention Retention
	hasRule   bool // the rule can hide something
	ranks     bool // it counts versions, so none may be skipped
	times     model.TimeRange
	most      int // versions of a column, or model.AllVersions

	// keptFrom is a timestamp at which the rule keeps a column's newest version, and so it does at any later one.
	keptFrom int64

	started     bool
	qualifier   string
	newer, kept int
	exhausted   bool // no older version of the column can be chosen
}

// Reset makes the filter keep the newest versions in times, up to most, of those that the rule keeps.
func (f *VersionFilter) Reset(retention Retention, times model.TimeRange, most int) {
	rule := retention.Rule
	hasRule := rule.MaxVersions > 0 || rule.TTL > 0 || len(rule.AnyOf)+len(rule.AllOf) > 0
	*f = VersionFilter{retention: retention, hasRule: hasRule, ranks: hasRule && rule.CountsVersions(), times: times, most: most}
	if hasRule && rule.Expires() {
		f.keptFrom = math.MaxInt64
	}
}

// StartRow forgets the last column.
func (f *VersionFilter) StartRow() { f.started = false }

// Take is merge.Take without the versions that are not chosen. It seeks past them where a column has many.
func (f *VersionFilter) Take(merge *Merge, row string, cells []model.Cell, limit *layer.Key, most int) ([]model.Cell, *layer.Key) {
	start := len(cells)
	cells, head := merge.Take(cells, limit, most)
	if !f.hasRule && f.times == (model.TimeRange{}) && f.most == model.AllVersions {
		return cells, head
	}
	if taken := cells[start:]; len(taken) > 0 && !f.keepsAll(taken) {
		cells = cells[:start+f.choose(taken)]
	}
	if head != nil && f.started && !layer.Differ(head.Qualifier, f.qualifier) && head.Row == row {
		if f.exhausted && f.retention.Rule.MaxVersions != 1 { // or else a layer has just the one, and reading it is quicker
			head = merge.Skip(layer.ColumnEnd(row, f.qualifier))
		} else if !f.exhausted && !f.ranks && f.times.End != 0 && head.Timestamp >= f.times.End {
			head = merge.Skip(layer.Key{Row: row, Qualifier: f.qualifier, Timestamp: f.times.End - 1})
		}
	}
	return cells, head
}

func (f *VersionFilter) hides(timestamp int64) bool {
	if f.retention.hides(f.newer, timestamp) {
		return true
	}
	f.keptFrom = min(f.keptFrom, timestamp)
	return false
}

// keepsAll is choose for the usual cells: each the first of its column, and plainly wanted. Otherwise it changes nothing.
func (f *VersionFilter) keepsAll(cells []model.Cell) bool {
	oldest := max(f.times.Start, f.keptFrom)
	if f.times.End != 0 || cells[0].Timestamp < oldest || (f.started && !layer.Differ(cells[0].Qualifier, f.qualifier)) {
		return false
	}
	for i := 1; i < len(cells); i++ {
		// Two versions of a column cannot have one timestamp.
		if cell, before := &cells[i], &cells[i-1]; cell.Timestamp != before.Timestamp &&
			(cell.Timestamp < oldest || !layer.Differ(cell.Qualifier, before.Qualifier)) {
			return false
		}
	}
	f.started, f.qualifier, f.newer, f.kept, f.exhausted = true, cells[len(cells)-1].Qualifier, 1, 1, f.most == 1
	return true
}

// choose moves the chosen cells to the front, and returns their number.
func (f *VersionFilter) choose(cells []model.Cell) (chosen int) {
	qualifier := &f.qualifier
	for i := range cells {
		cell := &cells[i]
		if !f.started || layer.Differ(cell.Qualifier, *qualifier) {
			f.started, f.newer, f.kept, f.exhausted = true, 0, 0, false
		} else if f.exhausted {
			continue
		}
		qualifier = &cell.Qualifier
		if cell.Timestamp < f.times.Start || (f.hasRule && (f.newer > 0 || cell.Timestamp < f.keptFrom) && f.hides(cell.Timestamp)) {
			f.exhausted = true
			continue
		}
		if f.newer++; f.times.End != 0 && cell.Timestamp >= f.times.End {
			continue
		}
		f.kept++
		f.exhausted = f.kept == f.most
		if chosen != i {
			cells[chosen] = *cell
		}
		chosen++
	}
	f.qualifier = *qualifier
	return chosen
}
