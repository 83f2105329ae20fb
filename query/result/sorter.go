package result

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// Sorter keeps the rows that come first in a plan's order, as many as its OFFSET and LIMIT need. One goroutine uses it.
//
// It lets twice that many gather and then cuts them down. The last one kept is the bar that later rows must beat.
type Sorter struct {
	plan    *plan.Plan
	raise   Raise
	keep    int
	eager   bool // a key after the first can fail, so each row's keys must all be computed
	records []record
	bytes   int64
	bar     []value.Value
	reaches *plan.Expr // the bar as a condition, once it has been needed
	ranks   []value.Value
	encoded []byte

	spareRanks []value.Value
	spareBytes []byte
}

type record struct {
	digest int64 // of the first rank
	ranks  []value.Value
	row    string
}

func (r *record) size() int64 {
	size := 2*48 + len(r.row) // in a list that may be half empty
	for _, rank := range r.ranks {
		size += rank.Size()
	}
	return int64(size)
}

// NewSorter returns an empty sorter.
func NewSorter(p *plan.Plan, raise Raise) *Sorter {
	s := &Sorter{plan: p, raise: raise, keep: int(p.Offset + p.Limit), ranks: make([]value.Value, len(p.Sort))}
	if p.Distinct {
		s.keep = plan.NoLimit
	}
	for i, key := range p.Sort {
		s.eager = s.eager || (i > 0 && key.Expr.Fallible)
	}
	return s
}

// Bytes is about the memory that the sorter holds.
func (s *Sorter) Bytes() int64 { return s.bytes }

// AddRow offers one row, or returns the failure of one of its keys.
func (s *Sorter) AddRow(row plan.Row) value.Value {
	order := 0
	for i := range s.plan.Sort {
		key := &s.plan.Sort[i]
		if s.ranks[i] = key.Rank(row); s.ranks[i].Failed() {
			return s.ranks[i]
		}
		if s.bar != nil && order == 0 {
			order = key.Compare(s.ranks[i], s.bar[i])
		}
		if order > 0 && !s.eager {
			break
		}
	}
	if order <= 0 {
		s.encoded = AppendRow(s.encoded[:0], s.plan, row, s.raise)
		s.admit(s.ranks, codec.String(s.encoded))
	}
	return value.Null
}

// carve returns room for count elements. If no record will be dropped, many share an allocation.
func carve[T any](s *Sorter, slab *[]T, count int) []T {
	const mostRecords, mostElements = 256, 8 << 10
	if len(*slab) < count {
		length := count
		if s.keep >= plan.NoLimit {
			length = max(count, min(count*min(len(s.records), mostRecords), mostElements))
		}
		*slab = make([]T, length)
	}
	room := (*slab)[:count:count]
	*slab = (*slab)[count:]
	return room
}

// admit copies what it is given.
func (s *Sorter) admit(ranks []value.Value, row string) {
	kept := record{ranks: carve(s, &s.spareRanks, len(ranks)), row: codec.String(append(carve(s, &s.spareBytes, len(row))[:0], row...))}
	for i, rank := range ranks {
		kept.ranks[i] = rank.Clone()
	}
	if len(ranks) > 0 {
		kept.digest = s.plan.Sort[0].Digest(ranks[0])
	}
	if len(s.records) == cap(s.records) {
		s.records = slices.Grow(s.records, len(s.records)) // append would copy a long list far more often
	}
	s.records, s.bytes = append(s.records, kept), s.bytes+kept.size()
	if len(s.records) > 2*s.keep {
		s.Sort()
	}
}

func (s *Sorter) compare(a, b record) int {
	if a.digest != b.digest {
		return cmp.Compare(a.digest, b.digest)
	}
	for i := range a.ranks {
		if order := s.plan.Sort[i].Compare(a.ranks[i], b.ranks[i]); order != 0 {
			return order
		}
	}
	return 0
}

// Sort orders the rows and drops those that cannot be in the result. It must come before Merge, Rows and Records.
func (s *Sorter) Sort() {
	s.records = sortRecords(s.records, s.compare)
	s.cut()
}

