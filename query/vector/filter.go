package vector

import (
	"math"
	"strings"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
)

// Filter narrows mask to the rows for which a condition is true. It returns those for which it fails, or nil.
func (f *Frame) Filter(e *plan.Expr, mask column.Bitmap) (failed column.Bitmap) {
	switch e.Op {
	case plan.All:
		return f.FilterAll(e.Args, mask)
	case plan.Any:
		return f.filterAny(e.Args, mask)
	}
	if mask.Empty() || !f.Check() || !f.mayMatch(e) {
		clear(mask)
		return nil
	}
	for row := range f.Each(f.keep(e, mask)) {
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
func (f *Frame) FilterAll(terms []*plan.Expr, mask column.Bitmap) (failed column.Bitmap) {
	for _, term := range terms {
		failures := f.Filter(term, mask)
		mask.Or(failures)
		failed = f.either(failed, failures)
	}
	return f.Take(mask, failed)
}

func (f *Frame) filterAny(terms []*plan.Expr, mask column.Bitmap) (failed column.Bitmap) {
	left, part := f.Clone(mask), f.NewSet()
	for _, term := range terms {
		copy(part, left)
		failed = f.either(failed, f.Filter(term, part))
		left.AndNot(part)
	}
	mask.AndNot(left)
	return f.both(failed, left)
}

func (f *Frame) mayMatch(e *plan.Expr) bool {
	if e.Sole < 0 {
		return true
	}
	stats := f.Stats(e.Sole)
	return stats == nil || f.vectors[e.Sole] != nil || MayMatch(e, stats)
}

// keep narrows mask to rows for which a condition is surely true, and returns the ones that Eval must judge.
func (f *Frame) keep(e *plan.Expr, mask column.Bitmap) (odd column.Bitmap) {
	done := false
	switch e.Op {
	case plan.Const:
		if e.Value.IsTrue() {
			return nil
		}
	case plan.IsNull:
		odd, done = f.keepNull(e, mask)
	case plan.Compare, plan.In, plan.Like:
		if e.Args[0].Type == plan.Number {
			odd, done = f.keepNumbers(e, mask)
		} else if texts := f.textsAgainstConstants(e, mask); texts != nil {
			f.keepPlain(e, texts, mask)
			done = true
		} else if e.Args[0].Op == plan.Input {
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

func (f *Frame) keepNull(e *plan.Expr, mask column.Bitmap) (odd column.Bitmap, done bool) {
	if e.Args[0].Op != plan.Input && e.Args[0].Type != plan.Number {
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

func (f *Frame) keepNumbers(e *plan.Expr, mask column.Bitmap) (odd column.Bitmap, done bool) {
	wanted := f.Clone(mask)
	s := f.Numbers(e.Args[0], wanted)
	if e.Op == plan.Compare && e.Args[1].Op != plan.Const {
		return f.keepRelated(e.Relation, s, f.Numbers(e.Args[1], wanted), mask)
	}
	intervals, ok := numericIntervals(e, s.Scale, interval{s.Low, s.High})
	if !ok {
		return nil, false
	}
	return f.keepWithin(&s, mask, intervals), true
}

func (f *Frame) keepRelated(relation value.Relation, a, b Series, mask column.Bitmap) (odd column.Bitmap, done bool) {
	difference, ok := f.sum(a, b, -1)
	if !ok || difference.High == math.MaxInt64 {
		return nil, false
	}
	return f.keepWithin(&difference, mask, interval{difference.Low, difference.High}.related(relation, 0, 1)), true
}

// keepStored handles a test whose first operand is a column, as text.
func (f *Frame) keepStored(e *plan.Expr, mask column.Bitmap) (odd column.Bitmap, done bool) {
	v := f.Vector(e.Args[0].Index)
	if e.Op == plan.Compare && e.Args[1].Op != plan.Const {
		if e.Args[1].Op != plan.Input || e.Order != value.MixedOrder {
			return nil, false
		}
		other := f.Vector(e.Args[1].Index)
		sameTimes := (v.Type == column.Date || v.Type == column.Time) && v.Type == other.Type && Format(v) == Format(other)
		if sameTimes || (v.Type == column.Decimal && other.Type == column.Decimal) {
			return f.keepRelated(e.Relation, f.slotsOf(v), f.slotsOf(other), mask)
		}
		return nil, false
	}
	if !v.HasSlots() {
		return nil, false
	}
	intervals, ok := textIntervals(e, v)
	if !ok && v.Type == column.Decimal {
		intervals, ok = numericIntervals(e, v.Scale, interval{v.Min, v.Max})
	}
	if !ok {
		return nil, false
	}
	s := f.slotsOf(v)
	return f.keepWithin(&s, mask, intervals), true
}

func (f *Frame) textsAgainstConstants(test *plan.Expr, mask column.Bitmap) *column.Vector {
	if test.Op == plan.Compare && test.Args[1].Op != plan.Const {
		return nil
	}
	return f.Texts(test.Args[0], mask)
}

// keepPlain tests text that has no slots against constants.
func (f *Frame) keepPlain(e *plan.Expr, v *column.Vector, mask column.Bitmap) {
	var constant value.Value
	if e.Op == plan.Compare {
		if constant = e.Args[1].Value; constant.IsNull() {
			clear(mask)
		}
	}
	if v.Present != nil {
		mask.And(v.Present)
	}
	doubtful := mask
	if e.Op == plan.Like && len(e.Pattern.Longest()) > len(e.Pattern.Prefix()) && mask.Count() > f.rows/8 {
		if e.Negated {
			doubtful = f.Clone(mask)
		}
		if v.KeepContaining(doubtful, e.Pattern.Longest()); e.Pattern.OnlyContains() {
			if e.Negated {
				mask.AndNot(doubtful)
			}
			return
		}
	}
	if e.Op == plan.Compare && e.Order == value.ByteOrder && constant.Kind() == value.KindText {
		for row := range mask.All() {
			if !e.Relation.Holds(strings.Compare(v.Plain.At(row), constant.String())) {
				mask.Clear(row)
			}
		}
		return
	}
	for row := range f.Each(doubtful) {
		if !e.Test(value.Text(v.Plain.At(row)), constant) {
			mask.Clear(row)
		}
	}
}
