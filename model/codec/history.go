package codec

import (
	"encoding/binary"

	"github.com/tartandb/tartan/model"
)

// Each cell and mutation starts with a header byte. Its low three bits say where the column comes from.
const (
	columnNew       = 0 // the family and the qualifier follow
	columnInFamily  = 1 // the previous item's family; the qualifier follows
	columnRepeated  = 2 // the previous item's column
	columnAbove     = 3 // plus n: skip n columns of the previous row and take the next
	columnMask      = 7
	headerTimestamp = 1 << 3 // the difference from the previous item's timestamp follows
	headerShared    = columnMask | headerTimestamp
)

var errColumnAbove = model.ErrCorrupt.Errorf("encoded cell refers to a column that the previous row lacks")

type column struct{ family, qualifier string }

// history is what an encoder and its decoder both remember, so that a repeated column or timestamp takes no bytes.
type history struct {
	above     []column // the previous row's columns
	next      int      // the first of them that this row has not passed
	diverged  bool     // this row's columns are not a prefix of them
	last      column
	timestamp int64
}

// reset forgets everything, and lets go of the strings.
func (h *history) reset() {
	clear(h.above)
	*h = history{above: h.above[:0]}
}

// endRow reports whether the row had other columns than the one before. If so, the caller must add each with remember.
func (h *history) endRow() (changed bool) {
	if changed = h.diverged || h.next != len(h.above); changed {
		clear(h.above)
		h.above = h.above[:0]
	}
	h.next, h.diverged = 0, false
	return changed
}

func (h *history) remember(family, qualifier string) {
	h.above = append(h.above, column{family, qualifier})
}

// append writes an item's header, with the caller's own bits, and then its column and timestamp where they are news.
func (h *history) append(dst []byte, header byte, c column, timestamp int64) []byte {
	source := h.find(c)
	dst = append(dst, header|source|flag(timestamp != h.timestamp, headerTimestamp))
	if source == columnNew {
		dst = AppendText(dst, c.family)
	}
	if source <= columnInFamily {
		dst = AppendText(dst, c.qualifier)
	}
	if timestamp != h.timestamp {
		dst = binary.AppendVarint(dst, timestamp-h.timestamp)
	}
	h.diverged = h.diverged || source != columnAbove
	h.last, h.timestamp = c, timestamp
	return dst
}

func (h *history) find(c column) (source byte) {
	for skip := range min(columnMask-columnAbove+1, len(h.above)-h.next) {
		if above := &h.above[h.next+skip]; above.qualifier == c.qualifier && above.family == c.family {
			h.next += skip + 1
			return columnAbove + byte(skip)
		}
	}
	switch {
	case c.family != h.last.family:
		return columnNew
	case c.qualifier != h.last.qualifier:
		return columnInFamily
	}
	return columnRepeated
}

// read leaves the column and the timestamp of the item with this header in h.last and h.timestamp.
func (h *history) read(r *Reader, header byte) {
	source := header & columnMask
	switch source {
	case columnNew:
		h.last = column{r.Text(), r.Text()}
	case columnInFamily:
		h.last.qualifier = r.Text()
	case columnRepeated:
	default:
		h.next += int(source-columnAbove) + 1
		if h.next > len(h.above) {
			r.Fail(errColumnAbove)
			return
		}
		h.last = h.above[h.next-1]
	}
	h.diverged = h.diverged || source != columnAbove
	if header&headerTimestamp != 0 {
		h.timestamp += r.Varint()
	}
}