func (s *Sorter) cut() {
	if len(s.records) < s.keep || s.keep == 0 {
		return
	}
	for _, dropped := range s.records[s.keep:] {
		s.bytes -= dropped.size()
	}
	s.records = slices.Delete(s.records, s.keep, len(s.records))
	s.bar, s.reaches = s.records[s.keep-1].ranks, nil
}

// AddBatch offers the rows of mask, which it changes. If it returns a failure, the frame stands on the row that failed.
func (s *Sorter) AddBatch(f *vector.Frame, mask column.Bitmap) value.Value {
	if !s.eager || s.laterKeysSucceed(f, mask) {
		if s.reaches == nil && s.bar != nil {
			s.reaches = plan.Reaches(s.plan.Sort, s.bar)
		}
		if s.reaches != nil {
			mask.Or(f.Filter(s.reaches, mask))
		}
		f.KeepLeading(&s.plan.Sort[0], mask, s.keep)
	}
	before := len(s.records)
	for range f.Each(mask) {
		if failure := s.AddRow(f); failure.Failed() {
			return failure
		}
	}
	if len(s.records) != before && len(s.records) >= s.keep && s.keep <= f.Rows()/64 {
		s.Sort()
	}
	return value.Null
}

// laterKeysSucceed reports whether a row can be dropped by its first key without hiding a failure of another.
func (s *Sorter) laterKeysSucceed(f *vector.Frame, mask column.Bitmap) bool {
	return !slices.ContainsFunc(s.plan.Sort[1:], func(key plan.SortKey) bool {
		return key.Expr.Fallible && f.Numbers(key.Expr, mask).Odd != nil
	})
}

// Merge takes the rows of another worker, and keeps the order.
func (s *Sorter) Merge(other *Sorter) {
	own, theirs := len(s.records), other.records
	s.records, s.bytes = append(s.records, theirs...), s.bytes+other.bytes
	for len(theirs) > 0 {
		if last := own + len(theirs) - 1; own > 0 && s.compare(s.records[own-1], theirs[len(theirs)-1]) > 0 {
			s.records[last], own = s.records[own-1], own-1
		} else {
			s.records[last], theirs = theirs[len(theirs)-1], theirs[:len(theirs)-1]
		}
	}
	other.records, other.bytes = nil, 0
	s.cut()
}

// Rows yields the encoded rows in order, many at a time. Under DISTINCT it leaves out repeats.
func (s *Sorter) Rows() iter.Seq[string] {
	const atOnce = 256 // they are scattered in memory, and copying several in one loop overlaps the cache misses
	return func(yield func(string) bool) {
		seen := map[string]bool{}
		rows := make([]string, 0, min(atOnce, len(s.records)))
		bytes := 0
		for i, r := range s.records {
			if !seen[r.row] {
				rows, bytes = append(rows, r.row), bytes+len(r.row)
			}
			if s.plan.Distinct {
				seen[r.row] = true
			}
			if len(rows) == atOnce || bytes >= batchBytes || i == len(s.records)-1 {
				if !yield(strings.Join(rows, "")) {
					return
				}
				rows, bytes = rows[:0], 0
			}
		}
	}
}

// Records yields the rows with their ranks, encoded for another node. Each record is valid until the next.
func (s *Sorter) Records() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, r := range s.records {
			s.encoded = s.encoded[:0]
			for _, rank := range r.ranks {
				s.encoded = rank.Append(s.encoded)
			}
			if s.encoded = codec.AppendText(s.encoded, r.row); !yield(s.encoded) {
				return
			}
		}
	}
}

// MergeRecord reads and adds one record that Records yielded under the same plan. It fails the reader if it cannot.
func (s *Sorter) MergeRecord(r *codec.Reader) {
	for i := range s.ranks {
		s.ranks[i] = value.Read(r)
	}
	if row := r.Text(); r.Err() == nil {
		s.admit(s.ranks, row)
	}
}
