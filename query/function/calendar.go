package function

import (
	"errors"
	"fmt"
	"math/big"
	"strings"
	"time"
	_ "time/tzdata" // so that every node of a cluster knows the zones

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/value"
)

// The first day of the year 0 and the last of 9999, which bound what arithmetic on dates and timestamps can yield.
const (
	MinDay = -719528
	MaxDay = 2932896
)

const daySeconds = datatype.DaySeconds

func floorDivide(n, by int64) int64 { return value.Down.Quotient(n, by) }

func wholeSeconds(v value.Value) int64 { return v.Round(0, value.Down).Int() }

func dayStart(days int64) time.Time { return time.Unix(days*daySeconds, 0).UTC() }

func checkedDate(v value.Value) value.Value {
	if v.Failed() || v.Compare(value.Int(MinDay)) < 0 || v.Compare(value.Int(MaxDay)) > 0 {
		return outOfRange
	}
	return v
}

func checkedTimestamp(v value.Value) value.Value {
	if v.Failed() || v.Compare(value.Int(MinDay*daySeconds)) < 0 || v.Compare(value.Int((MaxDay+1)*daySeconds)) >= 0 {
		return outOfRange
	}
	return v.Round(9, value.HalfAway)
}

// daily implements a function whose first timestamp matters only by its day.
func daily(f func(days int64) value.Value) Implementation {
	return Implementation{Grain: daySeconds, Apply: func(a, _, _ value.Value) value.Value { return f(floorDivide(wholeSeconds(a), daySeconds)) }}
}

// ofSecond passes a function the second argument as its first, since a unit or a zone comes before the timestamp.
func ofSecond(i Implementation) Implementation {
	apply := i.Apply
	i.Apply = func(_, b, c value.Value) value.Value { return apply(b, c, c) }
	return i
}

func init() {
	defineTimeArithmetic()
	defineIntervalArithmetic()
	define("date_part,datepart", decimal, text, timestamp).prepared(0b1, func(args []value.Value) (Implementation, error) {
		i, err := timestampPart(unitOf(args[0]))
		return ofSecond(i), err
	})
	define("date_part,datepart", decimal, text, interval).prepared(0b1, intervalPart)
	for _, unit := range []string{"year", "quarter", "month", "week", "day", "hour", "minute"} {
		define(unit, integer, timestamp).prepared(0, func([]value.Value) (Implementation, error) { return timestampPart(unit) })
	}
	define("date_trunc", timestamp, text, timestamp).prepared(0b1, func(args []value.Value) (Implementation, error) {
		i, err := truncation(unitOf(args[0]))
		return ofSecond(i), err
	})
	define("date_trunc", timestamp, text, timestamp, text).prepared(0b101, truncationInZone)
	define("date_bin", timestamp, interval, timestamp, timestamp).prepared(0b1, binning).mayFail()
	define("timezone", timestamp, text, timestamp).prepared(0b1, inZone(toWallClock))
	define("from wall clock", timestamp, text, timestamp).prepared(0b1, inZone(fromWallClock))
	define("to_timestamp", timestamp, decimal).as1(checkedTimestamp).mayFail()
	define("to_timestamp", timestamp, float).as1(func(v value.Value) value.Value {
		if v = floatToDecimal(v, -1); v.Failed() {
			return v
		}
		return checkedTimestamp(v.Round(6, value.HalfAway))
	}).mayFail()
	define("make_date", date, integer, integer, integer).as(func(year, month, day value.Value) value.Value {
		if v := date.Parse(fmt.Sprintf("%04d-%d-%d", year.Int(), month.Int(), day.Int())); !v.Failed() {
			return v
		}
		return outOfRange
	}).mayFail()
}

