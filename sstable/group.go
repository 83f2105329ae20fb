package sstable

import (
	"encoding/binary"
	"math"
	"slices"
	"sort"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
)

// Group is a run of a file's rows. In the column layouts every row is in one group.
//
// A group keeps the newest version of each common qualifier in a Chunk, and its other cells, the remainder, in the
// file's row blocks. A Loose group has no chunks, so all its cells are there.
type Group struct {
	First, Last string // row keys
	Rows        int
	// Oldest and Newest bound the timestamp of each column's newest version, unless the group is Loose.
	Oldest, Newest int64

	reader     *Reader
	number     int
	start, end int64 // the offsets in the file between which it was written
	keysDigest string
	contents   cachedFrame[Contents]
}

// Loose reports whether the group has no chunks. The methods that read a group need one that has.
func (g *Group) Loose() bool { return !g.contents.exists() }

// Number is the group's position in its file.
func (g *Group) Number() int { return g.number }

// Range returns the smallest range that holds the group's rows.
func (g *Group) Range() model.Range { return model.Range{Start: g.First, End: model.After(g.Last)} }

// Meets reports whether keys overlaps the group's Range.
func (g *Group) Meets(keys model.Range) bool {
	return keys.Start <= g.Last && (keys.End == "" || g.First < keys.End)
}

func (g *Group) appendTo(dst []byte) []byte {
	dst = codec.AppendText(codec.AppendText(dst, g.First), g.Last)
	for _, number := range [...]int64{int64(g.Rows), g.Oldest, g.Newest, g.end} {
		dst = binary.AppendUvarint(dst, uint64(number))
	}
	return g.contents.at.append(codec.AppendText(dst, g.keysDigest))
}

func (r *Reader) decodeGroups(root string) error {
	fields := codec.NewReader(root)
	r.rowCopy = fields.Byte() == 1
	previous := &Group{}
	for fields.Len() > 0 {
		g := &Group{
			First: fields.Text(), Last: fields.Text(), Rows: int(fields.Uvarint()),
			Oldest: int64(fields.Uvarint()), Newest: int64(fields.Uvarint()), end: int64(fields.Uvarint()),
			keysDigest: fields.Text(), reader: r, number: len(r.groups), start: previous.end,
		}
		g.contents.at = readHandle(fields)
		if fields.Err() != nil || g.Rows < 1 || g.Rows > column.MaxRows || g.First > g.Last || g.end < g.start ||
			g.end > r.size || (g.number > 0 && g.First <= previous.Last) {
			return errMalformed
		}
		r.groups, previous = append(r.groups, g), g
	}
	return nil
}

// Groups returns the groups that meet a range of keys. A file that has no chunk has no groups.
func (r *Reader) Groups(keys model.Range) []*Group {
	groups := r.groups[r.groupAt(keys.Start):]
	return groups[:sort.Search(len(groups), func(i int) bool { return !groups[i].Meets(keys) })]
}

// HasGroups reports whether the file has any chunk.
func (r *Reader) HasGroups() bool { return len(r.groups) > 0 }

// groupAt returns the number of the first group that does not end before row.
func (r *Reader) groupAt(row string) int {
	return sort.Search(len(r.groups), func(i int) bool { return r.groups[i].Last >= row })
}

// Contents lists what a group stores.
type Contents struct {
	Chunks
	group     *Group
	keys      cachedFrame[column.Strings]
	times     cachedFrame[column.Ints] // for each row, the oldest among its columns' newest timestamps
	latest    Slot[column.Ints]
	directory Slot[column.Directory] // of the keys
	remainder column.Bitmap          // the rows that have cells outside the chunks; nil if none has
	hasRare   bool                   // some qualifier has no chunk
}

func (c *Contents) appendTo(dst []byte) []byte {
	dst = c.remainder.AppendTo(c.times.at.append(c.keys.at.append(dst)))
	return c.Chunks.appendTo(appendFlag(dst, c.hasRare))
}

