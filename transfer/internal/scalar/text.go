// Package scalar turns the typed values of Parquet and Avro into the text that Tartan stores, and that text back into
// typed values.
package scalar

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
)

// MaxDepth is how deeply lists, maps and records may nest.
const MaxDepth = 64

const (
	maxScale   = 1000
	clock      = "15:04:05.999999999"
	localStamp = time.DateOnly + "T" + clock
)

// AppendFloat appends the shortest text that reads back as the same number, and reports whether that text is JSON.
func AppendFloat(dst []byte, number float64, bits int) (_ []byte, literal bool) {
	switch {
	case math.IsNaN(number):
		return append(dst, "NaN"...), false
	case math.IsInf(number, 1):
		return append(dst, "Infinity"...), false
	case math.IsInf(number, -1):
		return append(dst, "-Infinity"...), false
	}
	return jsontext.AppendFloat(dst, number, bits), true
}

// AppendDate appends the date that is so many days from 1970.
func AppendDate(dst []byte, days int32) []byte {
	return time.Unix(int64(days)*datatype.DaySeconds, 0).UTC().AppendFormat(dst, time.DateOnly)
}

// Instant returns the time that is so many ticks from 1970.
func Instant(ticks int64, tick time.Duration) time.Time {
	perSecond := int64(time.Second / tick)
	return time.Unix(ticks/perSecond, ticks%perSecond*int64(tick))
}

// AppendTimestamp appends an instant in RFC 3339. A local one, which belongs to no zone, has no Z.
func AppendTimestamp(dst []byte, instant time.Time, local bool) []byte {
	if local {
		return instant.UTC().AppendFormat(dst, localStamp)
	}
	return instant.UTC().AppendFormat(dst, time.RFC3339Nano)
}

// AppendTimeOfDay appends the time that is so many ticks after midnight.
func AppendTimeOfDay(dst []byte, ticks int64, tick time.Duration) []byte {
	if time.Duration(ticks)*tick == 24*time.Hour { // SQL's end of the day
		return append(dst, "24:00:00"...)
	}
	return Instant(ticks, tick).UTC().AppendFormat(dst, clock)
}

// AppendInterval appends 12 bytes of months, days and milliseconds as an ISO 8601 duration.
func AppendInterval(dst, stored []byte) []byte {
	part := func(i int) uint32 { return binary.LittleEndian.Uint32(stored[4*i:]) }
	return fmt.Appendf(dst, "P%dM%dDT%sS", part(0), part(1), strconv.FormatFloat(float64(part(2))/1000, 'f', -1, 64))
}

// CheckScale refuses a decimal type whose values could not be printed.
func CheckScale(scale int) error {
	if scale < 0 || scale > maxScale {
		return model.ErrInvalid.Errorf("a decimal's scale of %d is out of range", scale)
	}
	return nil
}

// Digits returns a big-endian two's complement number in decimal, with its sign.
func Digits(twosComplement []byte) string {
	number := new(big.Int).SetBytes(twosComplement)
	if len(twosComplement) > 0 && twosComplement[0] >= 0x80 {
		number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(twosComplement))))
	}
	return number.String()
}

// AppendDecimal appends signed digits with a point before the last scale of them.
func AppendDecimal(dst []byte, unscaled string, scale int) []byte {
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

// AppendJSONString appends text as a JSON string. Bytes that are not UTF-8 are written in base64.
func AppendJSONString(dst, text []byte) []byte {
	if quoted, err := jsontext.AppendQuote(dst, text); err == nil {
		return quoted
	}
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), text), '"')
}
