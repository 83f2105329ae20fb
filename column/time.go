package column

import (
	"strings"
	"time"
)

const (
	dateLength    = len("2006-01-02")
	secondsLength = len("2006-01-02T15:04:05")
	daySeconds    = 24 * 60 * 60
	// maxTickDigits keeps the ticks of the years 0 to 9999 within 64 bits.
	maxTickDigits = 7
	maxZoneLength = len(" +00:00 UTC")
)

// parseDigits reads text that holds only digits, or returns -1.
func parseDigits(text string) int {
	number := 0
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return -1
		}
		number = number*10 + int(text[i]-'0')
	}
	return number
}

func appendDigits(dst []byte, number, width int) []byte {
	dst = append(dst, "0000000"[:width]...)
	for i := len(dst) - 1; width > 0; i, width = i-1, width-1 {
		dst[i], number = '0'+byte(number%10), number/10
	}
	return dst
}

// parseDate returns the days since 1970 of a date that appendDate prints back exactly.
func parseDate(text string) (days int64, ok bool) {
	if len(text) != dateLength || text[4] != '-' || text[7] != '-' {
		return 0, false
	}
	year, month, day := parseDigits(text[:4]), parseDigits(text[5:7]), parseDigits(text[8:])
	if year < 0 || month < 1 || month > 12 || day < 1 {
		return 0, false
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return date.Unix() / daySeconds, day <= 28 || date.Day() == day
}

func appendDate(dst []byte, days int64) []byte {
	year, month, day := time.Unix(days*daySeconds, 0).UTC().Date()
	dst = append(appendDigits(dst, year, 4), '-')
	dst = append(appendDigits(dst, int(month), 2), '-')
	return appendDigits(dst, day, 2)
}

// timeFormat is what the values of a Time vector have in common, which makes their ticks order as their bytes do.
type timeFormat struct {
	separator byte   // between the date and the hour
	digits    int    // after the seconds' point; a tick is one of the last
	zone      string // whatever follows, kept as text
}

// timeFormatOf returns the only format that text could have.
func timeFormatOf(text string) timeFormat {
	if len(text) < secondsLength {
		return timeFormat{}
	}
	f := timeFormat{separator: text[dateLength], zone: text[secondsLength:]}
	if fraction, found := strings.CutPrefix(f.zone, "."); found {
		f.zone = strings.TrimLeft(fraction, "0123456789")
		f.digits = len(fraction) - len(f.zone)
	}
	if f.digits > maxTickDigits || len(f.zone) > maxZoneLength {
		return timeFormat{}
	}
	f.zone = strings.Clone(f.zone)
	return f
}

// parse returns the ticks since 1970 of a time that appendTime prints back exactly.
func (f *timeFormat) parse(text string) (ticks int64, ok bool) {
	text, found := strings.CutSuffix(text, f.zone)
	if !found || len(text) != secondsLength+min(f.digits, 1)+f.digits ||
		text[dateLength] != f.separator || text[13] != ':' || text[16] != ':' {
		return 0, false
	}
	days, ok := parseDate(text[:dateLength])
	hour, minute, second := parseDigits(text[11:13]), parseDigits(text[14:16]), parseDigits(text[17:19])
	fraction := parseDigits(text[len(text)-f.digits:])
	if !ok || uint(hour) > 23 || uint(minute) > 59 || uint(second) > 59 || fraction < 0 ||
		(f.digits > 0 && text[secondsLength] != '.') {
		return 0, false
	}
	return (days*daySeconds+int64(hour*3600+minute*60+second))*powersOfTen[f.digits] + int64(fraction), true
}

func (f *timeFormat) appendTime(dst []byte, ticks int64) []byte {
	seconds, fraction := floorDivide(ticks, powersOfTen[f.digits])
	days, second := floorDivide(seconds, daySeconds)
	dst = append(appendDate(dst, days), f.separator)
	dst = append(appendDigits(dst, second/3600, 2), ':')
	dst = append(appendDigits(dst, second/60%60, 2), ':')
	dst = appendDigits(dst, second%60, 2)
	if f.digits > 0 {
		dst = appendDigits(append(dst, '.'), fraction, f.digits)
	}
	return append(dst, f.zone...)
}

func floorDivide(number, by int64) (quotient int64, remainder int) {
	if number%by < 0 {
		return number/by - 1, int(number%by + by)
	}
	return number / by, int(number % by)
}
