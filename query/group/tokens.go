package group

import (
	"math"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/value"
)

// A token is an int64 that stands for one value of a key, so that a hash table holds only integers. Most numbers are their
// own tokens, which keeps neighbouring ids neighbours. The lowest tokens are set aside for NULL and for places in a
// dictionary, which holds text and the few numbers that have no token of their own.
//
//	type                           token
//	integer, float, date, boolean  the number
//	timestamp                      its nanoseconds
//	decimal                        its coefficient, plus its scale times 2^57, with no trailing zeros: 1.50 is 15 + 2^57
const (
	nullToken  = math.MinInt64
	firstPlace = nullToken + 2 // the token before it is that of a text which a dictionary lacks
	firstOwn   = nullToken + 1<<40

	scaleShift     = 57
	maxCoefficient = 1<<(scaleShift-1) - 1
	nanoDigits     = 9
)

func inDictionary(token int64) bool { return token != nullToken && token < firstOwn }

// ownToken returns the token of a number, unless it needs a dictionary.
func ownToken(t value.Type, v value.Value) (token int64, ok bool) {
	token, scale, ok := v.Normalized().Small()
	switch {
	case !ok || scale > value.SmallDigits:
		return 0, false
	case t == value.Decimal:
		return token + int64(scale)<<scaleShift, max(token, -token) <= maxCoefficient && token != math.MinInt64
	case t == value.Timestamp:
		token, ok = value.MultiplyInts(token, value.Pow10[max(nanoDigits-scale, 0)])
	}
	return token, ok && token >= firstOwn
}

func (d *dictionary) tokenOf(t value.Type, v value.Value, find finder) int64 {
	text := v.Text()
	switch v.Kind() {
	case value.KindNull:
		return nullToken
	case value.KindNumber:
		if token, ok := ownToken(t, v); ok {
			return token
		}
		text = codec.String(v.Normalized().Append(nil))
	}
	return firstPlace + find(d, text, column.HashText(text))
}

// appendValue appends the encoding of what valueOf returns.
func (d *dictionary) appendValue(dst []byte, t value.Type, token int64) []byte {
	if inDictionary(token) && t.Kind() == value.KindText {
		return value.String(d.borrow(token - firstPlace)).Append(dst)
	}
	return d.valueOf(t, token).Append(dst)
}

func (d *dictionary) valueOf(t value.Type, token int64) value.Value {
	switch {
	case token == nullToken:
		return value.Null
	case token < firstOwn && t.Kind() == value.KindText:
		return value.String(d.at(token - firstPlace))
	case token < firstOwn:
		return value.Read(codec.NewReader(d.at(token - firstPlace)))
	case t == value.Decimal:
		scale := (token + maxCoefficient) >> scaleShift
		return value.Number(token-scale<<scaleShift, int(scale))
	case t == value.Timestamp:
		return value.Number(token, nanoDigits)
	}
	return value.Int(token)
}

// translate turns tokens of another dictionary into those of this one. One that it lacks becomes a token that no value has.
func (d *dictionary) translate(other *dictionary, tokens []int64, q *queue) {
	for i, token := range tokens {
		if inDictionary(token) {
			q.addHashed(i, other.borrow(token-firstPlace), other.hashes[token-firstPlace])
		}
	}
	q.drain(d, (*dictionary).lookUp, func(i int, place int64) { tokens[i] = firstPlace + place })
}
