// Package scan reads chosen columns of an lsm.View as vectors, in morsels that any core can take.
//
// An ordinary read merges every layer, cell by cell. A scan avoids that wherever it can show that the answer is the same.
// Its terms are these:
//
//   - A row group is a run of one layer's rows that can be read as vectors: a file's sstable.Group, or a slice of a
//     memtable. Loose rows are in none, because a file has them in row blocks alone.
//   - The same row may be in several row groups, of several layers and families. The first of them owns it, counting by
//     family and then from new to old, and passing over those in which it is deleted or expired (masks.go).
//     A row is yielded when its owner is read, and so only once.
//   - A morsel is a unit of work for one core: some owners, a range of loose rows, or a page of a projection.
//
// New cuts the view into morsels (plan.go). Scan.Read sorts each owner's rows by how they can be read (merge_plan.go), and
// yields a Batch for each way (direct.go, overlaid.go and merged.go).
package scan

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// Column names one column.
type Column struct {
	Family, Qualifier string
}

// compare orders columns as a row's cells are.
func (c Column) compare(other Column) int {
	if c.Family != other.Family {
		return strings.Compare(c.Family, other.Family)
	}
	return strings.Compare(c.Qualifier, other.Qualifier)
}

// Condition is a hint: a test of one column that every wanted row passes, and that a missing value fails. A scan may
// still return rows that fail it. Its functions are called from several goroutines, and each may be nil.
type Condition struct {
	Column int // in Request.Columns
	// MayMatch reports false if no value that the statistics allow can pass.
	MayMatch func(*column.Stats) bool
	// Equals returns the only values that can pass in a chunk, or nil if it cannot list them.
	Equals func(*column.Stats) []string
	// Narrow clears the rows that surely fail, and reports whether all that remain surely pass.
	Narrow func(v *column.Vector, mask column.Bitmap) (exact bool)
}

// Request chooses what to scan. Each column's value is its newest version.
type Request struct {
	Columns    []Column
	Ranges     []model.Range // sorted and disjoint; nil is every row
	Conditions []Condition
	// SkipEmptyRows lets the scan leave out rows that have none of Columns, so that other families stay unread.
	SkipEmptyRows bool
	// Ordered makes the morsels, and each one's batches, follow the order of keys: descending if Reverse. The rows
	// within a batch always ascend.
	Ordered, Reverse bool
}

// Scan is a plan for reading a view, which must stay open while it is used. It is safe for concurrent use.
type Scan struct {
	view    *lsm.View
	request Request
	ranges  []model.Range // within the view
	// families has those with wanted columns first. The first drivers of them decide which rows there are.
	families     []*familyPlan
	drivers      int
	familyOf     []*familyPlan // for each column
	morsels      []morsel
	indexMatches []atomic.Pointer[indexMatch] // the latest for each condition

	mu    sync.Mutex
	stats model.QueryStats
	lookup
}

// morsel has one field set.
type morsel struct {
	rowGroups []*rowGroup
	page      *projectedPage
	keys      *model.Range // its loose rows or, in an ordered scan, all its rows
}

// New plans a scan.
func New(view *lsm.View, request Request) (*Scan, error) {
	s := &Scan{view: view, request: request, ranges: clip(request.Ranges, view.Range())}
	s.indexMatches = make([]atomic.Pointer[indexMatch], len(request.Conditions))
	if request.Ranges == nil {
		s.ranges = clip([]model.Range{{}}, view.Range())
	}
	if err := s.chooseFamilies(); err != nil || len(s.ranges) == 0 || len(s.families) == 0 {
		return s, err
	}
	r := s.newReader(context.Background(), nil)
	defer r.finish()
	return s, r.failed(r.plan())
}

func clip(ranges []model.Range, bounds model.Range) []model.Range {
	if len(ranges) == 0 {
		return nil
	}
	read, found := model.Read{Ranges: ranges}.Within(bounds)
	if !found {
		return nil
	}
	return read.Ranges
}

// Morsels returns the number of morsels.
func (s *Scan) Morsels() int { return len(s.morsels) }

// Read yields a morsel's batches. Each row of the scan is live in one batch of one morsel.
func (s *Scan) Read(ctx context.Context, number int, yield func(*Batch) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	r := s.newReader(ctx, yield)
	defer r.finish()
	switch m := s.morsels[number]; {
	case m.rowGroups != nil:
		return r.readRowGroups(m.rowGroups)
	case m.page != nil:
		return r.readPage(m.page)
	case s.request.Ordered:
		return r.readOrdered(*m.keys)
	default:
		return r.readLoose(*m.keys)
	}
}

// Stats returns the work done so far.
func (s *Scan) Stats() model.QueryStats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.stats
	stats.Indexes = slices.Sorted(slices.Values(stats.Indexes))
	return stats
}

// reader does one goroutine's part of a scan, and counts its work.
type reader struct {
	*Scan
	ctx     context.Context
	yield   func(*Batch) error
	access  layer.Access
	counts  model.QueryStats
	lookup  lookup
	lost    []time.Duration // to each family's runs; nil until there is some
	scratch column.Bitmap   // if it is not nil, each row group's rows are marked here, as its batches end before the next's
}

func (s *Scan) newReader(ctx context.Context, yield func(*Batch) error) *reader {
	return &reader{Scan: s, ctx: ctx, yield: yield}
}

// failed passes on an error from reading the view's files, and tells the view in case it is damage.
func (r *reader) failed(err error) error {
	if err == nil {
		return nil
	}
	return r.view.Report(layer.Cost{}, err)
}

func (r *reader) emit(b *Batch) error {
	if b.Live.Empty() {
		return nil
	}
	err := r.yield(b)
	r.lookup.note(b)
	return err
}

func (r *reader) usedIndex(name string) {
	if !slices.Contains(r.counts.Indexes, name) {
		r.counts.Indexes = append(r.counts.Indexes, name)
	}
}

func (r *reader) finish() {
	_ = r.view.Report(r.access.Cost, nil) // it returns the error that it is given
	for number, lost := range r.lost {
		r.families[number].lostToRuns.Add(int64(lost))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.add(r.lookup)
	r.stats.BytesRead += r.counts.BytesRead + r.access.BytesRead
	r.stats.BlocksRead += r.access.CacheHits + r.access.CacheMisses
	r.stats.BlocksSkipped += r.counts.BlocksSkipped
	r.stats.RowsScanned += r.counts.RowsScanned
	r.stats.RowsMerged += r.counts.RowsMerged
	for _, name := range r.counts.Indexes {
		if !slices.Contains(r.stats.Indexes, name) {
			r.stats.Indexes = append(r.stats.Indexes, name)
		}
	}
}
