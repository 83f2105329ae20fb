package column

import "slices"

// Notation is one of the usual ways to write a date or a time. With it, a slot stands for its text outside any vector.
type Notation int

// Notations is how many there are. The last is that of dates.
const Notations = len(usualFormats) + 1

const dateNotation = Notation(Notations - 1)

type timeFormat struct {
	style  timeStyle
	digits int
}

var usualFormats = func() (formats [2 * 3 * 3]timeFormat) {
	for i := range formats {
		formats[i] = timeFormat{timeStyle{separator: "T "[i%2], zone: [...]string{"Z", "", "+00:00"}[i/6]}, 3 * (i / 2 % 3)}
	}
	return formats
}()

// ParseMoment returns the notation and slot from which Append prints a text back, if there are any.
func ParseMoment(text string) (n Notation, slot int64, ok bool) {
	if slot, ok = parseDate(text); ok {
		return dateNotation, slot, true
	}
	t, ok := parseTime(text)
	if !ok {
		return 0, 0, false
	}
	if i := slices.Index(usualFormats[:], timeFormat{t.style, t.digits}); i >= 0 {
		return Notation(i), t.seconds*powersOfTen[t.digits] + t.fraction, true
	}
	return 0, 0, false
}

// Append appends the text that a slot stands for.
func (n Notation) Append(dst []byte, slot int64) []byte {
	if n == dateNotation {
		return appendDate(dst, slot)
	}
	f := &usualFormats[n]
	return f.style.appendTime(dst, slot, f.digits, f.digits)
}

// Notation returns the notation of the vector's slots, if they have one.
func (v *Vector) Notation() (n Notation, ok bool) {
	if v.Type != Time || !v.sortsAsText() {
		return dateNotation, v.Type == Date
	}
	i := slices.Index(usualFormats[:], timeFormat{v.format[v.places.At(0)/styleStep], int(v.ticks.digits)})
	return Notation(i), i >= 0
}
