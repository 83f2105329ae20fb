package window

import (
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
)

// folder computes an aggregate over a frame that slides forwards, at a constant cost for each row on average. It cuts the
// frame in two. For the older part it keeps the result from each row to the cut, and for the newer part one running result.
// When the frame's start passes the cut, the newer part becomes the older. With sums, and the frame at rows 1 to 4:
//
//	values  5   1  2 | 3  4
//	older   8   3  2
//	newer              7        the result is 3 + 7
type folder struct {
	*plan.Aggregation
	values []value.Value

	frame  span
	cut    int32
	older  []value.Value // by row, back from the cut
	newer  value.Value
	list   []byte // of a Collect; only ever appended to
	result value.Value
}

func newFolder(a *plan.Aggregation, values []value.Value) *folder {
	return &folder{Aggregation: a, values: values}
}

// one returns the result for a single row.
func (f *folder) one(row int32) value.Value {
	if v := f.values[row]; f.Fold != plan.Count || v.IsNull() {
		return v
	}
	return value.Int(1)
}

func (f *folder) combine(a, b value.Value) value.Value {
	switch {
	case f.Fold != plan.Count && f.Fold != plan.Sum:
		if f.Prefers(b, a) {
			return b
		}
		return a
	case a.IsNull():
		return b
	case b.IsNull():
		return a
	}
	return value.Accumulate(a, b)
}

func (f *folder) over(frame span) value.Value {
	switch {
	case frame == f.frame:
	case f.Fold == plan.Collect:
		f.result = f.collect(frame)
	default:
		f.result = f.slide(frame)
	}
	if f.frame = frame; f.Fold == plan.Count && f.result.IsNull() {
		return value.Int(0)
	}
	return f.result
}

func (f *folder) slide(frame span) value.Value {
	from := f.frame.end
	if frame.start > f.cut || frame.start < f.frame.start || frame.end < from {
		from = frame.end
		f.cut, f.older, f.newer = frame.end, append(f.older[:0], value.Null), value.Null
		for row := frame.end - 1; row >= frame.start; row-- {
			f.older = append(f.older, f.combine(f.one(row), f.older[len(f.older)-1]))
		}
	}
	for row := from; row < frame.end; row++ {
		f.newer = f.combine(f.newer, f.one(row))
	}
	if frame.start == f.cut {
		return f.newer
	}
	return f.combine(f.older[f.cut-frame.start], f.newer)
}

// collect returns a list. While the frame only grows, each is the start of the next, and they share their memory.
func (f *folder) collect(frame span) value.Value {
	from := f.frame.end
	if frame.start != f.frame.start || frame.end < from {
		from, f.list = frame.start, nil
	}
	for _, v := range f.values[from:frame.end] {
		if !v.IsNull() {
			f.list = v.AppendItem(f.list)
		}
	}
	if len(f.list) == 0 {
		return value.Null
	}
	return value.String(codec.String(f.list))
}
