package window

import (
	"slices"
	"sort"
	"sync"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// stretch is the rows of some whole partitions, numbered from zero. Peers are rows that the window's order leaves tied.
type stretch struct {
	node       *plan.Node
	stack      *vector.Stack
	rows       []int32       // their numbers in the stack
	partitions []span        // by row
	peers      func() []span // by row
	goOn       func() bool
}

// span is the rows from start up to but not including end.
type span struct{ start, end int32 }

func newStretch(n *plan.Node, stack *vector.Stack, rows []int32, goOn func() bool) *stretch {
	s, starts := &stretch{node: n, stack: stack, rows: rows, goOn: goOn}, column.NewBitmap(len(rows))
	s.partitions = s.runs(n.Exprs, starts)
	s.peers = sync.OnceValue(func() []span { return s.runs(expr.Exprs(n.Order), starts) })
	return s
}

func columnOf(stack *vector.Stack, e *expr.Expr) vector.Column {
	if e.Op == expr.Const {
		return vector.Column{At: func(int) value.Value { return e.Value }}
	}
	return stack.Of(e)
}

// values returns the value that an expression has in each row.
func (s *stretch) values(e *expr.Expr) []value.Value {
	kind, values := e.Type.Kind(), make([]value.Value, 0, len(s.rows))
	for rows := range slices.Chunk(s.rows, vector.WindowRows) { // fetched together, their misses of the cache overlap
		c := columnOf(s.stack, e).Select(rows, nil)
		for i := range rows {
			values = append(values, c.Value(kind, i))
		}
	}
	return values
}

// runs adds to starts each row in which some key changes, and returns the run that each row is then in.
func (s *stretch) runs(keys []*expr.Expr, starts column.Bitmap) []span {
	for _, key := range keys {
		if c := columnOf(s.stack, key); c.Ranked(key.Type.Kind()) {
			s.markSlots(c.Vector, starts)
			continue
		}
		values := s.values(key)
		for i := 1; i < len(values); i++ {
			if values[i].Compare(values[i-1]) != 0 {
				starts.Set(i)
			}
		}
	}
	runs, start := make([]span, len(s.rows)), 0
	for end := 1; end <= len(runs); end++ {
		if end == len(runs) || starts.Has(end) {
			for run := (span{int32(start), int32(end)}); start < end; start++ {
				runs[start] = run
			}
		}
	}
	return runs
}

func (s *stretch) markSlots(v *column.Vector, starts column.Bitmap) {
	slots := make([]int64, len(s.rows))
	v.SlotsAt(slots, s.rows)
	for i := 1; i < len(slots); i++ {
		if has := v.Has(int(s.rows[i])); has != v.Has(int(s.rows[i-1])) || (has && slots[i] != slots[i-1]) {
			starts.Set(i)
		}
	}
}

func (s *stretch) compute(call *plan.WindowCall) results {
	switch call.Function {
	case plan.Shifted:
		return s.shifted(call.Args[0], columnOf(s.stack, call.Args[1]), call.Args[2])
	case plan.Nth:
		return s.nth(s.frames(&call.Frame), call.Args[0], call.Args[1].Value.Int())
	case plan.Folded:
		return s.folded(s.frames(&call.Frame), &call.Aggregation)
	}
	places := s.places(call.Function)
	return func(first, count int) vector.Column {
		return vector.Column{Vector: column.Numbers(places[first:first+count], 0, 1, int64(len(places)), nil)}
	}
}

func (s *stretch) places(f plan.WindowFunction) []int64 {
	places := make([]int64, len(s.rows))
	var peers []span
	if f != plan.RowNumber {
		peers = s.peers()
	}
	for row, p := range s.partitions {
		switch {
		case f == plan.RowNumber:
			places[row] = int64(row+1) - int64(p.start)
		case f == plan.LastRank:
			places[row] = int64(peers[row].end - p.start)
		case f == plan.Rank || row == int(p.start):
			places[row] = int64(peers[row].start - p.start + 1)
		case row == int(peers[row].start):
			places[row] = places[row-1] + 1
		default:
			places[row] = places[row-1]
		}
	}
	return places
}

func (s *stretch) shifted(e *expr.Expr, distances vector.Column, otherwise *expr.Expr) results {
	const noDistance, noRow = -2, -1
	picks := make([]int32, len(s.rows))
	for row, p := range s.partitions {
		distance := distances.Value(value.KindNumber, int(s.rows[row]))
		switch ahead := distance.Int(); {
		case distance.IsNull():
			picks[row] = noDistance
		case ahead < int64(int(p.start)-row) || ahead >= int64(int(p.end)-row):
			picks[row] = noRow
		default:
			picks[row] = s.rows[row+int(ahead)]
		}
	}
	picked := s.picked(e, picks)
	if otherwise.Op == expr.Const && otherwise.Value.IsNull() {
		return picked
	}
	return func(first, count int) vector.Column {
		c, defaults, values := picked(first, count), columnOf(s.stack, otherwise), make([]value.Value, count)
		for i := range values {
			if values[i] = c.Value(e.Type.Kind(), i); picks[first+i] == noRow {
				values[i] = defaults.Value(e.Type.Kind(), int(s.rows[first+i]))
			}
		}
		return vector.Packed(values)
	}
}

// picked takes each result from a row of the stack. A negative one gives NULL.
func (s *stretch) picked(e *expr.Expr, picks []int32) results {
	return func(first, count int) vector.Column {
		return columnOf(s.stack, e).Select(picks[first:first+count], nil)
	}
}

func (s *stretch) nth(frame func(row int) span, e *expr.Expr, place int64) results {
	picks := slices.Repeat([]int32{-1}, len(s.rows))
	for row := 0; row < len(picks) && s.continues(row); row++ {
		switch f := frame(row); {
		case max(place, -place) > int64(f.end-f.start):
		case place < 0:
			picks[row] = s.rows[f.end+int32(place)]
		default:
			picks[row] = s.rows[f.start+int32(place)-1]
		}
	}
	return s.picked(e, picks)
}

func (s *stretch) continues(row int) bool { return row%256 != 255 || s.goOn() }

func (s *stretch) folded(frame func(row int) span, a *plan.Aggregation) results {
	if totals := s.runningTotals(frame, a); totals != nil {
		return totals
	}
	values := s.values(a.Arg)
	over := newFolder(a, values).over
	if a.Fold == plan.Exact || (a.Fold == plan.Sum && a.Type() == value.Float) {
		over = newFloatSum(a, values).over
	}
	folded := make([]value.Value, len(values))
	for row := 0; row < len(folded) && s.continues(row); row++ {
		folded[row] = over(frame(row))
	}
	return func(first, count int) vector.Column { return vector.Packed(folded[first : first+count]) }
}

// frames returns each row's frame. Neither end of it ever moves back from one row to the next.
func (s *stretch) frames(f *plan.Frame) func(row int) span {
	start, end := s.bound(f.Rows, &f.Start, 0), s.bound(f.Rows, &f.End, 1)
	return func(row int) span {
		first := start(row)
		return span{first, max(first, end(row))}
	}
}

// edge returns where a span starts or, if past is 1, where it ends.
func (p span) edge(past int) int32 {
	if past == 1 {
		return p.end
	}
	return p.start
}

// bound returns an edge of each row's frame.
func (s *stretch) bound(counting bool, b *plan.Bound, past int) func(row int) int32 {
	switch {
	case b.Unbounded:
		return func(row int) int32 { return s.partitions[row].edge(past) }
	case counting:
		return func(row int) int32 {
			return int32(min(max(int64(row+past)+b.Rows, int64(s.partitions[row].start)), int64(s.partitions[row].end)))
		}
	}
	peers := s.peers()
	if b.Key == nil {
		return func(row int) int32 { return peers[row].edge(past) }
	}
	keys, reaches, order := s.values(b.Key), s.values(b.Reach), s.node.Order[0]
	return func(row int) int32 {
		if reaches[row].IsNull() {
			return peers[row].edge(past)
		}
		p := s.partitions[row]
		keys := keys[p.start:p.end]
		return p.start + int32(sort.Search(len(keys), func(other int) bool {
			switch position := keys[other].Compare(reaches[row]); {
			case keys[other].IsNull():
				return !order.NullsFirst
			case order.Descending:
				return -position >= past
			default:
				return position >= past
			}
		}))
	}
}
