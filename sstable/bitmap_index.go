package sstable

import (
	"cmp"
	"encoding/binary"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
)

// BitmapIndex lists the rows of a chunk that have each value. A condition is tested on Values alone, and Keep then reads
// only the sets of those that pass.
type BitmapIndex struct {
	Values *column.Vector // a row for each distinct value
	stored string         // the stored form of Values
	chunk  *Chunk
	pages  []*setPage
}

// setPage holds the sets of rows of some neighbouring values.
type setPage struct {
	count int
	sets  cachedFrame[[]column.RowSet]
}

// setPageBytes is the size at which a page ends, which gives a common value a page to itself.
const setPageBytes = 1 << 10

// addIndex gives a chunk a bitmap index.
func (w *chunkWriter) addIndex(c *Chunk, v *column.Vector) {
	values, sets, err := w.builder.Invert(v)
	if err != nil {
		w.frames.err = cmp.Or(w.frames.err, err)
		return
	}
	start := w.frames.offset
	index := values.AppendTo(values.Stats.AppendTo(binary.AppendUvarint(nil, uint64(values.Rows))))
	for len(sets) > 0 {
		var page []byte
		count := 0
		for ; count < len(sets) && len(page) < setPageBytes; count++ {
			page = append(page, sets[count]...)
		}
		index, sets = w.frames.writeChunk(page, w.compression).append(binary.AppendUvarint(index, uint64(count))), sets[count:]
	}
	c.index.at = w.frames.writeChunk(index, w.compression)
	c.indexBytes = w.frames.offset - start
}

// Index returns the chunk's bitmap index, or nil if it has none.
func (c *Chunk) Index(access *layer.Access) (*BitmapIndex, error) {
	if !c.index.exists() {
		return nil, nil
	}
	return c.index.load(c.reader, access, func(fields *codec.Reader) (*BitmapIndex, int, error) {
		stored := new(*fields).Rest()
		stats, err := column.ReadStats(fields, int(fields.Uvarint()))
		if err != nil {
			return nil, 0, err
		}
		x, left := &BitmapIndex{chunk: c}, stats.Rows
		if x.Values, err = column.ReadVector(fields, stats); err != nil {
			return nil, 0, err
		}
		x.stored = stored[:len(stored)-fields.Len()]
		for left > 0 {
			page := &setPage{count: int(fields.Uvarint())}
			if page.sets.at = readHandle(fields); page.count < 1 || page.count > left {
				return nil, 0, errMalformed
			}
			x.pages, left = append(x.pages, page), left-page.count
		}
		return x, x.Values.Size() + 64*len(x.pages), nil
	})
}

// SameValues reports whether two indexes have the same Values.
func (x *BitmapIndex) SameValues(other *BitmapIndex) bool { return x.stored == other.stored }

// Keep narrows a set of the chunk's rows to those that hold one of the chosen rows of Values.
func (x *BitmapIndex) Keep(rows, chosen column.Bitmap, access *layer.Access) (err error) {
	pages, first := x.pages, 0
	var sets []column.RowSet // of pages[0], once it is read
	wanted := make([]*column.RowSet, 0, 8)
	for value := range chosen.All() {
		for value >= first+pages[0].count {
			first, pages, sets = first+pages[0].count, pages[1:], nil
		}
		if sets == nil {
			if sets, err = x.readSets(pages[0], access); err != nil {
				return err
			}
		}
		wanted = append(wanted, &sets[value-first])
	}
	column.KeepUnion(rows, wanted)
	return nil
}

func (x *BitmapIndex) readSets(page *setPage, access *layer.Access) ([]column.RowSet, error) {
	sets, err := page.sets.load(x.chunk.reader, access, func(fields *codec.Reader) (_ *[]column.RowSet, size int, _ error) {
		var sets []column.RowSet
		for range page.count {
			set, err := column.ReadRowSet(fields, x.chunk.Stats.Rows)
			if err != nil {
				return nil, 0, err
			}
			sets, size = append(sets, set), size+set.Size()
		}
		return &sets, size, nil
	})
	if err != nil {
		return nil, err
	}
	return *sets, nil
}
