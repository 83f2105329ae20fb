package scalar

import (
	"hash/crc32"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/datatype"
)

const (
	// NarrowDigits is what an int64 always holds.
	NarrowDigits = 18
	// WideDigits is what WideBytes always hold, and the most that Spark and DuckDB read.
	WideDigits = 38
	// WideBytes is the length of the result of Unscaled.
	WideBytes = 16

	// sampledValues of each profile are looked at for repeats. Of so many distinct ones, 3% seem to repeat by their hashes.
	sampledValues = 512
)

// TypeProperty names the metadata in which an exported file gives a column's SQL type, where it had to be written as another.
const TypeProperty = "tartan.type"

// candidates lists the types that a column of each SQL type may be written as, best first. Bytes is the last resort of all.
var candidates = map[datatype.Type][]datatype.Type{
	"": {
		datatype.Integer, datatype.Decimal, datatype.Float, datatype.Boolean, datatype.Date, datatype.Timestamp, datatype.Text,
	},
	datatype.Text:      {datatype.Text},
	datatype.JSON:      {datatype.Text},
	datatype.Integer:   {datatype.Integer, datatype.Text},
	datatype.Decimal:   {datatype.Decimal, datatype.Float, datatype.Text},
	datatype.Float:     {datatype.Float, datatype.Decimal, datatype.Text},
	datatype.Boolean:   {datatype.Boolean, datatype.Text},
	datatype.Date:      {datatype.Date, datatype.Text},
	datatype.Timestamp: {datatype.Timestamp, datatype.Date, datatype.Text},
}

// Profile finds the type in which a file gives back every value of a column byte for byte.
//
// A decimal column of 1.50 and 2.25 is written as a decimal of scale 2. One of 1.5 and 2.25 has no one scale, and is written
// as a float. One of 1.50 and 2 is neither, since 1.50 would come back as 1.5, and is written as text.
type Profile struct {
	Column  datatype.Type // in SQL; empty if it is not known
	Longest int           // the length of the longest value
	Scale   int           // of a decimal: the digits after its point
	Local   bool          // of a timestamp: it has no zone
	HasNaN  bool

	candidates []datatype.Type
	excluded   uint8 // a bit for each of candidates
	seen       bool
	digits     int  // the most in a decimal
	nanos      bool // a timestamp has a part of a microsecond
	distant    bool // a timestamp is outside the range of 64-bit nanoseconds

	hashes           [128]uint64 // a bit for each value that was sampled
	sampled, repeats int
}

// NewProfile returns the profile of a column with no values yet.
func NewProfile(column datatype.Type) Profile {
	return Profile{Column: column, candidates: candidates[column]}
}

// Add narrows the profile to the types that hold a value.
func (p *Profile) Add(value model.Value) {
	if value.Kind == model.KindNull {
		return
	}
	if !p.seen {
		_, fraction, _ := strings.Cut(value.Text, ".")
		p.seen, p.Scale, p.Local = true, len(fraction), !strings.HasSuffix(value.Text, "Z")
	}
	if p.Longest = max(p.Longest, len(value.Text)); p.sampled < sampledValues {
		hash := crc32.ChecksumIEEE(codec.Bytes(value.Text))
		word := &p.hashes[hash/64%uint32(len(p.hashes))]
		p.sampled, p.repeats, *word = p.sampled+1, p.repeats+int(*word>>(hash%64)&1), *word|1<<(hash%64)
	}
	for i, candidate := range p.candidates {
		if p.excluded&(1<<i) == 0 && !p.holds(candidate, value) {
			p.excluded |= 1 << i
		}
	}
}

// Merge narrows the profile to the types that also hold the values that other has seen.
func (p *Profile) Merge(other *Profile) {
	if !other.seen {
		return
	} else if !p.seen {
		*p = *other
		return
	}
	p.excluded, p.sampled, p.repeats = p.excluded|other.excluded, p.sampled+other.sampled, p.repeats+other.repeats
	p.Longest, p.digits = max(p.Longest, other.Longest), max(p.digits, other.digits)
	p.HasNaN, p.nanos, p.distant = p.HasNaN || other.HasNaN, p.nanos || other.nanos, p.distant || other.distant
	for i, candidate := range p.candidates {
		if (candidate == datatype.Decimal && other.Scale != p.Scale) ||
			(candidate == datatype.Timestamp && (other.Local != p.Local || (p.nanos && p.distant))) {
			p.excluded |= 1 << i
		}
	}
}

