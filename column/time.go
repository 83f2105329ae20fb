package column

import (
	"math"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model/datatype"
)

// A Time slot counts ticks since 1970, and a tick is one of the finest digit that the vector has. Each row also has a
// spelling: the number of its style, and the fewest digits that it shows after the point. With a tick of 1 ms:
//
//	value                          slot           style        fewest digits
//	1970-01-01T00:00:01Z           1000           0: T, Z       0
//	1970-01-01T00:00:01.25Z        1250           0             0
//	1970-01-01T01:00:01.500+01:00  1500           1: T, +01:00  3
//
// Those slots are in UTC. In format 1, and where a zone has no known offset (CST), they count the time as it is written
// instead, and the vector has one style and one number of digits.

const (
	secondsLength = len("2006-01-02T15:04:05")
	maxTickDigits = 9
	// maxLocalDigits keeps the ticks of all the years from 0 to 9999 within 63 bits.
	maxLocalDigits = 7
	maxZoneLength  = len(" +00:00 UTC")
	maxTimeStyles  = 64
	// A row's spelling is its style's number times styleStep, plus its fewest digits.
	styleStep = 16
)

// timeStyle is the parts of a time that are not numbers.
type timeStyle struct {
	separator byte   // between the date and the hour
	zone      string // whatever follows the seconds and their fraction
	shift     int64  // seconds to add to a slot to get the time that is written
}

// east returns the zone's seconds east of UTC, if datatype.ParseTimestamp reads times in this style.
func (s *timeStyle) east() (seconds int64, ok bool) {
	seconds, ok = datatype.ParseZone(s.zone)
	return seconds, ok && (s.separator == ' ' || s.separator|0x20 == 't')
}

// ticks says what the slots of a Time vector count.
type ticks struct {
	digits uint8 // a tick is 10^-digits seconds
	utc    bool  // the slots are in UTC, and not the time as it is written
	known  bool  // the slots can be read as instants
	east   int32 // the seconds by which they are then ahead of UTC
}

// localTicks describes slots that count the time as it is written in one style.
func localTicks(style *timeStyle, digits int) ticks {
	east, known := style.east()
	return ticks{digits: uint8(digits), known: known, east: int32(east)}
}

// Instants reports whether the slots are instants. If so, datatype.ParseTimestamp reads the value of every row that is not
// a misfit as (slot - offset) / 10^scale seconds since 1970, and the subtraction cannot overflow. They are not if a zone
// has no known offset, nor in the stored statistics of a format 1 chunk that has misfits, though they are in its vector.
func (s *Stats) Instants() (scale int, offset int64, ok bool) {
	if s.Type != Time || !s.ticks.known {
		return 0, 0, false
	}
	return int(s.ticks.digits), int64(s.ticks.east) * powersOfTen[s.ticks.digits], true
}

// inferTicks works out what local slots count from the least value, which stored statistics hold whole.
func (s *Stats) inferTicks() {
	if t, ok := parseTime(s.Texts.Start); ok && s.MisfitCount == 0 && t.digits <= maxLocalDigits {
		s.ticks = localTicks(&t.style, t.digits)
	}
}

// writtenTime is a time taken apart.
type writtenTime struct {
	seconds  int64 // since 1970, in its own zone
	fraction int64 // the digits after the point
	digits   int   // how many those are
	style    timeStyle
}

// parseTime accepts only text that appendTime prints back exactly.
func parseTime(text string) (t writtenTime, ok bool) {
	if len(text) < secondsLength || text[13] != ':' || text[16] != ':' {
		return t, false
	}
	days, ok := parseDate(text[:dateLength])
	hour, minute, second := parseDigits(text[11:13]), parseDigits(text[14:16]), parseDigits(text[17:19])
	t.seconds = days*daySeconds + int64(hour*3600+minute*60+second)
	rest := text[secondsLength:]
	if len(rest) > 1 && rest[0] == '.' && rest[1]-'0' <= 9 {
		for rest = rest[1:]; rest != "" && rest[0]-'0' <= 9; rest = rest[1:] {
			t.fraction, t.digits = t.fraction*10+int64(rest[0]-'0'), t.digits+1
		}
	}
	t.style = timeStyle{separator: text[dateLength], zone: rest}
	return t, ok && uint(hour) < 24 && uint(minute) < 60 && uint(second) < 60 && t.digits <= maxTickDigits && len(rest) <= maxZoneLength
}

