package group

import (
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// index gives each row the number of its group, by the values of some keys.
type index struct {
	keys       []*expr.Expr
	dictionary *dictionary
	table      *table
	probing    bool // the table and the dictionary belong to another index, and are only read
	finder     finder
	search     search       // of a prober
	room       []int64      // for one tuple
	tokenizers []*tokenizer // by key; indexes with one dictionary may share them
	grid       grid
	picked     []int32
	runs       []int32
	unwanted   []int32
	repeats    column.Bitmap // once parts merge, the groups that an earlier one has; nil in the first
}

// maxVectorKeys is the most keys that are not computed row by row.
const maxVectorKeys = 8

func newIndex(keys []*expr.Expr, d *dictionary) *index {
	return &index{keys: keys, dictionary: d, table: new(newTable(len(keys))), finder: (*dictionary).place, room: make([]int64, len(keys)),
		tokenizers: expr.Map(keys[:min(len(keys), maxVectorKeys)], func(*expr.Expr) *tokenizer { return new(tokenizer) })}
}

func (x *index) bytes() int64 {
	bytes := x.table.bytes() + int64(4*cap(x.grid.groups))
	for i := range x.tokenizers {
		bytes += x.tokenizers[i].bytes()
	}
	return bytes
}

func (x *index) release() {
	if x.search.release(); !x.probing {
		x.table.release()
	}
	int32s.release(&x.grid.groups)
	int32s.release(&x.picked)
	int32s.release(&x.runs)
	int32s.release(&x.unwanted)
	for i := range x.tokenizers {
		x.tokenizers[i].release()
	}
}

func (x *index) isRepeat(number int) bool { return x.repeats != nil && x.repeats.Has(number) }

// repeatsIn returns the words of repeats that cover a span, or nil.
func (x *index) repeatsIn(some span) column.Bitmap {
	if x.repeats == nil {
		return nil
	}
	return x.repeats[some.first/64 : (some.end+63)/64]
}

// find returns the group of one row, or a failure.
func (x *index) find(row expr.Row) (int32, value.Value) {
	for i, key := range x.keys {
		v := key.Eval(row)
		if v.Failed() {
			return 0, v
		}
		x.room[i] = x.dictionary.tokenOf(key.Type, v, x.finder)
	}
	if x.probing {
		return x.table.lookUp(x.room), value.Null
	}
	return x.table.find(x.room), value.Null
}

// findAll puts the group of each row of mask in groups, by row. Other elements may get any group that exists. If it
// returns a failure, the frame stands on the row that failed.
func (x *index) findAll(f *vector.Frame, mask column.Bitmap, groups []int32) value.Value {
	if len(x.keys) > maxVectorKeys || len(x.keys) == 0 {
		return x.findEach(f, mask, groups)
	}
	int32s.extend(&x.picked, vector.WindowRows)
	codes, plain := make([]vector.Series, 0, len(x.keys)), f.Clone(mask)
	for _, key := range x.keys {
		codes = f.AppendCodes(codes, key, mask)
	}
	var odd []column.Bitmap
	for i := range codes {
		if codes[i].Low < firstOwn {
			codes[i] = vector.Series{Odd: mask}
		}
		odd = append(odd, f.Take(plain, codes[i].Odd))
	}
	var failure value.Value
	switch {
	case !x.probing && x.grid.suits(codes, plain.Count()):
		failure = x.findInGrid(f, plain, codes, groups)
	case len(codes) > len(x.keys):
		failure = x.findEach(f, plain, groups)
	case !plain.Empty():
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
	int32s.extend(&x.unwanted, f.Rows())
	return x.findAll(f, mask, x.unwanted)
}

func (x *index) findEach(f *vector.Frame, mask column.Bitmap, groups []int32) (failure value.Value) {
	for row := range f.Each(mask) {
		if groups[row], failure = x.find(f); failure.Failed() {
			break
		}
	}
	return failure
}

// findInGrid evaluates the keys of just the first row that falls in each cell.
func (x *index) findInGrid(f *vector.Frame, mask column.Bitmap, codes []vector.Series, groups []int32) value.Value {
	for w := range f.Windows(mask) {
		cells, origin := x.grid.cells(w, codes)
		part := w.Room(groups, x.picked)
		for done := 0; ; {
			if done += lookUp(part[done:], cells[done:], x.grid.groups, origin); done == len(part) {
				break
			}
			f.Seek(w.Row(max(done, w.First())))
			group, failure := x.find(f)
			if failure.Failed() {
				return failure
			}
			x.grid.groups[cells[done]-origin] = group
		}
		w.Put(groups, part)
	}
	return value.Null
}

func (x *index) findByToken(f *vector.Frame, mask column.Bitmap, codes []vector.Series, groups []int32) value.Value {
	for i := range codes {
		t := x.tokenizers[i]
		if t.start(x.keys[i], &codes[i]); t.entries != nil {
			t.findEntries(f, mask, x)
		}
	}
	columns := make([][]int64, len(codes))
	for w := range f.Windows(mask) {
		for i := range codes {
			columns[i] = codes[i].Values(w)
			if failure := x.tokenizers[i].tokenize(f, w, columns[i], x); failure.Failed() {
				return failure
			}
		}
		part := w.Room(groups, x.picked)
		if x.table.slots != nil && comeInRuns(columns) {
			x.findRuns(columns, part)
		} else {
			x.findTuples(columns, part)
		}
		w.Put(groups, part)
	}
	return value.Null
}

func (x *index) findTuples(columns [][]int64, groups []int32) {
	if x.probing {
		x.table.lookUpAll(columns, groups, &x.search)
	} else {
		x.table.findAll(columns, groups)
	}
}

// comeInRuns judges from the first few tuples whether many repeat the one before, as they do in clustered data.
func comeInRuns(columns [][]int64) bool {
	sample, repeats := min(len(columns[0]), 32), 0
	for i := 1; i < sample; i++ {
		if !slices.ContainsFunc(columns, func(tokens []int64) bool { return tokens[i] != tokens[i-1] }) {
			repeats++
		}
	}
	return 3*repeats > sample
}

// findRuns is findTuples, but hashes only the first tuple of each run. It changes the columns.
func (x *index) findRuns(columns [][]int64, groups []int32) {
	x.runs = x.runs[:0]
	int32s.extend(&x.runs, len(groups))
	for _, tokens := range columns {
		markChanges(x.runs, tokens)
	}
	count := numberRuns(x.runs)
	for c, tokens := range columns {
		for i, run := range x.runs {
			tokens[run] = tokens[i]
		}
		columns[c] = tokens[:count]
	}
	x.findTuples(columns, groups[:count])
	for i := len(groups) - 1; i > 0; i-- {
		groups[i] = groups[x.runs[i]]
	}
}