// Type returns the type to write the column as. It is never JSON or Counter.
func (p *Profile) Type() datatype.Type {
	if !p.seen && p.Column == "" {
		return datatype.Text
	}
	for i, candidate := range p.candidates {
		if p.excluded&(1<<i) == 0 {
			return candidate
		}
	}
	return datatype.Bytes
}

// Repeats reports whether values recur often enough for a dictionary to pay.
func (p *Profile) Repeats() bool { return p.repeats*10 > p.sampled }

// Precision is the number of digits to give a decimal: NarrowDigits or WideDigits.
func (p *Profile) Precision() int {
	if p.digits <= NarrowDigits {
		return NarrowDigits
	}
	return WideDigits
}

// Tick is the unit to give a timestamp: a microsecond or a nanosecond.
func (p *Profile) Tick() time.Duration {
	if p.nanos {
		return time.Nanosecond
	}
	return time.Microsecond
}

// holds reports whether a value that is written as the type reads back as the same text.
func (p *Profile) holds(as datatype.Type, value model.Value) bool {
	var buffer [48]byte
	text, printed := value.Text, buffer[:0]
	switch as {
	case datatype.Integer:
		n, ok := datatype.ParseInteger(text)
		return ok && string(strconv.AppendInt(printed, n, 10)) == text
	case datatype.Decimal:
		n, ok := datatype.ParseNumeral(text)
		p.digits = max(p.digits, len(n.Whole)+len(n.Fraction))
		return ok && p.digits <= WideDigits && len(n.Fraction) == p.Scale && !n.Scientific && text[0] != '+' && text[len(text)-1] != '.' &&
			(n.Whole == "0" || (n.Whole != "" && n.Whole[0] != '0')) && (!n.Negative || strings.Trim(text, "-0.") != "")
	case datatype.Float:
		if value.Kind == model.KindNumber && strings.Contains(text, ".") && !strings.ContainsAny(text, "eE") {
			text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".") // a computed number has no spelling to keep
		}
		n, err := strconv.ParseFloat(text, 64)
		printed, _ = AppendFloat(printed, n, 64)
		p.HasNaN = p.HasNaN || math.IsNaN(n)
		return err == nil && string(printed) == text
	case datatype.Boolean:
		return text == "true" || text == "false"
	case datatype.Date:
		days, ok := datatype.ParseDate(text)
		return ok && string(AppendDate(printed, int32(days))) == text
	case datatype.Timestamp:
		instant, ok := datatype.ParseTimestamp(text)
		p.nanos = p.nanos || instant.Nanosecond()%1000 != 0
		p.distant = p.distant || !time.Unix(0, instant.UnixNano()).Equal(instant)
		return ok && (!p.nanos || !p.distant) && string(AppendTimestamp(printed, instant, p.Local)) == text
	default:
		return utf8.ValidString(text)
	}
}

// The functions below convert a value of a column whose Profile chose their type, so none of them can fail.

// Integer returns an integer, or the digits of a decimal of NarrowDigits.
func Integer(text string) int64 {
	var n int64
	for _, c := range []byte(text) {
		if c >= '0' {
			n = n*10 - int64(c-'0') // below zero, where there is room for one more
		}
	}
	if text[0] == '-' {
		return n
	}
	return -n
}

// Unscaled returns the digits of a decimal in big-endian two's complement.
func Unscaled(text string) []byte {
	number, _ := new(big.Int).SetString(strings.Replace(text, ".", "", 1), 10)
	if number.Sign() < 0 {
		number.Add(number, new(big.Int).Lsh(big.NewInt(1), 8*WideBytes))
	}
	return number.FillBytes(make([]byte, WideBytes))
}

// Float returns a float.
func Float(text string) float64 {
	n, _ := strconv.ParseFloat(text, 64)
	return n
}

// Days returns a date as days from 1970.
func Days(text string) int32 {
	days, _ := datatype.ParseDate(text)
	return int32(days)
}

// Ticks returns a timestamp as Ticks from 1970.
func (p *Profile) Ticks(text string) int64 {
	instant, _ := datatype.ParseTimestamp(text)
	if p.nanos {
		return instant.UnixNano()
	}
	return instant.UnixMicro()
}
