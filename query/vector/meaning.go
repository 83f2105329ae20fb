package vector

import (
	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/function"
	"github.com/tartandb/tartan/query/value"
)

// Meaning turns a vector's slots into the values of an expression, and keeps their order. A slot stands for
// (slot * factor - offset) / 10^scale, or for the float that is nearest to that.
type Meaning struct {
	factor, offset int64
	scale          int
	toFloat        bool
}

// MeaningOf reports whether e merely reads a column whose slots are already of its type, in a vector with these statistics.
func MeaningOf(e *expr.Expr, stats *column.Stats) (m Meaning, ok bool) {
	m = Meaning{factor: 1, scale: stats.Scale}
	switch {
	case e.Op == expr.Input:
		return m, e.Type.Kind() == value.KindNumber && stats.Type == column.Decimal
	case e.Kernel() == function.Identity:
		return MeaningOf(e.Args[0], stats)
	case e.Kernel() == function.DaysToSeconds:
		m, ok = MeaningOf(e.Args[0], stats)
		m.factor = datatype.DaySeconds
		return m, ok
	case e.Op != expr.Read || e.Args[0].Op != expr.Input:
		return m, false
	}
	switch stats.Type {
	case column.Decimal:
		m.toFloat = e.As == value.Float
		return m, e.As == value.Decimal || m.toFloat || (e.As == value.Integer && stats.Scale == 0)
	case column.Float:
		return m, e.As == value.Float
	case column.Int64:
		return m, e.As == value.Counter
	case column.Date:
		if e.As == value.Timestamp {
			m.factor = datatype.DaySeconds
		}
		return m, e.As == value.Date || e.As == value.Timestamp
	}
	m.scale, m.offset, ok = stats.Instants()
	return m, ok && e.As == value.Timestamp
}

// Direct reports whether the slots are the values' own coefficients.
func (m Meaning) Direct() bool { return m.factor == 1 && m.offset == 0 && !m.toFloat }

// Value returns what a slot stands for.
func (m Meaning) Value(slot int64) value.Value {
	v := value.Number(slot*m.factor-m.offset, m.scale)
	if m.toFloat {
		return value.FromFloat(v.Approximate())
	}
	return v
}

// bounds returns the least and the greatest coefficient that e has where a column is not a misfit, and their scale.
func bounds(e *expr.Expr, stats *column.Stats) (_ interval, scale int, ok bool) {
	m, ok := MeaningOf(e, stats)
	if !ok {
		return interval{}, 0, false
	}
	low, scale, _ := m.Value(stats.Min).Small()
	return interval{low, m.Value(stats.Max).Int()}, scale, true
}

// read returns the series of an expression that merely reads a column.
func (f *Frame) read(e *expr.Expr) (Series, bool) {
	v := f.Vector(e.Sole)
	m, ok := MeaningOf(e, &v.Stats)
	if !ok {
		return Series{}, false
	}
	s, ok := affine(f.slotsOf(v), m.factor, -m.offset)
	if s.Low == s.High {
		s.fill, s.Slots = nil, nil
	}
	if s.Scale = m.scale; m.toFloat {
		return toFloat(s, true), ok
	}
	return s, ok
}