func defineTimeArithmetic() {
	addDays := func(a, b value.Value) value.Value { return checkedDate(value.Add(a, b)) }
	define("+", date, date, integer).as2(addDays).mayFail().by(Add)
	define("+", date, integer, date).as2(addDays).mayFail().by(Add)
	define("-", integer, date, date).as2(subtract).by(Subtract)
	define("-", date, date, integer).as2(func(a, b value.Value) value.Value { return checkedDate(subtract(a, b)) }).mayFail().by(Subtract)
	define("+", timestamp, timestamp, interval).as2(func(a, b value.Value) value.Value { return Shift(a, b.Duration(), 1) }).mayFail()
	define("+", timestamp, interval, timestamp).as2(func(a, b value.Value) value.Value { return Shift(b, a.Duration(), 1) }).mayFail()
	define("-", interval, timestamp, timestamp).as2(func(a, b value.Value) value.Value { return inDays(subtract(a, b)) })
	define("-", timestamp, timestamp, interval).as2(func(a, b value.Value) value.Value { return Shift(a, b.Duration(), -1) }).mayFail()
	define("seconds of", decimal, timestamp).as1(same).by(Identity)
	define("+ seconds", timestamp, timestamp, decimal).as2(func(a, b value.Value) value.Value { return checkedTimestamp(value.Add(a, b)) }).mayFail().by(Add)
	define("- seconds", timestamp, timestamp, decimal).as2(func(a, b value.Value) value.Value { return checkedTimestamp(subtract(a, b)) }).mayFail().by(Subtract)
}

// Shift adds a duration, times a sign, to a timestamp. A day that the new month lacks becomes its last.
func Shift(instant value.Value, d value.Duration, sign int64) value.Value {
	days := sign * int64(d.Days)
	if d.Months != 0 {
		today := floorDivide(wholeSeconds(instant), daySeconds)
		year, month, day := dayStart(today).Date()
		last := time.Date(year, month+time.Month(sign*int64(d.Months))+1, 0, 0, 0, 0, 0, time.UTC)
		days += last.Unix()/daySeconds - int64(max(last.Day()-day, 0)) - today
	}
	return checkedTimestamp(value.Add(value.Add(instant, value.Int(days*daySeconds)), value.Multiply(d.Seconds, value.Int(sign))))
}

func newInterval(months, days, seconds value.Value) value.Value {
	if months.Failed() || days.Failed() || seconds.Failed() {
		return outOfRange
	}
	d, fits := value.NewDuration(months, days, seconds)
	if !fits {
		return outOfRange
	}
	return d.Value()
}

// inDays returns so many seconds as an interval of whole days and the rest.
func inDays(seconds value.Value) value.Value {
	days := seconds.Clamped(1<<60) / daySeconds
	return newInterval(value.Int(0), value.Int(days), subtract(seconds, value.Int(days*daySeconds)))
}

func partsOf(v value.Value) (months, days, seconds value.Value) {
	d := v.Duration()
	return value.Int(int64(d.Months)), value.Int(int64(d.Days)), d.Seconds
}

func defineIntervalArithmetic() {
	for name, combine := range map[string]func(a, b value.Value) value.Value{"+": value.Add, "-": subtract} {
		define(name, interval, interval, interval).as2(func(a, b value.Value) value.Value {
			months, days, seconds := partsOf(a)
			otherMonths, otherDays, otherSeconds := partsOf(b)
			return newInterval(combine(months, otherMonths), combine(days, otherDays), combine(seconds, otherSeconds))
		}).mayFail()
	}
	scaled := func(v, by value.Value, scale func(a, b value.Value) value.Value) value.Value {
		months, days, seconds := partsOf(v)
		return newInterval(scale(months, by), scale(days, by), scale(seconds, by))
	}
	define("*", interval, interval, decimal).as2(func(a, b value.Value) value.Value { return scaled(a, b, value.Multiply) }).mayFail()
	define("*", interval, decimal, interval).as2(func(a, b value.Value) value.Value { return scaled(b, a, value.Multiply) }).mayFail()
	define("/", interval, interval, decimal).as2(func(a, b value.Value) value.Value { return scaled(a, b, value.Divide) }).mayFail().nullForZero()
	define("interval length", decimal, interval).as1(func(v value.Value) value.Value { return v.Duration().Length() })
	define("interval months", integer, interval).as1(func(v value.Value) value.Value { return value.Int(int64(v.Duration().Months)) })
	define("interval days", integer, interval).as1(func(v value.Value) value.Value { return value.Int(int64(v.Duration().Days)) })
	define("interval seconds", decimal, interval).as1(func(v value.Value) value.Value { return v.Duration().Seconds })
	define("interval of", interval, decimal).as1(inDays).mayFail()
	define("interval of", interval, decimal, decimal, decimal).as(newInterval).mayFail()
}

