package sstable

import (
	"math"
	"sort"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// groupsCursor is the layer.Cursor of a file in the column layout. In a loose group it follows the row blocks. In any
// other, rows are narrow, and it rebuilds one at a time.
type groupsCursor struct {
	reader *Reader
	access *layer.Access
	loose  rowsCursor
	rows   rowDecoder

	group *Group // that holds the head
	row   int    // of the head in a group that is not loose
	head  layer.Key
	err   error
}

func (c *groupsCursor) reset(reader *Reader, access *layer.Access) {
	c.reader, c.access, c.group, c.err = reader, access, nil, nil
	c.loose.reset(reader, reader.rows, access)
	c.rows.reset(reader, access)
}

func (c *groupsCursor) Err() error { return c.err }

func (c *groupsCursor) Seek(key layer.Key) *layer.Key {
	if c.err != nil {
		return nil
	}
	g := c.group
	if g == nil || key.Row < g.First || key.Row > g.Last {
		number := c.reader.groupAt(key.Row)
		if number == len(c.reader.groups) || key.Row < c.reader.groups[number].First {
			return c.enter(number)
		}
		g = c.reader.groups[number]
	}
	if c.group = g; g.Loose() {
		return c.followLoose(c.loose.Seek(key))
	}
	if c.row, c.err = c.rows.find(g, key.Row); c.err != nil {
		return nil
	}
	switch {
	case c.rows.keys.At(c.row) != key.Row:
		return c.startRow(c.row)
	case key.EndsRow():
		return c.startRow(c.row + 1)
	}
	c.head = key
	c.head.Row = c.rows.keys.At(c.row)
	return &c.head
}

// enter moves to the start of a group.
func (c *groupsCursor) enter(number int) *layer.Key {
	if number == len(c.reader.groups) {
		return nil
	}
	c.group, c.row = c.reader.groups[number], 0
	if c.head = layer.RowStart(c.group.First); c.group.Loose() {
		return c.followLoose(c.loose.Seek(c.head))
	}
	return &c.head
}

func (c *groupsCursor) startRow(row int) *layer.Key {
	if row == c.group.Rows {
		return c.enter(c.group.number + 1)
	}
	c.row, c.head = row, layer.RowStart(c.rows.keys.At(row))
	return &c.head
}

// followLoose takes the head of the row blocks, unless that has left the group.
func (c *groupsCursor) followLoose(head *layer.Key) *layer.Key {
	if c.err = c.loose.err; c.err != nil {
		return nil
	}
	if head == nil || head.Row > c.group.Last {
		return c.enter(c.group.number + 1)
	}
	return head
}

func (c *groupsCursor) Take(cells []model.Cell, limit *layer.Key, most int) ([]model.Cell, *layer.Key) {
	if c.group.Loose() {
		cells, head := c.loose.Take(cells, limit, most)
		return cells, c.followLoose(head)
	}
	if c.err = c.rows.open(c.group); c.err != nil {
		return cells, nil
	}
	if limit != nil && limit.Row != c.head.Row {
		limit = nil
	}
	fromStart := c.head.Timestamp == math.MaxInt64 && (c.head.Qualifier == "" || c.head.Qualifier <= c.rows.firstQualifier())
	if fromStart && limit == nil && c.rows.fitsIn(c.row, most) {
		return c.rows.appendChunked(cells, c.row), c.startRow(c.row + 1)
	}
	var row []model.Cell
	if row, c.err = c.rows.decode(c.row); c.err != nil {
		return cells, nil
	}
	row = row[countBefore(row, &c.head):]
	taken := min(most, len(row))
	if limit != nil {
		taken = countBefore(row[:taken], limit)
	}
	if cells = append(cells, row[:taken]...); taken == len(row) {
		return cells, c.startRow(c.row + 1)
	}
	c.head.Qualifier, c.head.Timestamp = row[taken].Qualifier, row[taken].Timestamp
	return cells, &c.head
}

// countBefore returns how many of a row's cells are before a key in that row.
func countBefore(cells []model.Cell, key *layer.Key) int {
	return sort.Search(len(cells), func(i int) bool { return key.CompareInRow(cells[i].Qualifier, cells[i].Timestamp) <= 0 })
}

func (c *groupsCursor) Before(key layer.Key, skip int) (layer.Key, bool) {
	groups, atRowStart := c.reader.groups, key == layer.RowStart(key.Row)
	for number := min(c.reader.groupAt(key.Row), len(groups)-1); number >= 0 && c.err == nil; number-- {
		switch g := groups[number]; {
		case key.Row < g.First || (key.Row == g.First && atRowStart):
		case !g.Loose():
			return c.beforeInGroup(g, &key, atRowStart, skip)
		default:
			from := key
			if key.Row > g.Last {
				from = layer.RowEnd(g.Last)
			}
			before, found := c.loose.Before(from, 0) // a skip could leave the group
			if c.err = c.loose.err; found && before.Row >= g.First {
				return before, true
			}
		}
	}
	return layer.Key{}, false
}

// beforeInGroup needs a key that is after the start of the group's first row.
func (c *groupsCursor) beforeInGroup(g *Group, key *layer.Key, atRowStart bool, skip int) (layer.Key, bool) {
	var row int
	if row, c.err = c.rows.find(g, min(key.Row, g.Last)); c.err != nil {
		return layer.Key{}, false
	}
	if found := c.rows.keys.At(row); found > key.Row || (found == key.Row && atRowStart) {
		row--
	}
	if skip > 0 {
		return layer.RowStart(c.rows.keys.At(max(row-skip, 0))), true
	}
	var cells []model.Cell
	if c.err = c.rows.open(g); c.err == nil {
		cells, c.err = c.rows.decode(row)
	}
	before := layer.RowStart(c.rows.keys.At(row))
	if before.Row == key.Row {
		cells = cells[:countBefore(cells, key)]
	}
	if len(cells) > 0 {
		before.Qualifier, before.Timestamp = cells[len(cells)-1].Qualifier, cells[len(cells)-1].Timestamp
	}
	return before, c.err == nil
}
