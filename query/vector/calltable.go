package vector

import (
	"slices"

	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/function"
)

// callTable holds a call's results for a range of one series' integers, from one batch to the next.
type callTable struct {
	scale, resultScale int
	low                int64
	results            []int64
	least, greatest    int64
	rows               int // that have been computed without it
}

// tabulate makes the result a look-up. It makes a table once that would have cost less than the rows so far, and none if some
// result is unsure.
func (c *call) tabulate(f *Frame, s Series, rows int, apply func(int64) int64) bool {
	const mostResults, rowsPerResult = 1 << 18, 2
	span := uint64(s.High - s.Low)
	if span >= mostResults {
		return false
	}
	t := f.calls[c.Expr]
	if t == nil {
		if t = new(callTable); f.calls == nil {
			f.calls = map[*expr.Expr]*callTable{}
		}
		if len(f.calls) < maxTables {
			f.calls[c.Expr] = t
		}
	}
	if t.scale != s.Scale || s.Low < t.low || uint64(s.High-t.low) >= uint64(len(t.results)) {
		low, high := s.Low, s.High
		if last := t.low + int64(len(t.results)) - 1; t.scale == s.Scale && t.results != nil && uint64(max(high, last)-min(low, t.low)) <= span+span/4 {
			low, high = min(low, t.low), max(high, last) // the next batch may well need either end
		}
		if t.rows += rows; t.rows < rowsPerResult*int(span) {
			return false
		}
		results := make([]int64, high-low+1)
		for i := range results {
			if results[i] = apply(low + int64(i)); results[i] == function.Unsure || (i%256 == 255 && !f.Check()) {
				t.rows = 0
				return false
			}
		}
		*t = callTable{scale: s.Scale, resultScale: c.result.Scale, low: low, results: results, least: slices.Min(results), greatest: slices.Max(results)}
	}
	results := t.results[s.Low-t.low:][:span+1]
	if c.result.Scale, c.result.Low, c.result.High = t.resultScale, t.least, t.greatest; len(results) <= rows/8 {
		c.result.Low, c.result.High = slices.Min(results), slices.Max(results)
	}
	if c.result.Low < c.result.High {
		c.result.fill = lookUp(s, results)
	}
	return true
}

// lookUp fills in the results of a series' integers, which a table has from the series' lowest on.
func lookUp(s Series, results []int64) func(*Window, []int64) {
	return func(w *Window, dst []int64) {
		s.Fill(w, dst)
		low := s.Low
		for i, n := range dst {
			dst[i] = results[n-low]
		}
	}
}