func unitOf(v value.Value) string {
	if unit := strings.ToLower(v.Text()); unit != "centuries" {
		return strings.TrimSuffix(unit, "s")
	}
	return "century"
}

var dayParts = map[string]func(t time.Time) int{
	"century": func(t time.Time) int { return (t.Year() + 99) / 100 },
	"decade":  func(t time.Time) int { return t.Year() / 10 },
	"year":    time.Time.Year,
	"quarter": func(t time.Time) int { return (int(t.Month()) + 2) / 3 },
	"month":   func(t time.Time) int { return int(t.Month()) },
	"day":     time.Time.Day,
	"doy":     time.Time.YearDay,
	"dow":     func(t time.Time) int { return int(t.Weekday()) },
	"isodow":  func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 },
	"isoyear": func(t time.Time) int { year, _ := t.ISOWeek(); return year },
	"week":    func(t time.Time) int { _, week := t.ISOWeek(); return week },
}

var (
	clockUnits    = map[string]int64{"hour": 3600, "minute": 60, "second": 1}
	fractionUnits = map[string]int{"second": 0, "millisecond": 3, "microsecond": 6}
)

func unknownUnit(unit string) error {
	return fmt.Errorf("the unit %s is not one of year, quarter, month, week, day, hour, minute, second and their like", model.Quote(unit))
}

func timestampPart(unit string) (Implementation, error) {
	if part := dayParts[unit]; part != nil {
		return daily(func(days int64) value.Value { return value.Int(int64(part(dayStart(days)))) }), nil
	}
	if places, found := fractionUnits[unit]; found {
		return Implementation{Apply: func(a, _, _ value.Value) value.Value {
			return value.Multiply(subtract(a, value.Int(floorDivide(wholeSeconds(a), 60)*60)), value.Int(value.Pow10[places]))
		}}, nil
	}
	if size, found := clockUnits[unit]; found {
		return Implementation{Grain: size, Apply: func(a, _, _ value.Value) value.Value {
			return value.Int((wholeSeconds(a) - MinDay*daySeconds) % min(60*size, daySeconds) / size)
		}}, nil
	}
	if unit == "epoch" {
		return Implementation{Apply: func(a, _, _ value.Value) value.Value { return a }}, nil
	}
	return Implementation{}, unknownUnit(unit)
}

func intervalPart(args []value.Value) (Implementation, error) {
	const yearExcess = daySeconds * 21 / 4 // a year has 365.25 days, and twelve months 360
	whole := func(d value.Duration) int64 { return d.Seconds.Clamped(1 << 60) }
	part := map[string]func(d value.Duration) value.Value{
		"year":   func(d value.Duration) value.Value { return value.Int(int64(d.Months / 12)) },
		"month":  func(d value.Duration) value.Value { return value.Int(int64(d.Months % 12)) },
		"day":    func(d value.Duration) value.Value { return value.Int(int64(d.Days)) },
		"hour":   func(d value.Duration) value.Value { return value.Int(whole(d) / 3600) },
		"minute": func(d value.Duration) value.Value { return value.Int(whole(d) / 60 % 60) },
		"second": func(d value.Duration) value.Value { return value.Remainder(d.Seconds, value.Int(60)) },
		"epoch": func(d value.Duration) value.Value {
			return value.Add(d.Length(), value.Int(int64(d.Months/12)*yearExcess))
		},
	}[unitOf(args[0])]
	if part == nil {
		return Implementation{}, unknownUnit(args[0].Text())
	}
	return Implementation{Apply: func(_, b, _ value.Value) value.Value { return part(b.Duration()) }}, nil
}

// dayTruncations give the year, month and day on which a day's unit starts.
var dayTruncations = map[string]func(t time.Time) (int, time.Month, int){
	"century": func(t time.Time) (int, time.Month, int) { return (t.Year()-1)/100*100 + 1, 1, 1 },
	"decade":  func(t time.Time) (int, time.Month, int) { return t.Year() / 10 * 10, 1, 1 },
	"year":    func(t time.Time) (int, time.Month, int) { return t.Year(), 1, 1 },
	"quarter": func(t time.Time) (int, time.Month, int) { return t.Year(), (t.Month()-1)/3*3 + 1, 1 },
	"month":   func(t time.Time) (int, time.Month, int) { return t.Year(), t.Month(), 1 },
	"week": func(t time.Time) (int, time.Month, int) {
		return t.Year(), t.Month(), t.Day() + 1 - dayParts["isodow"](t)
	},
	"day": time.Time.Date,
}

