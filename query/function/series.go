package function

import "github.com/tartandb/tartan/query/value"

// A series of times adds its step again and again. That is not the same as adding a multiple of a step that has months:
// from 31 January, one month at a time, the series goes to 28 February and then to 28 March.

// maxMonthSteps bounds the work of finding an item of such a series, which takes every step before it.
const maxMonthSteps = 12_000

func init() {
	define("series size", integer, timestamp, timestamp, interval).as(seriesSize).mayFail()
	define("series item", timestamp, timestamp, interval, integer).as(seriesItem).mayFail()
}

func seriesSize(start, stop, step value.Value) value.Value {
	d := step.Duration()
	direction := d.Length().Compare(value.Int(0))
	switch {
	case direction == 0:
		return value.Failure("has a step of zero")
	case start.Compare(stop) == direction:
		return value.Int(0)
	case d.Months == 0:
		span := subtract(stop, start)
		return within64Bits(value.Add(value.Divide(subtract(span, value.Remainder(span, d.Length())), d.Length()), value.Int(1)).Normalized())
	}
	for size := range int64(maxMonthSteps) {
		if start.Failed() || start.Compare(stop) == direction {
			return value.Int(size)
		}
		start = Shift(start, d, 1)
	}
	return value.Failure("has too many steps of months")
}

func seriesItem(start, step, ordinal value.Value) value.Value {
	d, steps := step.Duration(), ordinal.Int()-1
	if d.Months == 0 {
		return Shift(start, value.Duration{Seconds: value.Multiply(d.Length(), value.Int(steps))}, 1)
	}
	for i := int64(0); i < min(steps, maxMonthSteps) && !start.Failed(); i++ {
		start = Shift(start, d, 1)
	}
	return start
}
