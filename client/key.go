package client

import (
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Every part of a key ends in keySeparator, which sorts below all that a part can hold.
const (
	keySeparator = '#'
	keyEscape    = '$' // stands before a byte up to itself, which is then raised by escapeShift
	escapeShift  = 0x40
	textDescEnd  = "~" // above every hex digit, so that a descending text sorts after its extensions
	afterYear    = "-01-02T15:04:05.000000000Z"
)

// Key builds a row key or a qualifier from several parts, so that the order of the bytes is the order of the first part,
// then the second, and so on. The zero Key has no parts, and each method returns a longer one:
//
//	key := client.Key{}.Text("N725MQ").Desc().Time(departure).Int(4475).String()
//
// The result is text that can be read and typed, such as "N725MQ#d4475#". [ParseKey] takes it apart again.
type Key struct {
	encoded string
	desc    bool
}

// Desc makes the next part sort in descending order, as for newest first.
func (k Key) Desc() Key { return Key{encoded: k.encoded, desc: true} }

// String returns the key.
func (k Key) String() string { return k.encoded }

// Prefix returns the range of the keys that begin with these parts.
func (k Key) Prefix() Range { return Prefix(k.encoded) }

func (k Key) with(part string) Key { return Key{encoded: k.encoded + part + string(keySeparator)} }

// Text adds a string of any bytes.
func (k Key) Text(text string) Key {
	if k.desc {
		return k.with(hex.EncodeToString(complement([]byte(text))) + textDescEnd)
	}
	part := make([]byte, 0, 64)
	for _, b := range []byte(text) {
		if b <= keyEscape {
			part, b = append(part, keyEscape), b+escapeShift
		}
		part = append(part, b)
	}
	return k.with(string(part))
}

// Int adds an integer.
func (k Key) Int(n int64) Key { return k.with(mirrorIf(k.desc, orderedInt(n))) }

// Uint adds an unsigned integer.
func (k Key) Uint(n uint64) Key { return k.with(mirrorIf(k.desc, orderedUint(n))) }

// Float adds a floating-point number. Negative zero is zero, and NaN sorts above everything.
func (k Key) Float(f float64) Key {
	switch {
	case f == 0:
		f = 0
	case math.IsNaN(f):
		f = math.NaN()
	}
	bits := math.Float64bits(f)
	return k.Uint(bits ^ (uint64(int64(bits)>>63) | 1<<63))
}

// Time adds an instant, to the nanosecond. Its zone is not kept.
func (k Key) Time(t time.Time) Key {
	t = t.UTC()
	return k.with(mirrorIf(k.desc, orderedInt(int64(t.Year()))+t.Format(afterYear)))
}

// orderedUint is a letter for the number of digits, and then the digits.
func orderedUint(n uint64) string {
	digits := strconv.FormatUint(n, 10)
	return string(rune('a'+len(digits)-1)) + digits
}

func orderedInt(n int64) string {
	if n < 0 {
		return mirrorIf(true, orderedUint(uint64(^n)))
	}
	return orderedUint(uint64(n))
}

// mirrorIf reverses the order of digits, and the order of letters, by swapping 0 with 9, a with Z and so on.
func mirrorIf(reverse bool, part string) string {
	if !reverse {
		return part
	}
	return strings.Map(func(r rune) rune {
		switch {
		case '0' <= r && r <= '9':
			return '0' + '9' - r
		case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z':
			return 'A' + 'z' - r
		}
		return r
	}, part)
}

func complement(bytes []byte) []byte {
	for i := range bytes {
		bytes[i] = ^bytes[i]
	}
	return bytes
}

// KeyParser reads the parts of a key, with the same calls that built it. After a failure it returns zeros, so check Err
// once at the end.
type KeyParser struct {
	key, rest string
	desc      bool
	err       error
}

// ParseKey returns a parser at the first part of a key that Key built.
func ParseKey(key string) *KeyParser { return &KeyParser{key: key, rest: key} }

// Desc says that the next part is descending.
func (p *KeyParser) Desc() *KeyParser {
	p.desc = true
	return p
}

// Err returns ErrInvalid if some part was missing or not of the type asked for. Parts may be left unread.
func (p *KeyParser) Err() error { return p.err }

// parsePart accepts what guess makes of the next part only if building that again gives the same bytes, which is the
// one check that every type needs.
func parsePart[T any](p *KeyParser, guess func(part string, desc bool) T, build func(Key, T) Key) (value T) {
	if p.err != nil {
		return value
	}
	part, _, _ := strings.Cut(p.rest, string(keySeparator))
	guessed := guess(part, p.desc)
	rest, exact := strings.CutPrefix(p.rest, build(Key{desc: p.desc}, guessed).encoded)
	if !exact {
		p.err = ErrInvalid.Errorf("key %q has no %T at byte %d", p.key, value, len(p.key)-len(p.rest))
		return value
	}
	p.rest, p.desc = rest, false
	return guessed
}

// Text reads a string.
func (p *KeyParser) Text() string { return parsePart(p, guessText, Key.Text) }

// Int reads an integer.
func (p *KeyParser) Int() int64 { return parsePart(p, guessInt, Key.Int) }

// Uint reads an unsigned integer.
func (p *KeyParser) Uint() uint64 { return parsePart(p, guessUint, Key.Uint) }

// Float reads a floating-point number.
func (p *KeyParser) Float() float64 { return parsePart(p, guessFloat, Key.Float) }

// Time reads an instant, in UTC.
func (p *KeyParser) Time() time.Time { return parsePart(p, guessTime, Key.Time) }

func guessText(part string, desc bool) string {
	if desc {
		bytes, _ := hex.DecodeString(strings.TrimSuffix(part, textDescEnd))
		return string(complement(bytes))
	}
	text := make([]byte, 0, len(part))
	for i := 0; i < len(part); i++ {
		b := part[i]
		if b == keyEscape && i+1 < len(part) {
			i++
			b = part[i] - escapeShift
		}
		text = append(text, b)
	}
	return string(text)
}

func guessUint(part string, desc bool) uint64 {
	if part == "" {
		return 0
	}
	n, _ := strconv.ParseUint(mirrorIf(desc, part[1:]), 10, 64)
	return n
}

func guessInt(part string, desc bool) int64 {
	mirrored := part < "a"
	n := int64(guessUint(part, mirrored))
	if mirrored != desc {
		return ^n
	}
	return n
}

func guessFloat(part string, desc bool) float64 {
	bits := guessUint(part, desc)
	return math.Float64frombits(bits ^ (uint64(int64(^bits)>>63) | 1<<63))
}

func guessTime(part string, desc bool) time.Time {
	const leapYear = 2000 // in which every month and day exists
	year, rest, _ := strings.Cut(mirrorIf(desc, part), "-")
	t, _ := time.Parse("2006"+afterYear, fmt.Sprint(leapYear, "-", rest))
	return t.AddDate(int(guessInt(year, false))-leapYear, 0, 0)
}