func truncation(unit string) (Implementation, error) {
	if start := dayTruncations[unit]; start != nil {
		return daily(func(days int64) value.Value {
			year, month, day := start(dayStart(days))
			return value.Int(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix())
		}), nil
	}
	if size, found := clockUnits[unit]; found {
		return Implementation{Grain: size, Apply: func(a, _, _ value.Value) value.Value {
			return value.Int(floorDivide(wholeSeconds(a), size) * size)
		}}, nil
	}
	if places, found := fractionUnits[unit]; found {
		return Implementation{Apply: func(a, _, _ value.Value) value.Value { return a.Round(places, value.Down) }}, nil
	}
	return Implementation{}, unknownUnit(unit)
}

func truncationInZone(args []value.Value) (Implementation, error) {
	unit := unitOf(args[0])
	truncated, unitErr := truncation(unit)
	zone, zoneErr := loadZone(args[2].Text())
	return Implementation{Apply: func(_, instant, _ value.Value) value.Value {
		wall := toWallClock(zone, instant)
		start := truncated.Apply(wall, wall, wall)
		if dayTruncations[unit] == nil { // within a day the offset is kept, even in an hour that comes twice
			return subtract(instant, subtract(wall, start))
		}
		return fromWallClock(zone, start)
	}}, errors.Join(unitErr, zoneErr)
}

func binning(args []value.Value) (Implementation, error) {
	stride := args[0].Duration()
	length := stride.Length()
	if stride.Months != 0 || length.Compare(value.Int(0)) <= 0 {
		return Implementation{}, errors.New("the stride must be positive and have no months or years; date_trunc handles those")
	}
	var grain int64
	if seconds, origin := length.Normalized(), args[2].Normalized(); seconds == value.Int(seconds.Int()) && origin == value.Int(origin.Int()) {
		grain = new(big.Int).GCD(nil, nil, big.NewInt(seconds.Int()), big.NewInt(origin.Int())).Int64()
	}
	return Implementation{Grain: grain, Apply: func(_, instant, origin value.Value) value.Value {
		past := value.Remainder(subtract(instant, origin), length)
		if past.Compare(value.Int(0)) < 0 {
			past = value.Add(past, length)
		}
		return checkedTimestamp(subtract(instant, past))
	}}, nil
}

func loadZone(name string) (*time.Location, error) {
	if strings.EqualFold(name, "utc") {
		return time.UTC, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, fmt.Errorf("there is no time zone %s; use a name such as 'Europe/Paris'", model.Quote(name))
	}
	return zone, nil
}

func inZone(convert func(*time.Location, value.Value) value.Value) func(args []value.Value) (Implementation, error) {
	return func(args []value.Value) (Implementation, error) {
		zone, err := loadZone(args[0].Text())
		return Implementation{Apply: func(_, b, _ value.Value) value.Value { return convert(zone, b) }}, err
	}
}

func offsetAt(zone *time.Location, seconds int64) int64 {
	_, offset := time.Unix(seconds, 0).In(zone).Zone()
	return int64(offset)
}

// toWallClock returns the timestamp that reads in UTC as an instant does on the clocks of a zone.
func toWallClock(zone *time.Location, instant value.Value) value.Value {
	return value.Add(instant, value.Int(offsetAt(zone, wholeSeconds(instant))))
}

// fromWallClock undoes toWallClock. As in PostgreSQL, a time that a change of the clocks repeats takes the offset after the
// change, and one that it skips takes the offset before.
func fromWallClock(zone *time.Location, wall value.Value) value.Value {
	seconds := wholeSeconds(wall)
	offset := offsetAt(zone, seconds+daySeconds)
	if offsetAt(zone, seconds-offset) != offset {
		offset = offsetAt(zone, seconds-daySeconds)
	}
	return subtract(wall, value.Int(offset))
}
