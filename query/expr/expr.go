// Package expr holds typed expressions, and defines what each means for one row.
package expr

import (
	"hash/maphash"
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/function"
	"github.com/tartandb/tartan/query/value"
)

// Op is what an expression does. The numbers travel between nodes.
type Op uint8

// The operators, with the fields that each uses. From Read on, each fails if an operand does, and otherwise is NULL if an
// operand is.
const (
	Const  Op = iota // Value
	Input            // the column Index
	IsNull           // perhaps Negated
	And
	Or
	All  // AND in a condition, where NULL counts as false
	Any  // OR in a condition
	Case // pairs of a condition and a result, then the ELSE
	Coalesce
	Try     // Args[0], or NULL if that fails though Args[1] does not
	Member  // true unless Args[0] is surely not in Filter; it never fails
	Read    // stored text, read As a type
	Compare // by Relation; a constant stands on the right
	In      // Set, perhaps Negated
	Like    // Pattern, perhaps Negated
	Call    // Function
	ops
)

// What Expr.Sole holds in place of a column.
const (
	NoInput    = -1
	ManyInputs = -2
)

// Expr is a typed expression. Every operand already has the type that its operator needs. It never changes once built.
//
// A query numbers all its columns, so an expression means the same wherever in the plan it is moved.
type Expr struct {
	Op       Op
	Type     value.Type
	As       value.Type // of Read: Type, or Counter
	Strict   bool       // of Read: the type was only learned, so a code such as 007 is a misfit
	Relation value.Relation
	Negated  bool
	Fallible bool // some row could make it fail
	Index    int
	Sole     int // the only column that it reads
	Args     []*Expr
	Value    value.Value // for In and Like, a text that tells this Set or Pattern from others
	Set      *Set
	Pattern  *value.Pattern
	Filter   *KeyFilter
	Function *function.Function
	Span     value.Span // what a failure names

	implementation function.Implementation
	size           int // nodes, counting a shared operand each time, and each KiB of a constant
	hash           uint64
	texts          []model.Range // the exact TextRanges of a comparison, which a scan asks for at every block
}

// Set is the constants of an IN list, all of one kind.
type Set struct {
	Members []value.Value // ascending
	lookup  map[value.Value]struct{}
}

var seed = maphash.MakeSeed()

// build completes an expression from its operands, and folds it if they are all constants.
func build(e Expr) *Expr {
	e.Sole, e.size, e.Fallible = NoInput, 1, e.Op == Read || (e.Op == Call && e.Function.Fallible)
	e.hash = uint64(e.Op)<<32 + uint64(e.Index)
	switch e.Op {
	case Const:
		e.Fallible, e.hash = e.Value.Failed(), maphash.Comparable(seed, e.Value)
		e.size += e.Value.Size() >> 10
	case Input:
		e.Sole = e.Index
	}
	for i, arg := range e.Args {
		e.size = min(e.size+arg.size, 1<<40)
		e.Fallible = e.Fallible || (arg.Fallible && e.Op != Member && (e.Op != Try || i > 0))
		e.hash = (e.hash ^ arg.hash) * 0x9e3779b97f4a7c15
		if e.Sole == NoInput {
			e.Sole = arg.Sole
		} else if arg.Sole != NoInput && arg.Sole != e.Sole {
			e.Sole = ManyInputs
		}
	}
	if e.Sole == NoInput && e.Op != Const {
		return Constant(e.Type, e.Eval(nil), e.Span)
	}
	if e.texts = nil; e.Op == Compare {
		if texts, exact := e.TextRanges(); exact {
			e.texts = texts
		}
	}
	return &e
}

// Size is the number of operators and operands that evaluating e may visit.
func (e *Expr) Size() int { return e.size }

// Implementation returns the function of a Call.
func (e *Expr) Implementation() *function.Implementation { return &e.implementation }

// Kernel returns the kernel of a Call, and NoKernel for any other expression.
func (e *Expr) Kernel() function.Kernel {
	if e.Op != Call {
		return function.NoKernel
	}
	return e.Function.Kernel
}

// Equal reports whether two expressions have the same form, wherever they were written.
func (e *Expr) Equal(other *Expr) bool {
	return e == other || (e.hash == other.hash && e.Op == other.Op && e.Type == other.Type && e.As == other.As && e.Index == other.Index &&
		e.Relation == other.Relation && e.Negated == other.Negated && e.Strict == other.Strict && e.Value == other.Value &&
		e.Function == other.Function && e.Filter == other.Filter && slices.EqualFunc(e.Args, other.Args, (*Expr).Equal))
}

// Failed reports whether e is a constant that could not be computed.
func (e *Expr) Failed() bool { return e.Op == Const && e.Fallible }

// Contains reports whether some part of e passes the test.
func (e *Expr) Contains(test func(*Expr) bool) bool {
	return test(e) || slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.Contains(test) })
}

// EachInput visits every use of a column in e.
func (e *Expr) EachInput(visit func(input *Expr)) {
	if e.Op == Input {
		visit(e)
	}
	for _, arg := range e.Args {
		arg.EachInput(visit)
	}
}

// Inputs returns the columns that some expressions read.
func Inputs(exprs ...*Expr) (columns Columns) {
	for _, e := range exprs {
		e.EachInput(func(input *Expr) { columns.Add(input.Index) })
	}
	return columns
}

// Replace returns e with each part for which change returns an expression replaced by that, outermost first.
func (e *Expr) Replace(change func(*Expr) *Expr) *Expr {
	if replacement := change(e); replacement != nil {
		return replacement
	}
	return e.with(Map(e.Args, func(arg *Expr) *Expr { return arg.Replace(change) }))
}

// Substitute returns e with some expressions in place of some columns, which are given as Inputs.
func (e *Expr) Substitute(columns, exprs []*Expr) *Expr {
	return e.Replace(func(part *Expr) *Expr {
		if part.Op == Input {
			if i := slices.IndexFunc(columns, part.Equal); i >= 0 {
				return exprs[i]
			}
		}
		return nil
	})
}

// with returns e over other operands.
func (e *Expr) with(args []*Expr) *Expr {
	switch {
	case slices.Equal(args, e.Args):
		return e
	case e.Op == Compare:
		return Comparison(e.Relation, args[0], args[1], e.Span)
	}
	changed := *e
	changed.Args = args
	return build(changed)
}

// At returns e with another place in the statement for its failures to name.
func (e *Expr) At(span value.Span) *Expr {
	moved := *e
	moved.Span = span
	return &moved
}

// Distinct returns the first of each form among some lists of expressions.
func Distinct(lists ...[]*Expr) (distinct []*Expr) {
	for _, e := range slices.Concat(lists...) {
		if !slices.ContainsFunc(distinct, e.Equal) {
			distinct = append(distinct, e)
		}
	}
	return distinct
}

// Map returns a changed copy of a list.
func Map[T, U any](items []T, change func(T) U) []U {
	if len(items) == 0 {
		return nil
	}
	changed := make([]U, len(items))
	for i, item := range items {
		changed[i] = change(item)
	}
	return changed
}
