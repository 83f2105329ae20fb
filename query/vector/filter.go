package vector

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/layer"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/value"
)

// fewRows is the most rows in a batch for which evaluating each costs less than preparing to work on vectors.
const fewRows = 4

// fewMembers is the most in a list of texts that are compared one by one, and not hashed.
const fewMembers = 16

// Filter narrows mask to the rows for which a condition is true. It returns those for which it fails, or nil.
func (f *Frame) Filter(e *expr.Expr, mask column.Bitmap) (failed column.Bitmap) {
	switch e.Op {
	case expr.All:
		return f.FilterAll(e.Args, mask)
	case expr.Any:
		return f.filterAny(e.Args, mask)
	}
	if mask.Empty() || !f.Check() || !f.mayMatch(e) {
		clear(mask)
		return nil
	}
	var odd column.Bitmap
	if f.rows <= fewRows {
		odd = f.Take(mask, mask)
	} else {
		odd = f.keep(e, mask)
	}
	for row := range f.Each(odd) {
		if result := e.Eval(f); result.IsTrue() {
			mask.Set(row)
		} else if result.Failed() {
			if failed == nil {
				failed = f.NewSet()
			}
			failed.Set(row)
		}
	}
	return failed
}

// FilterAll is Filter for the AND of some conditions. A row that fails one is still ruled out by another.
func (f *Frame) FilterAll(terms []*expr.Expr, mask column.Bitmap) (failed column.Bitmap) {
	for _, term := range terms {
		failures := f.Filter(term, mask)
		mask.Or(failures)
		failed = f.either(failed, failures)
	}
	return f.Take(mask, failed)
}

func (f *Frame) filterAny(terms []*expr.Expr, mask column.Bitmap) (failed column.Bitmap) {
	left, part := f.Clone(mask), f.NewSet()
	for _, term := range terms {
		copy(part, left)
		failed = f.either(failed, f.Filter(term, part))
		left.AndNot(part)
	}
	mask.AndNot(left)
	return f.both(failed, left)
}

func (f *Frame) mayMatch(e *expr.Expr) bool {
	if e.Sole < 0 {
		return true
	}
	stats := f.Stats(e.Sole)
	return stats == nil || f.loadedVector(e.Sole) != nil || MayMatch(e, stats)
}

// keep narrows mask to rows for which a condition is surely true, and returns the ones that Eval must judge.
func (f *Frame) keep(e *expr.Expr, mask column.Bitmap) (odd column.Bitmap) {
	done := false
	switch e.Op {
	case expr.Const:
		if e.Value.IsTrue() {
			return nil
		}
	case expr.Member:
		odd, done = f.keepMembers(e, mask)
	case expr.Input, expr.Read, expr.Case, expr.Coalesce, expr.Try:
		s := f.Numbers(e, f.Clone(mask))
		return f.keepWithin(&s, mask, interval{s.Low, s.High}.appendClipped(nil, interval{1, 1}))
	case expr.IsNull:
		odd, done = f.keepNull(e, mask)
	case expr.Compare, expr.In, expr.Like:
		if e.Args[0].Type.Kind() == value.KindNumber {
			odd, done = f.keepNumbers(e, mask)
		} else if texts := f.textsAgainstConstants(e, mask); texts != nil {
			f.keepPlain(e, texts, mask)
			done = true
		} else if e.Args[0].Op == expr.Input {
			odd, done = f.keepStored(e, mask)
		}
	}
	if done {
		return odd
	}
	if t := f.tabulate(e, mask); t != nil {
		return t.keep(f, mask)
	}
	return f.Take(mask, mask)
}

func (f *Frame) keepNull(e *expr.Expr, mask column.Bitmap) (odd column.Bitmap, done bool) {
	if e.Args[0].Op != expr.Input && e.Args[0].Type.Kind() != value.KindNumber {
		return nil, false
	}
	s := f.Presence(e.Args[0], mask)
	kept, null, odd := f.Split(&s, f.Clone(mask))
	if !e.Negated {
		kept = null
	}
	clear(mask)
	mask.Or(kept)
	return odd, true
}

