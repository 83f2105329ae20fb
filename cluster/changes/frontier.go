package changes

import (
	"cmp"
	"slices"
	"sort"

	"github.com/tartandb/tartan/model"
)

// uncopied is the time of keys that a copy has not reached.
const uncopied = -1

// frontier says, for each key of a range, up to what time its changes have been delivered.
//
// A stream of [a, z) that starts at time 100 has one span, a:100. When the region [m, t) has sent its changes through 140, there are
// three: a:100 m:140 t:100. It names no region, so it stays true whatever splits, merges or moves.
type frontier struct {
	spans []span // by start; neighbours differ in time
	end   string
}

// span reaches from its start to that of the next.
type span struct {
	start string
	time  int64
}

func newFrontier(keys model.Range, time int64) frontier {
	return frontier{[]span{{keys.Start, time}}, keys.End}
}

func (f *frontier) keys() model.Range { return model.Range{Start: f.spans[0].start, End: f.end} }

func (f *frontier) keysOf(i int) model.Range {
	if i+1 < len(f.spans) {
		return model.Range{Start: f.spans[i].start, End: f.spans[i+1].start}
	}
	return model.Range{Start: f.spans[i].start, End: f.end}
}

// find returns the span that holds a key of the range.
func (f *frontier) find(key string) int {
	return sort.Search(len(f.spans), func(i int) bool { return f.spans[i].start > key }) - 1
}

// overlapping returns the first span that holds some of keys, and the one after the last.
func (f *frontier) overlapping(keys model.Range) (from, to int) {
	return f.find(keys.Start), sort.Search(len(f.spans), func(i int) bool { return keys.End != "" && f.spans[i].start >= keys.End })
}

// bounds returns the lowest and the highest time among some keys of the range.
func (f *frontier) bounds(keys model.Range) (low, high int64) {
	from, to := f.overlapping(keys)
	low, high = f.spans[from].time, f.spans[from].time
	for _, s := range f.spans[from:to] {
		low, high = min(low, s.time), max(high, s.time)
	}
	return low, high
}

// before returns those of keys whose time is before the given one.
func (f *frontier) before(keys model.Range, time int64) (parts []model.Range) {
	for i, to := f.overlapping(keys); i < to; i++ {
		if f.spans[i].time < time {
			parts = append(parts, f.keysOf(i).Intersect(keys))
		}
	}
	return model.MergeRanges(parts)
}

// advance raises some keys of the range to a time, unless they are past it.
func (f *frontier) advance(keys model.Range, time int64) {
	if keys.Empty() {
		return
	}
	if f.cut(keys.Start); keys.End != f.end {
		f.cut(keys.End)
	}
	from, to := f.overlapping(keys)
	for i := from; i < to; i++ {
		f.spans[i].time = max(f.spans[i].time, time)
	}
	from, to = max(from-1, 0), min(to+1, len(f.spans))
	joined := slices.CompactFunc(f.spans[from:to], func(a, b span) bool { return a.time == b.time })
	f.spans = slices.Delete(f.spans, from+len(joined), to)
}

func (f *frontier) cut(key string) {
	if i := f.find(key); f.spans[i].start != key {
		f.spans = slices.Insert(f.spans, i+1, span{key, f.spans[i].time})
	}
}

// within returns the frontier of some of the keys.
func (f *frontier) within(keys model.Range) frontier {
	from, to := f.overlapping(keys)
	spans := slices.Clone(f.spans[from:to])
	spans[0].start = keys.Start
	return frontier{spans, keys.End}
}

// The most spans in a cursor. Every change has one, so theirs are short. A mark's can be longer, but must fit in a URL.
const (
	changeSpans = 17
	markSpans   = 129
)

// coarsen makes dst a frontier of at most an odd number of spans that is nowhere ahead of f, so a stream that resumes from it may
// repeat changes but misses none. The latest spans, which are those of the busiest regions, stay as they are, and each stretch
// between them takes its lowest time.
func (f *frontier) coarsen(dst *frontier, most int) {
	exactSpans := most / 2
	dst.spans, dst.end = dst.spans[:0], f.end
	if len(f.spans) <= most {
		dst.spans = append(dst.spans, f.spans...)
		return
	}
	latest := make([]int, 0, exactSpans+1) // by descending time
	for i, s := range f.spans {
		if len(latest) < exactSpans || s.time > f.spans[latest[exactSpans-1]].time {
			at, _ := slices.BinarySearchFunc(latest, s.time, func(j int, time int64) int { return cmp.Compare(time, f.spans[j].time) })
			latest = slices.Insert(latest, at, i)
			latest = latest[:min(len(latest), exactSpans)]
		}
	}
	stretch := false
	for i, s := range f.spans {
		exact := slices.Contains(latest, i)
		if last := len(dst.spans) - 1; stretch && !exact {
			dst.spans[last].time = min(dst.spans[last].time, s.time)
		} else {
			dst.spans = append(dst.spans, s)
		}
		stretch = !exact
	}
}
