package value

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
)

// Type is what an expression yields, apart from NULL and failures.
type Type uint8

// The types. Those up to Interval are held as text, and the rest as numbers. Their numbers travel between nodes.
const (
	Unknown Type = iota // of a bare NULL
	Text
	Bytes
	JSON
	Interval
	Boolean
	Integer // always within 64 bits
	Decimal
	Float
	Date
	Timestamp
	Counter // only of stored values, which are read as integers
)

var typeNames = []datatype.Type{
	Unknown: "unknown", Text: datatype.Text, Bytes: datatype.Bytes, JSON: datatype.JSON, Interval: datatype.Interval,
	Boolean: datatype.Boolean, Integer: datatype.Integer, Decimal: datatype.Decimal, Float: datatype.Float,
	Date: datatype.Date, Timestamp: datatype.Timestamp, Counter: datatype.Counter,
}

// TypeNamed returns the type of a column, which is Text if the name is empty.
func TypeNamed(name datatype.Type) Type {
	return max(Type(max(slices.Index(typeNames, name), 0)), Text)
}

// Name returns the name that a result gives the type.
func (t Type) Name() datatype.Type { return typeNames[max(t, Text)] }

func (t Type) String() string { return string(typeNames[t]) }

// Kind returns the form of the type's values.
func (t Type) Kind() Kind {
	if t <= Interval {
		return KindText
	}
	return KindNumber
}

// IsText reports whether the values are just their bytes, so that a stored one needs no reading.
func (t Type) IsText() bool { return t >= Text && t <= JSON }

// IsExact reports whether t is Integer or Decimal.
func (t Type) IsExact() bool { return t == Integer || t == Decimal }

// IsNumeric reports whether t is Integer, Decimal or Float.
func (t Type) IsNumeric() bool { return t >= Integer && t <= Float }

// IsWhole reports whether each value is a number with no decimal places that fits in 64 bits.
func (t Type) IsWhole() bool { return t.Kind() == KindNumber && t != Decimal && t != Timestamp }

// Parse reads text as the type, or returns a misfit.
func (t Type) Parse(text string) Value {
	v, ok := String(text), true
	switch t {
	case Integer:
		v.small, ok = datatype.ParseInteger(text)
		v = Int(v.small)
	case Counter:
		v.small, ok = datatype.ParseCounter(text)
		v = Int(v.small)
	case Date:
		v.small, ok = datatype.ParseDate(text)
		v = Int(v.small)
	case Decimal:
		v, ok = ParseNumber(text)
	case Float:
		var f float64
		f, ok = datatype.ParseFloat(text)
		v = FromFloat(f)
	case Boolean:
		var truth bool
		truth, ok = datatype.ParseBoolean(text)
		v = Bool(truth)
	case Timestamp:
		var instant time.Time
		instant, ok = datatype.ParseTimestamp(text)
		v = FromTime(instant)
	case Interval:
		var d Duration
		d, ok = ParseDuration(text)
		v = d.Value()
	case JSON:
		ok = datatype.JSON.Fits(text)
	}
	if !ok {
		return Misfit(t, text)
	}
	return v
}

// Format prints a value of the type that is neither NULL nor a failure.
func (t Type) Format(v Value) string {
	var buffer [40]byte
	switch t {
	case Interval:
		return v.Duration().String()
	case Boolean:
		return strconv.FormatBool(v.IsTrue())
	case Integer, Decimal, Counter:
		return string(v.Normalized().AppendNumber(buffer[:0]))
	case Float:
		return formatFloat(v.Float())
	case Date:
		return time.Unix(v.small*datatype.DaySeconds, 0).UTC().Format(time.DateOnly)
	case Timestamp:
		return v.Time().Format(time.RFC3339Nano)
	}
	return v.text
}

// formatFloat prints the fewest digits that read back as f, in PostgreSQL's style.
func formatFloat(f float64) string {
	switch magnitude := math.Abs(f); {
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case f != 0 && (magnitude < 1e-4 || magnitude >= 1e15):
		return strconv.FormatFloat(f, 'e', -1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

// Export converts a value of the type into a field of a result. Text is a stored value, which comes back as it is unless
// it is a counter.
func (t Type) Export(v Value) model.Value {
	if t == Counter && v.kind == KindText && datatype.Counter.Fits(v.text) {
		v = t.Parse(v.text)
	}
	kind := model.KindNumber
	switch {
	case v.kind == KindNull:
		return model.Value{}
	case v.kind == KindText && t != Interval:
		return model.Value{Kind: model.KindText, Text: v.text}
	case t == Boolean:
		kind = model.KindBool
	case t == Date || t == Timestamp || t == Interval || (t == Float && v.Float()-v.Float() != 0):
		kind = model.KindText
	}
	return model.Value{Kind: kind, Text: t.Format(v)}
}
