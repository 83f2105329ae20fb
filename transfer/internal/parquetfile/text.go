// Package parquetfile reads and writes Parquet, turning its typed values into text and back.
package parquetfile

import (
	"encoding/binary"
	"math"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/transfer/internal/scalar"
)

const julianEpoch = 2440588 // the Julian day of 1970-01-01

// printer appends the usual text of a value that is not null. It reports whether that text is JSON as it stands.
type printer func(dst []byte, value parquet.Value) (_ []byte, literal bool)

// storedTypes gives the SQL type of a column that has no annotation.
var storedTypes = map[parquet.Kind]datatype.Type{
	parquet.Boolean: datatype.Boolean, parquet.Int32: datatype.Integer, parquet.Int64: datatype.Integer,
	parquet.Int96: datatype.Timestamp, parquet.Float: datatype.Float, parquet.Double: datatype.Float,
	parquet.ByteArray: datatype.Bytes, parquet.FixedLenByteArray: datatype.Bytes,
}

// printerFor chooses by the type's annotation, and without one by how it is stored. It also returns the SQL type of the
// text, which is empty if only the values can tell.
func printerFor(t parquet.Type) (printer, datatype.Type, error) {
	var annotation format.LogicalTypeValue
	if logical := t.LogicalType(); logical != nil {
		annotation = logical.Value
	}
	switch a := annotation.(type) {
	case *format.StringType, *format.EnumType:
		return printStored, datatype.Text, nil
	case *format.JsonType:
		return printStored, datatype.JSON, nil
	case *format.NullType:
		return printStored, "", nil
	case *format.DecimalType:
		return func(dst []byte, v parquet.Value) ([]byte, bool) {
			return scalar.AppendDecimal(dst, unscaled(v), int(a.Scale)), true
		}, datatype.Decimal, scalar.CheckScale(int(a.Scale))
	case *format.DateType:
		return quoted(func(dst []byte, v parquet.Value) []byte { return scalar.AppendDate(dst, v.Int32()) }), datatype.Date, nil
	case *format.TimeType:
		tick := a.Unit.Value.Duration()
		return quoted(func(dst []byte, v parquet.Value) []byte { return scalar.AppendTimeOfDay(dst, integer(v), tick) }), datatype.Text, nil
	case *format.TimestampType:
		tick := a.Unit.Value.Duration()
		return quoted(func(dst []byte, v parquet.Value) []byte {
			return scalar.AppendTimestamp(dst, scalar.Instant(integer(v), tick), !a.IsAdjustedToUTC)
		}), datatype.Timestamp, nil
	case *format.UUIDType:
		return quoted(func(dst []byte, v parquet.Value) []byte { return append(dst, uuid.UUID(v.ByteArray()).String()...) }), datatype.Text, nil
	case *format.IntType:
		if !a.IsSigned && t.Kind() == parquet.Int64 {
			return printUnsigned, "", nil // past 63 bits it is a decimal
		} else if !a.IsSigned {
			return printUnsigned, datatype.Integer, nil
		}
	}
	return printStored, storedTypes[t.Kind()], nil
}

func quoted(appendText func([]byte, parquet.Value) []byte) printer {
	return func(dst []byte, v parquet.Value) ([]byte, bool) { return appendText(dst, v), false }
}

func printStored(dst []byte, v parquet.Value) ([]byte, bool) {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(dst, v.Boolean()), true
	case parquet.Int32, parquet.Int64:
		return strconv.AppendInt(dst, integer(v), 10), true
	case parquet.Int96: // the timestamp of older writers: nanoseconds of the day, then the Julian day
		parts := v.Int96()
		// Spark counts in 64-bit microseconds, and lets them wrap for the farthest dates. Wrapping here too undoes that.
		nanos := int64(parts[1])<<32 | int64(parts[0])
		micros := (int64(int32(parts[2]))-julianEpoch)*datatype.DaySeconds*1e6 + nanos/1000
		instant := time.UnixMicro(micros).Add(time.Duration(nanos % 1000))
		return scalar.AppendTimestamp(dst, instant, false), false
	case parquet.Float:
		return scalar.AppendFloat(dst, float64(v.Float()), 32)
	case parquet.Double:
		return scalar.AppendFloat(dst, v.Double(), 64)
	default:
		return append(dst, v.ByteArray()...), false
	}
}

func integer(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func printUnsigned(dst []byte, v parquet.Value) ([]byte, bool) {
	if v.Kind() == parquet.Int32 {
		return strconv.AppendUint(dst, uint64(v.Uint32()), 10), true
	}
	return strconv.AppendUint(dst, v.Uint64(), 10), true
}

func printFloat16(dst []byte, v parquet.Value) ([]byte, bool) {
	bits := binary.LittleEndian.Uint16(v.ByteArray())
	exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
	number := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		number = math.Ldexp(fraction, -24)
	case exponent == 0x1f && fraction == 0:
		number = math.Inf(1)
	case exponent == 0x1f:
		number = math.NaN()
	}
	return scalar.AppendFloat(dst, math.Copysign(number, float64(int16(bits))), 32)
}

func printInterval(dst []byte, v parquet.Value) ([]byte, bool) {
	return scalar.AppendInterval(dst, v.ByteArray()), false
}

// unscaled returns the digits of a decimal, with its sign.
func unscaled(v parquet.Value) string {
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		return strconv.FormatInt(integer(v), 10)
	}
	return scalar.Digits(v.ByteArray())
}
