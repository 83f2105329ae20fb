package function

import (
	"crypto/md5"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/value"
)

// These functions count characters of UTF-8. A byte that is not part of one counts as a character and is never changed.

var tooLong = value.Failure(fmt.Sprintf("is over the limit of %d bytes", model.MaxValueBytes))

func ofText(name string, f func(string) string) *Function {
	return define(name, text, text).as1(func(v value.Value) value.Value { return value.String(f(v.Text())) })
}

func measure(name string, f func(string) int) *Function {
	return define(name, integer, text).as1(func(v value.Value) value.Value { return value.Int(int64(f(v.Text()))) })
}

func ofTextAndCount(name string, f func(text string, n int64) string) *Function {
	return define(name, text, text, integer).as2(func(a, n value.Value) value.Value { return value.String(f(a.Text(), clamp(n))) })
}

// clamp keeps a count so small that adding two cannot overflow.
func clamp(n value.Value) int64 { return min(max(n.Int(), -math.MaxInt32), math.MaxInt32) }

func init() {
	define("||", text, text, text).as2(func(a, b value.Value) value.Value {
		if len(a.Text())+len(b.Text()) > model.MaxValueBytes {
			return tooLong
		}
		return value.String(a.Text() + b.Text())
	}).mayFail()
	ofText("lower", recasing(strings.ToLower, unicode.ToLower)).by(Lower)
	ofText("upper", recasing(strings.ToUpper, unicode.ToUpper)).by(Upper)
	ofText("initcap", initcap)
	ofText("reverse", func(s string) string {
		characters := strings.Split(s, "")
		slices.Reverse(characters)
		return strings.Join(characters, "")
	})
	ofText("md5", func(s string) string {
		sum := md5.Sum([]byte(s))
		return hex.EncodeToString(sum[:])
	})
	measure("ascii", func(s string) int {
		for _, first := range s {
			return int(first)
		}
		return 0
	})
	define("chr", text, integer).as1(func(code value.Value) value.Value {
		if r := rune(clamp(code)); r > 0 && utf8.ValidRune(r) {
			return value.String(string(r))
		}
		return outOfRange
	}).mayFail()
	measure("length,char_length,character_length", utf8.RuneCountInString).by(Length)
	measure("octet_length,strlen", func(s string) int { return len(s) }).by(ByteLength)
	defineSlices()
	defineSearches()
	definePadding()
}

func defineSlices() {
	for name, trim := range map[string]func(text, cutset string) string{"trim,btrim": strings.Trim, "ltrim": strings.TrimLeft, "rtrim": strings.TrimRight} {
		ofText(name, func(s string) string { return trim(s, " ") }).by(Slice)
		define(name, text, text, text).as2(func(a, b value.Value) value.Value { return value.String(trim(a.Text(), b.Text())) })
	}
	ofTextAndCount("substr,substring", func(s string, start int64) string { return substring(s, start, 1<<40) }).by(Slice)
	define("substr,substring", text, text, integer, integer).as(func(a, start, count value.Value) value.Value {
		return value.String(substring(a.Text(), clamp(start), clamp(count)))
	}).by(Slice)
	ofTextAndCount("left", func(s string, n int64) string {
		if n < 0 {
			n += int64(utf8.RuneCountInString(s))
		}
		return s[:offsetOf(s, n)]
	}).by(Slice)
	ofTextAndCount("right", func(s string, n int64) string {
		if n < 0 {
			return s[offsetOf(s, -n):]
		}
		return s[offsetOf(s, int64(utf8.RuneCountInString(s))-n):]
	})
	define("split_part", text, text, text, integer).as(splitPart).mayFail()
}

