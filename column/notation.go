package column

import "slices"

// Notation is one of the usual ways to write a date or a time. With it, a slot stands for its text outside any vector.
type Notation int

// Notations is how many there are. The last is that of dates.
const Notations = len(usualFormats) + 1

const dateNotation = Notation(Notations - 1)

var usualFormats = func() (formats [2 * 3 * 3]timeFormat) {
	for i := range formats {
		formats[i] = timeFormat{separator: "T "[i%2], digits: 3 * (i / 2 % 3), zone: [...]string{"Z", "", "+00:00"}[i/6]}
	}
	return formats
}()

// ParseMoment returns the notation and slot from which Append prints a text back, if there are any.
func ParseMoment(text string) (n Notation, slot int64, ok bool) {
	if slot, ok = parseDate(text); ok || len(text) < secondsLength || text[4] != '-' {
		return dateNotation, slot, ok
	}
	for i := range usualFormats {
		if slot, ok = usualFormats[i].parse(text); ok {
			return Notation(i), slot, true
		}
	}
	return 0, 0, false
}

// Append appends the text that a slot stands for.
func (n Notation) Append(dst []byte, slot int64) []byte {
	if n == dateNotation {
		return appendDate(dst, slot)
	}
	return usualFormats[n].appendTime(dst, slot)
}

// Notation returns the notation of the vector's slots, if they have one.
func (v *Vector) Notation() (n Notation, ok bool) {
	if v.Type != Time {
		return dateNotation, v.Type == Date
	}
	i := slices.Index(usualFormats[:], v.format)
	return Notation(i), i >= 0
}
