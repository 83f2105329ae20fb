package scan

import (
	"slices"
	"sort"
	"sync"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
	"github.com/tartandb/tartan/sstable"
)

// This file reads a file through a projection: a copy of some columns, sorted by the first and cut into pages.
//
// For the condition customer = 42, statistics leave a page or two. If the projection covers the query, each page is a morsel
// and a batch. Otherwise the pages only say which rows of which groups to read, and those rows are chosen.
//
// A projection knows nothing of other layers. If a newer file changes a row's customer from 7 to 42, no page shows it. So
// a projection speaks only for direct rows, and every row group that is not isolated is still read for its other rows.

// A projection that has every wanted column is used if it rules out half its pages. Any other only finds rows for the
// groups to serve, so it must leave at most one page in selectiveShare.
const selectiveShare = 32

// projectedFile is a file whose rows are found through a projection.
type projectedFile struct {
	store    *store
	isolated bool // the scan wants all its rows, and every row group is isolated

	mu     sync.Mutex
	direct map[*sstable.Group]column.Bitmap // the rows for which the projection may speak
}

type projectedPage struct {
	*sstable.Page
	file *projectedFile
}

// useProjection plans to read a store through its best projection, if one is worth it.
func (p *planner) useProjection(f *familyPlan, s *store) error {
	if s.file == nil || len(s.rowGroups) == 0 {
		return nil
	}
	best, pages, err := p.bestProjection(f, s, len(s.rowGroups))
	if best == nil {
		return err
	}
	isolated, err := p.markIsolated(f, s)
	if err != nil {
		return err
	}
	return p.addPages(f, &projectedFile{store: s, isolated: isolated && p.wantsAll(s)}, best, pages)
}

// projectWhole plans to read a file through a covering projection alone, and reports whether it could. That spares
// cutting the file into row groups, which is most of a look-up's work, but needs a file on which nothing else bears.
func (p *planner) projectWhole(f *familyPlan, s *store, groups int) (bool, error) {
	if len(s.file.Projections()) == 0 || groups == 0 || len(s.loose) > 0 ||
		len(f.stack.Layers) > 1 || f.stack.Family.Rule.Expires() || !p.wantsAll(s) {
		return false, nil
	}
	if sharing := f.stack.Layers[0].Run.Overlapping(layer.Rows(s.bounds)); len(sharing) > 1 { // a wide row goes on in the next file
		return false, nil
	}
	best, pages, err := p.bestProjection(f, s, groups)
	if best == nil || !p.covers(best) {
		return false, err
	}
	p.counts.BlocksSkipped += int64(groups)
	return true, p.addPages(f, &projectedFile{store: s, isolated: true}, best, pages)
}

