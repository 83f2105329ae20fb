package sstable

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
)

// This file takes whole groups whose columns were encoded elsewhere, as by an import on another machine. A packed column is
//
//	rows uvarint | stats | packing u8 | payload
//
// in which the payload is what the chunk's frame will hold. So the writer checks it, but need not compress it again.

// MaxGroupRows is the most rows that AddGroup takes.
const MaxGroupRows = column.MaxRows / 2

// Packer packs columns. The zero Packer is ready, and reuses its memory.
type Packer struct {
	frames  frameWriter
	payload []byte
	packed  []byte
}

// Pack returns a vector as a packed column, which is valid until the next call.
func (p *Packer) Pack(v *column.Vector) string {
	p.payload = v.AppendTo(p.payload[:0])
	payload, how := p.frames.packChunk(p.payload, model.CompressionFast, packsQuickly(v))
	p.packed = append(v.Stats.AppendTo(binary.AppendUvarint(p.packed[:0], uint64(v.Rows))), byte(how))
	p.packed = append(p.packed, payload...)
	return codec.Borrow(p.packed)
}

// Column is a qualifier's values in some rows.
type Column struct {
	Qualifier string
	*column.Vector
	ValueBytes int64 // about how many the values print as

	payload []byte
	how     packing
}

func splitPacked(packed string) (stats column.Stats, how packing, payload []byte, err error) {
	r := codec.NewReader(packed)
	stats, err = column.ReadStats(r, int(min(r.Uvarint(), column.MaxRows+1)))
	if how = packing(r.Byte()); err == nil && how != packingNone && how != packingZstd {
		err = errMalformed
	}
	return stats, how, codec.Bytes(r.Rest()), err
}

// UnpackedBytes returns the size of a packed column's payload once it is unpacked, without allocating that.
func UnpackedBytes(packed string) (int, error) {
	_, how, payload, err := splitPacked(packed)
	if err != nil || how == packingNone {
		return len(payload), err
	}
	size, _, err := zstdSize(payload)
	return size, err
}

// Unpack reads a packed column, which need not be trusted.
func Unpack(qualifier, packed string) (c Column, err error) {
	stats, how, plain, err := splitPacked(packed)
	if err != nil {
		return c, err
	}
	if c = (Column{Qualifier: qualifier, how: how, payload: plain}); how == packingZstd {
		if plain, err = unpackZstd(c.payload); err != nil {
			return c, errMalformed
		}
	}
	r := codec.NewReader(codec.String(plain))
	if c.Vector, c.ValueBytes, err = column.ReadUntrusted(r, stats); err != nil {
		return c, err
	}
	return c, r.Finish()
}

// Keys are the ascending row keys of a group, with what each family's file needs of them.
type Keys struct {
	*column.Strings

	payload []byte
	how     packing
	digest  string
	hashes  []uint64
	bytes   int64
}

// ReadKeys reads what column.Strings.AppendTo wrote, which need not be trusted.
func ReadKeys(stored string) (*Keys, error) {
	r := codec.NewReader(stored)
	keys, err := column.ReadStrings(r)
	if err != nil || r.Finish() != nil || keys.Len() > MaxGroupRows || !keys.Ascending() {
		return nil, errMalformed
	}
	sched.GiveWay()
	k := &Keys{Strings: keys, digest: digestKeys(codec.Bytes(stored)), hashes: make([]uint64, keys.Len())}
	k.payload, k.how = new(frameWriter).packChunk(codec.Bytes(stored), model.CompressionFast, true)
	sched.GiveWay()
	for row := range k.hashes {
		k.hashes[row], k.bytes = layer.HashRow(keys.At(row)), k.bytes+int64(len(keys.At(row)))
	}
	return k, nil
}

func digestKeys(stored []byte) string {
	digest := sha256.Sum256(stored)
	return string(digest[:keysDigestBytes])
}

