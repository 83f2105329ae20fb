package group

import (
	"slices"
	"strings"

	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
	"github.com/tartandb/tartan/sstable/column"
)

// index gives each row the number of its group, by the values of some keys.
type index struct {
	keys       []*plan.Expr
	dictionary *dictionary
	table      table
	room       []int64 // for one tuple
	memos      []memo  // by key
	byCode     []int32
	picked     []int32
	unwanted   []int32
}

// memo remembers the tokens of a key's recent codes. It outlives a batch if the next one's codes mean the same.
type memo struct {
	format  string
	entries []struct{ code, token int64 } // a token is stored plus one, so that zero is none
}

const (
	memoBits    = 13
	maxMemos    = 8
	rowsPerCode = 24 // the fewest rows for each combination of codes that make it worth a table of its own
)

func newIndex(keys []*plan.Expr, d *dictionary) *index {
	return &index{keys: keys, dictionary: d, table: newTable(len(keys)), room: make([]int64, len(keys))}
}

func (x *index) bytes() int64 { return x.table.bytes() + int64(len(x.memos))*16<<memoBits }

// find returns the group of one row, or a failure.
func (x *index) find(row plan.Row) (int32, value.Value) {
	for i, key := range x.keys {
		v := key.Eval(row)
		if v.Failed() {
			return 0, v
		}
		x.room[i] = x.dictionary.tokenOf(v)
	}
	return x.table.find(x.room), value.Null
}

// findAll puts the group of each row of mask in groups, by row. Other elements may get any group that exists. If it
// returns a failure, the frame stands on the row that failed.
func (x *index) findAll(f *vector.Frame, mask column.Bitmap, groups []int32) value.Value {
	if len(x.keys) > maxMemos {
		return x.findEach(f, mask, groups)
	}
	x.picked = extended(x.picked, vector.WindowRows)
	codes, combinations, plain := make([]vector.Series, len(x.keys)), uint64(1), slices.Clone(mask)
	var odd []column.Bitmap
	for i, key := range x.keys {
		codes[i] = f.Codes(key, mask)
		odd = append(odd, vector.Take(plain, codes[i].Odd))
		combinations = min(combinations*(min(uint64(codes[i].High-codes[i].Low), 1<<20)+2), 1<<20)
	}
	var failure value.Value
	if combinations*rowsPerCode <= uint64(plain.Count()) {
		failure = x.findByCode(f, plain, codes, int(combinations), groups)
	} else if !plain.Empty() {
		failure = x.findByToken(f, plain, codes, groups)
	}
	for _, rows := range odd {
		if !failure.Failed() {
			failure = x.findEach(f, rows, groups)
		}
	}
	return failure
}

// addAll is findAll for a caller that wants only the set of groups.
func (x *index) addAll(f *vector.Frame, mask column.Bitmap) value.Value {
	x.unwanted = extended(x.unwanted, f.Rows())
	return x.findAll(f, mask, x.unwanted)
}

// absorb adds the groups of another index. It reports the numbers that each run of them has here.
func (x *index) absorb(other *index, found func(first int, groups []int32)) {
	columns, groups := make([][]int64, len(x.keys)), make([]int32, min(other.table.count, vector.WindowRows))
	for first := 0; first < other.table.count; first += len(groups) {
		groups = groups[:min(len(groups), other.table.count-first)]
		for key := range columns {
			columns[key] = columns[key][:0]
			for i := range groups {
				columns[key] = append(columns[key], x.dictionary.adopt(other.dictionary, other.table.tuple(first + i)[key]))
			}
		}
		x.table.findAll(columns, groups, x.room)
		found(first, groups)
	}
}

func (x *index) findEach(f *vector.Frame, mask column.Bitmap, groups []int32) (failure value.Value) {
	for row := range f.Each(mask) {
		if groups[row], failure = x.find(f); failure.Failed() {
			break
		}
	}
	return failure
}

