package value

import (
	"fmt"

	"github.com/tartandb/tartan/model"
)

// Fault is the reason for a failure.
type Fault int32

// The faults.
const (
	NotNumber Fault = iota
	NotBool
	NotInt64
	OutOfRange
	TooLong
)

// Failure returns the error that operand caused. It is cheap, since most failures are in rows that a condition rules out.
func Failure(fault Fault, operand string) Value {
	return Value{kind: KindFailure, scale: int32(fault), text: operand}
}

// Failed reports whether v is a failure.
func (v Value) Failed() bool { return v.kind == KindFailure }

// At notes which expression a failure is about, by a positive number of the caller's choice. The first note stays.
func (v Value) At(site int64) Value {
	if v.kind == KindFailure && v.small == 0 {
		v.small = site
	}
	return v
}

// Site returns what At noted in a failure.
func (v Value) Site() int64 { return v.small }

// Explain words a failure, given the SQL text of its site.
func (v Value) Explain(site string) string {
	switch Fault(v.scale) {
	case NotNumber:
		return fmt.Sprintf("%s is %s, which is not a number; TRY_CAST(%[1]s AS DECIMAL) reads such values as NULL",
			site, model.Quote(v.text))
	case NotBool:
		return fmt.Sprintf("%s is %s, which is not true or false; TRY_CAST(%[1]s AS BOOLEAN) reads such values as NULL",
			site, model.Quote(v.text))
	case NotInt64:
		return fmt.Sprintf("%s needs 8 bytes, but has %s", site, model.Quote(v.text))
	case OutOfRange:
		return fmt.Sprintf("%s has more than %d digits before or after its point", site, MaxDigits)
	default:
		return fmt.Sprintf("%s is over the limit of %d bytes", site, model.MaxValueBytes)
	}
}
