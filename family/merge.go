package family

import (
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// Merge is the layer.Cursor of adjacent layers as one. It leaves out the cells that a newer layer masks or replaces, and
// those that a Frozen rule hides. It is ready after Reset, and must not be copied.
//
// Unless it takes one of WholeRows, a Take lets the layer with the first head run on until it meets another layer's head or a newer
// tombstone. So a row that lives in one layer costs one call, and a tombstone costs one seek however much it covers. In one row:
//
//	newer layer   b=new   tombstone over [c, e)
//	older layer   a  b=old  c  d  e
//
// The older layer yields a and stops at the newer one's head. Both then stand at b, so the newer yields and the older skips.
// At c the older one is under the tombstone, and seeks to e. The result is a, b=new, e.
type Merge struct {
	// WholeRows says that the caller wants every cell. A narrow row that is in several layers is then merged at one go.
	WholeRows bool
	rows      rowMerger

	inputs  []*input // from new to old; the spare capacity holds more for reuse
	order   []*input // by head; the newest first among equals, and those that have ended last
	second  *layer.Key
	past    layer.Key
	discard []model.Cell
	err     error
	crossed int // tombstones that hid a cell, since Reset
}

type input struct {
	cursor layer.Cursor
	head   *layer.Key
	age    int // its place in inputs

	// mask is the first tombstone that ends after maskFrom, if there is one.
	mask               layer.Span
	maskFrom           layer.Key
	maskKnown, hasMask bool

	source Source
	frozen *frozenCursor
}

// Reset points the merge at layers. With none it only lets go of the last ones.
func (m *Merge) Reset(layers []Layer, access *layer.Access) {
	for _, in := range m.inputs {
		in.source.Reset(Layer{}, nil)
		if in.frozen != nil {
			in.frozen.merge.Reset(nil, nil)
		}
	}
	m.inputs, m.order, m.err, m.crossed = m.inputs[:0], m.order[:0], nil, 0
	for i, l := range layers {
		if l.Memtable != nil && l.Memtable.Empty() {
			continue
		}
		in := m.addInput()
		if l.Frozen != nil {
			if in.frozen == nil {
				in.frozen = &frozenCursor{}
			}
			in.frozen.reset(l.Frozen, layers[i+1:], access)
			in.cursor, in.source.masks = in.frozen, false
			return
		}
		in.source.Reset(l, access)
		in.cursor = in.source.Cursor
	}
}

func (m *Merge) addInput() *input {
	n := len(m.inputs)
	if n < cap(m.inputs) && m.inputs[:n+1][n] != nil {
		m.inputs = m.inputs[:n+1]
	} else {
		m.inputs = append(m.inputs, &input{})
	}
	in := m.inputs[n]
	in.head, in.age, in.maskKnown = nil, n, false
	m.order = append(m.order, in)
	return in
}

// Err implements layer.Cursor.
func (m *Merge) Err() error { return m.err }

// Seek implements layer.Cursor.
func (m *Merge) Seek(key layer.Key) *layer.Key {
	for _, in := range m.inputs {
		m.moved(in, in.cursor.Seek(key))
	}
	return m.pick()
}

// Skip is a Seek that never goes back, which lets it leave alone the layers that are past key.
func (m *Merge) Skip(key layer.Key) *layer.Key { return m.skip(m.inputs, &key) }

func (m *Merge) skip(inputs []*input, key *layer.Key) *layer.Key {
	for _, in := range inputs {
		if in.head != nil && in.head.Less(key) {
			m.moved(in, in.cursor.Seek(*key))
		}
	}
	return m.pick()
}

func (m *Merge) moved(in *input, head *layer.Key) {
	if in.head = head; head == nil && m.err == nil {
		m.err = in.cursor.Err()
	}
}

func (in *input) precedes(other *input) bool {
	if in.head == nil || other.head == nil {
		return in.head != nil
	}
	order := in.head.Compare(other.head)
	return order < 0 || (order == 0 && in.age < other.age)
}

// pick sorts the inputs after any have moved, and returns the first head.
func (m *Merge) pick() *layer.Key { return m.sortFrom(len(m.order) - 2) }

// sortFrom is pick when the inputs after a place in the order have not moved.
func (m *Merge) sortFrom(place int) *layer.Key {
	order := m.order
	if m.err != nil || len(order) == 0 {
		return nil
	}
	for ; place >= 0; place-- {
		for i := place; i+1 < len(order) && order[i+1].precedes(order[i]); i++ {
			order[i], order[i+1] = order[i+1], order[i]
		}
	}
	if m.second = nil; len(order) > 1 {
		m.second = order[1].head
	}
	return order[0].head
}

// Take implements layer.Cursor.
func (m *Merge) Take(cells []model.Cell, limit *layer.Key, most int) ([]model.Cell, *layer.Key) {
	in := m.order[0]
	if m.WholeRows && m.mayTakeRow(limit) {
		return m.rows.take(m, cells, most), m.pick()
	}
	for i, newer := range m.inputs[:in.age] {
		if !newer.source.masks {
			continue
		}
		if mask := m.maskAfter(newer, in.head); mask != nil {
			if !in.head.Less(&mask.Start) {
				m.crossed++
				return cells, m.skip(m.inputs[i+1:], &mask.End)
			}
			limit = earlier(limit, &mask.Start)
		}
	}
	if m.err != nil {
		return cells, nil
	}
	if m.second != nil && !layer.Differ(m.second.Row, in.head.Row) && *m.second == *in.head {
		return m.takeNewest(cells), m.pick()
	}
	cells, head := in.cursor.Take(cells, earlier(limit, m.second), most)
	if head != nil && (m.second == nil || head.Less(m.second)) {
		in.head = head
		return cells, head
	}
	m.moved(in, head)
	return cells, m.sortFrom(0)
}

// mayTakeRow reports whether the head's row is in several layers, and has no limit or tombstone in it.
func (m *Merge) mayTakeRow(limit *layer.Key) bool {
	head := m.order[0].head
	if m.second == nil || layer.Differ(m.second.Row, head.Row) || m.rows.gaveUp(head.Row) || (limit != nil && limit.Row == head.Row) {
		return false
	}
	for _, in := range m.inputs {
		if in.source.masks {
			if mask := m.maskAfter(in, head); mask != nil && mask.Start.Row <= head.Row {
				return false
			}
		}
	}
	return m.err == nil
}

// takeNewest handles a key at which several layers have their heads.
func (m *Merge) takeNewest(cells []model.Cell) []model.Cell {
	in, before := m.order[0], len(cells)
	m.past = in.head.Next()
	cells, head := in.cursor.Take(cells, &m.past, 1)
	m.moved(in, head)
	if len(cells) > before {
		for _, older := range m.inputs[in.age+1:] {
			for older.head != nil && older.head.Less(&m.past) {
				m.discard, head = older.cursor.Take(m.discard[:0], &m.past, 1)
				clear(m.discard)
				m.moved(older, head)
			}
		}
	}
	return cells
}

// earlier returns the lower of two limits, where nil is no bound.
func earlier(a, b *layer.Key) *layer.Key {
	if a == nil || (b != nil && b.Less(a)) {
		return b
	}
	return a
}

// maskAfter returns an input's first tombstone that ends after key, as layer.Tombstones does, or nil.
func (m *Merge) maskAfter(in *input, key *layer.Key) *layer.Span {
	if !in.maskKnown || (in.hasMask && !key.Less(&in.mask.End)) || key.Less(&in.maskFrom) {
		var err error
		in.mask, in.hasMask, err = in.source.After(*key)
		in.maskFrom, in.maskKnown = *key, true
		if m.err == nil {
			m.err = err
		}
	}
	if !in.hasMask {
		return nil
	}
	return &in.mask
}

// Before implements layer.Cursor. It passes one tombstone for each layer, so the key may be that of a masked cell.
func (m *Merge) Before(key layer.Key, skip int) (last layer.Key, found bool) {
	for i, in := range m.inputs {
		before, has := in.cursor.Before(key, skip)
		for _, newer := range m.inputs[:i] {
			if has && newer.source.masks {
				if mask := m.maskAfter(newer, &before); mask != nil && !before.Less(&mask.Start) {
					m.crossed++
					// The rows that were skipped may be live, so then there is a key even if no cell comes before the mask.
					if before = mask.Start; skip == 0 {
						before, has = in.cursor.Before(before, 0)
					}
				}
			}
		}
		if !has {
			m.moved(in, nil)
		} else if !found || last.Less(&before) {
			last, found = before, true
		}
	}
	return last, found && m.err == nil
}

// After implements layer.Tombstones for the union of the layers' tombstones. A span that it returns is never Empty, and
// is cut so as not to start before key. The next one may start right at its end.
func (m *Merge) After(key layer.Key) (first layer.Span, found bool, _ error) {
	for _, in := range m.inputs {
		if !in.source.masks {
			continue
		}
		mask := m.maskAfter(in, &key)
		for mask != nil && mask.Empty() {
			from := in.maskFrom
			mask = m.maskAfter(in, new(mask.End))
			in.maskFrom = from // nothing lies between
		}
		if mask != nil && (!found || mask.Start.Less(&first.Start)) {
			first, found = *mask, true
		}
	}
	if first.Start.Less(&key) {
		first.Start = key
	}
	return first, found && m.err == nil, m.err
}
