package vector

import (
	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/function"
	"github.com/tartandb/tartan/query/value"
)

// Texts computes a column that has no slots, or a simple function of one, as a Plain vector. It returns nil for any other
// expression, and if the wanted rows, which may be nil, are so few that evaluating each costs less.
func (f *Frame) Texts(e *expr.Expr, wanted column.Bitmap) *column.Vector {
	if e.Sole < 0 || !e.Type.IsText() || wanted.Empty() || f.Vector(e.Sole).HasSlots() {
		return nil
	}
	if e.Op != expr.Input && wanted.Count() <= f.rows/8 {
		return nil
	}
	return f.texts(e)
}

func (f *Frame) texts(e *expr.Expr) *column.Vector {
	if e.Op == expr.Input {
		return f.Vector(e.Index)
	}
	var constants [3]value.Value
	for i := 1; i < min(len(e.Args), len(constants)); i++ {
		if constants[i] = e.Args[i].Value; e.Args[i].Op != expr.Const || constants[i].IsNull() || constants[i].Failed() {
			return nil
		}
	}
	switch kernel := e.Kernel(); kernel {
	case function.Identity:
		return f.texts(e.Args[0])
	case function.Lower, function.Upper:
		if v := f.texts(e.Args[0]); v != nil && v.Plain.ASCII() && f.Check() {
			return v.WithTexts(v.Plain.Recased(kernel == function.Upper))
		}
	case function.Slice:
		if v := f.texts(e.Args[0]); v != nil && f.Check() {
			apply := e.Implementation().Apply
			return v.WithTexts(v.Plain.Parts(func(text string) string { return apply(value.String(text), constants[1], constants[2]).Text() }))
		}
	}
	return nil
}
