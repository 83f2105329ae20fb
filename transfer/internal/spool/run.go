package spool

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model/codec"
)

// Entry is what a Sorter orders: by Key, then by Subkey, then as the entries came.
type Entry struct {
	Key, Subkey string
	Line        int64
	Payload     string
}

// SamePlace reports whether two entries have the same key and subkey.
func (e *Entry) SamePlace(other *Entry) bool { return e.Key == other.Key && e.Subkey == other.Subkey }

func (e *Entry) compare(other *Entry) int {
	if order := strings.Compare(e.Key, other.Key); order != 0 {
		return order
	}
	return strings.Compare(e.Subkey, other.Subkey)
}

func (e *Entry) appendTo(dst []byte) []byte {
	dst = codec.AppendText(codec.AppendText(dst, e.Key), e.Subkey)
	return codec.AppendText(binary.AppendUvarint(dst, uint64(e.Line)), e.Payload)
}

func (e *Entry) readFrom(r *codec.Reader) {
	e.Key, e.Subkey, e.Line, e.Payload = r.Text(), r.Text(), int64(r.Uvarint()), r.Text()
}

// Run is a sorted sequence of entries: one block in memory, or blocks in a Sorter's file.
type Run struct {
	block   string
	extents []Extent
}

// NewRun sorts entries into a run, which shares no memory with them.
func NewRun(entries []Entry) Run {
	// Most comparisons are settled by the first bytes of the key, which then need no visit to the entry.
	type rank struct {
		prefix uint64
		index  int
	}
	ranks, size := make([]rank, len(entries)), 0
	for i := range entries {
		var prefix [8]byte
		copy(prefix[:], entries[i].Key)
		ranks[i] = rank{binary.BigEndian.Uint64(prefix[:]), i}
		size += len(entries[i].Key) + len(entries[i].Subkey) + len(entries[i].Payload) + 10
	}
	slices.SortFunc(ranks, func(a, b rank) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		return cmp.Or(entries[a.index].compare(&entries[b.index]), a.index-b.index)
	})
	block := make([]byte, 0, size)
	for _, r := range ranks {
		block = entries[r.index].appendTo(block)
	}
	return Run{block: codec.String(block)}
}

// cursor walks a run.
type cursor struct {
	entry   Entry
	age     int // the run's position among those being merged, which breaks ties
	block   *codec.Reader
	extents []Extent
}

// next moves to the following entry, and reports false at the end of the run.
func (c *cursor) next(file *File) (bool, error) {
	for c.block.Len() == 0 {
		if len(c.extents) == 0 {
			return false, nil
		}
		block, err := file.Read(c.extents[0])
		if err != nil {
			return false, err
		}
		c.block, c.extents = codec.NewReader(block), c.extents[1:]
	}
	c.entry.readFrom(c.block)
	return true, c.block.Err()
}