func appendFlag(dst []byte, flag bool) []byte {
	if flag {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// Contents reads the list of what the group stores.
func (g *Group) Contents(access *layer.Access) (*Contents, error) {
	return g.contents.load(g.reader, access, func(fields *codec.Reader) (c *Contents, size int, err error) {
		c = &Contents{group: g}
		c.keys.at, c.times.at = readHandle(fields), readHandle(fields)
		if c.remainder, err = column.ReadBitmap(fields, g.Rows); err != nil {
			return nil, 0, err
		}
		c.hasRare = fields.Byte() == 1
		c.Chunks, err = g.reader.readChunks(fields, g.Rows)
		return c, c.memory() + 8*len(c.remainder), err
	})
}

// Keys returns the group's row keys.
func (g *Group) Keys(access *layer.Access) (*column.Strings, error) {
	c, err := g.Contents(access)
	if err != nil {
		return nil, err
	}
	return c.keys.load(g.reader, access, func(fields *codec.Reader) (*column.Strings, int, error) {
		keys, err := column.ReadStrings(fields)
		if err != nil || keys.Len() != g.Rows || keys.At(0) != g.First || keys.At(g.Rows-1) != g.Last || !keys.Ascending() {
			return nil, 0, errMalformed
		}
		return keys, keys.Size(), nil
	})
}

// Times returns, for each row, the oldest among its columns' newest timestamps.
func (c *Contents) Times(access *layer.Access) (*column.Ints, error) {
	return loadInts(&c.times, c.group.reader, access, c.group.Rows, math.MaxInt64)
}

// Latest returns, for each row, a timestamp that none of its cells is after. It is exact unless the row has a rare qualifier.
func (c *Contents) Latest(access *layer.Access) (*column.Ints, error) {
	times, err := c.Times(access)
	if err != nil || (!c.hasRare && !slices.ContainsFunc(c.Chunks, func(chunk *Chunk) bool { return chunk.timeDeltas.exists() })) {
		return times, err
	}
	return c.latest.Load(c.group.reader, access, func() (*column.Ints, int64, error) {
		latest, numbers := make([]int64, c.group.Rows), make([]int64, c.group.Rows)
		for _, chunk := range c.Chunks {
			deltas, err := chunk.loadTimeDeltas(&layer.Access{Once: true})
			if err != nil {
				return nil, 0, err
			}
			if deltas != nil {
				deltas.Unpack(numbers, 0)
				for row, delta := range numbers {
					latest[row] = max(latest[row], delta)
				}
			}
		}
		times.Unpack(numbers, 0)
		for row, time := range numbers {
			if latest[row] += time; c.hasRare && c.remainder != nil && c.remainder.Has(row) {
				latest[row] = c.group.Newest
			}
		}
		packed := column.NewInts(latest)
		return &packed, int64(packed.Size()), nil
	})
}

// Lacks reports whether the group surely has no cell with this qualifier.
func (c *Contents) Lacks(qualifier string) bool {
	return c.Find(qualifier) == nil && (!c.hasRare || c.group.reader.Lacks(qualifier))
}

// Vector returns the newest values of a qualifier, be they in a chunk or in the remainder.
func (c *Contents) Vector(qualifier string, access *layer.Access) (*column.Vector, error) {
	if chunk := c.Find(qualifier); chunk != nil {
		return chunk.Vector(access)
	}
	if c.Lacks(qualifier) {
		return column.Absent(c.group.Rows), nil
	}
	keys, err := c.group.Keys(access)
	if err != nil {
		return nil, err
	}
	var values column.Builder
	var rows rowsCursor
	var cells []model.Cell
	rows.reset(c.group.reader, c.group.reader.rows, access)
	for row := range c.remainder.All() {
		head := rows.Seek(layer.ColumnStart(keys.At(row), qualifier))
		if head == nil || head.Row != keys.At(row) || head.Qualifier != qualifier {
			continue
		}
		if cells, _ = rows.Take(cells[:0], nil, 1); len(cells) > 0 {
			values.Add(row, cells[0].Value)
		}
	}
	return values.Build(c.group.Rows), rows.Err()
}