func defineSearches() {
	for name, test := range map[string]func(text, part string) bool{
		"starts_with": strings.HasPrefix, "ends_with": strings.HasSuffix, "contains": strings.Contains,
	} {
		define(name, boolean, text, text).as2(func(a, b value.Value) value.Value { return value.Bool(test(a.Text(), b.Text())) })
	}
	define("like pattern", boolean, text, text, text).as(func(a, pattern, escape value.Value) value.Value {
		compiled, ok := value.CompilePattern(pattern.Text(), escape.Text())
		if !ok {
			return value.Failure("has a pattern that is too long, or that ends with its escape")
		}
		return value.Bool(compiled.Match(a.Text()))
	}).mayFail()
	define("strpos", integer, text, text).as2(func(a, b value.Value) value.Value {
		before, _, found := strings.Cut(a.Text(), b.Text())
		if !found {
			return value.Int(0)
		}
		return value.Int(int64(utf8.RuneCountInString(before)) + 1)
	})
	define("replace", text, text, text, text).as(func(a, old, replacement value.Value) value.Value {
		switch growth := len(replacement.Text()) - len(old.Text()); {
		case old.Text() == "":
			return a
		case growth > 0 && len(a.Text())+growth*strings.Count(a.Text(), old.Text()) > model.MaxValueBytes:
			return tooLong
		}
		return value.String(strings.ReplaceAll(a.Text(), old.Text(), replacement.Text()))
	}).mayFail()
}

func definePadding() {
	define("repeat", text, text, integer).as2(func(a, n value.Value) value.Value {
		if clamp(n)*int64(len(a.Text())) > model.MaxValueBytes {
			return tooLong
		}
		return value.String(strings.Repeat(a.Text(), int(max(clamp(n), 0))))
	}).mayFail()
	for _, name := range []string{"lpad", "rpad"} {
		pad := func(a, length, filler value.Value) value.Value {
			kept := a.Text()[:offsetOf(a.Text(), clamp(length))]
			missing, unit := clamp(length)-int64(utf8.RuneCountInString(kept)), int64(utf8.RuneCountInString(filler.Text()))
			switch {
			case missing <= 0 || unit == 0:
				return value.String(kept)
			case missing > model.MaxValueBytes/utf8.UTFMax:
				return tooLong
			}
			padding := strings.Repeat(filler.Text(), int(missing/unit)) + filler.Text()[:offsetOf(filler.Text(), missing%unit)]
			if name == "lpad" {
				return value.String(padding + kept)
			}
			return value.String(kept + padding)
		}
		define(name, text, text, integer, text).as(pad).mayFail()
		define(name, text, text, integer).as2(func(a, length value.Value) value.Value { return pad(a, length, value.String(" ")) }).mayFail()
	}
}

// mapCharacters is strings.Map, but leaves alone the stray bytes that it would replace.
func mapCharacters(s string, change func(rune) rune) string {
	if utf8.ValidString(s) {
		return strings.Map(change, s)
	}
	var changed strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError {
			changed.WriteString(s[:size])
		} else {
			changed.WriteRune(change(r))
		}
		s = s[size:]
	}
	return changed.String()
}

// recasing takes two forms of one change. The first is quicker, but would replace stray bytes.
func recasing(whole func(string) string, each func(rune) rune) func(string) string {
	return func(s string) string {
		if utf8.ValidString(s) {
			return whole(s)
		}
		return mapCharacters(s, each)
	}
}

func initcap(s string) string {
	inWord := false
	return mapCharacters(s, func(r rune) rune {
		change := unicode.ToUpper
		if inWord {
			change = unicode.ToLower
		}
		inWord = unicode.IsLetter(r) || unicode.IsDigit(r)
		return change(r)
	})
}

// substring returns count characters from position start, where the first is 1 and the last is -1. A negative count takes
// the characters before start.
func substring(s string, start, count int64) string {
	from := start - 1
	if start < 0 {
		from += int64(utf8.RuneCountInString(s)) + 1
	}
	from, to := max(min(from, from+count), 0), max(from, from+count, 0)
	s = s[offsetOf(s, from):]
	return s[:offsetOf(s, to-from)]
}

// offsetOf returns the number of bytes in so many characters at the start of s.
func offsetOf(s string, characters int64) int {
	if characters >= int64(len(s)) {
		return len(s)
	}
	for offset := range s {
		if characters--; characters < 0 {
			return offset
		}
	}
	return len(s)
}

func splitPart(a, separator, position value.Value) value.Value {
	n, rest := clamp(position), a.Text()
	if n == 0 {
		return value.Failure("asks for part 0, but the first is 1 and the last is -1")
	}
	if separator.Text() == "" {
		if max(n, -n) == 1 {
			return a
		}
		return value.String("")
	}
	if n < 0 {
		n += int64(strings.Count(rest, separator.Text())) + 2
	}
	for part, more := "", true; more && n > 0; n-- {
		if part, rest, more = strings.Cut(rest, separator.Text()); n == 1 {
			return value.String(part)
		}
	}
	return value.String("")
}
