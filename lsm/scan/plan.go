package scan

import (
	"iter"
	"math"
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
		if err := p.addFamily(f); err != nil {
			return err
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

// addFamily ranks a family's layers from new to old, so that a row's owner has its newest values. Layers that have none of the
// wanted columns can only show that a row exists. They rank last, the oldest first, so that updates to other columns mask nothing.
func (p *planner) addFamily(f *familyPlan) error {
	f.masked = f.stack.Family.Rule.Expires()
	var lacking []int
	for age, l := range f.stack.Layers {
		f.masked = f.masked || l.Frozen != nil
		lacks, err := p.lacks(l, f.qualifiers)
		if lacks {
			lacking = append(lacking, age)
		} else if err == nil {
			err = p.addLayer(f, store{age: age})
		}
		if err != nil {
			return err
		}
	}
	for _, age := range slices.Backward(lacking) {
		if err := p.addLayer(f, store{age: age, lacking: true}); err != nil {
			return err
		}
	}
	f.masked = f.masked || slices.ContainsFunc(f.stores, func(s *store) bool { return s.hasTombstones })
	f.relateFiles()
	return nil
}

// files returns those of a layer that may bear on a wanted row.
func (p *planner) files(l family.Layer) (files []*family.File) {
	if l.Run != nil {
		for _, file := range l.Run.Overlapping(layer.Rows(p.hull)) {
			if p.meets(file.Bounds.Start.Row, file.Bounds.End.Row) {
				files = append(files, file)
			}
		}
	}
	return files
}

// lacks reports whether a layer surely has none of the qualifiers in the wanted rows.
func (p *planner) lacks(l family.Layer, qualifiers []string) (bool, error) {
	if l.Memtable != nil {
		held, listed := l.Memtable.Qualifiers()
		return !slices.ContainsFunc(qualifiers, func(q string) bool { return !listed || slices.Contains(held, q) }), nil
	}
	for _, file := range p.files(l) {
		reader, err := file.Reader()
		if err != nil || (file.Cells > 0 && slices.ContainsFunc(qualifiers, func(q string) bool { return !reader.Lacks(q) })) {
			return false, err
		}
	}
	return true, nil
}

// addLayer adds a store, like the one given, for each of a layer's files or for its memtable.
func (p *planner) addLayer(f *familyPlan, like store) error {
	first, l := len(f.stores), f.stack.Layers[like.age]
	if s := like; l.Memtable != nil {
		s.bounds, s.memtable, s.hasTombstones = p.hull, l.Memtable, l.Memtable.HasTombstones()
		if err := p.addMemtable(f, &s); err != nil {
			return err
		}
	}
	for _, file := range p.files(l) {
		if err := p.addFile(f, new(like), file); err != nil {
			return err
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

// addStore reports whether the store's rows are to be read. If not, at most its tombstones matter.
func (p *planner) addStore(f *familyPlan, s *store) bool {
	read := !s.lacking || p.wantsEmptyRows()
	if read || s.hasTombstones {
		f.stores = append(f.stores, s)
	}
	return read
}

func (p *planner) addFile(f *familyPlan, s *store, file *family.File) (err error) {
	s.bounds, s.hasTombstones = file.Bounds.RowRange().Intersect(p.hull), file.Tombstones > 0
	s.oldest, s.newest = file.Oldest, file.Newest
	if s.file, err = file.Reader(); err != nil || !p.addStore(f, s) {
		return err
	}
	s.loose = s.file.LooseRanges(s.bounds)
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
func (p *planner) addMemtable(f *familyPlan, s *store) error {
	if !p.addStore(f, s) || s.memtable.Chunks() == 0 {
		return nil
	}
	s.newest = math.MaxInt64
	cuts := p.memtableCuts(s.memtable)
	if inRows, err := p.storedInRows(f.stack); inRows || err != nil {
		s.loose, p.cuts = []model.Range{p.hull}, append(p.cuts, cuts...)
		return err
	}
	for keys := range cutAt(p.hull, cuts) {
		if last := layer.Rows(keys).End.Row; p.meets(keys.Start, last) {
			p.addRowGroup(f, s, &rowGroup{first: keys.Start, last: last, cells: &memtableRows{ranges: clip(p.ranges, keys)}})
		}
	}
	return nil
}

// storedInRows reports whether the oldest run, which is most of a family, has wanted rows and no chunks for them.
func (p *planner) storedInRows(stack *family.Stack) (bool, error) {
	files := p.files(stack.Layers[len(stack.Layers)-1])
	for _, file := range files {
		if reader, err := file.Reader(); err != nil || reader.HasGroups() {
			return false, err
		}
	}
	return len(files) > 0, nil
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
			if earlier.stored != nil && !earlier.family.masked && earlier.stored.SameRows(later.stored) {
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
