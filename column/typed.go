package column

import (
	"math"
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
)

// This file builds vectors from numbers that have never been text, as a Parquet file holds them. Each method takes a number for
// every row, which it may change, and the rows that have a value: nil if all do, and otherwise at least one. It returns nil if
// some value has no slot, and the caller then prints them all for Add.

// The days of 0000-01-01 and 9999-12-31.
const firstDay, lastDay = -719528, 2932896

// BuildDecimals returns the vector of numbers over 10^scale, printed with every digit of that scale.
func (b *Builder) BuildDecimals(numbers []int64, present Bitmap, scale int) *Vector {
	return b.buildSlots(&Vector{Stats: Stats{Type: Decimal, Scale: scale}}, numbers, present, scale)
}

// BuildDates returns the vector of days since 1970.
func (b *Builder) BuildDates(days []int64, present Bitmap) *Vector {
	return b.buildSlots(&Vector{Stats: Stats{Type: Date}}, days, present, 0)
}

// BuildTimes returns the vector of counts of 10^-digits seconds since 1970. They print as in RFC 3339, with no zeros at the
// end of the fraction, and with a zone that is "Z" or empty.
func (b *Builder) BuildTimes(counts []int64, present Bitmap, digits int, zone string) *Vector {
	fillGaps(counts, present)
	spare := digits
	for _, count := range counts {
		for spare > 0 && count%powersOfTen[spare] != 0 {
			spare--
		}
	}
	for i := 0; i < len(counts) && spare > 0; i++ {
		counts[i] /= powersOfTen[spare]
	}
	v := &Vector{Stats: Stats{Type: Time, ticks: ticks{digits: uint8(digits - spare), utc: true, known: true}}}
	v.format = []timeStyle{{separator: 'T', zone: zone}}
	return b.buildSlots(v, counts, present, 0)
}

// BuildFloats returns the vector of the float64s that have these bits, printed as JavaScript prints them. As with Build,
// floats of few digits make a Decimal.
func (b *Builder) BuildFloats(floats []int64, present Bitmap) *Vector {
	const negativeZero = math.MinInt64
	if fillGaps(floats, present); slices.Contains(floats, negativeZero) {
		return nil
	}
	b.slots = resized(b.slots, len(floats))
	if scale, ok := scaleFloats(b.slots, floats); ok {
		return b.buildSlots(&Vector{Stats: Stats{Type: Decimal, Scale: scale}}, b.slots, present, 0)
	}
	for i, bits := range floats {
		b.slots[i] = datatype.FloatKey(math.Float64frombits(uint64(bits)))
	}
	return b.buildSlots(&Vector{Stats: Stats{Type: Float}}, b.slots, present, 0)
}

// scaleFloats finds the least scale at which each float is a decimal of at most 15 digits. No other such decimal reads as the
// same float, so those are its shortest digits.
func scaleFloats(slots, floats []int64) (scale int, ok bool) {
	const mostDigits, leastPlain = 15, 1e-6 // a smaller number is printed with an exponent
	for i := 0; i < len(floats); i++ {
		f, unit := math.Float64frombits(uint64(floats[i])), float64(powersOfTen[scale])
		scaled := math.RoundToEven(f * unit)
		if fits := math.Abs(scaled) < float64(powersOfTen[mostDigits]); !fits || scale == mostDigits || (f != 0 && math.Abs(f) < leastPlain) {
			return 0, false
		}
		if slots[i] = int64(scaled); scaled/unit != f {
			scale, i = scale+1, -1
		}
	}
	return scale, true
}

// buildSlots completes a vector whose type is set, and whose rows all have one spelling.
func (b *Builder) buildSlots(v *Vector, slots []int64, present Bitmap, spelling int) *Vector {
	if v.Rows, v.Count, v.Present = len(slots), len(slots), present; present != nil {
		v.Count = present.Count()
	}
	fillGaps(slots, present)
	if v.summarize(slots); !v.printable(0) {
		return nil
	}
	v.slots, v.places = b.encodeSlots(v, slots), ConstantInts(v.Rows, int64(spelling))
	v.Texts = v.boundSlots()
	return v
}

// fillGaps gives each absent row its neighbour's number, as Builder.spread does.
func fillGaps(numbers []int64, present Bitmap) {
	if present == nil {
		return
	}
	var last int64
	for row := range present.All() {
		last = numbers[row]
		break
	}
	for row := range numbers {
		if present.Has(row) {
			last = numbers[row]
		}
		numbers[row] = last
	}
}

// printable reports whether the slots from Min to Max print as text of the vector's type. A time's zone may move it by the slack.
func (v *Vector) printable(slackDays int64) bool {
	switch v.Type {
	case Decimal:
		return v.Scale == 0 || (v.Scale < maxDigits && max(magnitude(v.Min), magnitude(v.Max)) < uint64(powersOfTen[maxDigits]))
	case Date, Time:
		return v.dayOf(v.Min) >= firstDay-slackDays && v.dayOf(v.Max) <= lastDay+slackDays
	}
	return true
}

// dayOf returns the days since 1970 of a Date's or a Time's slot.
func (v *Vector) dayOf(slot int64) int64 {
	if v.Type == Time {
		slot, _ = floorDivide(slot, powersOfTen[v.ticks.digits]*daySeconds)
	}
	return slot
}

// boundSlots returns a range that holds the bytes of every value that is not a misfit, from Min and Max alone.
func (v *Vector) boundSlots() model.Range {
	switch {
	case v.sortsAsText():
		return textRange(string(v.AppendSlot(nil, v.Min)), string(v.AppendSlot(nil, v.Max)))
	case v.Type == Time:
		first, last := max(v.dayOf(v.Min)-1, firstDay), min(v.dayOf(v.Max)+1, lastDay)
		return model.Range{Start: string(appendDate(nil, first)), End: model.Prefix(string(appendDate(nil, last))).End}
	case v.Type != Decimal:
		return model.Range{}
	}
	greatest := string(appendDecimal(nil, v.Max, v.Scale, v.Scale))
	if v.Min >= 0 && len(appendDecimal(nil, v.Min, v.Scale, v.Scale)) == len(greatest) { // then they sort as their digits do
		return textRange(string(appendDecimal(nil, v.Min, v.Scale, 0)), greatest)
	}
	return model.Range{Start: "-", End: model.Prefix("9").End}
}
