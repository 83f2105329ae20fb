package vector

import (
	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/function"
	"github.com/tartandb/tartan/query/value"
)

// AppendCodes appends the codes of e or, if it has none and reads a few columns with few values, those of each of them. Rows
// that agree in all of these have the same value of e.
func (f *Frame) AppendCodes(all []Series, e *expr.Expr, wanted column.Bitmap) []Series {
	own := f.codes(e, wanted)
	if own.Odd == nil || own.Odd.Count() < wanted.Count() {
		return append(all, own)
	}
	if inputs := f.fewCombinations(e); inputs != nil {
		return append(all, inputs...)
	}
	if e.Type.Kind() == value.KindText {
		own = f.evaluated(e, wanted)
	}
	return append(all, own)
}

// fewCombinations returns the slots of the columns that e reads, or nil unless those take fewer combinations than a batch has rows.
func (f *Frame) fewCombinations(e *expr.Expr) (inputs []Series) {
	const mostInputs = 4
	if e.Sole != expr.ManyInputs {
		return nil
	}
	combinations := 1.0
	for input := range column.Bitmap(expr.Inputs(e)).All() {
		v := f.Vector(input)
		if combinations *= float64(v.Max) - float64(v.Min) + 1; !hasCodes(v) || len(inputs) == mostInputs || combinations > float64(f.rows) {
			return nil
		}
		inputs = append(inputs, f.slotsOf(v))
	}
	return inputs
}

// evaluated computes text row by row, so that the keys beside it need not be. A CASE still tests its conditions on vectors.
func (f *Frame) evaluated(e *expr.Expr, wanted column.Bitmap) Series {
	texts := make([]string, f.rows)
	s := f.positions(func(row int) string { return texts[row] }, f.NewSet())
	s.Odd = f.NewSet()
	evaluate := func(e *expr.Expr, rows column.Bitmap) Series {
		for row := range f.Each(rows) {
			switch v := e.Eval(f); v.Kind() {
			case value.KindText:
				texts[row] = v.Text()
			case value.KindNull:
				s.Null.Set(row)
			default:
				s.Odd.Set(row)
			}
		}
		return Series{}
	}
	if e.Op != expr.Case || e.Size() > maxSeriesSize {
		evaluate(e, wanted)
		return s
	}
	choices, _ := f.branches(e, wanted, func(place int, rows column.Bitmap) Series { return evaluate(e.Args[place], rows) })
	s.Odd.Or(choices.Odd)
	return s
}

// positions returns the codes of texts that have no better ones than their rows' numbers.
func (c *calculator) positions(texts func(row int) string, null column.Bitmap) Series {
	return Series{High: int64(c.size), Null: null, Texts: texts, fill: func(w *Window, dst []int64) {
		for entry := range dst {
			dst[entry] = int64(w.Row(entry))
		}
	}}
}

func hasCodes(v *column.Vector) bool { return v.HasSlots() && v.Canonical() }

// codes returns integers such that rows with the same one have the same value of e. So do all the rows in Null, though
// that value need not be NULL. For a number the result is that of Numbers. Unless they are a vector's slots or
// positions, codes at one scale mean the same in every batch.
func (f *Frame) codes(e *expr.Expr, wanted column.Bitmap) Series {
	if e.Type.Kind() == value.KindNumber {
		s := f.Numbers(e, wanted)
		s.Slots = nil
		return s
	}
	if e.Op == expr.Const && !e.Failed() {
		return Series{}
	}
	if at := varying(e); at >= 0 {
		s, _ := grains(e, f.Numbers(e.Args[at], wanted))
		s.Slots = nil
		return s
	}
	if e.Op == expr.Case && e.Size() <= maxSeriesSize && hasConstantResults(e) {
		s, _ := f.branches(e, wanted, func(place int, _ column.Bitmap) Series { return Series{Low: int64(place), High: int64(place)} })
		return s
	}
	if e.Sole >= 0 {
		if v := f.Vector(e.Sole); hasCodes(v) {
			return f.slotsOf(v)
		}
	}
	if v := f.Texts(e, wanted); v != nil {
		return f.positions(v.Plain.At, f.absent(v))
	}
	return Series{Odd: wanted}
}

func hasConstantResults(choice *expr.Expr) bool {
	for i, arg := range choice.Args {
		if (i%2 == 1 || i == len(choice.Args)-1) && arg.Op != expr.Const {
			return false
		}
	}
	return true
}

// Presence returns a series of which only Null and Odd count.
func (f *Frame) Presence(e *expr.Expr, wanted column.Bitmap) Series {
	switch {
	case e.Op == expr.Const && !e.Failed() && !e.Value.IsNull():
		return Series{}
	case e.Kernel() == function.Divide: // which is NULL for a divisor of zero, and cannot fail on numbers that a series holds
		dividends, divisors := f.Numbers(e.Args[0], wanted), f.Numbers(e.Args[1], wanted)
		s := f.strict(Series{}, dividends, divisors, 0)
		s.Null = f.either(s.Null, f.zeros(&divisors, wanted))
		return s
	case e.Op != expr.Input && e.Type.Kind() == value.KindNumber:
		return f.Numbers(e, wanted)
	case e.Op != expr.Input:
		return Series{Odd: wanted}
	}
	switch stats := f.Stats(e.Index); {
	case stats != nil && stats.Count == stats.Rows:
		return Series{}
	case stats != nil && stats.Count == 0:
		return Series{Null: wanted}
	case f.Column(e.Index).Vector == nil:
		return Series{Odd: wanted}
	}
	return Series{Null: f.absent(f.Vector(e.Index))}
}

// Ranks returns integers that rank as the values of e do, and are equal only for equal values.
func (f *Frame) Ranks(e *expr.Expr, wanted column.Bitmap) Series {
	if e.Type.Kind() == value.KindNumber {
		return f.Numbers(e, wanted)
	}
	if e.Op == expr.Input {
		if v := f.Vector(e.Index); v.Dictionary != nil {
			return f.slotsOf(v)
		}
	}
	return Series{Odd: wanted}
}

// Slots returns a column's slots, if equal ones stand for equal bytes. Otherwise every wanted row is odd.
func (f *Frame) Slots(input *expr.Expr, wanted column.Bitmap) Series {
	if input.Op == expr.Input {
		if v := f.Vector(input.Index); hasCodes(v) {
			return f.slotsOf(v)
		}
	}
	return Series{Odd: wanted}
}

// KeepLeading clears from mask rows that come after at least count others of it by one sort key. It searches for a rank
// that cuts the mask short, so its cost does not depend on the order of the rows.
func (f *Frame) KeepLeading(key *expr.SortKey, mask column.Bitmap, count int) {
	if mask.Count() <= 2*count {
		return
	}
	s := f.Ranks(key.Expr, mask)
	plain, null, odd := f.Split(&s, mask)
	if plain.Count() < count {
		return
	}
	leading, trial := f.Clone(plain), f.Clone(plain)
	for low, high := s.Low, s.High; low < high && leading.Count() > 2*count; {
		middle := low + int64(uint64(high-low)/2)
		better := interval{s.Low, middle}
		if key.Descending {
			better = interval{middle + 1, s.High}
		}
		copy(trial, leading)
		f.keepBetween(&s, trial, better)
		enough := trial.Count() >= count
		if enough {
			copy(leading, trial)
		}
		if enough != key.Descending {
			high = middle
		} else {
			low = middle + 1
		}
	}
	if leading.Or(odd); key.NullsFirst {
		leading.Or(null)
	}
	copy(mask, leading)
}
