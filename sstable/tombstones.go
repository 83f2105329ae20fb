package sstable

import (
	"encoding/binary"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
)

// Tombstones are a sorted section of their own, in every layout. Each is a cell whose key is the span's end, so that one
// seek finds the tombstone over any key. Its value is the span's start: a length-prefixed row and qualifier, and a
// varint timestamp.
func tombstoneCell(span layer.Span) model.Cell {
	start := codec.AppendText(codec.AppendText(nil, span.Start.Row), span.Start.Qualifier)
	start = binary.AppendVarint(start, span.Start.Timestamp)
	return model.Cell{Qualifier: span.End.Qualifier, Timestamp: span.End.Timestamp, Value: codec.String(start)}
}

// tombstoneCursor is a file's layer.Tombstones.
type tombstoneCursor struct {
	rows rowsCursor
	cell [1]model.Cell
}

func (c *tombstoneCursor) After(key layer.Key) (layer.Span, bool, error) {
	head := c.rows.Seek(key.Next())
	if head == nil {
		return layer.Span{}, false, c.rows.err
	}
	end := *head
	cells, _ := c.rows.Take(c.cell[:0], nil, 1)
	if c.rows.err != nil {
		return layer.Span{}, false, c.rows.err
	}
	fields := codec.NewReader(cells[0].Value)
	span := layer.Span{Start: layer.Key{Row: fields.Text(), Qualifier: fields.Text(), Timestamp: fields.Varint()}, End: end}
	if fields.Err() != nil {
		return layer.Span{}, false, c.rows.reader.damaged(c.rows.held.at, errMalformed)
	}
	return span, true, nil
}