func (f *Frame) keepNumbers(e *expr.Expr, mask column.Bitmap) (odd column.Bitmap, done bool) {
	wanted := f.Clone(mask)
	if e.Op == expr.Compare && e.Args[1].Op != expr.Const && f.isUniform(e.Args[1]) {
		f.Seek(0)
		if v := e.Args[1].Eval(f); v.Kind() == value.KindNumber && e.Args[0].Op != expr.Const {
			e = expr.Comparison(e.Relation, e.Args[0], expr.Constant(e.Args[1].Type, v, e.Span), e.Span)
		}
	}
	s := f.Numbers(e.Args[0], wanted)
	estimable := e.Op == expr.Compare && e.Args[0].Type == value.Decimal
	switch {
	case estimable && s.Odd != nil && s.Odd.Count() >= wanted.Count():
	case e.Op == expr.Compare && e.Args[1].Op != expr.Const:
		if other := f.Numbers(e.Args[1], wanted); !estimable || other.Odd == nil || other.Odd.Count() < wanted.Count() {
			odd, done = f.keepRelated(e.Relation, s, other, mask)
		}
	default:
		if intervals, ok := numericIntervals(e, s.Scale, interval{s.Low, s.High}); ok {
			return f.keepWithin(&s, mask, intervals), true
		}
	}
	if estimable && !done {
		return f.keepByEstimate(e, mask), true
	}
	return odd, done
}

// isUniform reports whether each column that e reads has one number in all rows, as that of a subquery has.
func (f *Frame) isUniform(e *expr.Expr) bool {
	return !e.Contains(func(input *expr.Expr) bool {
		if input.Op != expr.Input {
			return false
		}
		c := f.Column(input.Index)
		return input.Type.Kind() != value.KindNumber || !c.Ranked(value.KindNumber) || c.Vector.Present != nil || c.Vector.Min != c.Vector.Max
	})
}

func (c *calculator) keepRelated(relation value.Relation, a, b Series, mask column.Bitmap) (odd column.Bitmap, done bool) {
	if difference, fits := c.sum(a, b, -1); fits {
		return c.keepWithin(&difference, mask, interval{difference.Low, difference.High}.related(relation, 0, 0)), true
	}
	scale := max(a.Scale, b.Scale)
	x, xFits := rescaled(a, scale, 1)
	y, yFits := rescaled(b, scale, 1)
	if !xFits || !yFits {
		return nil, false
	}
	signs := c.strict(Series{Low: -1, High: 1, fill: pairwise(x, y, compare)}, a, b, 0)
	return c.keepWithin(&signs, mask, interval{-1, 1}.related(relation, 0, 0)), true
}

func (f *Frame) keepMembers(e *expr.Expr, mask column.Bitmap) (odd column.Bitmap, done bool) {
	filter := e.Filter
	if filter.Dense == nil {
		return nil, false
	}
	s := f.Numbers(e.Args[0], f.Clone(mask))
	odd = f.Take(mask, s.Odd)
	mask.AndNot(s.Null)
	f.keepInSet(&s, mask, column.Members{Bits: filter.Dense, Low: filter.Low, Count: uint64(filter.High-filter.Low) + 1})
	return odd, true
}

// keepInSet narrows a mask that has no odd or NULL rows.
func (c *calculator) keepInSet(s *Series, mask column.Bitmap, set column.Members) {
	if s.Slots != nil && mask.Count()*sparseFilter >= c.size && s.Slots.KeepMembers(mask, set) {
		return
	}
	for w := range c.Windows(mask) {
		values := s.Values(w)
		set.LookUp(values)
		w.keep(values, 1, 1)
	}
}

// keepStored handles a test of a column's bytes against constants.
func (f *Frame) keepStored(e *expr.Expr, mask column.Bitmap) (odd column.Bitmap, done bool) {
	v := f.Vector(e.Args[0].Index)
	if !v.HasSlots() {
		return nil, false
	}
	if e.Op == expr.Compare && e.Args[1].Op == expr.Input {
		return f.keepByEntries(e.Relation, v, f.Vector(e.Args[1].Index), mask)
	}
	intervals, ok := textIntervals(e, v)
	if !ok {
		return nil, f.keepEntries(e, v, mask)
	}
	s := f.slotsOf(v)
	return f.keepWithin(&s, mask, intervals), true
}

