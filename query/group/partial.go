package group

import (
	"encoding/binary"
	"errors"
	"iter"

	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
)

// Groups go to another node, or to disk, as records. A record's key is a group's keys and then a number. After zero, its
// value is the group's count of rows and the partial result of each aggregate that has no DISTINCT. One more than an
// aggregate's place is followed by one of its distinct arguments, and there is no value. So sorting records by key brings
// together all that is known of a group.

var errMalformed = errors.New("malformed groups")

// Record is valid until the next is yielded.
type Record struct {
	Bytes []byte
	// The group's keys end at GroupEnd, and the record's key at KeyEnd.
	GroupEnd, KeyEnd int
}

// Records yields each record that is not a repeat.
func (g *Groups) Records() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		var r Record
		width := len(g.node.Exprs)
		for section, x := range append([]*index{g.index}, g.distinct...) {
			for number := 0; x != nil && number < x.table.count; number++ {
				if x.isRepeat(number) {
					continue
				}
				tuple := x.table.tuple(number)
				r.Bytes = r.Bytes[:0]
				for i, token := range tuple[:width] {
					r.Bytes = g.dictionary.appendValue(r.Bytes, x.keys[i].Type, token)
				}
				r.GroupEnd = len(r.Bytes)
				if r.Bytes = binary.AppendUvarint(r.Bytes, uint64(section)); section > 0 {
					r.Bytes = g.dictionary.appendValue(r.Bytes, x.keys[width].Type, tuple[width])
				}
				if r.KeyEnd = len(r.Bytes); section == 0 {
					r.Bytes = g.appendPartials(r.Bytes, int32(number))
				}
				if !yield(r) {
					return
				}
			}
		}
	}
}

func (g *Groups) appendPartials(dst []byte, group int32) []byte {
	dst = binary.AppendVarint(dst, g.rows[group])
	for i, f := range g.folds {
		if g.distinct[i] == nil {
			dst = f.partial(group, g.rows[group]).Append(dst)
		}
	}
	return dst
}

// readKeys reads the start of a record into the index's room, and returns the aggregate whose argument follows, or -1.
func (g *Groups) readKeys(r *codec.Reader) (aggregate int) {
	x := g.index
	for i, key := range x.keys {
		x.room[i] = g.dictionary.tokenOf(key.Type, key.Type.Read(r), x.finder)
	}
	section := r.Uvarint()
	if section > uint64(len(g.distinct)) || (section > 0 && g.distinct[section-1] == nil) {
		r.Fail(errMalformed)
		return -1
	}
	return int(section) - 1
}

// MergeRecord reads and adds the key and then the value of a record of the same operator. It fails the reader if it cannot.
func (g *Groups) MergeRecord(r *codec.Reader) {
	aggregate := g.readKeys(r)
	if aggregate < 0 {
		g.mergePartials(r)
		return
	}
	x := g.distinct[aggregate]
	t := x.keys[len(x.keys)-1].Type
	x.room[copy(x.room, g.index.room)] = g.dictionary.tokenOf(t, t.Read(r), x.finder)
	x.table.find(x.room)
}

func (g *Groups) mergePartials(r *codec.Reader) {
	group, rows := g.index.table.find(g.index.room), r.Varint()
	g.grow()
	g.rows[group] += rows
	for i := range g.node.Aggregates {
		if a := &g.node.Aggregates[i]; !a.Distinct {
			g.folds[i].merge(group, partialType(a).Read(r), rows)
		}
	}
}

// Merger builds groups again from records that come in the order of their keys. A distinct argument is then next to its
// repeats, so it goes straight to its fold and takes no memory.
type Merger struct {
	*Groups
	last      string // the key of the last record
	groupKeys string // its start
}

// NewMerger returns a merger that has no records.
func NewMerger(n *plan.Node) *Merger { return &Merger{Groups: New(n)} }

// Continues reports whether a record belongs to the same group as the last.
func (m *Merger) Continues(key string) bool {
	return key[:min(len(key), len(m.groupKeys))] == m.groupKeys
}

// Add takes the next record, and may keep its key.
func (m *Merger) Add(key, partials string) error {
	r := codec.NewReader(key)
	for range m.node.Exprs {
		value.Read(r)
	}
	m.groupKeys = key[:len(key)-r.Len()]
	r = codec.NewReader(key)
	aggregate, repeat := m.readKeys(r), key == m.last
	if m.last = key; aggregate < 0 {
		r = codec.NewReader(partials)
		m.mergePartials(r)
	} else if argument := value.Read(r); !repeat && !argument.IsNull() {
		group := m.index.table.find(m.index.room)
		m.grow()
		m.covered[aggregate][group]++
		m.folds[aggregate].add(group, argument)
	}
	return r.Finish()
}