// appendTime prints ticks of so many digits. It drops zeros from the end of the fraction until fewest digits are left.
func (s *timeStyle) appendTime(dst []byte, slot int64, digits, fewest int) []byte {
	seconds, fraction := floorDivide(slot, powersOfTen[digits])
	days, second := floorDivide(seconds+s.shift, daySeconds)
	dst = append(appendDate(dst, days), s.separator)
	dst = append(appendDigits(dst, second/3600, 2), ':')
	dst = append(appendDigits(dst, second/60%60, 2), ':')
	dst = appendDigits(dst, second%60, 2)
	for digits > fewest && fraction%10 == 0 {
		fraction, digits = fraction/10, digits-1
	}
	if digits > 0 {
		dst = appendDigits(append(dst, '.'), fraction, digits)
	}
	return append(dst, s.zone...)
}

func floorDivide(number, by int64) (quotient int64, remainder int) {
	if number%by < 0 {
		return number/by - 1, int(number%by + by)
	}
	return number / by, int(number % by)
}

// sortsAsText reports whether the slots of a Date or a Time order as their values' bytes do, and lie under 2^62.
func (v *Vector) sortsAsText() bool {
	return v.Type == Date ||
		(v.Type == Time && v.ticks.digits <= maxLocalDigits && v.Canonical() && v.places.At(0)%styleStep == int64(v.ticks.digits))
}

// fitTimes parses the values into slots, marks those that do not fit, and records in v how to print them. The sample is
// one of the values.
func (b *Builder) fitTimes(v *Vector, sample writtenTime) {
	if _, known := sample.style.east(); known && !b.Format1 {
		b.fitInstants(v)
		return
	}
	sample.style.zone = strings.Clone(sample.style.zone)
	v.setLocalStyle(sample.style, sample.digits)
	b.fit(v, func(text string) (int64, bool) {
		t, ok := parseTime(text)
		ok = ok && t.style == sample.style && t.digits == sample.digits && t.digits <= maxLocalDigits
		return t.seconds*powersOfTen[sample.digits] + t.fraction, ok
	})
}

func (v *Vector) setLocalStyle(style timeStyle, digits int) {
	v.format, v.ticks, v.places = []timeStyle{style}, localTicks(&style, digits), ConstantInts(v.Rows, int64(digits))
}

// fitInstants makes slots in UTC. The tick is not known until the last value is seen, so it scales them in a second pass.
func (b *Builder) fitInstants(v *Vector) {
	b.places, b.fractions = resized(b.places, len(b.values)), resized(b.fractions, len(b.values))
	places := placesRange{fewest: maxTickDigits}
	for i, value := range b.values {
		t, ok := parseTime(value)
		style := -1
		if ok {
			style = v.styleNumber(t.style)
		}
		if style < 0 {
			b.markMisfit(v, i)
			b.places[i] = -1
			continue
		}
		b.slots[i], b.fractions[i], b.places[i] = t.seconds-v.format[style].shift, t.fraction, int64(style*styleStep+t.digits)
		places.add(t.digits, t.fraction)
	}
	v.ticks = ticks{digits: uint8(places.most), utc: true, known: true}
	unit := powersOfTen[places.most]
	limit := math.MaxInt64 / unit // with nine digits, the years 1677 and 2262
	for i, spelling := range b.places {
		if spelling < 0 {
			continue
		}
		if max(b.slots[i], -b.slots[i]) >= limit {
			b.markMisfit(v, i)
			continue
		}
		digits := int(spelling % styleStep)
		b.slots[i] = b.slots[i]*unit + b.fractions[i]*powersOfTen[places.most-digits]
		if places.uniform() {
			b.places[i] += int64(places.fewest - digits)
		}
	}
	v.places = NewInts(b.spread(v, b.places))
}

// styleNumber adds a style to those of a vector in UTC unless it is there. It returns -1 if the vector cannot take it.
func (v *Vector) styleNumber(style timeStyle) int {
	if i := slices.IndexFunc(v.format, func(s timeStyle) bool { return s.separator == style.separator && s.zone == style.zone }); i >= 0 {
		return i
	}
	east, known := style.east()
	if !known || len(v.format) == maxTimeStyles {
		return -1
	}
	v.format = append(v.format, timeStyle{separator: style.separator, zone: strings.Clone(style.zone), shift: east})
	return len(v.format) - 1
}