// AddGroup appends the rows from from up to but not including to, which follow all before them. The columns are sorted by
// qualifier, and their cells all get one timestamp. They become chunks as they are, if Add would have made such a group.
func (w *Writer) AddGroup(keys *Keys, from, to int, columns []Column, timestamp int64) error {
	if w.groups == nil || w.groups.rowCopy || w.version == 1 || to-from < keys.Len() || !suitChunks(columns) {
		return w.addByRow(keys, from, to, columns, timestamp)
	}
	first, last := keys.At(0), keys.At(keys.Len()-1)
	if w.info.Cells == 0 {
		w.first = layer.ColumnStart(first, "").Clone()
	} else if first <= w.last.Row {
		panic(fmt.Sprintf("sstable: row %s is out of order", model.Quote(first)))
	}
	w.last = layer.Key{Row: last, Qualifier: columns[len(columns)-1].Qualifier, Timestamp: timestamp}
	if len(w.rowHashes)+len(keys.hashes) > cap(w.rowHashes) {
		w.rowHashes = slices.Grow(w.rowHashes, len(w.rowHashes)+len(keys.hashes)) // append would add only a quarter
	}
	w.rowHashes = append(w.rowHashes, keys.hashes...)
	info := &w.info
	info.Rows, info.RawBytes = info.Rows+int64(keys.Len()), info.RawBytes+keys.bytes
	info.Oldest, info.Newest = min(info.Oldest, timestamp), max(info.Newest, timestamp)
	for i := range columns {
		w.qualifiers.Add(columns[i].Qualifier)
		info.Cells, info.RawBytes = info.Cells+int64(columns[i].Count), info.RawBytes+columns[i].rawBytes()
	}
	w.groups.addWhole(keys, columns, timestamp)
	return w.frames.err
}

func (c *Column) rawBytes() int64 { return c.ValueBytes + int64(c.Count*(len(c.Qualifier)+8)) }

// suitChunks reports whether every row has a cell, and no row or column is too large for chunks.
func suitChunks(columns []Column) bool {
	filled := column.NewBitmap(columns[0].Rows)
	for _, c := range columns {
		if c.ValueBytes > int64(c.Count)*maxChunkedBytes {
			return false
		}
		if filled.Or(c.Present); c.Present == nil {
			filled.SetRange(0, c.Rows)
		}
	}
	return len(columns) <= maxRowCells && filled.Count() == columns[0].Rows
}

func (w *Writer) addByRow(keys *Keys, from, to int, columns []Column, timestamp int64) error {
	const turnRows = 256
	var printer column.Printer
	var cells []model.Cell
	for row := from; row < to; row++ {
		if cells = cells[:0]; row%turnRows == 0 {
			w.yield()
		}
		for i := range columns {
			if c := &columns[i]; c.Has(row) {
				cells = layer.AppendCell(cells, "", c.Qualifier, timestamp, printer.Value(c.Vector, row))
			}
		}
		if len(cells) == 0 {
			continue
		}
		if err := w.Add(keys.At(row), cells); err != nil {
			return err
		}
	}
	return nil
}

// addWhole ends the open group, and writes another.
func (w *groupsWriter) addWhole(keys *Keys, columns []Column, timestamp int64) {
	w.finishGroup()
	g := &Group{First: keys.At(0), Last: keys.At(keys.Len() - 1), Rows: keys.Len(), Oldest: timestamp, Newest: timestamp, keysDigest: keys.digest}
	w.lastRow, w.streaming, w.looseRows = g.Last, false, 0
	var contents Contents
	vectors, frames := map[string]*column.Vector{}, w.chunks.frames
	for i := range columns {
		c := &columns[i]
		chunk := &Chunk{Qualifier: c.Qualifier, Stats: c.Stats, encoding: c.Encoding(), rawBytes: c.rawBytes()}
		if w.chunks.compression == model.CompressionFast {
			chunk.values.at = frames.store(c.payload, c.how)
		} else {
			chunk.values.at = w.chunks.write(c.Vector)
		}
		w.indexChunk(chunk, c.Vector)
		contents.Chunks, vectors[c.Qualifier] = append(contents.Chunks, chunk), c.Vector
	}
	w.project(vectors)
	contents.keys.at = frames.store(keys.payload, keys.how)
	contents.times.at = w.chunks.write(new(column.ConstantInts(g.Rows, timestamp)))
	g.contents.at = frames.writeChunk(contents.appendTo(nil), w.chunks.compression)
	w.groups = append(w.groups, g)
	w.closeLastGroup()
}