func (p *planner) addPages(f *familyPlan, file *projectedFile, best *sstable.Projection, pages []*sstable.Page) error {
	p.usedIndex("projection " + f.stack.Family.Name + "." + best.Qualifiers[0])
	for _, page := range pages {
		if projected := (&projectedPage{page, file}); p.covers(best) {
			p.morsels = append(p.morsels, morsel{page: projected})
		} else if err := p.chooseRows(projected, f); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) bestProjection(f *familyPlan, s *store, groups int) (best *sstable.Projection, bestPages []*sstable.Page, _ error) {
	for _, projection := range s.file.Projections() {
		var tests []func(*column.Stats) bool
		for _, c := range p.request.Conditions {
			if c.MayMatch != nil && p.request.Columns[c.Column] == (Column{f.stack.Family.Name, projection.Qualifiers[0]}) {
				tests = append(tests, c.MayMatch)
			}
		}
		if len(tests) == 0 {
			continue
		}
		pages, all, err := projection.Search(func(stats *column.Stats) bool {
			return !slices.ContainsFunc(tests, func(mayMatch func(*column.Stats) bool) bool { return !mayMatch(stats) })
		}, &p.access)
		if err != nil {
			return nil, nil, err
		}
		most := max(2, all/selectiveShare)
		if p.covers(projection) {
			most = max(2, all/2)
		}
		// A narrow range of keys is a better index still.
		if len(pages) <= min(most, 8*groups) && (best == nil || len(pages) < len(bestPages)) {
			best, bestPages = projection, pages
		}
	}
	return best, bestPages, nil
}

// covers reports whether a projection of the first family can serve the scan's batches by itself.
func (s *Scan) covers(projection *sstable.Projection) bool {
	return !s.request.Ordered && len(s.families) == 1 &&
		!slices.ContainsFunc(s.families[0].qualifiers, func(q string) bool { return !slices.Contains(projection.Qualifiers, q) })
}

// markIsolated finds the row groups of a file on which no rule or other layer bears, and reports whether that is all of them.
func (p *planner) markIsolated(f *familyPlan, s *store) (bool, error) {
	for _, rg := range s.rowGroups {
		rg.projected, rg.isolated = true, !f.hides(s.age, rg.stored.Oldest, p.view.Clock())
	}
	for _, other := range f.stores {
		if other != s && other.bounds.Overlaps(s.bounds) {
			if err := p.markOverlapped(s.rowGroups, other); err != nil {
				return false, err
			}
		}
	}
	return !slices.ContainsFunc(s.rowGroups, func(rg *rowGroup) bool { return !rg.isolated }), nil
}

func (p *planner) markOverlapped(rowGroups []*rowGroup, by *store) error {
	if by.file != nil || by.hasTombstones {
		for _, rg := range rowGroups {
			rg.isolated = rg.isolated && !rg.stored.Meets(by.bounds)
		}
		return nil
	}
	cursor := by.cursor(&p.access)
	head := cursor.Seek(layer.RowStart(rowGroups[0].first))
	for _, rg := range rowGroups {
		if head != nil && head.Row < rg.first {
			head = cursor.Seek(layer.RowStart(rg.first))
		}
		rg.isolated = rg.isolated && (head == nil || head.Row > rg.last)
	}
	return cursor.Err()
}

func (p *planner) wantsAll(s *store) bool {
	groups := s.file.Groups(model.Range{})
	return len(p.ranges) == 1 && p.ranges[0].Contains(groups[0].First) && p.ranges[0].Contains(groups[len(groups)-1].Last)
}

// rowGroupOf returns the row group of one of the file's groups, or nil if it is outside the scan's ranges.
func (f *projectedFile) rowGroupOf(g *sstable.Group) *rowGroup {
	rowGroups := f.store.rowGroups
	i := sort.Search(len(rowGroups), func(i int) bool { return rowGroups[i].stored.Number() >= g.Number() })
	if i < len(rowGroups) && rowGroups[i].stored == g {
		return rowGroups[i]
	}
	return nil
}

// chooseRows tells the row groups which of their rows a page has that may pass the conditions.
func (p *planner) chooseRows(page *projectedPage, f *familyPlan) error {
	b := p.newBatch(page.Rows, column.FullBitmap(page.Rows), &pageSource{reader: p.reader, page: page})
	err := b.narrow(func(col int) bool { return p.familyOf[col] == f && page.Find(p.request.Columns[col].Qualifier) != nil })
	if err != nil {
		return err
	}
	return page.Origins(b.Live, &p.access, func(_ int, g *sstable.Group, position int) error {
		if rg := page.file.rowGroupOf(g); rg != nil {
			if rg.chosen == nil {
				rg.chosen = column.NewBitmap(g.Rows)
			}
			rg.chosen.Set(position)
		}
		return nil
	})
}

func (r *reader) readPage(page *projectedPage) error {
	from := &pageSource{reader: r, page: page}
	b := r.newBatch(page.Rows, column.FullBitmap(page.Rows), from)
	if err := b.narrow(everyColumn); err != nil {
		return err
	}
	if !page.file.isolated {
		err := page.Origins(b.Live, &r.access, func(row int, g *sstable.Group, position int) error {
			direct, err := r.directRows(page.file, g)
			if direct == nil || !direct.Has(position) {
				b.Live.Clear(row)
			}
			return err
		})
		if err != nil {
			return r.failed(err)
		}
	}
	from.live = slices.Clone(b.Live)
	r.counts.RowsScanned += int64(b.Live.Count())
	return r.emit(b)
}

// directRows returns the wanted rows of a group that nothing else bears on, or nil.
func (r *reader) directRows(file *projectedFile, g *sstable.Group) (column.Bitmap, error) {
	file.mu.Lock()
	defer file.mu.Unlock()
	direct, known := file.direct[g]
	if known {
		return direct, nil
	}
	if rg := file.rowGroupOf(g); rg != nil {
		owner, err := r.open(rg)
		if err != nil {
			return nil, err
		}
		c, err := r.planMerge(owner, r.ranges)
		if err != nil {
			return nil, err
		}
		if c != nil {
			direct = c.direct
			direct.AndNot(c.mayDiffer)
		}
	}
	if file.direct == nil {
		file.direct = map[*sstable.Group]column.Bitmap{}
	}
	file.direct[g] = direct
	return direct, nil
}

type pageSource struct {
	reader *reader
	page   *projectedPage
	live   column.Bitmap
}

func (s *pageSource) chunk(col int) *sstable.Chunk {
	return s.page.Find(s.reader.request.Columns[col].Qualifier)
}

func (s *pageSource) vector(col int) (*column.Vector, error) {
	return s.chunk(col).Vector(&s.reader.access)
}

func (s *pageSource) stats(col int) *column.Stats { return &s.chunk(col).Stats }

// keys finds only those of the live rows, since each is in another group.
func (s *pageSource) keys() (*column.Vector, error) {
	keys := make([]string, s.page.Rows)
	err := s.page.Origins(s.live, &s.reader.access, func(row int, g *sstable.Group, position int) error {
		all, err := g.Keys(&s.reader.access)
		if err == nil {
			keys[row] = all.At(position)
		}
		return err
	})
	return &column.Vector{Stats: column.Stats{Rows: len(keys), Count: len(keys)}, Plain: column.NewStrings(keys)}, err
}
