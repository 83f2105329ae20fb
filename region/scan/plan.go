package scan

import (
	"iter"
	"slices"
	"sort"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/memtable"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
	"github.com/tartandb/tartan/sstable"
)

// looseMorselBytes is how much of a file's row blocks one morsel reads.
const looseMorselBytes = 512 << 10

// familyPlan is what a scan knows of one family's layers within its ranges.
type familyPlan struct {
	number     int // in Scan.families
	stack      *family.Stack
	qualifiers []string   // the wanted ones, sorted and distinct
	tracks     [][]*piece // for each layer that has pieces, from new to old, its pieces in order of key
	stores     []*store
}

// store is one file or memtable.
type store struct {
	age      int // its layer's position in the stack
	bounds   model.Range
	file     *sstable.Reader
	memtable *memtable.Snapshot
	pieces   []*piece
	loose    []model.Range // where it may have cells that are in no piece
	masks    bool          // it has tombstones
}

// cursor reads the store's loose cells.
func (s *store) cursor(access *layer.Access) layer.Cursor {
	if s.file != nil {
		return s.file.RowsCursor(new(sstable.Scratch), access)
	}
	return memtableCursor(s.memtable, access)
}

func memtableCursor(snapshot *memtable.Snapshot, access *layer.Access) *memtable.Cursor {
	cursor := new(memtable.Cursor)
	cursor.Reset(snapshot, access)
	return cursor
}

func (s *store) tombstones(access *layer.Access) layer.Tombstones {
	if s.file != nil {
		return s.file.Tombstones(new(sstable.Scratch), access)
	}
	return memtableCursor(s.memtable, access)
}

// chooseFamilies lists the families to read. With a condition, a row must be in that condition's family.
func (s *Scan) chooseFamilies() error {
	request := &s.request
	var names []string
	if len(request.Conditions) > 0 {
		names = append(names, s.leadingFamily())
	}
	for _, c := range request.Columns {
		names = append(names, c.Family)
	}
	if s.wantsEmptyRows() {
		for _, f := range s.view.Schema().Families {
			names = append(names, f.Name)
		}
	}
	byName := map[string]*familyPlan{}
	for _, name := range names {
		if byName[name] == nil {
			stack, err := s.view.Family(name)
			if err != nil {
				return err
			}
			byName[name] = &familyPlan{number: len(s.families), stack: stack}
			s.families = append(s.families, byName[name])
		}
	}
	for _, c := range request.Columns {
		f := byName[c.Family]
		if i, found := slices.BinarySearch(f.qualifiers, c.Qualifier); !found {
			f.qualifiers = slices.Insert(f.qualifiers, i, c.Qualifier)
		}
		s.familyOf = append(s.familyOf, f)
	}
	if s.drivers = len(s.families); len(request.Conditions) > 0 {
		s.drivers = 1
	}
	return nil
}

func (s *Scan) wantsEmptyRows() bool {
	return !s.request.SkipEmptyRows && len(s.request.Conditions) == 0
}

// leadingFamily returns the family of a condition: one that a projection serves, if there is one.
func (s *Scan) leadingFamily() string {
	for _, condition := range s.request.Conditions {
		c := s.request.Columns[condition.Column]
		if f, err := s.view.Schema().Family(c.Family); err == nil &&
			slices.ContainsFunc(f.Projections, func(p model.Projection) bool { return p.OrderBy[0] == c.Qualifier }) {
			return c.Family
		}
	}
	return s.request.Columns[s.request.Conditions[0].Column].Family
}

// planner cuts the layers into pieces, and notes the keys at which to cut loose rows into morsels.
type planner struct {
	*reader
	hull   model.Range
	pieces int
	cuts   []string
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
		for _, s := range f.stores {
			covered = append(covered, s.loose...)
			if err := p.addMorsels(f, s); err != nil {
				return err
			}
		}
	}
	if r.request.Ordered {
		covered = []model.Range{p.hull}
	}
	p.addSlices(model.MergeRanges(covered))
	if r.request.Ordered && r.request.Reverse {
		slices.Reverse(r.morsels)
	}
	return nil
}

