package parquetfile

import (
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"

	"github.com/tartandb/tartan/model"
)

// kinds is a set of Parquet types, from the most preferred.
type kinds uint8

const (
	kindInteger kinds = 1 << iota
	kindDecimal
	kindDouble
	kindBoolean
	kindDate
	kindTimestamp
	kindString
	kindBinary
)

const (
	decimalDigits = 18 // what an int64 always holds
	doubleDigits  = 15 // what a float64 always holds
)

// Profile finds a type for a column that gives every value back byte for byte. The zero Profile has seen no value.
type Profile struct {
	seen     bool
	excluded kinds
	scale    int // digits after the point in the first value
}

// Add narrows the profile to the types that hold a value.
func (p *Profile) Add(value model.Value) {
	if value.Kind == model.KindNull {
		return
	}
	if !p.seen {
		p.seen, p.scale = true, scaleOf(value.Text)
	}
	for kind := kindInteger; kind < kindBinary; kind <<= 1 {
		if p.excluded&kind != 0 {
			continue
		}
		if _, exact := p.convert(kind, value); !exact {
			p.excluded |= kind
		} else if kind == kindInteger && len(value.Text) <= doubleDigits {
			p.excluded |= kindDecimal | kindBoolean | kindDate | kindTimestamp
			return
		}
	}
}

// Merge narrows the profile to the types that also hold the values that other has seen.
func (p *Profile) Merge(other Profile) {
	if !p.seen {
		*p = other
	}
	if p.excluded |= other.excluded; other.seen && other.scale != p.scale {
		p.excluded |= kindDecimal
	}
}

func scaleOf(text string) int {
	_, fraction, _ := strings.Cut(text, ".")
	return len(fraction)
}

func (p *Profile) kind() kinds {
	if !p.seen {
		return kindString
	}
	left := ^p.excluded
	return left & -left
}

func (p *Profile) node() parquet.Node {
	switch p.kind() {
	case kindInteger:
		return parquet.Int(64)
	case kindDecimal:
		return parquet.Decimal(p.scale, decimalDigits, parquet.Int64Type)
	case kindDouble:
		return parquet.Leaf(parquet.DoubleType)
	case kindBoolean:
		return parquet.Leaf(parquet.BooleanType)
	case kindDate:
		return parquet.Date()
	case kindTimestamp:
		return parquet.Timestamp(parquet.Microsecond)
	case kindString:
		return parquet.String()
	default:
		return parquet.Leaf(parquet.ByteArrayType)
	}
}

// convert returns a value in a type, and whether reading that back gives the same text.
func (p *Profile) convert(kind kinds, value model.Value) (_ parquet.Value, exact bool) {
	var buffer [40]byte
	text, printed := value.Text, buffer[:0]
	switch kind {
	case kindInteger:
		n, err := strconv.ParseInt(text, 10, 64)
		return parquet.Int64Value(n), err == nil && string(strconv.AppendInt(printed, n, 10)) == text
	case kindDecimal:
		digits := strings.Replace(text, ".", "", 1)
		n, err := strconv.ParseInt(digits, 10, 64)
		return parquet.Int64Value(n), err == nil && len(digits) <= decimalDigits && p.scale > 0 && p.scale < decimalDigits &&
			string(appendDecimal(printed, strconv.FormatInt(n, 10), p.scale)) == text
	case kindDouble:
		if value.Kind == model.KindNumber && strings.Contains(text, ".") && !strings.ContainsAny(text, "eE") {
			text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".") // a computed number has no spelling to keep
		}
		n, err := strconv.ParseFloat(text, 64)
		printed, finite := appendFloat(printed, n, 64)
		return parquet.DoubleValue(n), err == nil && finite && string(printed) == text
	case kindBoolean:
		return parquet.BooleanValue(text == "true"), text == "true" || text == "false"
	case kindDate:
		day, err := time.Parse(time.DateOnly, text)
		days := int32(day.Unix() / secondsPerDay)
		return parquet.Int32Value(days), err == nil && string(appendDate(printed, days)) == text
	case kindTimestamp:
		instant, err := time.Parse(time.RFC3339Nano, text)
		micros := instant.UnixMicro()
		return parquet.Int64Value(micros), err == nil && string(time.UnixMicro(micros).UTC().AppendFormat(printed, time.RFC3339Nano)) == text
	default:
		return parquet.ValueOf(text), kind == kindBinary || utf8.ValidString(text)
	}
}
