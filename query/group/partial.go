package group

import (
	"encoding/binary"
	"errors"
	"iter"

	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/plan"
)

// An encoded record starts with a number. Zero is a group: its keys, its count of rows, and the result of each aggregate
// that has no DISTINCT. One more than an aggregate's place is a distinct argument of it: a group's keys, and the argument.

var errMalformed = errors.New("malformed groups")

// Records yields the groups that are not repeats, in their encoded form. Each record is valid until the next.
func (g *Groups) Records() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var record []byte
		for section, x := range append([]*index{g.index}, g.distinct...) {
			for number := 0; x != nil && number < x.table.count; number++ {
				if x.isRepeat(number) {
					continue
				}
				record = binary.AppendUvarint(record[:0], uint64(section))
				for _, token := range x.table.tuple(number) {
					record = g.dictionary.valueOf(token).Append(record)
				}
				if section == 0 {
					record = g.appendResults(record, int32(number))
				}
				if !yield(record) {
					return
				}
			}
		}
	}
}

func (g *Groups) appendResults(record []byte, group int32) []byte {
	record = binary.AppendVarint(record, g.rows[group])
	for i, f := range g.folds {
		if g.distinct[i] == nil {
			record = f.result(group, g.rows[group]).Append(record)
		}
	}
	return record
}

// MergeRecord reads and adds one record that Records yielded under the same plan. It fails the reader if it cannot.
func (g *Groups) MergeRecord(r *codec.Reader) {
	x, section := g.index, r.Uvarint()
	if section > uint64(len(g.distinct)) || (section > 0 && g.distinct[section-1] == nil) {
		r.Fail(errMalformed)
		return
	}
	if section > 0 {
		x = g.distinct[section-1]
	}
	for i, key := range x.keys {
		x.room[i] = g.dictionary.tokenOf(key.Type.Read(r))
	}
	if r.Err() != nil {
		return
	}
	group := x.table.find(x.room)
	if section > 0 {
		return
	}
	g.grow()
	rows := r.Varint()
	g.rows[group] += rows
	for i, a := range g.plan.Aggregates {
		of := a.Arg.Type
		if a.Fold <= plan.Sum {
			of = plan.Number
		}
		if !a.Distinct {
			g.folds[i].merge(group, of.Read(r), rows)
		}
	}
}
