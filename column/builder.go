package column

import (
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
)

const (
	// sampleSize is about how many values are looked at to choose a type or an encoding.
	sampleSize = 32
	// A vector keeps its type while at most one value in misfitShare is a misfit.
	misfitShare = 4
	// boundBytes is how much of the least and greatest value Stats keeps.
	boundBytes = 48
)

// Builder makes vectors. The zero Builder is ready, and it reuses its memory from one vector to the next.
type Builder struct {
	// Format1 keeps to the types and encodings that version 1 of the SSTable format has.
	Format1 bool

	rows   []int32
	values []string

	slots, places, fractions []int64 // one for each value
	byRow                    []int64
	texts                    dictionaryBuilder[string]
	numbers                  dictionaryBuilder[int64]
}

// Add gives a row its value. Rows must ascend, and those left out are absent.
func (b *Builder) Add(row int, value string) {
	b.rows, b.values = append(b.rows, int32(row)), append(b.values, value)
}

// Build returns a vector of 1 to MaxRows rows that holds the values added since the last Build.
func (b *Builder) Build(rows int) *Vector {
	v := b.BuildFrom(b.rows, b.values, rows)
	clear(b.values)
	b.rows, b.values = b.rows[:0], b.values[:0]
	return v
}

// BuildFrom is Build for values that the caller has gathered, with the row of each. It keeps neither slice.
func (b *Builder) BuildFrom(filled []int32, values []string, rows int) *Vector {
	defer func(rows []int32, values []string) { b.rows, b.values = rows, values }(b.rows, b.values)
	b.rows, b.values = filled, values
	if len(b.values) == 0 {
		return Absent(rows)
	}
	b.slots = resized(b.slots, len(b.values))
	v := emptyVector(filled, rows)
	empty := *v
	if !b.buildTyped(v) {
		*v = empty
		b.buildText(v)
	}
	return v
}

// emptyVector returns a vector that says only which rows have a value.
func emptyVector(filled []int32, rows int) *Vector {
	v := &Vector{Stats: Stats{Rows: rows, Count: len(filled)}}
	if v.Count < rows {
		v.Present = NewBitmap(rows)
		for _, row := range filled {
			v.Present.Set(int(row))
		}
	}
	return v
}

// BuildCoded is BuildFrom for values that are given as positions among some entries, each of which is used. Entries may repeat.
func (b *Builder) BuildCoded(filled, codes []int32, entries []string, rows int) *Vector {
	size := 0
	for _, entry := range entries {
		size += len(entry)
	}
	if guess, _ := guessType(entries); guess != Text || len(entries) == 0 || len(entries) > mostDistinct(len(codes), size/len(entries)) {
		for i, code := range codes {
			b.Add(int(filled[i]), entries[code])
		}
		return b.Build(rows)
	}
	defer func(rows []int32) { b.rows = rows }(b.rows)
	b.rows, b.slots, b.places = filled, resized(b.slots, len(codes)), resized(b.places, len(entries))
	distinct := b.texts.build(entries, b.places, len(entries), sortStrings)
	for i, code := range codes {
		b.slots[i] = b.places[code]
	}
	v := emptyVector(filled, rows)
	b.setDictionary(v, distinct)
	return v
}

func resized(numbers []int64, length int) []int64 { return slices.Grow(numbers[:0], length)[:length] }

// parseInt64 accepts integers of up to 56 bits, which leaves out text that happens to be 8 bytes long.
func parseInt64(text string) (int64, bool) {
	if len(text) != 8 || (text[0] != 0 && text[0] != 0xff) {
		return 0, false
	}
	return int64(bits.ReverseBytes64(load64(text, 0))), true
}

// guessType returns the type of most of a sample of the values, counting a Float as a Decimal, and the sample's time with
// the most digits.
func guessType(values []string) (guess Type, finest writtenTime) {
	var votes [Time + 1]int
	for i := 0; i < len(values); i += 1 + len(values)/sampleSize {
		value, vote := values[i], Text
		if _, _, ok := parseDecimal(value); ok {
			vote = Decimal
		} else if _, ok := parseInt64(value); ok {
			vote = Int64
		} else if _, ok := parseDate(value); ok {
			vote = Date
		} else if t, ok := parseTime(value); ok {
			vote = Time
			if votes[Time] == 0 || t.digits > finest.digits {
				finest = t
			}
		} else if _, spellings := parseFloat(value); spellings != 0 {
			vote = Decimal
		}
		if votes[vote]++; votes[vote] > votes[guess] {
			guess = vote
		}
	}
	return guess, finest
}

// buildTyped reports false, and leaves v spoiled, if too few of the values share a type.
func (b *Builder) buildTyped(v *Vector) bool {
	var sample writtenTime
	switch v.Type, sample = guessType(b.values); v.Type {
	case Text:
		return false
	case Decimal:
		b.fitNumbers(v)
	case Int64:
		b.fit(v, parseInt64)
	case Date:
		b.fit(v, parseDate)
	case Time:
		b.fitTimes(v, sample)
	}
	if v.MisfitCount*misfitShare > v.Count {
		return false
	}
	if v.Misfits != nil {
		misfits := make([]string, 0, v.MisfitCount)
		for i, row := range b.rows {
			if v.Misfits.Has(int(row)) {
				misfits = append(misfits, b.values[i])
			}
		}
		v.setMisfits(NewStrings(misfits))
	}
	slots := b.spread(v, b.slots)
	v.summarize(slots)
	v.slots = b.encodeSlots(v, slots)
	if v.Misfits == nil && (v.sortsAsText() || (v.Type == Decimal && !b.Format1)) {
		v.Texts = v.boundSlots()
	} else {
		v.Texts = textRangeOf(b.values)
	}
	return true
}

