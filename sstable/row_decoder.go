package sstable

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// rowDecoder rebuilds rows from one group at a time. It reads only the chunks that its Access wants.
type rowDecoder struct {
	access    *layer.Access
	remainder rowsCursor

	group    *Group
	keys     *column.Strings
	near     int       // the row that was last found or rebuilt, or -1
	contents *Contents // nil until the chunks are open
	times    *column.Ints
	chunks   []openChunk
	opened   int // groups, since the reset

	decoded int // the row in cells, or -1
	cells   []model.Cell
	printer column.Printer
}

type openChunk struct {
	qualifier  string
	values     *column.Vector
	timeDeltas *column.Ints
}

func (d *rowDecoder) reset(reader *Reader, access *layer.Access) {
	d.access, d.group, d.opened = access, nil, 0
	d.remainder.reset(reader, reader.rows, access)
}

func (d *rowDecoder) openKeys(g *Group) (err error) {
	if d.group != g {
		d.group, d.contents, d.near, d.decoded = nil, nil, -1, -1
		if d.keys, err = g.Keys(d.access); err == nil {
			d.group = g
		}
	}
	return err
}

// find returns the first of a group's rows that is not before key, which must not be after the last.
func (d *rowDecoder) find(g *Group, key string) (int, error) {
	if err := d.openKeys(g); err != nil {
		return 0, err
	}
	if d.near >= 0 && d.keys.At(d.near) <= key {
		d.near = d.keys.SearchFrom(key, d.near)
	} else {
		d.near = d.keys.Search(key)
	}
	return d.near, nil
}

// open must precede the methods below.
func (d *rowDecoder) open(g *Group) error {
	if d.group == g && d.contents != nil {
		return nil
	}
	if err := d.openKeys(g); err != nil {
		return err
	}
	// A long scan fills only the cache's free space, and evicts nothing.
	if d.opened++; d.opened > 2 && d.access.Row == "" && !d.access.Once && !g.reader.cache.hasRoom(maxGroupBytes) {
		d.access.Once = true
		defer func() { d.access.Once = false }()
	}
	contents, err := g.Contents(d.access)
	if err != nil {
		return err
	}
	if d.times, err = contents.Times(d.access); err != nil {
		return err
	}
	wanted := d.access.Qualifiers
	if len(wanted) == 0 {
		wanted = []model.Range{{}}
	}
	d.chunks = d.chunks[:0]
	for _, qualifiers := range wanted {
		if err := d.openChunks(contents.Chunks, qualifiers); err != nil {
			return err
		}
	}
	d.contents = contents
	return nil
}

func (d *rowDecoder) openChunks(chunks Chunks, qualifiers model.Range) error {
	for _, chunk := range chunks[chunks.search(qualifiers.Start):] {
		if !qualifiers.Contains(chunk.Qualifier) {
			break
		}
		values, err := chunk.Vector(d.access)
		if err != nil {
			return err
		}
		timeDeltas, err := chunk.loadTimeDeltas(d.access)
		if err != nil {
			return err
		}
		d.chunks = append(d.chunks, openChunk{chunk.Qualifier, values, timeDeltas})
	}
	return nil
}

func (d *rowDecoder) firstQualifier() string {
	if len(d.chunks) == 0 {
		return ""
	}
	return d.chunks[0].qualifier
}

func (d *rowDecoder) hasRemainder(row int) bool {
	return d.contents.remainder != nil && d.contents.remainder.Has(row)
}

// fitsIn reports whether appendChunked gives the whole row, in at most this many cells.
func (d *rowDecoder) fitsIn(row, cells int) bool {
	return len(d.chunks) <= cells && d.decoded != row && !d.hasRemainder(row)
}

// appendChunked appends the cells that a row has in the chunks.
func (d *rowDecoder) appendChunked(cells []model.Cell, row int) []model.Cell {
	d.near = row
	rowTime := d.times.At(row)
	for i := range d.chunks {
		chunk := &d.chunks[i]
		if !chunk.values.Has(row) {
			continue
		}
		timestamp := rowTime
		if chunk.timeDeltas != nil {
			timestamp += chunk.timeDeltas.At(row)
		}
		cells = layer.AppendCell(cells, d.access.Family, chunk.qualifier, timestamp, d.printer.Value(chunk.values, row))
	}
	return cells
}

// decode returns a row's cells, with those of the remainder. They are valid until another row is decoded.
func (d *rowDecoder) decode(row int) ([]model.Cell, error) {
	if d.decoded == row {
		return d.cells, nil
	}
	d.decoded, d.cells = row, d.appendChunked(d.cells[:0], row)
	if !d.hasRemainder(row) {
		return d.cells, nil
	}
	key := d.keys.At(row)
	for head := d.remainder.Seek(layer.RowStart(key)); head != nil && head.Row == key; {
		d.cells, head = d.remainder.Take(d.cells, nil, maxRowCells)
	}
	slices.SortFunc(d.cells, func(a, b model.Cell) int {
		return cmp.Or(strings.Compare(a.Qualifier, b.Qualifier), cmp.Compare(b.Timestamp, a.Timestamp))
	})
	return d.cells, d.remainder.Err()
}
