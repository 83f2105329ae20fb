package plan

import "github.com/tartandb/tartan/query/value"

// Row supplies the inputs of an expression.
type Row interface {
	Input(index int) value.Value
	// Number returns a text input as a number, if it can without printing and parsing it.
	Number(index int) (value.Value, bool)
}

// Values is a Row that is held in a slice.
type Values []value.Value

// Input returns one of the values.
func (v Values) Input(index int) value.Value { return v[index] }

// Number knows no short cut.
func (Values) Number(int) (value.Value, bool) { return value.Null, false }

// Uniform is a Row in which every input has one value.
type Uniform struct{ Value value.Value }

// Input returns the value.
func (u *Uniform) Input(int) value.Value { return u.Value }

// Number knows no short cut.
func (*Uniform) Number(int) (value.Value, bool) { return value.Null, false }

// Eval computes e for one row. This is the definition that every faster path must agree with.
func (e *Expr) Eval(row Row) value.Value {
	switch e.Op {
	case Const:
		return e.Value
	case Input:
		return row.Input(e.Index)
	case IsNull:
		v := e.Args[0].Eval(row)
		if v.Failed() {
			return v
		}
		return value.Bool(v.IsNull() != e.Negated)
	case And, Or, All, Any:
		return e.connect(row)
	case Case:
		return e.choose(row)
	case Coalesce:
		for _, arg := range e.Args {
			if v := arg.Eval(row); !v.IsNull() {
				return v
			}
		}
		return value.Null
	case ToNumber, TryNumber:
		if e.Args[0].Op == Input {
			if number, ok := row.Number(e.Args[0].Index); ok {
				return number
			}
		}
	}
	return e.call(row)
}

// connect lets an operand that settles the outcome win over a failure, wherever it stands.
func (e *Expr) connect(row Row) value.Value {
	settling := e.Op == Or || e.Op == Any
	outcome := value.Bool(!settling)
	for _, arg := range e.Args {
		switch v := arg.Eval(row); {
		case v.Failed() || (v.IsNull() && (e.Op == And || e.Op == Or)):
			if !outcome.Failed() {
				outcome = v
			}
		case v.IsTrue() == settling:
			return value.Bool(settling)
		}
	}
	return outcome
}

func (e *Expr) choose(row Row) value.Value {
	args := e.Args
	for ; len(args) > 1; args = args[2:] {
		if test := args[0].Eval(row); test.Failed() {
			return test
		} else if test.IsTrue() {
			return args[1].Eval(row)
		}
	}
	return args[0].Eval(row)
}

// call applies an operator that fails if an operand does, and otherwise is NULL if an operand is.
func (e *Expr) call(row Row) value.Value {
	first := e.Args[0].Eval(row)
	second, third := first, first
	if len(e.Args) > 1 {
		second = e.Args[1].Eval(row)
	}
	if len(e.Args) > 2 {
		third = e.Args[2].Eval(row)
	}
	switch {
	case first.Failed():
		return first
	case second.Failed():
		return second
	case third.Failed():
		return third
	case first.IsNull() || second.IsNull() || third.IsNull():
		return value.Null
	case e.Op < firstFunction:
		return value.Bool(e.Test(first, second))
	}
	return functions[e.Op].apply(first, second, third).At(int64(e.span.Start)<<32 | int64(e.span.End))
}

// Test applies a Compare, In or Like to operands that are not NULL. Only Compare has a second.
func (e *Expr) Test(a, b value.Value) bool {
	switch e.Op {
	case Compare:
		return e.Relation.Holds(e.Order.Compare(a, b))
	case In:
		_, found := e.Set.lookup[a.Normalized()]
		return found != e.Negated
	default:
		return e.Pattern.Match(a.String()) != e.Negated
	}
}

// Rejects reports whether a condition neither holds nor fails for a row.
func (e *Expr) Rejects(row Row) bool {
	v := e.Eval(row)
	return !v.IsTrue() && !v.Failed()
}

// Explain words a failure that one of the plan's expressions returned.
func (p *Plan) Explain(failure value.Value) string {
	const shown = 200
	start, end := int(uint64(failure.Site())>>32), int(uint32(failure.Site()))
	site := p.statement.SQL[min(start, end, len(p.statement.SQL)):min(end, len(p.statement.SQL))]
	if len(site) > shown {
		site = site[:shown] + "..."
	}
	return failure.Explain(site)
}
