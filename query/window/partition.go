package window

import (
	"sort"

	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
)

// partition is the rows of one partition, numbered from zero. Peers are rows that the window's order leaves tied.
type partition struct {
	window      *Window
	first, rows int
	peers       []span // by row
	goOn        func() bool
}

// span is the rows from start up to but not including end.
type span struct{ start, end int }

func (p *partition) values(e *expr.Expr) []value.Value {
	return p.window.lists[p.window.position(e)][p.first:][:p.rows]
}

func (p *partition) findPeers() {
	order := expr.Map(expr.Exprs(p.window.node.Order), p.window.position)
	p.peers = make([]span, p.rows)
	for start, end := 0, 1; start < p.rows; start, end = end, end+1 {
		for end < p.rows && p.window.same(order, p.first+start, p.first+end) {
			end++
		}
		for row := start; row < end; row++ {
			p.peers[row] = span{start, end}
		}
	}
}

func (p *partition) compute(call *plan.WindowCall, results []value.Value) {
	var result func(row int) value.Value
	switch call.Function {
	case plan.RowNumber:
		result = func(row int) value.Value { return value.Int(int64(row + 1)) }
	case plan.Rank:
		result = func(row int) value.Value { return value.Int(int64(p.peers[row].start + 1)) }
	case plan.LastRank:
		result = func(row int) value.Value { return value.Int(int64(p.peers[row].end)) }
	case plan.DenseRank:
		var rank int64
		result = func(row int) value.Value {
			if p.peers[row].start == row {
				rank++
			}
			return value.Int(rank)
		}
	case plan.Shifted:
		result = p.shifted(p.values(call.Args[0]), p.values(call.Args[1]), p.values(call.Args[2]))
	case plan.Nth:
		result = p.nth(p.frames(&call.Frame), p.values(call.Args[0]), call.Args[1].Value.Int())
	default:
		frame, values := p.frames(&call.Frame), p.values(call.Aggregation.Arg)
		over := newFolder(&call.Aggregation, values).over
		if call.Aggregation.Fold == plan.Sum && call.Aggregation.Type() == value.Float {
			over = newFloatSum(values).over
		}
		result = func(row int) value.Value { return over(frame(row)) }
	}
	for row := 0; row < p.rows && (row%256 != 255 || p.goOn()); row++ {
		results[row] = result(row)
	}
}

func (p *partition) shifted(values, distances, defaults []value.Value) func(row int) value.Value {
	return func(row int) value.Value {
		switch ahead := distances[row].Int(); {
		case distances[row].IsNull():
			return value.Null
		case ahead < int64(-row) || ahead >= int64(p.rows-row):
			return defaults[row]
		default:
			return values[row+int(ahead)]
		}
	}
}

func (p *partition) nth(frame func(row int) span, values []value.Value, place int64) func(row int) value.Value {
	return func(row int) value.Value {
		switch f := frame(row); {
		case max(place, -place) > int64(f.end-f.start):
			return value.Null
		case place < 0:
			return values[f.end+int(place)]
		default:
			return values[f.start+int(place)-1]
		}
	}
}

// frames returns each row's frame. Neither end of it ever moves back from one row to the next.
func (p *partition) frames(f *plan.Frame) func(row int) span {
	start, end := p.bound(f.Rows, &f.Start, 0), p.bound(f.Rows, &f.End, 1)
	return func(row int) span { return span{start(row), max(start(row), end(row))} }
}

// bound returns where a frame starts or, if past is 1, where it ends.
func (p *partition) bound(counting bool, b *plan.Bound, past int) func(row int) int {
	peers := func(row int) int { return [...]int{p.peers[row].start, p.peers[row].end}[past] }
	switch {
	case b.Unbounded:
		return func(int) int { return past * p.rows }
	case counting:
		return func(row int) int { return int(min(max(int64(row+past)+b.Rows, 0), int64(p.rows))) }
	case b.Key == nil:
		return peers
	}
	keys, reaches, order := p.values(b.Key), p.values(b.Reach), p.window.node.Order[0]
	return func(row int) int {
		if reaches[row].IsNull() {
			return peers(row)
		}
		return sort.Search(p.rows, func(other int) bool {
			switch position := keys[other].Compare(reaches[row]); {
			case keys[other].IsNull():
				return !order.NullsFirst
			case order.Descending:
				return -position >= past
			default:
				return position >= past
			}
		})
	}
}
