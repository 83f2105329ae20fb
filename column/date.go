package column

import (
	"time"

	"github.com/tartandb/tartan/model/datatype"
)

const (
	dateLength = len("2006-01-02")
	daySeconds = datatype.DaySeconds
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
	dst = append(dst, "000000000"[:width]...)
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
	if day > 28 && time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Day() != day {
		return 0, false
	}
	// Years that begin in March end in their leap day, and their months have 153 days in every five. Adding a cycle of 400
	// years keeps the divisions from rounding up.
	const cycleYears, cycleDays, marchOfYear0 = 400, 146097, -719468
	if year, month = year+cycleYears, month-3; month < 0 {
		year, month = year-1, month+12
	}
	return int64(year*365 + year/4 - year/100 + year/400 + (153*month+2)/5 + day - 1 - cycleDays + marchOfYear0), true
}

func appendDate(dst []byte, days int64) []byte {
	year, month, day := time.Unix(days*daySeconds, 0).UTC().Date()
	dst = append(appendDigits(dst, year, 4), '-')
	dst = append(appendDigits(dst, int(month), 2), '-')
	return appendDigits(dst, day, 2)
}
