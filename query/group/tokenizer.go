package group

import (
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

const maxKnownCodes = 1 << 16

// meaning is equal for two batches only if a key's codes stand for the same values in both.
type meaning struct {
	lasting bool // the codes mean something beyond their own batch
	scale   int
	slots   column.Format
}

func meaningOf(codes *vector.Series) meaning {
	m := meaning{lasting: codes.Texts == nil, scale: codes.Scale}
	if codes.Slots != nil {
		m.slots = codes.Slots.Format()
	}
	return m
}

// tokenizer turns one key's codes into tokens. The token of a number is computed. For any other key it finds the token of each
// code once, and remembers it for as long as the batches' codes mean the same.
type tokenizer struct {
	key      *expr.Expr
	codes    *vector.Series
	computed bool
	entries  *column.Strings // if the codes are positions among these, which are the key's own values

	meaning meaning
	known   table   // of codes, unless there are entries
	tokens  []int64 // by number in known, or by entry, where zero is not yet known
	numbers []int32
	used    column.Bitmap // of entries
	queue   queue
}

func (t *tokenizer) bytes() int64 { return t.known.bytes() + int64(8*cap(t.tokens)) }

func (t *tokenizer) release() {
	t.known.release()
	int32s.release(&t.numbers)
	int64s.release(&t.tokens)
}

// start prepares for a batch.
func (t *tokenizer) start(key *expr.Expr, codes *vector.Series) {
	t.key, t.codes, t.computed, t.entries = key, codes, false, nil
	switch {
	case key.Type == value.Decimal:
		t.computed = codes.Magnitude() <= maxCoefficient
	case key.Type == value.Timestamp:
		t.computed = codes.Scale <= nanoDigits && codes.Magnitude() < -firstOwn/value.Pow10[nanoDigits-codes.Scale]
	case key.Type.Kind() == value.KindNumber:
		t.computed = true
	}
	if t.computed || codes.Texts != nil {
		return
	}
	if key.Op == expr.Input && codes.Slots != nil {
		t.entries = codes.Slots.Dictionary
	}
	if now := meaningOf(codes); now != t.meaning || t.known.count > maxKnownCodes {
		t.known.release()
		t.meaning, t.known, t.tokens = now, newTable(1), t.tokens[:0]
	}
}

// findEntries gives a token to each entry that the rows of a mask use. It takes them in the order in which they lie, since
// reading them in the order of the rows would miss the cache for each.
func (t *tokenizer) findEntries(f *vector.Frame, mask column.Bitmap, x *index) {
	int64s.extend(&t.tokens, t.entries.Len())
	int32s.extend(&t.numbers, t.entries.Len()+1)
	tokens, used := t.tokens, t.used.Reset(t.entries.Len())
	if t.used = used; mask.Count() == f.Rows() && t.entries.Len() <= f.Rows() && t.codes.Slots.Unfolded() {
		used.SetRange(0, t.entries.Len())
	} else {
		for w := range f.Windows(mask) {
			slots := t.codes.Values(w)
			w.Plug(slots, slots[w.First()])
			mark(used, slots)
		}
	}
	wanted, count := t.numbers, 0
	for slot := range used.All() {
		if wanted[count] = int32(slot); tokens[slot] == 0 {
			count++
		}
	}
	wanted = wanted[:count]
	hashes := t.codes.Slots.Hashes()
	for some := range slices.Chunk(wanted, vector.WindowRows/4) {
		for _, slot := range some {
			if hashes != nil {
				t.queue.addHashed(int(slot), t.entries.At(int(slot)), hashes[slot])
			} else {
				t.queue.add(int(slot), t.entries.At(int(slot)))
			}
		}
		t.queue.drain(x.dictionary, x.finder, func(slot int, place int64) { tokens[slot] = firstPlace + place })
	}
}

// tokenize converts the codes of a window in place, and gives each hole the token of some row. If it returns a failure,
// the frame stands on the row that failed.
func (t *tokenizer) tokenize(f *vector.Frame, w *vector.Window, codes []int64, x *index) value.Value {
	switch {
	case t.codes.Texts != nil:
		t.tokenizeTexts(f, w, codes, x)
		return value.Null
	case t.entries != nil:
		tokens := t.tokens
		for i, slot := range codes {
			codes[i] = tokens[slot]
		}
	case t.computed && t.key.Type == value.Timestamp:
		scale(codes, value.Pow10[nanoDigits-t.codes.Scale])
	case t.computed && t.codes.Scale > 0:
		decimalTokens(codes, t.codes.Scale)
	}
	w.Set(codes, t.codes.Null, nullToken)
	if w.Plug(codes, codes[w.First()]); t.computed || t.entries != nil {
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
				t.meaning, t.queue = meaning{}, queue{}
				return v
			}
			if int64s.extend(&t.tokens, len(t.tokens)+1); v.Kind() == value.KindText {
				t.queue.add(len(t.tokens)-1, v.Text())
			} else {
				t.tokens[len(t.tokens)-1] = x.dictionary.tokenOf(t.key.Type, v, x.finder)
			}
		}
	}
	tokens := t.tokens
	t.queue.drain(x.dictionary, x.finder, func(number int, place int64) { tokens[number] = firstPlace + place })
	for i, number := range numbers {
		codes[i] = tokens[number]
	}
	return value.Null
}

func (t *tokenizer) tokenizeTexts(f *vector.Frame, w *vector.Window, rows []int64, x *index) {
	w.Set(rows, t.codes.Null, nullToken)
	w.Plug(rows, nullToken)
	for entry, row := range rows {
		if row != nullToken {
			t.queue.add(entry, t.codes.Texts(int(row)))
		}
	}
	t.queue.drain(x.dictionary, x.finder, func(entry int, place int64) { rows[entry] = firstPlace + place })
	w.Plug(rows, rows[w.First()])
	f.Check()
}

// decimalTokens turns coefficients at a scale into tokens.
func decimalTokens(coefficients []int64, scale int) {
	for i, n := range coefficients {
		kept := int64(scale)
		for ; kept > 0 && n%10 == 0; kept-- {
			n /= 10
		}
		coefficients[i] = n + kept<<scaleShift
	}
}
