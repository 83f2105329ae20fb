package client

import (
	"reflect"

	"github.com/tartandb/tartan/model"
)

// Operand is what a column can be compared with. A string is compared with the value's bytes, so "9" is greater than "100".
// A number is compared exactly with a value that is decimal text or a counter, and any other value fails the comparison.
// So does a missing column: Not(AtLeast(...)) holds for it, and LessThan(...) does not.
type Operand interface {
	~string | ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

func compared[V Operand](family, qualifier string, order model.Order, bound V) *Condition {
	v := reflect.ValueOf(bound)
	if v.Kind() == reflect.String {
		return model.IfBytes(family, qualifier, order, v.String())
	}
	return model.IfNumber(family, qualifier, order, formatNumber(v))
}

// Equals holds when the column's newest value is value. The number 5 equals "5.0", and the string "5" does not.
func Equals[V Operand](family, qualifier string, value V) *Condition {
	return compared(family, qualifier, model.Equal, value)
}

// AtLeast holds when the column's newest value is bound or greater.
func AtLeast[V Operand](family, qualifier string, bound V) *Condition {
	return compared(family, qualifier, model.AtLeast, bound)
}

// AtMost holds when the column's newest value is bound or less.
func AtMost[V Operand](family, qualifier string, bound V) *Condition {
	return compared(family, qualifier, model.AtMost, bound)
}

// GreaterThan holds when the column's newest value is greater than bound.
func GreaterThan[V Operand](family, qualifier string, bound V) *Condition {
	return compared(family, qualifier, model.Greater, bound)
}

// LessThan holds when the column's newest value is less than bound.
func LessThan[V Operand](family, qualifier string, bound V) *Condition {
	return compared(family, qualifier, model.Less, bound)
}

// HasPrefix holds when the column's newest value begins with prefix.
func HasPrefix(family, qualifier, prefix string) *Condition {
	return model.IfWithin(family, qualifier, Prefix(prefix))
}

// IfExists holds when the column has a value.
func IfExists(family, qualifier string) *Condition { return model.IfExists(family, qualifier) }

// IfMissing holds when the column has no value.
func IfMissing(family, qualifier string) *Condition { return model.IfMissing(family, qualifier) }

// IfEquals holds when the column's newest value is exactly these bytes.
func IfEquals(family, qualifier, value string) *Condition {
	return model.IfEquals(family, qualifier, value)
}

// IfRowExists holds when the row has any cell.
func IfRowExists() *Condition { return model.IfRowExists() }

// IfPasses holds when a filter, given every live version in the row, passes at least one cell.
func IfPasses(filter Filter) *Condition { return &Condition{Filter: filter} }

// IfUnchanged holds when nothing has been written to or deleted from some columns since a Get returned row. Name the same
// families and columns as the Get did in Columns, or none if it read the whole row.
func IfUnchanged(row Row, columns ...string) *Condition {
	return unchanged(row, withOptions(Read{}, []ReadOption{Columns(columns...)}).Columns)
}

func unchanged(row Row, columns []ColumnSelection) *Condition {
	var digest model.RowDigest
	digest.Add(row.Cells)
	return model.IfUnchanged(columns, digest.Sum())
}

// And holds when all the conditions do. With none, or with a nil one, the call that it is given to is ErrInvalid.
func And(conditions ...*Condition) *Condition { return model.And(conditions...) }

// Or holds when any of the conditions does. With none, or with a nil one, the call that it is given to is ErrInvalid.
func Or(conditions ...*Condition) *Condition { return model.Or(conditions...) }

// Not holds when the condition does not.
func Not(condition *Condition) *Condition { return model.Not(condition) }
