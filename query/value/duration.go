package value

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/tartandb/tartan/model/datatype"
)

// Duration is a value of the type Interval. As in PostgreSQL its parts are kept apart, since months differ in length.
type Duration struct {
	Months, Days int32
	Seconds      Value // a number with at most nine decimal places
}

// A month is taken to have 30 days wherever it must be compared or divided.
const monthDays = 30

const durationBytes = 8 + 4 + 4 + 4

// maxDurationSeconds is far more than lies between any two timestamps.
const maxDurationSeconds = 1 << 45

// NewDuration carries any fraction of a month into days, and of a day into seconds. It reports false if a part is too large.
func NewDuration(months, days, seconds Value) (Duration, bool) {
	wholeMonths := months.Clamped(math.MaxInt32)
	days = Accumulate(days, multiply(Accumulate(months, Int(-wholeMonths)), Int(monthDays)))
	wholeDays := days.Round(nanoDigits+3, HalfAway).Clamped(math.MaxInt32)
	seconds = Accumulate(seconds, multiply(Accumulate(days, Int(-wholeDays)), Int(datatype.DaySeconds)))
	d := Duration{Months: int32(wholeMonths), Days: int32(wholeDays), Seconds: seconds.Round(nanoDigits, HalfAway).Normalized()}
	return d, max(wholeMonths, -wholeMonths, wholeDays, -wholeDays) < math.MaxInt32 && Abs(d.Seconds).Compare(Int(maxDurationSeconds)) < 0
}

func (d Duration) calendarSeconds() int64 {
	return (int64(d.Months)*monthDays + int64(d.Days)) * datatype.DaySeconds
}

// Length returns the duration in seconds.
func (d Duration) Length() Value { return Accumulate(Int(d.calendarSeconds()), d.Seconds) }

// Value encodes the duration as text that orders by Length.
func (d Duration) Value() Value {
	key := Timestamp.AppendKey(make([]byte, 0, durationBytes), d.Length())
	return String(string(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(key, uint32(d.Months)), uint32(d.Days))))
}

// Duration decodes an interval.
func (v Value) Duration() Duration {
	var data [durationBytes]byte
	copy(data[:], v.text)
	d := Duration{Months: int32(binary.BigEndian.Uint32(data[12:])), Days: int32(binary.BigEndian.Uint32(data[16:]))}
	seconds := int64(binary.BigEndian.Uint64(data[:])^1<<63) - d.calendarSeconds()
	d.Seconds = FromTime(time.Unix(seconds, int64(binary.BigEndian.Uint32(data[8:]))))
	return d
}

// String prints the duration as PostgreSQL does: "1 year 2 mons 3 days 04:05:06.7".
func (d Duration) String() string {
	var parts []string
	sign := ""
	for i, count := range []int32{d.Months / 12, d.Months % 12, d.Days} {
		if count == 0 {
			continue
		}
		part := fmt.Sprintf("%d %s", count, [...]string{"year", "mon", "day"}[i])
		if count != 1 {
			part += "s"
		}
		if count > 0 {
			part, sign = sign+part, ""
		} else {
			sign = "+"
		}
		parts = append(parts, part)
	}
	if d.Seconds.small < 0 {
		sign = "-"
	}
	if clock := Abs(d.Seconds).Time(); d.Seconds.small != 0 || parts == nil {
		if d.Seconds.small == 0 {
			sign = ""
		}
		parts = append(parts, fmt.Sprintf("%s%02d:%s", sign, clock.Unix()/3600, clock.Format("04:05.999999999")))
	}
	return strings.Join(parts, " ")
}

// durationUnit is so many of one of a duration's parts: 0 for months, 1 for days and 2 for seconds.
type durationUnit struct {
	part int
	size Value
}

var durationUnits = func() map[string]durationUnit {
	units := map[string]durationUnit{}
	for names, unit := range map[string]durationUnit{
		"century centuries": {0, Int(1200)}, "decade decades": {0, Int(120)}, "y yr yrs year years": {0, Int(12)},
		"quarter quarters": {0, Int(3)}, "mon mons month months": {0, Int(1)}, "w week weeks": {1, Int(7)}, "d day days": {1, Int(1)},
		"h hr hrs hour hours": {2, Int(3600)}, "m min mins minute minutes": {2, Int(60)}, "s sec secs second seconds": {2, Int(1)},
		"ms millisecond milliseconds": {2, Number(1, 3)}, "us microsecond microseconds": {2, Number(1, 6)},
	} {
		for name := range strings.FieldsSeq(names) {
			units[name] = unit
		}
	}
	return units
}()

// ParseDuration reads amounts with units, such as "1 day 2 hours" or "90m", and times such as "04:05:06".
func ParseDuration(text string) (_ Duration, ok bool) {
	const longest = 200
	parts := [3]Value{Int(0), Int(0), Int(0)}
	fields := strings.Fields(strings.ToLower(text[:min(len(text), longest)]))
	ok = len(fields) > 0 && len(text) <= longest
	for ok && len(fields) > 0 {
		field := fields[0]
		fields = fields[1:]
		digits := strings.TrimRight(field, "abcdefghijklmnopqrstuvwxyz")
		name := field[len(digits):]
		amount, isNumber := ParseNumber(digits)
		switch {
		case field == "ago" && len(fields) == 0:
			parts = [3]Value{Negate(parts[0]), Negate(parts[1]), Negate(parts[2])}
			continue
		case strings.Contains(field, ":"):
			amount, isNumber = parseClock(field)
			name = "s"
		case name == "" && len(fields) == 0:
			name = "s"
		case name == "":
			name, fields = fields[0], fields[1:]
		}
		unit, isUnit := durationUnits[name]
		if ok = isNumber && isUnit; ok {
			if amount = multiply(amount, unit.size); unit.part == 0 && unit.size.Int() >= 12 { // as in PostgreSQL, years give whole months
				amount = amount.Round(0, HalfAway)
			}
			parts[unit.part] = Accumulate(parts[unit.part], amount)
		}
	}
	d, fits := NewDuration(parts[0], parts[1], parts[2])
	if !ok || !fits {
		return Duration{Seconds: Int(0)}, false
	}
	return d, true
}

// parseClock returns the seconds in hours:minutes or hours:minutes:seconds.
func parseClock(text string) (seconds Value, ok bool) {
	unsigned, negative := strings.CutPrefix(text, "-")
	fields := strings.Split(unsigned, ":")
	seconds = Int(0)
	for i, field := range append(fields, "0")[:3] {
		amount, isNumber := ParseNumber(field)
		if !isNumber || amount.small < 0 || (i > 0 && amount.Compare(Int(60)) >= 0) {
			return Null, false
		}
		seconds = Accumulate(multiply(seconds, Int(60)), amount)
	}
	if negative {
		seconds = Negate(seconds)
	}
	return seconds, len(fields) <= 3
}
