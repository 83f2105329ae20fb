package bind

import (
	"cmp"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/value"
)

// A statement can be described before its parameters have values. Each then stands as a NULL that notes the first type to
// which it is converted. So in `WHERE delay > $1 LIMIT $2` both turn out to be integers.

// takeParams makes a term of each parameter, and notes in types what those with neither a value nor a type turn out to be.
func (b *binder) takeParams(values []model.Value, types []datatype.Type) {
	for i := range types {
		var param model.Value
		if i < len(values) {
			param = values[i]
		}
		t, ok := parameter(param)
		if !ok {
			b.failWith(model.ErrInvalid.Errorf("parameter %d is not a valid number or boolean: %s", i+1, model.Quote(param.Text)))
		}
		switch element, isArray := types[i].Element(); {
		case types[i] == "" && i >= len(values):
			t.inferred = &types[i]
		case isArray:
			t = t.asArray(value.TypeNamed(element))
		case cmp.Or(element, datatype.Text) != datatype.Text:
			t = t.as(value.TypeNamed(element))
		}
		if t.Failed() {
			b.failWith(expr.Misfit(model.ErrInvalid.Errorf("parameter %d is not a valid %s: %s", i+1, types[i], model.Quote(param.Text))))
		}
		b.params = append(b.params, t)
	}
}

func parameter(param model.Value) (term, bool) {
	switch param.Kind {
	case model.KindNull:
		return null(), true
	case model.KindText:
		return literal(param.Text, value.Span{}), true
	case model.KindNumber:
		return number(param.Text, value.Span{})
	}
	truth := value.Boolean.Parse(param.Text)
	return term{Expr: expr.Bool(truth.IsTrue())}, param.Kind == model.KindBool && !truth.Failed()
}

// infer notes the type that a parameter's place needs, if the term is one that has none yet.
func (t term) infer(wanted datatype.Type) {
	if t.inferred != nil && *t.inferred == "" {
		*t.inferred = wanted
	}
}
