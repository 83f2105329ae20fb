package group

import (
	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/value"
)

// A token is an int64 that stands for one value of a key. Its top bits are a tag, and the rest are a payload that is
// offset so that neighbouring numbers have neighbouring tokens. Decimals need no dictionary, whether they are numbers
// or text, and nor do most dates and times.
const (
	payloadBits = 57
	payloadZero = 1 << (payloadBits - 1)

	nullToken = 0

	tagText    = 1                                 // the payload is a place in the dictionary
	tagEncoded = 2                                 // likewise, of an encoded value that is not text
	tagMoment  = 3                                 // plus the column.Notation of a date or time; the payload is its slot
	tagNumber  = tagMoment + column.Notations      // plus the scale of a normalised number; the payload is its coefficient
	tagDigits  = tagNumber + value.SmallDigits + 1 // the same, for text that prints as that coefficient at that scale
)

func token(tag int, payload int64) int64 { return int64(tag)<<payloadBits + payloadZero + payload }

func untoken(t int64) (tag int, payload int64) {
	return int(t >> payloadBits), t&(1<<payloadBits-1) - payloadZero
}

func inline(coefficient int64, scale int) bool {
	return coefficient > -payloadZero && coefficient < payloadZero && scale <= value.SmallDigits
}

func (d *dictionary) tokenOf(v value.Value) int64 {
	switch v.Kind() {
	case value.KindNull:
		return nullToken
	case value.KindText:
		if token, ok := inlineText(v.String()); ok {
			return token
		}
		return token(tagText, d.place(v.String()))
	}
	v = v.Normalized()
	if coefficient, scale, ok := v.Small(); ok && inline(coefficient, scale) {
		return token(tagNumber+scale, coefficient)
	}
	var room [32]byte
	return token(tagEncoded, d.place(string(v.Append(room[:0]))))
}

// inlineText returns the token of a text that needs no dictionary.
func inlineText(text string) (_ int64, ok bool) {
	var room [32]byte
	if len(text) < len(room) && value.MayBeNumber(text) {
		number, _ := value.ParseNumber(text)
		if coefficient, scale, ok := number.Small(); ok && inline(coefficient, scale) && string(number.AppendNumber(room[:0])) == text {
			return token(tagDigits+scale, coefficient), true
		}
	}
	notation, slot, ok := column.ParseMoment(text)
	return token(tagMoment+int(notation), slot), ok && inline(slot, 0)
}

func (d *dictionary) valueOf(t int64) value.Value {
	switch tag, payload := untoken(t); {
	case t == nullToken:
		return value.Null
	case tag == tagText:
		return value.Text(d.at(payload))
	case tag == tagEncoded:
		return value.Read(codec.NewReader(d.at(payload)))
	case tag < tagNumber:
		var room [column.MaxPrintedBytes]byte
		return value.Text(string(column.Notation(tag-tagMoment).Append(room[:0], payload)))
	case tag < tagDigits:
		return value.Decimal(payload, tag-tagNumber)
	default:
		var room [32]byte
		return value.Text(string(value.Decimal(payload, tag-tagDigits).AppendNumber(room[:0])))
	}
}

// translate turns tokens of another dictionary into those of this one. One that it lacks becomes a token that no value has.
func (d *dictionary) translate(other *dictionary, tokens []int64, q *queue) {
	for i, t := range tokens {
		if tag, payload := untoken(t); tag == tagText || tag == tagEncoded {
			q.add(i, other.at(payload))
		}
	}
	q.drain(d, d.lookUp, func(i int, place int64) {
		tag, _ := untoken(tokens[i])
		tokens[i] = token(tag, place)
	})
}
