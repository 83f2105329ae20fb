package datatype

import (
	"regexp"
	"strings"
	"time"
)

// DaySeconds is the length of a day in UTC.
const DaySeconds = 24 * 60 * 60

// ParseDate returns the days since 1970 of a date in a spelling that has one meaning: 2015-03-01, 2015/3/1, 2015.03.01,
// 1 Mar 2015, 01-Mar-2015 or "March 1, 2015". It refuses 01/03/2015.
func ParseDate(text string) (days int64, ok bool) {
	days, rest, ok := cutDate(text)
	return days, ok && rest == ""
}

// ParseTimestamp reads a date, then optionally a time of day, then optionally a zone: Z, UTC, GMT or an offset. Without
// one it is in UTC. Digits past the nanoseconds are dropped.
func ParseTimestamp(text string) (time.Time, bool) {
	days, rest, ok := cutDate(text)
	seconds, nanos := days*DaySeconds, int64(0)
	if ok && rest != "" {
		var ofDay, offset int64
		if ofDay, nanos, rest, ok = cutTimeOfDay(rest); ok {
			offset, ok = ParseZone(rest)
		}
		seconds += ofDay - offset
	}
	return time.Unix(seconds, nanos).UTC(), ok
}

// cutNumber reads from fewest to most digits after a separator, which is 0 for none. It gives -1 if they are not there.
func cutNumber(text string, separator byte, fewest, most int) (n int, rest string) {
	rest = text
	if separator != 0 {
		if rest == "" || rest[0] != separator {
			return -1, text
		}
		rest = rest[1:]
	}
	i := 0
	for ; i < min(most, len(rest)) && rest[i]-'0' <= 9; i++ {
		n = n*10 + int(rest[i]-'0')
	}
	if i < fewest {
		return -1, text
	}
	return n, rest[i:]
}

func cutDate(text string) (days int64, rest string, ok bool) {
	year, rest := cutNumber(text, 0, 4, 4)
	if year < 0 || rest == "" || (rest[0] != '-' && rest[0] != '/' && rest[0] != '.') {
		return cutNamedDate(text)
	}
	separator, fewest := rest[0], 1
	if separator == '.' { // 2015.3.1 is more often a version
		fewest = 2
	}
	month, rest := cutNumber(rest, separator, fewest, 2)
	day, rest := cutNumber(rest, separator, fewest, 2)
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return date.Unix() / DaySeconds, rest, month >= 1 && month <= 12 && day >= 1 && (day <= 28 || date.Day() == day)
}

var namedDateLayouts = []string{
	"Jan 2 2006", "Jan 2, 2006", "January 2 2006", "January 2, 2006", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "Mon, 2 Jan 2006",
	"Mon Jan 2 2006", "Monday, January 2, 2006", "2/Jan/2006",
}

// cutNamedDate reads a date whose month is a word. Each such spelling ends with the year.
func cutNamedDate(text string) (days int64, rest string, ok bool) {
	const shortest, longest = len("May 1 2015"), len("Wednesday, September 30, 2015")
	for end := shortest; end <= min(len(text), longest); end++ {
		if year, _ := cutNumber(text[end-4:end], 0, 4, 4); year < 0 || (text[end-5] != ' ' && text[end-5] != '-' && text[end-5] != '/') {
			continue
		}
		for _, layout := range namedDateLayouts {
			if date, err := time.Parse(layout, text[:end]); err == nil {
				return date.Unix() / DaySeconds, text[end:], true
			}
		}
		break
	}
	return 0, "", false
}

// cutTimeOfDay reads what follows a date, from its separator on.
func cutTimeOfDay(text string) (seconds, nanos int64, rest string, ok bool) {
	if text[0] != ' ' && text[0]|0x20 != 't' && text[0] != ':' { // web servers' logs have the colon
		return 0, 0, "", false
	}
	hour, rest := cutNumber(text[1:], 0, 1, 2)
	minute, rest := cutNumber(rest, ':', 2, 2)
	second, rest := cutNumber(rest, ':', 2, 2)
	if second >= 0 && len(rest) > 1 && (rest[0] == '.' || rest[0] == ',') && rest[1]-'0' <= 9 {
		var fraction string
		fraction, rest = cutDigits(rest[1:])
		for i := range 9 {
			if nanos *= 10; i < len(fraction) {
				nanos += int64(fraction[i] - '0')
			}
		}
	}
	if len(rest) >= 3 && hour >= 1 && hour <= 12 {
		if pm := strings.EqualFold(rest[:3], " pm"); pm || strings.EqualFold(rest[:3], " am") {
			if hour, rest = hour%12, rest[3:]; pm {
				hour += 12
			}
		}
	}
	return int64(hour*3600 + minute*60 + max(second, 0)), nanos, rest, uint(hour) < 24 && uint(minute) < 60 && second < 60
}

