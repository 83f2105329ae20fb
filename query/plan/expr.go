package plan

import (
	"errors"
	"hash/maphash"
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// Type is what an expression yields, apart from NULL and failures.
type Type uint8

// The types. Stored and Bytes are both text, and differ only in their order.
const (
	Unknown Type = iota // a bare NULL
	Stored
	Bytes
	Number
	Bool
)

// IsText reports whether t is Stored or Bytes.
func (t Type) IsText() bool { return t == Stored || t == Bytes }

// Order returns how values of the type rank.
func (t Type) Order() value.Order {
	if t == Stored {
		return value.MixedOrder
	}
	return value.ByteOrder
}

// Read decodes a value from another node. If it is neither NULL nor of the type, the reader fails.
func (t Type) Read(r *codec.Reader) value.Value {
	kinds := [...]value.Kind{Stored: value.KindText, Bytes: value.KindText, Number: value.KindNumber, Bool: value.KindBool}
	v := value.Read(r)
	if !v.IsNull() && v.Kind() != kinds[t] {
		r.Fail(errors.New("a value has the wrong type"))
		return value.Null
	}
	return v
}

// Op is what an expression does.
type Op uint8

// The operators that decide for themselves what a NULL or failed operand means. The rest are in functions.go.
const (
	Const     Op = iota // Value
	Input               // Index
	aggregate           // Index; gone once a plan is built
	IsNull              // perhaps Negated
	And
	Or
	All  // AND in a condition, where NULL counts as false
	Any  // OR in a condition
	Case // pairs of a condition and a result, then the ELSE
	Coalesce

	Compare // by Relation and Order; a constant stands on the right
	In      // Set, perhaps Negated
	Like    // Pattern, perhaps Negated
	firstFunction
)

// What Expr.Sole holds in place of an index.
const (
	NoInput    = -1
	ManyInputs = -2
)

// Expr is a typed expression. Every operand already has the type that its operator needs. It never changes once built.
type Expr struct {
	Op       Op
	Type     Type
	Relation value.Relation
	Order    value.Order
	Negated  bool
	Fallible bool // some row could make it fail
	Index    int
	Sole     int // the only input that it reads
	Args     []*Expr
	Value    value.Value // for In and Like, a text that tells this Set or Pattern from others
	Set      *Set
	Pattern  *value.Pattern

	span       syntax.Span // what a failure names
	size       int         // nodes, counting a shared operand each time, and each KiB of a constant
	hash       uint64
	texts      []model.Range // the exact TextRanges of a comparison, which a scan asks for at every block
	aggregates bool          // it has an aggregate in it
}

// Set is the constants of an IN list, all of one kind.
type Set struct {
	Members []value.Value // ascending
	lookup  map[value.Value]struct{}
}

var seed = maphash.MakeSeed()

// build completes an expression from its operands, and folds it if they are all constants.
func build(e Expr) *Expr {
	e.Sole, e.size, e.Fallible = NoInput, 1, functions[e.Op].fallible
	e.hash, e.aggregates = uint64(e.Op)<<32+uint64(e.Index), e.Op == aggregate
	switch e.Op {
	case Const:
		e.Fallible, e.hash = e.Value.Failed(), maphash.Comparable(seed, e.Value)
		e.size += e.Value.Size() >> 10
	case Input:
		e.Sole = e.Index
	case aggregate:
		e.Sole = ManyInputs
	}
	for _, arg := range e.Args {
		e.size += arg.size
		e.Fallible, e.aggregates = e.Fallible || arg.Fallible, e.aggregates || arg.aggregates
		e.hash = (e.hash ^ arg.hash) * 0x9e3779b97f4a7c15
		if e.Sole == NoInput {
			e.Sole = arg.Sole
		} else if arg.Sole != NoInput && arg.Sole != e.Sole {
			e.Sole = ManyInputs
		}
	}
	if e.Sole == NoInput && e.Op != Const {
		return build(Expr{Op: Const, Type: e.Type, Value: e.Eval(nil), span: e.span})
	}
	if e.texts = nil; e.Op == Compare {
		if texts, exact := e.TextRanges(); exact {
			e.texts = texts
		}
	}
	return &e
}

func constant(v value.Value, span syntax.Span) *Expr {
	types := [...]Type{value.KindNull: Unknown, value.KindText: Bytes, value.KindNumber: Number, value.KindBool: Bool}
	return build(Expr{Op: Const, Type: types[v.Kind()], Value: v, span: span})
}

// Size is the number of operators and operands that evaluating e may visit.
func (e *Expr) Size() int { return e.size }

// with returns e over other operands.
func (e *Expr) with(args []*Expr) *Expr {
	if slices.Equal(args, e.Args) {
		return e
	}
	changed := *e
	changed.Args = args
	return build(changed)
}

func (e *Expr) equal(other *Expr) bool {
	return e == other || (e.hash == other.hash && e.Op == other.Op && e.Type == other.Type && e.Index == other.Index &&
		e.Relation == other.Relation && e.Negated == other.Negated && e.Value == other.Value &&
		slices.EqualFunc(e.Args, other.Args, (*Expr).equal))
}

// contains reports whether some part of e passes the test.
func (e *Expr) contains(test func(*Expr) bool) bool {
	return test(e) || slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.contains(test) })
}

// Inputs lists the inputs that e reads, each once.
func (e *Expr) Inputs() (inputs []int) {
	e.contains(func(part *Expr) bool {
		if part.Op == Input {
			inputs = append(inputs, part.Index)
		}
		return false
	})
	slices.Sort(inputs)
	return slices.Compact(inputs)
}

// failed reports whether e is a constant that could not be computed.
func (e *Expr) failed() bool { return e.Op == Const && e.Fallible }

func mapped(args []*Expr, change func(*Expr) *Expr) []*Expr {
	changed := make([]*Expr, len(args))
	for i, arg := range args {
		changed[i] = change(arg)
	}
	return changed
}
