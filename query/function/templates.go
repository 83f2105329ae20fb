package function

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/value"
)

// A template is PostgreSQL's picture of a time, such as 'YYYY-MM-DD HH24:MI', for to_char, to_date and to_timestamp.

func init() {
	define("to_char", text, timestamp, text).prepared(0b10, func(args []value.Value) (Implementation, error) {
		t := compileTemplate(args[1].Text())
		return Implementation{Grain: t.grain(), Apply: func(a, _, _ value.Value) value.Value { return value.String(t.print(a.Time())) }}, nil
	})
	for name, result := range map[string]value.Type{"to_timestamp": timestamp, "to_date": date} {
		define(name, result, text, text).prepared(0b10, func(args []value.Value) (Implementation, error) {
			t := compileTemplate(args[1].Text())
			return Implementation{Apply: func(a, _, _ value.Value) value.Value {
				instant, ok := t.parse(a.Text())
				switch {
				case !ok:
					return value.Failure("cannot read " + model.Quote(a.Text()) + " by its template")
				case result == date:
					return value.Int(floorDivide(instant.Unix(), daySeconds))
				}
				return value.FromTime(instant)
			}}, t.checkParsable()
		}).mayFail()
	}
}

// field is one keyword of a template. It prints a number of so many digits, or else a word by a layout of package time.
type field struct {
	keyword string
	digits  int
	number  func(time.Time) int
	layout  string
	grain   int64 // seconds; zero if it is finer than one
}

// fields has each keyword before those that it starts with.
var fields = []field{
	{"YYYY", 4, time.Time.Year, "", daySeconds},
	{"IYYY", 4, dayParts["isoyear"], "", daySeconds},
	{"YY", 2, func(t time.Time) int { return t.Year() % 100 }, "", daySeconds},
	{"Q", 1, dayParts["quarter"], "", daySeconds},
	{"MONTH", 9, nil, "January", daySeconds},
	{"MON", 0, nil, "Jan", daySeconds},
	{"MM", 2, dayParts["month"], "", daySeconds},
	{"IW", 2, dayParts["week"], "", daySeconds},
	{"WW", 2, func(t time.Time) int { return (t.YearDay() + 6) / 7 }, "", daySeconds},
	{"DAY", 9, nil, "Monday", daySeconds},
	{"DY", 0, nil, "Mon", daySeconds},
	{"DDD", 3, time.Time.YearDay, "", daySeconds},
	{"DD", 2, time.Time.Day, "", daySeconds},
	{"ID", 1, dayParts["isodow"], "", daySeconds},
	{"D", 1, func(t time.Time) int { return int(t.Weekday()) + 1 }, "", daySeconds},
	{"HH24", 2, time.Time.Hour, "", 3600},
	{"HH12", 2, hourOf12, "", 3600},
	{"HH", 2, hourOf12, "", 3600},
	{"AM", 0, nil, "PM", 3600},
	{"PM", 0, nil, "PM", 3600},
	{"MI", 2, time.Time.Minute, "", 60},
	{"SS", 2, time.Time.Second, "", 1},
	{"MS", 3, func(t time.Time) int { return t.Nanosecond() / 1e6 }, "", 0},
	{"US", 6, func(t time.Time) int { return t.Nanosecond() / 1e3 }, "", 0},
}

func hourOf12(t time.Time) int { return (t.Hour()+11)%12 + 1 }

// element is a field as it was written, or else text to copy.
type element struct {
	*field
	written  string
	unpadded bool
}

type template []element

func compileTemplate(picture string) (t template) {
	for picture != "" {
		if quoted, found := strings.CutPrefix(picture, `"`); found {
			quoted, picture, _ = strings.Cut(quoted, `"`)
			t = append(t, element{written: quoted})
			continue
		}
		e, rest := element{written: picture[:1]}, picture
		if unpadded := len(rest) > 2 && strings.EqualFold(rest[:2], "FM"); unpadded {
			rest = rest[2:]
		}
		for i := range fields {
			if n := len(fields[i].keyword); len(rest) >= n && strings.EqualFold(rest[:n], fields[i].keyword) {
				e, picture = element{&fields[i], rest[:n], len(rest) < len(picture)}, rest
				break
			}
		}
		t, picture = append(t, e), picture[len(e.written):]
	}
	return t
}

func (t template) grain() int64 {
	grain := int64(daySeconds)
	for _, e := range t {
		if e.field != nil {
			grain = min(grain, e.grain)
		}
	}
	return grain
}

func (t template) print(instant time.Time) string {
	var out []byte
	for _, e := range t {
		if e.field == nil {
			out = append(out, e.written...)
			continue
		}
		width := e.digits
		if e.unpadded && e.grain > 0 {
			width = 0
		}
		if e.number != nil {
			out = fmt.Appendf(out, "%0*d", width, e.number(instant))
			continue
		}
		word := instant.Format(e.layout)
		if e.written[0] >= 'a' {
			word = strings.ToLower(word)
		} else if e.written[1] < 'a' {
			word = strings.ToUpper(word)
		}
		out = fmt.Appendf(out, "%-*s", width, word)
	}
	return string(out)
}

func (t template) checkParsable() error {
	for _, e := range t {
		if e.field != nil && strings.Contains(" IYYY Q IW WW DDD ID D ", " "+e.keyword+" ") {
			return fmt.Errorf("%s can be printed but not read", e.written)
		}
	}
	return nil
}

// parse takes any one punctuation mark for another, and any number of spaces before a field.
func (t template) parse(s string) (_ time.Time, ok bool) {
	read := map[string]int{"YYYY": 1, "MM": 1, "DD": 1}
	for _, e := range t {
		if e.field == nil {
			for range len(e.written) {
				if s != "" && s[0]-'0' > 9 && (s[0]|0x20-'a' >= 26 || e.written[0]|0x20-'a' < 26) {
					s = s[1:]
				}
			}
		} else if s, ok = e.read(strings.TrimLeft(s, " "), read); !ok {
			return time.Time{}, false
		}
	}
	hour := read["HH24"] + read["HH12"]%12 + read["PM"]
	instant := time.Date(read["YYYY"], time.Month(read["MM"]), read["DD"], hour, read["MI"], read["SS"], read["US"]*1e3, time.UTC)
	return instant, strings.TrimSpace(s) == "" && int(instant.Month()) == read["MM"] && instant.Day() == read["DD"] &&
		read["HH12"] <= 12 && read["MI"] < 60 && read["SS"] < 60
}

// read takes a field from the start of s, and notes it under the keyword of its usual form.
func (e *element) read(s string, into map[string]int) (rest string, ok bool) {
	if e.number == nil {
		rest = strings.TrimLeftFunc(s, func(r rune) bool { return uint32(r|0x20-'a') < 26 })
		word, err := time.Parse(e.layout, strings.ToUpper(s[:len(s)-len(rest)]))
		if e.layout == "PM" {
			into["PM"] = word.Hour()
		} else if e.layout[0] == 'J' {
			into["MM"] = int(word.Month())
		}
		return rest, err == nil
	}
	length := min(e.digits, len(s)-len(strings.TrimLeft(s, "0123456789")))
	n, err := strconv.Atoi(s[:length])
	switch e.keyword {
	case "YY":
		into["YYYY"] = 1970 + (n+30)%100
	case "HH":
		into["HH12"] = n
	case "MS", "US":
		into["US"] = n * int(value.Pow10[6-length])
	default:
		into[e.keyword] = n
	}
	return s[length:], err == nil
}
