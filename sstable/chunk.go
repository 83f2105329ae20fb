package sstable

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"sort"
	"unsafe"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
)

// Chunk is one qualifier's values in a group, or in a page of a projection.
type Chunk struct {
	Qualifier string
	Stats     column.Stats

	reader     *Reader
	values     cachedFrame[column.Vector]
	timeDeltas cachedFrame[column.Ints] // each timestamp less its row's; left out if all are zero
	index      cachedFrame[BitmapIndex]
	bloom      []bloomPart
	rawBytes   int64
	indexBytes int64 // with its sets
	encoding   string
}

// Chunks are sorted by qualifier.
type Chunks []*Chunk

// Find returns the chunk of a qualifier, or nil.
func (s Chunks) Find(qualifier string) *Chunk {
	if i := s.search(qualifier); i < len(s) && s[i].Qualifier == qualifier {
		return s[i]
	}
	return nil
}

func (s Chunks) search(qualifier string) int {
	return sort.Search(len(s), func(i int) bool { return s[i].Qualifier >= qualifier })
}

func (s Chunks) memory() int { return len(s) * (int(unsafe.Sizeof(Chunk{})) + 128) }

func (s Chunks) appendTo(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(s)))
	for _, c := range s {
		dst = c.Stats.AppendTo(codec.AppendText(dst, c.Qualifier))
		dst = c.index.at.append(c.timeDeltas.at.append(c.values.at.append(dst)))
		if c.index.exists() {
			dst = binary.AppendUvarint(dst, uint64(c.indexBytes))
		}
		var bloom []byte
		for i := range c.bloom {
			bloom = c.bloom[i].at.append(bloom)
		}
		dst = codec.AppendText(dst, string(bloom))
		dst = codec.AppendText(binary.AppendUvarint(dst, uint64(c.rawBytes)), c.encoding)
	}
	return dst
}

func (r *Reader) readChunks(fields *codec.Reader, rows int) (chunks Chunks, err error) {
	for range fields.Count() {
		c := &Chunk{Qualifier: fields.Text(), reader: r}
		if c.Stats, err = column.ReadStats(fields, rows); err != nil {
			return nil, err
		}
		c.values.at, c.timeDeltas.at, c.index.at = readHandle(fields), readHandle(fields), readHandle(fields)
		if c.index.exists() {
			c.indexBytes = int64(fields.Uvarint())
		}
		if c.bloom, err = decodeBloomRoot(fields.Text()); err != nil {
			return nil, err
		}
		c.rawBytes, c.encoding = int64(fields.Uvarint()), fields.Text()
		if len(chunks) > 0 && chunks[len(chunks)-1].Qualifier >= c.Qualifier {
			return nil, errMalformed
		}
		chunks = append(chunks, c)
	}
	return chunks, fields.Err()
}

// Vector returns the chunk's values.
func (c *Chunk) Vector(access *layer.Access) (*column.Vector, error) {
	return c.values.load(c.reader, access, func(fields *codec.Reader) (*column.Vector, int, error) {
		v, err := column.ReadVector(fields, c.Stats)
		if err != nil {
			return nil, 0, err
		}
		if !access.Once {
			v.Unfold()
		}
		return v, v.Size(), nil
	})
}

// loadTimeDeltas returns nil if every cell has its row's timestamp.
func (c *Chunk) loadTimeDeltas(access *layer.Access) (*column.Ints, error) {
	if !c.timeDeltas.exists() {
		return nil, nil
	}
	return loadInts(&c.timeDeltas, c.reader, access, c.Stats.Rows, math.MaxInt64)
}

// HasBloom reports whether the chunk has a Bloom filter on its values.
func (c *Chunk) HasBloom() bool { return c.bloom != nil }

// MayHold reports false if the chunk's statistics or Bloom filter show that it has none of the values.
func (c *Chunk) MayHold(values []string, access *layer.Access) (bool, error) {
	for _, value := range values {
		if !c.Stats.Texts.Contains(value) {
			continue
		}
		if c.bloom == nil {
			return true, nil
		}
		if may, err := c.reader.bloomHolds(c.bloom, layer.HashRow(value), access); may || err != nil {
			return may, err
		}
	}
	return false, nil
}

// valueBloomBytes is how many stored bytes a chunk's values must average for a Bloom filter to pay. It then adds at most
// a tenth, and a look-up that it answers saves reading ten times its size.
const valueBloomBytes = 15

// chunkWriter stores vectors and the other parts of groups.
type chunkWriter struct {
	frames      *frameWriter
	compression model.Compression
	payload     []byte
	builder     column.Builder // for bitmap indexes and projections
}

// encoder is a value with a stored form.
type encoder interface{ AppendTo(dst []byte) []byte }

func (w *chunkWriter) write(value encoder) handle {
	w.payload = value.AppendTo(w.payload[:0])
	return w.frames.writeChunk(w.payload, w.compression)
}

func (w *chunkWriter) writeInts(numbers []int64) handle { return w.write(new(column.NewInts(numbers))) }

func (w *chunkWriter) writeVector(qualifier string, v *column.Vector) *Chunk {
	c := &Chunk{Qualifier: qualifier, Stats: v.Stats, encoding: v.Encoding()}
	w.payload = v.AppendTo(w.payload[:0])
	c.values.at = w.frames.store(w.frames.packChunk(w.payload, w.compression, packsQuickly(v) && !w.builder.Format1))
	return c
}

// addBloom gives a chunk a Bloom filter on its values, if that pays: if most are distinct, and they are long.
func (w *chunkWriter) addBloom(c *Chunk, v *column.Vector) {
	distinct := v.Plain != nil || (v.Dictionary != nil && v.Dictionary.Len() > v.Count/2+1)
	if !distinct || c.values.at.size < valueBloomBytes*int64(v.Count) {
		return
	}
	hashes := make([]uint64, 0, v.Count)
	for row := range v.Rows {
		if v.Has(row) {
			hashes = append(hashes, layer.HashRow(v.Value(row)))
		}
	}
	c.bloom, _ = decodeBloomRoot(writeBloom(w.frames, hashes)) // it was only just encoded
}

// ColumnUsage lists the columns that the file stores as chunks, by qualifier. A column's bytes include its timestamps,
// Bloom filters and bitmap indexes.
func (r *Reader) ColumnUsage() ([]model.ColumnUsage, error) {
	byQualifier := map[string]*model.ColumnUsage{}
	for _, g := range r.groups {
		if g.Loose() {
			continue
		}
		contents, err := g.Contents(&layer.Access{})
		if err != nil {
			return nil, err
		}
		for _, c := range contents.Chunks {
			if byQualifier[c.Qualifier] == nil {
				byQualifier[c.Qualifier] = &model.ColumnUsage{Qualifier: c.Qualifier}
			}
			c.addUsage(byQualifier[c.Qualifier])
		}
	}
	var columns []model.ColumnUsage
	for _, qualifier := range slices.Sorted(maps.Keys(byQualifier)) {
		columns = append(columns, *byQualifier[qualifier])
	}
	return columns, nil
}

func (c *Chunk) addUsage(usage *model.ColumnUsage) {
	usage.RawBytes += c.rawBytes
	usage.DiskBytes += c.values.at.size + c.timeDeltas.at.size + c.indexBytes
	for i := range c.bloom {
		usage.DiskBytes += c.bloom[i].at.size
	}
	if i, found := slices.BinarySearch(usage.Encodings, c.encoding); !found {
		usage.Encodings = slices.Insert(usage.Encodings, i, c.encoding)
	}
}