// keepByEntries compares two columns of text by where each entry of one's dictionary falls in the other's: at 2i + 1 if it
// is entry i, and at 2i if it comes just before that.
func (c *calculator) keepByEntries(relation value.Relation, a, b *column.Vector, mask column.Bitmap) (odd column.Bitmap, done bool) {
	if a.Dictionary == nil || b.Dictionary == nil || a.Dictionary.Len()+b.Dictionary.Len() > mask.Count() {
		return nil, false
	}
	places, passed := make([]int64, a.Dictionary.Len()), 0
	for entry := range places {
		text := a.Dictionary.At(entry)
		for passed < b.Dictionary.Len() && b.Dictionary.At(passed) < text {
			passed++
		}
		if places[entry] = 2 * int64(passed); passed < b.Dictionary.Len() && b.Dictionary.At(passed) == text {
			places[entry]++
		}
	}
	left := Series{High: places[len(places)-1], Null: c.absent(a), fill: lookUp(c.slotsOf(a), places[a.Min:])}
	right, _ := affine(c.slotsOf(b), 2, 1)
	return c.keepRelated(relation, left, right, mask)
}

// keepEntries tests the entries of a large dictionary all together, as Plain text, unless the rows are fewer.
func (f *Frame) keepEntries(e *expr.Expr, v *column.Vector, mask column.Bitmap) (done bool) {
	entriesPerRow := 2
	if searchesAll(e) {
		entriesPerRow = 16
	}
	if v.Dictionary.Size() <= column.SmallDictionary || v.Dictionary.Len() > entriesPerRow*mask.Count() || (e.Op == expr.Compare && e.Args[1].Op != expr.Const) {
		return false
	}
	entries := column.Sorted(v.Dictionary)
	inner := NewFrame(f.Canceled)
	inner.Reset(lone{entries}, entries.Rows)
	kept, wanted := inner.fullSet(), make([]bool, entries.Rows)
	inner.keepPlain(e, entries, kept)
	for entry := range kept.All() {
		wanted[entry] = true
	}
	v.KeepSet(mask, wanted[v.Min:])
	f.err = cmp.Or(f.err, inner.err)
	return true
}

func (f *Frame) textsAgainstConstants(test *expr.Expr, mask column.Bitmap) *column.Vector {
	if test.Op == expr.Compare && test.Args[1].Op != expr.Const {
		return nil
	}
	return f.Texts(test.Args[0], mask)
}

// searchesAll reports whether a test starts by searching many texts as one.
func searchesAll(e *expr.Expr) bool {
	return e.Op == expr.Like && len(e.Pattern.Longest()) > len(e.Pattern.Prefix())
}

// keepPlain tests text that has no slots against constants.
func (f *Frame) keepPlain(e *expr.Expr, v *column.Vector, mask column.Bitmap) {
	var constant value.Value
	if e.Op == expr.Compare {
		if constant = e.Args[1].Value; constant.IsNull() {
			clear(mask)
		}
	}
	if v.Present != nil {
		mask.And(v.Present)
	}
	candidates := mask
	if searchesAll(e) && mask.Count() > f.rows/8 {
		if e.Negated {
			candidates = f.Clone(mask)
		}
		if v.KeepContaining(candidates, e.Pattern.Longest()); e.Pattern.OnlyContains() {
			if e.Negated {
				mask.AndNot(candidates)
			}
			return
		}
	}
	if e.Op == expr.Compare && constant.Kind() == value.KindText {
		for row := range mask.All() {
			if !e.Relation.Holds(strings.Compare(v.Plain.At(row), constant.Text())) {
				mask.Clear(row)
			}
		}
		return
	}
	if e.Op == expr.In && len(e.Set.Members) <= fewMembers {
		for row := range mask.All() {
			text := v.Plain.At(row)
			if slices.ContainsFunc(e.Set.Members, func(m value.Value) bool { return !layer.Differ(m.Text(), text) && !m.IsNull() }) == e.Negated {
				mask.Clear(row)
			}
		}
		return
	}
	for row := range f.Each(candidates) {
		if !e.Test(value.String(v.Plain.At(row)), constant) {
			mask.Clear(row)
		}
	}
}
