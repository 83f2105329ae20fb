package vector

import (
	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
)

// Texts computes a column that has no slots, or a simple function of one, as a Plain vector. It returns nil for any other
// expression, and if the wanted rows, which may be nil, are so few that evaluating each costs less.
func (f *Frame) Texts(e *plan.Expr, wanted column.Bitmap) *column.Vector {
	if e.Sole < 0 || !e.Type.IsText() || wanted.Empty() || f.Vector(e.Sole).HasSlots() {
		return nil
	}
	if e.Op != plan.Input && wanted.Count() <= f.rows/8 {
		return nil
	}
	return f.texts(e)
}

func (f *Frame) texts(e *plan.Expr) *column.Vector {
	switch e.Op {
	case plan.Input:
		return f.Vector(e.Index)
	case plan.ToText:
		return f.texts(e.Args[0])
	case plan.Lower, plan.Upper:
		if v := f.texts(e.Args[0]); v != nil && v.Plain.ASCII() && f.Check() {
			return v.WithTexts(v.Plain.Recased(e.Op == plan.Upper))
		}
	case plan.Substr:
		start, count := e.Args[1].Value, e.Args[2].Value
		if start.Kind() != value.KindNumber || count.Kind() != value.KindNumber {
			return nil
		}
		if v := f.texts(e.Args[0]); v != nil && f.Check() {
			return v.WithTexts(v.Plain.Parts(value.NewSlice(start, count).Of))
		}
	}
	return nil
}