// findByCode makes one small number of each row's codes, and finds the group of just the first row that has it.
func (x *index) findByCode(f *vector.Frame, mask column.Bitmap, codes []vector.Series, combinations int, groups []int32) value.Value {
	x.byCode = extended(x.byCode, combinations)
	byCode := x.byCode[:combinations]
	for i := range byCode {
		byCode[i] = -1
	}
	for w := range f.Windows(mask) {
		combined, part := w.Buffer(), w.Pick(groups, x.picked)
		var offset int64
		for i := range codes {
			s, next := &codes[i], combined
			if i > 0 {
				next = w.Buffer()
			}
			s.Fill(w, next)
			w.Set(next, s.Null, s.High+1)
			if offset = offset*(s.High-s.Low+2) + s.Low; i > 0 {
				shiftIn(combined, next, s.High-s.Low+2)
			}
		}
		w.Plug(combined, combined[w.First()])
		for done := 0; ; {
			if done += lookUp(part[done:], combined[done:], byCode, offset); done == len(part) {
				break
			}
			f.Seek(w.Row(max(done, w.First())))
			group, failure := x.find(f)
			if failure.Failed() {
				return failure
			}
			byCode[combined[done]-offset] = group
		}
		w.Put(groups, part)
	}
	return value.Null
}

func (x *index) findByToken(f *vector.Frame, mask column.Bitmap, codes []vector.Series, groups []int32) value.Value {
	tokenizers := make([]tokenizer, len(codes))
	for i := range codes {
		tokenizers[i] = x.tokenizer(f, i, &codes[i])
	}
	columns := make([][]int64, len(codes))
	for w := range f.Windows(mask) {
		for i := range codes {
			columns[i] = codes[i].Values(w)
			if failure := tokenizers[i](w, columns[i]); failure.Failed() {
				return failure
			}
			w.Plug(columns[i], columns[i][w.First()])
		}
		part := w.Pick(groups, x.picked)
		x.table.findAll(columns, part, x.room)
		w.Put(groups, part)
	}
	return value.Null
}

// tokenizer turns the codes of a window into tokens, or returns a failure.
type tokenizer func(w *vector.Window, codes []int64) value.Value

func (x *index) tokenizer(f *vector.Frame, key int, s *vector.Series) tokenizer {
	e, tag, places := x.keys[key], tagNumber, 0
	if e.Op == plan.Input && e.Type != plan.Number && s.Slots != nil && s.Slots.Type == column.Decimal {
		_, zeros, _ := strings.Cut(vector.SlotText(s.Slots, 0), ".")
		tag, places = tagDigits, len(zeros)
	}
	if (e.Type == plan.Number || tag == tagDigits) && inline(s.Magnitude(), s.Scale) {
		return func(w *vector.Window, codes []int64) value.Value {
			decimalTokens(codes, tag, s.Scale, places)
			w.Set(codes, s.Null, nullToken)
			return value.Null
		}
	}
	entries := x.memo(key, s).entries
	return func(w *vector.Window, codes []int64) value.Value {
		for i, code := range codes {
			entry := &entries[uint64(code)*0x9e3779b97f4a7c15>>(64-memoBits)]
			if entry.code == code && entry.token != 0 && (s.Null == nil || !s.Null.Has(w.Row(i))) {
				codes[i] = entry.token - 1
				continue
			}
			if w.IsHole(i) {
				continue
			}
			f.Seek(w.Row(i))
			v := e.Eval(f)
			if v.Failed() {
				return v
			}
			if codes[i] = x.dictionary.tokenOf(v); s.Null == nil || !s.Null.Has(w.Row(i)) {
				entry.code, entry.token = code, codes[i]+1
			}
		}
		return value.Null
	}
}

func (x *index) memo(key int, s *vector.Series) *memo {
	x.memos = extended(x.memos, key+1)
	m, format := &x.memos[key], ""
	if s.Slots != nil {
		format = vector.Format(s.Slots)
	}
	if m.entries = extended(m.entries, 1<<memoBits); format == "" || format != m.format {
		clear(m.entries)
	}
	m.format = format
	return m
}

//go:noinline
func shiftIn(combined, next []int64, radix int64) {
	for i, code := range next[:len(combined)] {
		combined[i] = combined[i]*radix + code
	}
}

// lookUp stops at the first code whose group is not known, and returns how many it did.
//
//go:noinline
func lookUp(groups []int32, codes []int64, byCode []int32, offset int64) int {
	groups = groups[:len(codes)]
	for i, code := range codes {
		group := byCode[code-offset]
		if group < 0 {
			return i
		}
		groups[i] = group
	}
	return len(codes)
}
