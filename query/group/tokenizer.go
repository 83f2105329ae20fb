package group

import (
	"strings"

	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
	"github.com/tartandb/tartan/sstable/column"
)

const (
	codeOffset    = 1 << 61 // above the magnitude of every code, so that no code plus this is nullToken
	maxKnownCodes = 1 << 16
)

// tokenizer turns one key's codes into tokens. A decimal's token is computed. For any other key it evaluates the first row
// that has each code, and remembers the result for as long as the batches' codes mean the same.
type tokenizer struct {
	key    *plan.Expr
	codes  *vector.Series
	tag    int // tagNumber or tagDigits if tokens are computed
	places int

	meaning string
	known   table   // of codes, plus codeOffset
	tokens  []int64 // by number in known
	numbers []int32
}

func (t *tokenizer) bytes() int64 { return t.known.bytes() + int64(8*cap(t.tokens)) }

// start prepares for a batch.
func (t *tokenizer) start(key *plan.Expr, codes *vector.Series) {
	t.key, t.codes, t.tag, t.places = key, codes, 0, 0
	switch {
	case !inline(codes.Magnitude(), codes.Scale):
	case key.Type == plan.Number:
		t.tag = tagNumber
		return
	case key.Op == plan.Input && codes.Slots != nil && codes.Slots.Type == column.Decimal:
		_, zeros, _ := strings.Cut(vector.SlotText(codes.Slots, 0), ".")
		t.tag, t.places = tagDigits, len(zeros)
		return
	}
	if now := meaning(codes); now == "" || now != t.meaning || len(t.tokens) > maxKnownCodes {
		t.meaning, t.known, t.tokens = now, newTable(1), t.tokens[:0]
	}
}

// tokenize converts the codes of a window in place, and gives each hole the token of some row. If it returns a failure,
// the frame stands on the row that failed.
func (t *tokenizer) tokenize(f *vector.Frame, w *vector.Window, codes []int64, d *dictionary) value.Value {
	if t.tag != 0 {
		decimalTokens(codes, t.tag, t.codes.Scale, t.places)
	} else {
		shift(codes, codeOffset)
	}
	w.Set(codes, t.codes.Null, nullToken)
	if w.Plug(codes, codes[w.First()]); t.tag != 0 {
		return value.Null
	}
	t.numbers = extended(t.numbers, len(codes))
	numbers := t.numbers[:len(codes)]
	t.known.findAll([][]int64{codes}, numbers, make([]int64, 1))
	for i := 0; len(t.tokens) < t.known.count; i++ {
		if int(numbers[i]) == len(t.tokens) {
			f.Seek(w.Row(max(i, w.First())))
			v := t.key.Eval(f)
			if v.Failed() {
				t.meaning = ""
				return v
			}
			t.tokens = append(grown(t.tokens, 1), d.tokenOf(v))
		}
	}
	tokens := t.tokens
	for i, number := range numbers {
		codes[i] = tokens[number]
	}
	return value.Null
}

// decimalTokens turns coefficients at a scale into tokens, dropping zeros from their end until so many places are left.
func decimalTokens(coefficients []int64, tag, scale, places int) {
	if scale == places {
		shift(coefficients, token(tag+scale, 0))
		return
	}
	for i, n := range coefficients {
		kept := scale
		for ; kept > places && n%10 == 0; kept-- {
			n /= 10
		}
		coefficients[i] = token(tag+kept, n)
	}
}