func (p *planner) addLayer(f *familyPlan, age int, l family.Layer) error {
	first := len(f.stores)
	if l.Memtable != nil {
		p.addMemtable(f, &store{age: age, bounds: p.hull, memtable: l.Memtable, masks: l.Memtable.HasTombstones()})
	}
	if l.Run != nil {
		for _, file := range l.Run.Overlapping(layer.Rows(p.hull)) {
			if err := p.addFile(f, age, file); err != nil {
				return err
			}
		}
	}
	var track []*piece
	for _, s := range f.stores[first:] {
		track = append(track, s.pieces...)
	}
	if len(track) > 0 {
		f.tracks = append(f.tracks, track)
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
	s := &store{age: age, bounds: file.Bounds.RowRange().Intersect(p.hull), masks: file.Tombstones > 0}
	if s.file, err = file.Reader(); err != nil {
		return err
	}
	f.stores, s.loose = append(f.stores, s), s.file.LooseRanges(s.bounds)
	groups := s.file.Groups(s.bounds)
	pieces := make([]piece, len(groups))
	s.pieces = make([]*piece, 0, len(groups))
	for i, g := range groups {
		if !g.Loose() && p.meets(g.First, g.Last) {
			pieces[i].first, pieces[i].last, pieces[i].group = g.First, g.Last, g
			p.addPiece(f, s, &pieces[i])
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

func (p *planner) addPiece(f *familyPlan, s *store, added *piece) {
	added.family, added.store, added.rank = f, s, p.pieces
	s.pieces, p.pieces = append(s.pieces, added), p.pieces+1
}

// addMemtable makes pieces of a memtable, unless its rows are better merged with those of files in the row layout.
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
			p.addPiece(f, s, &piece{first: keys.Start, last: last, memory: &memoryRows{ranges: clip(p.ranges, keys)}})
		}
	}
}

// addMorsels makes a morsel of each of a store's pieces, unless a projection shows that it is not needed.
func (p *planner) addMorsels(f *familyPlan, s *store) error {
	if err := p.useProjection(f, s); err != nil {
		return err
	}
	for _, piece := range s.pieces {
		switch {
		case p.request.Ordered:
			p.cuts = append(p.cuts, piece.first)
		case piece.alone && piece.chosen == nil:
			p.counts.BlocksSkipped++
		case !p.repeatsEarlier(piece):
			p.morsels = append(p.morsels, morsel{piece: piece})
		}
	}
	return nil
}

// repeatsEarlier reports whether a piece has just the rows of one in the first family, and so owns none.
func (p *planner) repeatsEarlier(later *piece) bool {
	if later.family.number == 0 || later.group == nil {
		return false
	}
	for earlier := range p.families[0].piecesBetween(later.first, later.first) {
		if earlier.group != nil && earlier.group.SameRows(later.group) {
			return true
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

// piecesBetween yields the pieces that may hold a row from first to last, from new to old.
func (f *familyPlan) piecesBetween(first, last string) iter.Seq[*piece] {
	return func(yield func(*piece) bool) {
		for _, track := range f.tracks {
			for _, p := range track[sort.Search(len(track), func(i int) bool { return track[i].last >= first }):] {
				if p.first > last {
					break
				}
				if !yield(p) {
					return
				}
			}
		}
	}
}

// hides reports whether a rule hides a column's newest version, if it has this timestamp and lies in a layer of this age.
func (f *familyPlan) hides(age int, timestamp, now int64) bool {
	return f.stack.Family.Rule.Hides(0, timestamp, now) || slices.ContainsFunc(f.stack.Layers[:age], func(l family.Layer) bool {
		return l.Frozen != nil && l.Frozen.Rule.Hides(0, timestamp, l.Frozen.Clock)
	})
}
