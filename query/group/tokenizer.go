package group

import (
	"strings"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

const (
	codeOffset    = 1 << 61 // above the magnitude of every code, so that no code plus this is nullToken
	maxKnownCodes = 1 << 16
)

// tokenizer turns one key's codes into tokens. The token of a decimal or a time is computed. For any other key it evaluates
// the first row that has each code, and remembers the result for as long as the batches' codes mean the same.
type tokenizer struct {
	key    *plan.Expr
	codes  *vector.Series
	tag    int // zero unless tokens are computed
	places int

	meaning string
	known   table   // of codes, plus codeOffset
	tokens  []int64 // by number in known
	numbers []int32
	queue   queue
}

func (t *tokenizer) bytes() int64 { return t.known.bytes() + int64(8*cap(t.tokens)) }

func (t *tokenizer) release() {
	t.known.release()
	int32s.release(&t.numbers)
}

// start prepares for a batch.
func (t *tokenizer) start(key *plan.Expr, codes *vector.Series) {
	t.key, t.codes, t.tag, t.places = key, codes, 0, 0
	switch {
	case codes.Texts != nil:
		return
	case !inline(codes.Magnitude(), codes.Scale):
	case key.Type == plan.Number:
		t.tag = tagNumber
		return
	case key.Op == plan.Input && codes.Slots != nil && codes.Slots.Type == column.Decimal:
		_, zeros, _ := strings.Cut(vector.SlotText(codes.Slots, 0), ".")
		t.tag, t.places = tagDigits, len(zeros)
		return
	case key.Op == plan.Input && codes.Slots != nil:
		if notation, ok := codes.Slots.Notation(); ok {
			t.tag = tagMoment + int(notation)
			return
		}
	}
	if now := meaning(codes); now == "" || now != t.meaning || len(t.tokens) > maxKnownCodes {
		t.known.release()
		t.meaning, t.known, t.tokens = now, newTable(1), t.tokens[:0]
	}
}

// tokenize converts the codes of a window in place, and gives each hole the token of some row. If it returns a failure,
// the frame stands on the row that failed.
func (t *tokenizer) tokenize(f *vector.Frame, w *vector.Window, codes []int64, d *dictionary) value.Value {
	if t.codes.Texts != nil {
		t.tokenizeTexts(f, w, codes, d)
		return value.Null
	}
	if t.tag != 0 {
		decimalTokens(codes, t.tag, t.codes.Scale, t.places)
	} else {
		shift(codes, codeOffset)
	}
	w.Set(codes, t.codes.Null, nullToken)
	if w.Plug(codes, codes[w.First()]); t.tag != 0 {
		return value.Null
	}
	int32s.extend(&t.numbers, len(codes))
	numbers := t.numbers[:len(codes)]
	t.known.findAll([][]int64{codes}, numbers)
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

func (t *tokenizer) tokenizeTexts(f *vector.Frame, w *vector.Window, rows []int64, d *dictionary) {
	const skipped = -1
	w.Set(rows, t.codes.Null, skipped)
	w.Plug(rows, skipped)
	for entry, row := range rows {
		if row == skipped {
			rows[entry] = nullToken
		} else if token, ok := inlineText(t.codes.Texts.At(int(row))); ok {
			rows[entry] = token
		} else {
			t.queue.add(entry, t.codes.Texts.At(int(row)))
		}
	}
	t.queue.drain(d, d.placeHashed, func(entry int, place int64) { rows[entry] = token(tagText, place) })
	w.Plug(rows, rows[w.First()])
	f.Check()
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
