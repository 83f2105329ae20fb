// Package parquetfile reads and writes Parquet, turning its typed values into text and back.
package parquetfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tartandb/tartan/model"
)

const (
	secondsPerDay = 24 * 60 * 60
	julianEpoch   = 2440588 // the Julian day of 1970-01-01
	maxScale      = 1000
	localTime     = "2006-01-02T15:04:05.999999999"
)

// printer appends the usual text of a value that is not null. It reports whether that text is JSON as it stands.
type printer func(dst []byte, value parquet.Value) (_ []byte, literal bool)

// printerFor chooses by the type's annotation, and without one by how it is stored.
func printerFor(t parquet.Type) (printer, error) {
	var annotation format.LogicalTypeValue
	if logical := t.LogicalType(); logical != nil {
		annotation = logical.Value
	}
	switch a := annotation.(type) {
	case *format.DecimalType:
		if a.Scale < 0 || a.Scale > maxScale {
			return nil, model.ErrInvalid.Errorf("a decimal's scale of %d is out of range", a.Scale)
		}
		return func(dst []byte, v parquet.Value) ([]byte, bool) {
			return appendDecimal(dst, unscaled(v), int(a.Scale)), true
		}, nil
	case *format.DateType:
		return quoted(func(dst []byte, v parquet.Value) []byte { return appendDate(dst, v.Int32()) }), nil
	case *format.TimeType:
		return instantPrinter(a.Unit, "15:04:05.999999999"), nil
	case *format.TimestampType:
		if a.IsAdjustedToUTC {
			return instantPrinter(a.Unit, time.RFC3339Nano), nil
		}
		return instantPrinter(a.Unit, localTime), nil
	case *format.UUIDType:
		return quoted(func(dst []byte, v parquet.Value) []byte { return append(dst, uuid.UUID(v.ByteArray()).String()...) }), nil
	case *format.IntType:
		if !a.IsSigned {
			return printUnsigned, nil
		}
	case *format.Float16Type:
		return printFloat16, nil
	}
	return printStored, nil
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
		instant := time.Unix((int64(parts[2])-julianEpoch)*secondsPerDay, int64(parts[1])<<32|int64(parts[0]))
		return instant.UTC().AppendFormat(dst, time.RFC3339Nano), false
	case parquet.Float:
		return appendFloat(dst, float64(v.Float()), 32)
	case parquet.Double:
		return appendFloat(dst, v.Double(), 64)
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

// appendFloat appends the shortest text that reads back as the same number.
func appendFloat(dst []byte, number float64, bits int) (_ []byte, literal bool) {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return strconv.AppendFloat(dst, number, 'g', -1, bits), false
	}
	return jsontext.AppendFloat(dst, number, bits), true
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
	return appendFloat(dst, math.Copysign(number, float64(int16(bits))), 32)
}

// printInterval appends months, days and milliseconds as an ISO 8601 duration.
func printInterval(dst []byte, v parquet.Value) ([]byte, bool) {
	part := func(i int) uint32 { return binary.LittleEndian.Uint32(v.ByteArray()[4*i:]) }
	return fmt.Appendf(dst, "P%dM%dDT%sS", part(0), part(1), strconv.FormatFloat(float64(part(2))/1000, 'f', -1, 64)), false
}

func instantPrinter(unit format.TimeUnit, layout string) printer {
	tick := int64(unit.Value.Duration())
	perSecond := int64(time.Second) / tick
	return quoted(func(dst []byte, v parquet.Value) []byte {
		ticks := integer(v)
		return time.Unix(ticks/perSecond, ticks%perSecond*tick).UTC().AppendFormat(dst, layout)
	})
}

func appendDate(dst []byte, days int32) []byte {
	return time.Unix(int64(days)*secondsPerDay, 0).UTC().AppendFormat(dst, time.DateOnly)
}

// unscaled returns the digits of a decimal, with its sign.
func unscaled(v parquet.Value) string {
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		return strconv.FormatInt(integer(v), 10)
	}
	twosComplement := v.ByteArray()
	number := new(big.Int).SetBytes(twosComplement)
	if len(twosComplement) > 0 && twosComplement[0] >= 0x80 {
		number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(twosComplement))))
	}
	return number.String()
}

func appendDecimal(dst []byte, unscaled string, scale int) []byte {
	digits, negative := strings.CutPrefix(unscaled, "-")
	if negative {
		dst = append(dst, '-')
	}
	if scale == 0 {
		return append(dst, digits...)
	}
	if len(digits) <= scale {
		digits = strings.Repeat("0", scale+1-len(digits)) + digits
	}
	point := len(digits) - scale
	return append(append(append(dst, digits[:point]...), '.'), digits[point:]...)
}
