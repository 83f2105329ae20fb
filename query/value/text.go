package value

import (
	"encoding/binary"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/tartandb/tartan/model"
)

// Text functions count characters of UTF-8. A byte that is not part of one counts as a character and is never changed.

// ToNumber reads text as a decimal number, and a boolean as 1 or 0.
func ToNumber(v Value) Value {
	if v.kind == KindBool {
		return Int(v.small)
	}
	if number, ok := ParseNumber(v.text); ok {
		return number
	}
	return Failure(NotNumber, v.text)
}

// ToBool reads text as ParseBool does, and a number as whether it is not zero.
func ToBool(v Value) Value {
	if v.kind == KindNumber {
		return Bool(v.small != 0)
	}
	if truth, ok := ParseBool(v.text); ok {
		return truth
	}
	return Failure(NotBool, v.text)
}

// ToInt64 reads 8 big-endian bytes.
func ToInt64(text string) Value {
	if len(text) != 8 {
		return Failure(NotInt64, text)
	}
	return Int(int64(binary.BigEndian.Uint64([]byte(text))))
}

// Concat joins two texts.
func Concat(a, b string) Value {
	if len(a)+len(b) > model.MaxValueBytes {
		return Failure(TooLong, "")
	}
	return Text(a + b)
}

// MapCase changes the letter case of text with strings.ToLower or strings.ToUpper, which would replace stray bytes.
func MapCase(text string, change func(string) string) string {
	if utf8.ValidString(text) {
		return change(text)
	}
	var changed strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError {
			changed.WriteString(text[:size])
		} else {
			changed.WriteString(change(text[:size]))
		}
		text = text[size:]
	}
	return changed.String()
}

// Slice chooses a run of a text's characters.
type Slice struct{ from, length int64 }

// NewSlice chooses count characters from position start, where the first is 1 and the last is -1. A negative count takes
// the characters before start.
func NewSlice(start, count Value) Slice {
	return Slice{start.Clamped(math.MaxInt32) - 1, count.Clamped(math.MaxInt64 / 2)}
}

// Of returns the slice of a text.
func (s Slice) Of(text string) string {
	from, length := s.from, s.length
	if from < -1 {
		from += int64(utf8.RuneCountInString(text)) + 1
	}
	from, to := max(min(from, from+length), 0), max(from, from+length, 0)
	text = text[offsetOf(text, from):]
	return text[:offsetOf(text, to-from)]
}

// offsetOf returns the number of bytes in so many characters at the start of text.
func offsetOf(text string, characters int64) int {
	if characters >= int64(len(text)) {
		return len(text)
	}
	for offset := range text {
		if characters--; characters < 0 {
			return offset
		}
	}
	return len(text)
}
