package group

import (
	"slices"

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
	room       []int64     // for one tuple
	tokenizers []tokenizer // by key
	byCode     []int32
	picked     []int32
	unwanted   []int32
}

const (
	maxVectorKeys = 8  // more keys than this are computed row by row
	rowsPerCode   = 24 // the fewest rows for each combination of codes that make it worth a table of its own
)

func newIndex(keys []*plan.Expr, d *dictionary) *index {
	return &index{keys: keys, dictionary: d, table: newTable(len(keys)), room: make([]int64, len(keys))}
}

func (x *index) bytes() int64 {
	bytes := x.table.bytes()
	for i := range x.tokenizers {
		bytes += x.tokenizers[i].bytes()
	}
	return bytes
}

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
	if len(x.keys) > maxVectorKeys {
		return x.findEach(f, mask, groups)
	}
	x.picked = extended(x.picked, vector.WindowRows)
	codes, combinations, plain := make([]vector.Series, len(x.keys)), uint64(1), slices.Clone(mask)
	var odd []column.Bitmap
	for i, key := range x.keys {
		if codes[i] = f.Codes(key, mask); codes[i].Magnitude() >= codeOffset {
			codes[i] = vector.Series{Odd: mask}
		}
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
	x.tokenizers = extended(x.tokenizers, len(codes))
	for i := range codes {
		x.tokenizers[i].start(x.keys[i], &codes[i])
	}
	columns := make([][]int64, len(codes))
	for w := range f.Windows(mask) {
		for i := range codes {
			columns[i] = codes[i].Values(w)
			if failure := x.tokenizers[i].tokenize(f, w, columns[i], x.dictionary); failure.Failed() {
				return failure
			}
		}
		part := w.Pick(groups, x.picked)
		x.table.findAll(columns, part, x.room)
		w.Put(groups, part)
	}
	return value.Null
}
