package column

import (
	"maps"
	"math"
	"slices"
)

// Concat returns the rows of some vectors, one after another. The result may have more than MaxRows rows, and then only
// Select and the methods that read one row may be used on it. Its statistics do not bound its texts.
//
// It keeps the type that most rows have, so that those need no printing or parsing, and makes misfits of the others.
// Text gets a dictionary if that is likely to pay, given how many rows will be read.
func Concat(parts []*Vector, reads int) *Vector {
	v, lead := &Vector{}, parts[0]
	votes := map[family]int{}
	for _, part := range parts {
		v.Rows, v.Count = v.Rows+part.Rows, v.Count+part.Count
		if votes[part.family()] += part.Count; votes[part.family()] > votes[lead.family()] {
			lead = part
		}
	}
	if v.Count == 0 {
		return Absent(v.Rows)
	}
	if v.Count < v.Rows {
		v.Present = NewBitmap(v.Rows)
		eachPart(parts, func(part *Vector, first int) {
			for row := range part.Rows {
				if part.Has(row) {
					v.Present.Set(first + row)
				}
			}
		})
	}
	switch {
	case lead.Type != Text:
		v.concatSlots(parts, lead)
	case !v.concatDictionaries(parts, reads):
		v.concatTexts(parts)
	}
	return v
}

// family is equal for vectors whose slots and spellings can stand side by side, once Decimals have one scale.
type family struct {
	typ    Type
	ticks  ticks
	styles string
}

func (v *Vector) family() family {
	f := family{typ: v.Type, ticks: v.ticks}
	for _, style := range v.format {
		f.styles += string(style.separator) + style.zone + "\x00"
	}
	return f
}

func eachPart(parts []*Vector, visit func(part *Vector, first int)) {
	first := 0
	for _, part := range parts {
		visit(part, first)
		first += part.Rows
	}
}

func (v *Vector) concatSlots(parts []*Vector, lead *Vector) {
	v.Type, v.ticks, v.format, v.Min, v.Max = lead.Type, lead.ticks, lead.format, math.MaxInt64, math.MinInt64
	akin := func(part *Vector) bool { return part.Count > 0 && part.family() == lead.family() }
	spelling, canonical := lead.places.At(0), true
	for _, part := range parts {
		if akin(part) {
			v.Scale, canonical = max(v.Scale, part.Scale), canonical && part.Canonical() && part.places.At(0) == spelling
		}
	}
	slots, places, misfits := make([]int64, v.Rows), []int64(nil), NewBitmap(v.Rows)
	if v.places = ConstantInts(v.Rows, spelling); !canonical {
		places = make([]int64, v.Rows)
		v.places = flatInts(places)
	}
	var unfilled [][]int64
	var misfitValues []string
	eachPart(parts, func(part *Vector, first int) {
		own, factor := slots[first:first+part.Rows], powersOfTen[max(v.Scale-part.Scale, 0)]
		limit := powersOfTen[maxDigits] / factor
		fits := akin(part) && (factor == 1 || (part.Min > -limit && part.Max < limit))
		for row := 0; row < part.Rows && (!fits || part.Misfits != nil); row++ {
			if part.Has(row) && (!fits || part.isMisfit(row)) {
				misfits.Set(first + row)
				misfitValues = append(misfitValues, part.Value(row))
			}
		}
		if !fits {
			unfilled = append(unfilled, own)
			return
		}
		if part.Slots(own, 0); places != nil {
			part.places.Unpack(places[first:first+part.Rows], 0)
		}
		for i := 0; i < len(own) && factor > 1; i++ {
			own[i] *= factor
		}
		v.Min, v.Max = min(v.Min, part.Min*factor), max(v.Max, part.Max*factor)
	})
	for _, own := range unfilled {
		fill(own, v.Min)
	}
	if v.slots, v.MisfitCount = flatInts(slots), len(misfitValues); v.MisfitCount > 0 {
		v.Misfits = misfits
		v.setMisfits(NewStrings(misfitValues))
	}
}

// concatDictionaries reports false if there may be too many distinct values to be worth sorting.
func (v *Vector) concatDictionaries(parts []*Vector, reads int) bool {
	const alwaysWorthIt, readsPerEntry, readsPerValue = 1 << 10, 2, 12 // the entries of dictionaries tend to recur in others
	cost := 0
	for _, part := range parts {
		if part.Dictionary != nil {
			cost += readsPerEntry * min(part.Dictionary.Len(), part.Count)
		} else {
			cost += readsPerValue * part.Count
		}
	}
	if cost > max(readsPerValue*alwaysWorthIt, reads) {
		return false
	}
	// Values are numbered as they come, and then again in sorted order.
	numbers, slots := map[string]int64{}, make([]int64, v.Rows)
	number := func(value string) int64 {
		n, found := numbers[value]
		if !found {
			n = int64(len(numbers))
			numbers[value] = n
		}
		return n
	}
	eachPart(parts, func(part *Vector, first int) {
		own := slots[first : first+part.Rows]
		if part.Dictionary == nil || part.Dictionary.Len() > part.Count {
			for row := range own {
				if part.Has(row) {
					own[row] = number(part.Value(row))
				}
			}
			return
		}
		renumbered := make([]int64, part.Dictionary.Len())
		for i := range renumbered {
			renumbered[i] = number(part.Dictionary.At(i))
		}
		part.Slots(own, 0)
		renumber(own, renumbered)
	})
	sorted, positions := slices.Sorted(maps.Keys(numbers)), make([]int64, len(numbers))
	for position, value := range sorted {
		positions[numbers[value]] = int64(position)
	}
	renumber(slots, positions)
	v.Dictionary, v.slots, v.Max = NewStrings(sorted), flatInts(slots), int64(len(sorted)-1)
	return true
}

func renumber(codes, by []int64) {
	for i, code := range codes {
		codes[i] = by[code]
	}
}

func (v *Vector) concatTexts(parts []*Vector) {
	texts, size := newStringsWriter(v.Rows), 0
	for _, part := range parts {
		size += part.Plain.Size()
	}
	texts.data = make([]byte, 0, size)
	eachPart(parts, func(part *Vector, first int) {
		for row := range part.Rows {
			if part.Has(row) {
				texts.data = part.AppendValue(texts.data, row)
			}
			texts.offsets[first+row+1] = uint32(len(texts.data))
		}
	})
	v.Plain = texts.finish()
}

// WithoutDictionary returns the rows of a vector that has a dictionary as Plain text.
func (v *Vector) WithoutDictionary() *Vector {
	plain := v.WithTexts(nil)
	plain.concatTexts([]*Vector{v})
	return plain
}
