// Package function is the table of SQL's operators and scalar functions. Each entry has a signature and says what it
// means for one row. Most need no more, since the executor evaluates a function once for each distinct value where it can.
package function

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tartandb/tartan/query/value"
)

// Apply computes a function of up to three arguments, none of them NULL or a failure. Any others are constants.
type Apply func(a, b, c value.Value) value.Value

// Implementation is a function that knows its constant arguments.
type Implementation struct {
	Apply Apply
	// Grain, unless it is zero, says that the result is the same for all numbers from one multiple of it up to the next.
	Grain int64
	// Quick, unless it is nil, computes many results of a function of one or two whole types. It may leave any as Unsure.
	Quick func(results, first, last []int64)
}

// Unsure stands for a result that must be asked of Apply.
const Unsure = math.MinInt64

// Function is one signature of a name. It is NULL if any argument is.
type Function struct {
	Name     string // one with a space in it cannot be called by users
	Params   []value.Type
	Result   value.Type
	Fallible bool
	Kernel   Kernel

	apply Apply
	quick func(results, first, last []int64)
	// A function with prepare takes constants for the parameters in this set of bits, and does their work once.
	constants uint8
	prepare   func(args []value.Value) (Implementation, error)
}

// Kernel names the loop over vectors that computes the same as a function.
type Kernel uint8

// The kernels. Those before ToFloat work on exact numbers, and Abs, Greater and Lesser on any.
const (
	NoKernel Kernel = iota
	Identity
	Add
	Subtract
	Multiply
	Divide
	Remainder
	Abs
	Round
	Floor
	Ceil
	Trunc
	Greater
	Lesser
	WholeDivide
	DaysToSeconds
	ToFloat
	FloatAdd // this and the next three are in the order of column.FloatOp
	FloatSubtract
	FloatMultiply
	FloatDivide
	ExactProduct
	Length
	ByteLength
	Lower
	Upper
	Slice // the result is a part of the first argument
)

// Short names for the tables.
const (
	text      = value.Text
	boolean   = value.Boolean
	integer   = value.Integer
	decimal   = value.Decimal
	float     = value.Float
	date      = value.Date
	timestamp = value.Timestamp
	interval  = value.Interval
)

var (
	byName      = map[string][]*Function{}
	bySignature = map[string]*Function{}
)

// define adds a function under each of some names, which have commas between them. Of two signatures that suit a call
// equally, the earlier wins.
func define(names string, result value.Type, params ...value.Type) *Function {
	all := strings.Split(names, ",")
	f := &Function{Name: all[0], Params: params, Result: result}
	for _, name := range all {
		byName[name] = append(byName[name], f)
	}
	bySignature[f.String()] = f
	return f
}

func (f *Function) as(apply Apply) *Function {
	f.apply = apply
	return f
}

func (f *Function) as1(apply func(value.Value) value.Value) *Function {
	return f.as(func(a, _, _ value.Value) value.Value { return apply(a) })
}

func (f *Function) as2(apply func(a, b value.Value) value.Value) *Function {
	return f.as(func(a, b, _ value.Value) value.Value { return apply(a, b) })
}

func (f *Function) prepared(constants uint8, prepare func(args []value.Value) (Implementation, error)) *Function {
	f.constants, f.prepare = constants, prepare
	return f
}

func (f *Function) mayFail() *Function {
	f.Fallible = true
	return f
}

func (f *Function) by(kernel Kernel) *Function {
	f.Kernel = kernel
	return f
}

// Named returns the signatures of a name in lower case.
func Named(name string) []*Function { return byName[name] }

// Names lists the names that users can call.
func Names() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(byName)), func(name string) bool { return strings.Contains(name, " ") })
}

// Exactly returns the signature of a name that has these parameters, or nil.
func Exactly(name string, params ...value.Type) *Function {
	for _, f := range byName[name] {
		if slices.Equal(f.Params, params) {
			return f
		}
	}
	return nil
}

// Signed returns the function whose String is signature, or nil.
func Signed(signature string) *Function { return bySignature[signature] }

// String returns the signature, which names the function between nodes.
func (f *Function) String() string {
	params := make([]string, len(f.Params))
	for i, param := range f.Params {
		params[i] = param.String()
	}
	return fmt.Sprintf("%s(%s)", f.Name, strings.Join(params, ", "))
}

// NeedsConstant reports whether an argument must be a constant.
func (f *Function) NeedsConstant(param int) bool { return f.constants>>param&1 != 0 }

// Prepares reports whether any argument must.
func (f *Function) Prepares() bool { return f.prepare != nil }

// Implement is given the arguments that must be constants, in their places, and none is NULL.
func (f *Function) Implement(args []value.Value) (Implementation, error) {
	if f.prepare == nil {
		return Implementation{Apply: f.apply, Quick: f.quick}, nil
	}
	return f.prepare(args)
}

var outOfRange = value.Failure("is out of range")

// allTypes lists the types that an expression can have.
func allTypes() (types []value.Type) {
	for t := value.Text; t < value.Counter; t++ {
		types = append(types, t)
	}
	return types
}