// ParseZone returns the seconds east of UTC of what follows a time of day: nothing, Z, UTC, GMT, or an offset such as +01,
// +0100 or +01:00. A name may follow an offset, as Go prints one. A name alone, such as CST, has several meanings.
func ParseZone(text string) (offset int64, ok bool) {
	switch text = strings.TrimPrefix(text, " "); text {
	case "", "Z", "z", "UTC", "GMT":
		return 0, true
	}
	if text[0] != '+' && text[0] != '-' {
		return 0, false
	}
	hours, rest := cutNumber(text[1:], 0, 1, 2)
	minutes, rest := cutNumber(rest, ':', 2, 2)
	if minutes < 0 {
		minutes, rest = cutNumber(rest, 0, 2, 2)
	}
	seconds, rest := cutNumber(rest, ':', 2, 2)
	if offset = int64(hours*3600 + max(minutes, 0)*60 + max(seconds, 0)); text[0] == '-' {
		offset = -offset
	}
	const longestName = len(" +0545")
	named := len(rest) > 1 && len(rest) <= longestName && rest[0] == ' ' && !strings.Contains(rest[1:], " ")
	return offset, uint(hours) < 16 && minutes < 60 && seconds < 60 && (rest == "" || named)
}

// The parts of dateLike.
const (
	monthWord = `(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?)`
	dayNumber = `[0-3]?\d(st|nd|rd|th)?`
	clockTime = `[ ,:t]+\d\d?:\d\d[\d:.,]*( ?[ap]m)?`
	zoneName  = ` ?([a-z]{2,5}|[a-z]+/[a-z_]+)`
	anyTime   = `(` + clockTime + `(z| ?[-+][\d:]+|` + zoneName + `)?)?`
)

var dateLike = regexp.MustCompile(`(?i)^((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(` + strings.Join([]string{
	`[0-3]?\d(/[0-3]?\d/\d\d|[-./][0-3]?\d[-./][12]\d{3})` + anyTime,             // 1/3/15 and 01.03.2015
	`[0-3]\d[-.][0-3]\d[-.]\d\d` + anyTime,                                       // 01-03-15
	dayNumber + `[-/. ]*` + monthWord + `[-/., ]*\d\d(\d\d)?` + anyTime,          // 1-Mar-15
	monthWord + `[-/. ]+` + dayNumber + anyTime + `[-/, ]+\d\d(\d\d)?` + anyTime, // Mar 1 10:00:00 2015
	`\d{4}[-/ ]` + monthWord + `[-/ ]\d\d?` + anyTime,                            // 2015-Mar-01
	`\d{4}[-/]\d\d[-/]\d\d` + clockTime + zoneName,                               // 2015-03-01 10:00 CST
}, "|") + `)$`)

// startsLikeDate reports whether text begins with a digit, a month or a day of the week, as every spelling of a date does.
func startsLikeDate(text string) bool {
	if len(text) < 3 {
		return false
	}
	switch string([]byte{text[0] | 0x20, text[1] | 0x20, text[2] | 0x20}) {
	case "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec", "mon", "tue", "wed", "thu", "fri", "sat", "sun":
		return true
	}
	return text[0]-'0' <= 9
}

// LooksLikeDate reports whether text has the form of a date, perhaps with a time, in one of the spellings that
// ParseTimestamp does not read. Most leave the order of day and month, the century or the zone in doubt.
func LooksLikeDate(text string) bool {
	const shortest, longest = len("1/2/03"), 50
	return len(text) >= shortest && len(text) <= longest && strings.ContainsAny(text, "0123456789") && dateLike.MatchString(text)
}
