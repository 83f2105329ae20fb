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
	// Buried says that newer layers, which may delete versions, are left out of the merge. A version then counts as
	// hidden only by its age alone or by its rank alone: it may have risen in rank before it grew old.
	Buried bool
}

func (r *Retention) hides(newer int, timestamp int64) bool {
	if r.Buried {
		return r.Rule.Hides(0, timestamp, r.Now) || r.Rule.Hides(newer, timestamp, 0)
	}
	return r.Rule.Hides(newer, timestamp, r.Now)
}

// Sieve chooses among the versions of each column as a merge's cells stream past.
type Sieve struct {
	retention Retention
	ruled     bool // the rule can hide something
	ranks     bool // it counts versions, so none may be skipped
	times     model.TimeRange
	most      int // versions of a column, or model.AllVersions

	// young is a timestamp at which the rule keeps a column's newest version, and so it does at any later one.
	young int64

	started     bool
	qualifier   string
	newer, kept int
	spent       bool // no older version of the column can be chosen
}

// Reset makes the sieve keep the newest versions in times, up to most, of those that the rule keeps.
func (s *Sieve) Reset(retention Retention, times model.TimeRange, most int) {
	rule := retention.Rule
	ruled := rule.MaxVersions > 0 || rule.TTL > 0 || len(rule.AnyOf)+len(rule.AllOf) > 0
	*s = Sieve{retention: retention, ruled: ruled, ranks: ruled && rule.CountsVersions(), times: times, most: most}
	if ruled && rule.Expires() {
		s.young = math.MaxInt64
	}
}

// StartRow forgets the last column.
func (s *Sieve) StartRow() { s.started = false }

// Take is merge.Take without the versions that are not chosen. It seeks past them where a column has many.
func (s *Sieve) Take(merge *Merge, row string, cells []model.Cell, limit *layer.Key, most int) ([]model.Cell, *layer.Key) {
	start := len(cells)
	cells, head := merge.Take(cells, limit, most)
	if !s.ruled && s.times == (model.TimeRange{}) && s.most == model.AllVersions {
		return cells, head
	}
	if taken := cells[start:]; len(taken) > 0 && !s.keepsAll(taken) {
		cells = cells[:start+s.sift(taken)]
	}
	if head != nil && s.started && !layer.Differ(head.Qualifier, s.qualifier) && head.Row == row {
		if s.spent {
			head = merge.Skip(layer.ColumnEnd(row, s.qualifier))
		} else if !s.ranks && s.times.End != 0 && head.Timestamp >= s.times.End {
			head = merge.Skip(layer.Key{Row: row, Qualifier: s.qualifier, Timestamp: s.times.End - 1})
		}
	}
	return cells, head
}

func (s *Sieve) hides(timestamp int64) bool {
	if s.retention.hides(s.newer, timestamp) {
		return true
	}
	s.young = min(s.young, timestamp)
	return false
}

// keepsAll is sift for the usual cells: each the first of its column, and plainly wanted. Otherwise it changes nothing.
func (s *Sieve) keepsAll(cells []model.Cell) bool {
	oldest := max(s.times.Start, s.young)
	if s.times.End != 0 || cells[0].Timestamp < oldest || (s.started && !layer.Differ(cells[0].Qualifier, s.qualifier)) {
		return false
	}
	for i := 1; i < len(cells); i++ {
		// Two versions of a column cannot have one timestamp.
		if cell, before := &cells[i], &cells[i-1]; cell.Timestamp != before.Timestamp &&
			(cell.Timestamp < oldest || !layer.Differ(cell.Qualifier, before.Qualifier)) {
			return false
		}
	}
	s.started, s.qualifier, s.newer, s.kept, s.spent = true, cells[len(cells)-1].Qualifier, 1, 1, s.most == 1
	return true
}

// sift moves the chosen cells to the front, and returns their number.
func (s *Sieve) sift(cells []model.Cell) (chosen int) {
	qualifier := &s.qualifier
	for i := range cells {
		cell := &cells[i]
		if !s.started || layer.Differ(cell.Qualifier, *qualifier) {
			s.started, s.newer, s.kept, s.spent = true, 0, 0, false
		} else if s.spent {
			continue
		}
		qualifier = &cell.Qualifier
		if cell.Timestamp < s.times.Start || (s.ruled && (s.newer > 0 || cell.Timestamp < s.young) && s.hides(cell.Timestamp)) {
			s.spent = true
			continue
		}
		if s.newer++; s.times.End != 0 && cell.Timestamp >= s.times.End {
			continue
		}
		s.kept++
		s.spent = s.kept == s.most
		if chosen != i {
			cells[chosen] = *cell
		}
		chosen++
	}
	s.qualifier = *qualifier
	return chosen
}