// fitNumbers makes v a Decimal, whose slots are narrower and add up exactly, unless the values are floats in full.
func (b *Builder) fitNumbers(v *Vector) {
	empty := *v
	if b.fitDecimals(v); b.Format1 || !b.mayBeFloats(v) {
		return
	}
	mostMisfits := min(v.MisfitCount, v.Count/misfitShare)
	*v = empty
	if v.Type = Float; !b.fitFloats(v, mostMisfits) {
		*v = empty
		b.fitDecimals(v)
	}
}

// mayBeFloats reports whether a Decimal has failed, has left out many finite floats, or has fractions with more digits
// than a float64 holds exactly.
func (b *Builder) mayBeFloats(v *Vector) bool {
	const floatShare = 64
	if v.MisfitCount*misfitShare > v.Count {
		return true
	}
	if v.Scale == 0 && v.Misfits == nil {
		return false
	}
	floats := 0
	for i, row := range b.rows {
		if v.isMisfit(int(row)) {
			if slot, spellings := parseFloat(b.values[i]); spellings != 0 && wordFor(datatype.KeyFloat(slot)) < 0 {
				floats++
			}
		} else if v.Scale > 0 && magnitude(b.slots[i]) > 2<<mantissaBits {
			floats++
		}
		if floats*floatShare > v.Count {
			return true
		}
	}
	return false
}

func (b *Builder) fit(v *Vector, parse func(string) (int64, bool)) {
	for i, value := range b.values {
		var ok bool
		if b.slots[i], ok = parse(value); !ok {
			b.markMisfit(v, i)
		}
	}
}

func (b *Builder) markMisfit(v *Vector, i int) {
	if v.Misfits == nil {
		v.Misfits = NewBitmap(v.Rows)
	}
	v.Misfits.Set(int(b.rows[i]))
	v.MisfitCount++
}

func (v *Vector) setMisfits(values *Strings) {
	v.misfitValues, v.misfitRows = values, v.Misfits.AppendRows(make([]int32, 0, values.Len()), 0, v.Rows)
}

// spread turns a number for each value into one for each row. A row that is absent or a misfit repeats its neighbour's,
// so that a sparse column is a few long runs. The result is good until the next call.
func (b *Builder) spread(v *Vector, numbers []int64) []int64 {
	if v.Present == nil && v.Misfits == nil {
		return numbers
	}
	b.byRow = resized(b.byRow, v.Rows)
	fitting := NewBitmap(v.Rows)
	for i, row := range b.rows {
		b.byRow[row] = numbers[i]
		fitting.Set(int(row))
	}
	fitting.AndNot(v.Misfits)
	fillGaps(b.byRow, fitting)
	return b.byRow
}

// summarize sets Min, Max and Sum from each row's slot.
func (v *Vector) summarize(slots []int64) {
	low, high, sum := extremes(slots)
	carries := sum >> 63
	if dense := v.Present == nil && v.Misfits == nil; !dense || max(magnitude(low), magnitude(high)) > math.MaxInt64/MaxRows {
		sum, carries = 0, 0
		for row, slot := range slots {
			if dense || (v.Has(row) && !v.isMisfit(row)) {
				total, carry := bits.Add64(uint64(sum), uint64(slot), 0)
				sum, carries = int64(total), carries+int64(carry)+slot>>63
			}
		}
	}
	v.Min, v.Max, v.Sum = low, high, 0
	if v.HasSum = (v.Type == Decimal || v.Type == Int64) && carries == sum>>63; v.HasSum {
		v.Sum = sum
	}
}

func (b *Builder) buildText(v *Vector) {
	size := 0
	for _, value := range b.values {
		size += len(value)
	}
	distinct := b.texts.build(b.values, b.slots, mostDistinct(len(b.values), size/len(b.values)), sortStrings)
	if distinct == nil {
		byRow := b.values
		if v.Present != nil {
			byRow = make([]string, v.Rows)
			for i, row := range b.rows {
				byRow[row] = b.values[i]
			}
		}
		v.Plain, v.Texts = NewStrings(byRow), textRangeOf(b.values)
		return
	}
	b.setDictionary(v, distinct)
}

// setDictionary completes a Text vector whose slots are positions in distinct.
func (b *Builder) setDictionary(v *Vector, distinct []string) {
	v.Dictionary, v.Max = NewStrings(distinct), int64(len(distinct)-1)
	v.slots = newInts(b.spread(v, b.slots), 0, v.Max)
	v.Texts = textRange(distinct[0], distinct[v.Max])
}

// mostDistinct returns how many of the values may be distinct for a dictionary to pay. Its codes cost the same whatever
// the values are, so long values repay them with fewer repeats.
func mostDistinct(values, meanBytes int) int {
	const longBytes = 16
	if meanBytes >= longBytes {
		return values * 3 / 4
	}
	return values / 2
}

func textRangeOf(values []string) model.Range {
	least, greatest := values[0], values[0]
	for _, value := range values {
		least, greatest = widen(least, greatest, value)
	}
	return textRange(least, greatest)
}

// widen returns the least and the greatest string once another is among them.
func widen(least, greatest, value string) (string, string) {
	if value != "" && least != "" && value[0] > least[0] && value[0] < greatest[0] { // settles most without a call
		return least, greatest
	}
	return min(least, value), max(greatest, value)
}

func textRange(least, greatest string) model.Range {
	r := model.Range{Start: strings.Clone(least[:min(len(least), boundBytes)])}
	if len(greatest) > boundBytes {
		r.End = model.Prefix(greatest[:boundBytes]).End
	} else {
		r.End = model.After(greatest)
	}
	return r
}
