package scan

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/memtable"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
	"github.com/tartandb/tartan/sstable"
)

// familyPlan is what a scan knows of one family's layers within its ranges.
type familyPlan struct {
	number     int // in Scan.families
	stack      *family.Stack
	rows       int64         // roughly
	qualifiers []string      // the wanted ones, sorted and distinct
	byLayer    [][]*rowGroup // for each layer that has row groups, by rank, its row groups in order of key
	stores     []*store
	masked     bool // a tombstone or an age rule may hide some of its rows

	lostToMemtables, lostToRuns atomic.Int64 // nanoseconds; see cost.go
}

// store is one file or memtable.
type store struct {
	age           int // its layer's position in the stack
	bounds        model.Range
	file          *sstable.Reader
	memtable      *memtable.Snapshot
	rowGroups     []*rowGroup
	loose         []model.Range // where it may have cells that are in no row group
	hasTombstones bool
	lacking       bool // its layer has none of the wanted qualifiers

	// For a file, the family's others within the scan's ranges, by rank. Those below are of layers that have a wanted qualifier.
	// A row may span two files of one layer.
	above, below   []*sstable.Reader
	oldest, newest int64 // bound its timestamps; a memtable with rows may have any
	// newestBelow bounds those of the layers below that have a wanted qualifier. It is math.MaxInt64 unless each of the files
	// below has only later ones than the layers under it.
	newestBelow int64
}

// relateFiles tells each store what ranks above and below it.
func (f *familyPlan) relateFiles() {
	files, wanted := make([]*sstable.Reader, 0, len(f.stores)), 0
	for _, s := range f.stores {
		if s.above = files; s.file != nil {
			files = append(files, s.file)
		}
		if !s.lacking {
			wanted = len(files)
		}
	}
	var newest, newestBelow int64
	for i, s := range slices.Backward(f.stores) {
		if i+1 < len(f.stores) && s.age != f.stores[i+1].age {
			newestBelow = newest
		}
		if !s.lacking {
			s.below, s.newestBelow, newest = files[min(len(s.above)+1, wanted):wanted], newestBelow, max(newest, s.newest)
			if s.oldest < newestBelow {
				newest, newestBelow = math.MaxInt64, math.MaxInt64
			}
		}
	}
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
			byName[name] = &familyPlan{stack: stack, rows: storedRows(stack)}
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
	s.orderFamilies()
	return nil
}

// orderFamilies puts the families with wanted columns first, and of each kind the fullest, which leaves the others few
// rows to own.
func (s *Scan) orderFamilies() {
	slices.SortStableFunc(s.families[min(1, len(s.request.Conditions)):], func(a, b *familyPlan) int {
		return cmp.Or(cmp.Compare(min(1, len(b.qualifiers)), min(1, len(a.qualifiers))), cmp.Compare(b.rows, a.rows))
	})
	for i, f := range s.families {
		f.number = i
	}
}

func storedRows(stack *family.Stack) (rows int64) {
	for _, file := range family.Files(stack.Layers) {
		rows += file.Rows
	}
	return rows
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

// rowGroupsBetween yields the row groups that may hold a row from first to last, by rank.
func (f *familyPlan) rowGroupsBetween(first, last string) iter.Seq[*rowGroup] {
	return func(yield func(*rowGroup) bool) {
		for _, rowGroups := range f.byLayer {
			for _, p := range rowGroups[sort.Search(len(rowGroups), func(i int) bool { return rowGroups[i].last >= first }):] {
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
