package scan

import (
	"iter"
	"slices"
	"sort"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// This file cuts a view into morsels. It reads the footers of files and the directories of projections, and no chunk unless
// a projection is to find rows.
//
// Take a family whose memtable has a few rows, and whose one file has groups with chunks from a to m and loose rows from n
// to z. The row groups are one slice of the memtable, which ranks first, and then the file's groups. Those are bundled
// into morsels. The range from n to z is cut into further morsels, one for each looseMorselBytes of row blocks, which yield
// only the rows that no row group owns.
//
// An ordered scan instead cuts all its keys into ranges, at the first key of each row group, so that morsels follow the keys.

// looseMorselBytes is how much of a file's row blocks one morsel reads.
const looseMorselBytes = 512 << 10

// planner cuts the layers into row groups, and notes the keys at which to cut loose rows into morsels.
type planner struct {
	*reader
	hull      model.Range
	rowGroups int
	cuts      []string
	owners    []*rowGroup // to be read in any order
}

func (r *reader) plan() error {
	p := &planner{reader: r, hull: model.Range{Start: r.ranges[0].Start, End: r.ranges[len(r.ranges)-1].End}}
	for _, f := range r.families {
		for age, l := range f.stack.Layers {
			if err := p.addLayer(f, age, l); err != nil {
				return err
			}
		}
	}
	var covered []model.Range
	for _, f := range r.families[:r.drivers] {
		// The oldest layer has the most rows, and the closest together. Those of a new one, coming first, would make grouping
		// take its keys to be sparse.
		for _, s := range slices.SortedStableFunc(slices.Values(f.stores), func(a, b *store) int { return b.age - a.age }) {
			covered = append(covered, s.loose...)
			if err := p.addMorsels(f, s); err != nil {
				return err
			}
		}
	}
	if r.request.Ordered {
		covered = []model.Range{p.hull}
	}
	p.bundleOwners()
	p.addSlices(model.MergeRanges(covered))
	if r.request.Ordered && r.request.Reverse {
		slices.Reverse(r.morsels)
	}
	return nil
}

func (p *planner) addLayer(f *familyPlan, age int, l family.Layer) error {
	first := len(f.stores)
	if l.Memtable != nil {
		p.addMemtable(f, &store{age: age, bounds: p.hull, memtable: l.Memtable, hasTombstones: l.Memtable.HasTombstones()})
	}
	if l.Run != nil {
		for _, file := range l.Run.Overlapping(layer.Rows(p.hull)) {
			if err := p.addFile(f, age, file); err != nil {
				return err
			}
		}
	}
	var rowGroups []*rowGroup
	for _, s := range f.stores[first:] {
		rowGroups = append(rowGroups, s.rowGroups...)
	}
	if len(rowGroups) > 0 {
		f.byLayer = append(f.byLayer, rowGroups)
	}
	return nil
}

// meets reports whether a wanted row may lie from first to last.
func (s *Scan) meets(first, last string) bool {
	i := sort.Search(len(s.ranges), func(i int) bool { return s.ranges[i].End == "" || s.ranges[i].End > first })
	return i < len(s.ranges) && s.ranges[i].Start <= last
}

func (p *planner) addFile(f *familyPlan, age int, file *family.File) (err error) {
	if !p.meets(file.Bounds.Start.Row, file.Bounds.End.Row) {
		return nil
	}
	s := &store{age: age, bounds: file.Bounds.RowRange().Intersect(p.hull), hasTombstones: file.Tombstones > 0}
	if s.file, err = file.Reader(); err != nil {
		return err
	}
	f.stores, s.loose = append(f.stores, s), s.file.LooseRanges(s.bounds)
	groups := s.file.Groups(s.bounds)
	if done, err := p.projectWhole(f, s, len(groups)); done || err != nil {
		return err
	}
	rowGroups := make([]rowGroup, len(groups))
	s.rowGroups = make([]*rowGroup, 0, len(groups))
	for i, g := range groups {
		if !g.Loose() && p.meets(g.First, g.Last) {
			rowGroups[i].first, rowGroups[i].last, rowGroups[i].stored = g.First, g.Last, g
			p.addRowGroup(f, s, &rowGroups[i])
		}
	}
	for _, keys := range s.loose {
		start, end, err := file.Offsets(layer.Rows(keys))
		for at := start + looseMorselBytes; at < end && err == nil; at += looseMorselBytes {
			var row string
			row, _, err = s.file.RowAt(at)
			p.cuts = append(p.cuts, row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) addRowGroup(f *familyPlan, s *store, added *rowGroup) {
	added.family, added.store, added.rank = f, s, p.rowGroups
	s.rowGroups, p.rowGroups = append(s.rowGroups, added), p.rowGroups+1
}

// addMemtable makes row groups of a memtable, unless its rows are better merged with those of files in the row layout.
func (p *planner) addMemtable(f *familyPlan, s *store) {
	f.stores = append(f.stores, s)
	if s.memtable.Chunks() == 0 {
		return
	}
	cuts := p.memtableCuts(s.memtable)
	if f.stack.Family.Layout == model.LayoutRow && len(family.Files(f.stack.Layers)) > 0 {
		s.loose, p.cuts = []model.Range{p.hull}, append(p.cuts, cuts...)
		return
	}
	for keys := range cutAt(p.hull, cuts) {
		if last := layer.Rows(keys).End.Row; p.meets(keys.Start, last) {
			p.addRowGroup(f, s, &rowGroup{first: keys.Start, last: last, cells: &memtableRows{ranges: clip(p.ranges, keys)}})
		}
	}
}

// addMorsels plans to read each of a store's row groups, unless a projection shows that it is not needed.
func (p *planner) addMorsels(f *familyPlan, s *store) error {
	if err := p.useProjection(f, s); err != nil {
		return err
	}
	for _, rg := range s.rowGroups {
		switch {
		case p.request.Ordered:
			p.cuts = append(p.cuts, rg.first)
		case rg.isolated && rg.chosen == nil:
			p.counts.BlocksSkipped++
		case !p.repeatsEarlier(rg):
			p.owners = append(p.owners, rg)
		}
	}
	return nil
}

// bundleOwners makes morsels of the owners. They start large, since handing one out costs about as much as a simple row group
// does, and end ever smaller, so that the cores finish together.
func (p *planner) bundleOwners() {
	const mostRowGroups = 8
	turns := 4 * sched.Cores()
	last := p.owners[max(0, len(p.owners)-2*turns):]
	slices.SortStableFunc(last, func(a, b *rowGroup) int { return b.estimatedRows() - a.estimatedRows() })
	for left := p.owners; len(left) > 0; {
		count := min(max(1, len(left)/turns), mostRowGroups)
		p.morsels, left = append(p.morsels, morsel{rowGroups: left[:count]}), left[count:]
	}
}

// repeatsEarlier reports whether a row group has just the rows of one in the first family or the one before its own, and so
// owns none.
func (p *planner) repeatsEarlier(later *rowGroup) bool {
	if later.family.number == 0 || later.stored == nil {
		return false
	}
	for _, number := range [...]int{later.family.number - 1, 0} {
		for earlier := range p.families[number].rowGroupsBetween(later.first, later.first) {
			if earlier.stored != nil && earlier.stored.SameRows(later.stored) {
				return true
			}
		}
	}
	return false
}

// addSlices makes morsels of sorted, disjoint ranges.
func (p *planner) addSlices(ranges []model.Range) {
	slices.Sort(p.cuts)
	for _, whole := range ranges {
		for keys := range cutAt(whole, p.cuts) {
			if len(clip(p.ranges, keys)) > 0 {
				p.morsels = append(p.morsels, morsel{keys: &keys})
			}
		}
	}
}

// cutAt yields the parts of a range that lie between sorted cuts.
func cutAt(keys model.Range, cuts []string) iter.Seq[model.Range] {
	return func(yield func(model.Range) bool) {
		for _, cut := range cuts[sort.SearchStrings(cuts, keys.Start):] {
			if !keys.Contains(cut) {
				break
			}
			if cut > keys.Start && !yield(model.Range{Start: keys.Start, End: cut}) {
				return
			}
			keys.Start = cut
		}
		yield(keys)
	}
}
