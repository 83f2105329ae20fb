package scan

import (
	"math"
	"slices"
	"time"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
)

// This file counts what a scan loses to the state of the storage, so that the tree can tell when a flush, a compaction or another
// layout would pay. The costs are estimated from counts, since a clock would also count the query's own work and its waits.

const (
	memtableRowCost = 400 * time.Nanosecond // to read it, and find it in the older layers
	overlapCost     = 300 * time.Nanosecond // to compare two row groups
	overlaidRowCost = 200 * time.Nanosecond
	mergedCellCost  = time.Microsecond     // for each wanted column, and once more for the row
	maskedWordCost  = 20 * time.Nanosecond // for 64 rows that statistics cannot answer for
	// skippedGroupRows is what a group that statistics ruled out counts as, so that a family keeps the columns that allow it.
	skippedGroupRows = 1024
)

func (r *reader) lose(f *familyPlan, cost time.Duration) {
	if r.lost == nil {
		r.lost = make([]time.Duration, len(r.families))
	}
	r.lost[f.number] += cost
}

// noteLosses charges a stored owner's slower rows to each family that may have caused them.
func (r *reader) noteLosses(c *mergePlan) {
	if c.owner.stored == nil {
		return
	}
	for _, f := range r.families {
		if layered := len(f.stack.Layers) > 1; layered || f.masked {
			r.lose(f, time.Duration(c.merged.Count()*(1+len(f.qualifiers)))*mergedCellCost+time.Duration(c.overlaid.Count())*overlaidRowCost)
			if layered && f == c.owner.family {
				r.lose(f, time.Duration(len(c.direct))*maskedWordCost+time.Duration(len(c.overlaps[f.number]))*overlapCost)
			}
		}
	}
}

// A scan is a look-up if it tests a column for equality, and its caller keeps few of the many rows that it reads.
const (
	leastLookupRows = 50_000
	lookupShare     = 500
	// mostCarried is how many columns a suggested projection may copy. With more it only finds the rows.
	mostCarried = 4
)

// lookup gathers the signs that a scan is one.
type lookup struct {
	kept     int64 // rows
	examined bool
	column   int     // of the request; that of the test for equality which seems the most selective
	values   float64 // about how many that column could have; 0 if there is no such test
}

// note takes a batch that the caller has finished with.
func (l *lookup) note(b *Batch) {
	conditions := b.reader.request.Conditions
	if len(conditions) == 0 {
		return
	}
	if l.kept += int64(b.Live.Count()); l.examined {
		return
	}
	l.examined = true
	for _, condition := range conditions {
		stats := b.Stats(condition.Column)
		if v := b.vectors[condition.Column]; v != nil {
			stats = &v.Stats
		}
		if stats == nil || condition.Equals == nil || condition.Equals(stats) == nil {
			continue
		}
		values := float64(stats.Max) - float64(stats.Min) + 1
		if stats.Type == column.Text && stats.Max == 0 { // too many for a dictionary
			values = math.MaxInt64
		}
		l.add(lookup{column: condition.Column, values: values})
	}
}

func (l *lookup) add(other lookup) {
	if l.kept += other.kept; other.values > l.values {
		l.column, l.values = other.column, other.values
	}
}

// projection returns the one that would have served the scan, if it was a look-up by a column of this family.
func (s *Scan) projection(f *familyPlan) (p model.Projection) {
	if scanned := s.stats.RowsScanned; s.values == 0 || s.familyOf[s.column] != f || scanned < max(leastLookupRows, lookupShare*s.kept) {
		return p
	}
	p.OrderBy = []string{s.request.Columns[s.column].Qualifier}
	if len(f.qualifiers) <= 1+mostCarried {
		p.Columns = slices.DeleteFunc(slices.Clone(f.qualifiers), func(q string) bool { return q == p.OrderBy[0] })
	}
	return p
}

// Close tells the view what a query's scan has cost, once every Read has returned. A scan that is not a query's may do without.
func (s *Scan) Close() {
	for _, f := range s.families {
		s.view.ChargeScan(f.stack, lsm.ScanCost{
			Rows: s.stats.RowsScanned + skippedGroupRows*s.stats.BlocksSkipped, Wanted: s.projection(f),
			Memtables: time.Duration(f.lostToMemtables.Load()), Runs: time.Duration(f.lostToRuns.Load()),
		})
	}
}
