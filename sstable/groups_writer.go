package sstable

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// This file turns sorted cells into groups. Rows are buffered until a group ends, and then each cell goes to the chunk of its
// qualifier or to the row blocks. If most rows have a price, and row r has these cells:
//
//	price at 30: 4.50    the newest version of a common qualifier, so it goes in the chunk
//	price at 10: 4.25    an older version, so it is in the remainder, in the row blocks
//	note at 20: late     a rare qualifier, so it is in the remainder too
//
// then the group's time for r is 20, the oldest of its columns' newest timestamps, and the chunk's time delta for r is 10.
// A row that is too wide to buffer ends the group, and goes to the row blocks whole, in a loose group.

const (
	defaultGroupRows = 16 << 10
	// maxGroupBytes bounds the writer's memory, and what a get that misses the cache must unpack. Older versions count half.
	maxGroupBytes = 8 << 20
	// A row past either of these is wide. It streams to row blocks, where a read costs only what it touches.
	maxRowCells = 2048
	maxRowBytes = 1 << 20

	// If a group's first trialRows have no common qualifier, the rest of it is not even buffered.
	trialRows = 512

	keysDigestBytes = 16
)

// groupsWriter writes the cells of a file in the column and both layouts.
type groupsWriter struct {
	chunks      chunkWriter
	rows        *rowsWriter
	rowCopy     bool // rows gets every cell, not just the remainder
	groupRows   int
	indexed     []string
	required    []string // qualifiers that get a chunk however rare they are
	projections []*projectionWriter
	yield       func()

	*groupScratch
	lastRow   string
	streaming bool // lastRow is in a loose group already, and its cells go straight to rows
	looseRows int  // how many more rows go that way unseen
	groups    []*Group
}

// groupScratch is the memory in which groups are made. It is megabytes, so it passes from one file to the next.
type groupScratch struct {
	buffer  groupBuffer
	columns []columnBuilder
	times   []int64
	cells   []model.Cell
}

var groupScratches = sync.Pool{New: func() any { return new(groupScratch) }}

func (r *groupScratch) release() {
	clear(r.buffer.keys[:cap(r.buffer.keys)])
	clear(r.buffer.cells[:cap(r.buffer.cells)])
	clear(r.cells[:cap(r.cells)])
	groupScratches.Put(r)
}

type columnBuilder struct {
	qualifier  string
	values     column.Builder
	rawBytes   int64
	timeDeltas []int64 // nil until a cell is later than its row
}

func newGroupsWriter(rows *rowsWriter, options Options) *groupsWriter {
	family := options.Family
	w := &groupsWriter{
		chunks:  chunkWriter{frames: rows.frames, compression: family.Compression, builder: column.Builder{Format1: options.Format1}},
		rows:    rows,
		rowCopy: family.Layout == model.LayoutBoth, groupRows: min(cmp.Or(options.GroupRows, defaultGroupRows), MaxGroupRows),
		groupScratch: groupScratches.Get().(*groupScratch), indexed: family.BitmapIndexes, required: slices.Clone(family.BitmapIndexes),
		yield: options.Yield,
	}
	for _, projection := range family.Projections {
		w.projections = append(w.projections, newProjectionWriter(projection, w.groupRows))
		w.required = slices.Concat(w.required, projection.OrderBy, projection.Columns)
	}
	return w
}

// endsBefore reports whether the open group, if there is one, would end before a new row. The row's hash decides, so
// families that have the same rows soon cut at the same keys, wherever their files began, and a query need not join them.
func (w *groupsWriter) endsBefore(row string) bool {
	rows, half := w.buffer.rows(), (w.groupRows+1)/2
	return rows == 0 || rows >= 2*w.groupRows || w.buffer.bytes >= maxGroupBytes || (rows >= half && layer.HashRow(row)%uint64(half) == 0)
}

// pendingBytes guesses what the file will gain from the rows that are still in memory.
func (w *groupsWriter) pendingBytes() int64 {
	size := int64(w.buffer.bytes / 4)
	for _, projection := range w.projections {
		size += projection.memory
	}
	return size
}

func (w *groupsWriter) add(row string, cells []model.Cell) {
	if started := w.streaming || w.buffer.rows() > 0; !started || row != w.lastRow {
		w.startRow(row)
	}
	if w.streaming {
		w.rows.add(row, cells)
		return
	}
	w.buffer.add(cells)
	if w.buffer.lastRowCells > maxRowCells || w.buffer.lastRowBytes > maxRowBytes {
		cells = w.buffer.takeLastRow()
		w.finishGroup()
		w.addLoose(row, row, 1)
		w.rows.add(row, cells)
		w.streaming = true
	}
}

func (w *groupsWriter) startRow(row string) {
	if row < w.lastRow {
		panic(fmt.Sprintf("sstable: row %s is out of order", model.Quote(row)))
	}
	switch {
	case w.looseRows > 0:
	case w.endsBefore(row):
		w.finishGroup()
	case w.buffer.rows() == trialRows && len(w.required) == 0 && len(w.buffer.commonQualifiers()) == 0:
		w.finishGroup()
		w.looseRows = w.groupRows - trialRows
	}
	if w.lastRow, w.streaming = row, w.looseRows > 0; w.streaming {
		w.looseRows--
		w.addLoose(row, row, 1)
	} else {
		w.buffer.startRow(row)
	}
}

// addLoose records rows that are in no chunk. Loose groups that follow one another become one.
func (w *groupsWriter) addLoose(first, last string, rows int) {
	if n := len(w.groups); n > 0 && w.groups[n-1].Loose() && w.groups[n-1].Rows+rows <= w.groupRows {
		w.groups[n-1].Last, w.groups[n-1].Rows = last, w.groups[n-1].Rows+rows
		return
	}
	w.closeLastGroup()
	w.groups = append(w.groups, &Group{First: first, Last: last, Rows: rows})
}

// closeLastGroup notes where the last group ends, and lets go of the buffers behind its keys.
func (w *groupsWriter) closeLastGroup() {
	if len(w.groups) > 0 {
		g := w.groups[len(w.groups)-1]
		g.First, g.Last, g.end = strings.Clone(g.First), strings.Clone(g.Last), w.chunks.frames.offset
	}
}

func (w *groupsWriter) finishGroup() {
	defer w.buffer.reset()
	w.closeLastGroup()
	keys := w.buffer.keys
	if len(keys) == 0 {
		return
	}
	g := &Group{First: keys[0], Last: keys[len(keys)-1], Rows: len(keys), Oldest: math.MaxInt64}
	w.chooseColumns()
	var contents Contents
	w.times = w.times[:0]
	for row := range keys {
		if w.distribute(g, &contents, row); row%1024 == 0 {
			w.yield()
		} else if row%256 == 0 {
			sched.GiveWay()
		}
	}
	if w.writeChunks(g, &contents); len(contents.Chunks) > 0 {
		contents.keys.at = w.chunks.write(column.NewStrings(keys))
		g.keysDigest = digestKeys(w.chunks.payload)
		contents.times.at = w.chunks.writeInts(w.times)
		g.contents.at = w.chunks.frames.writeChunk(contents.appendTo(nil), w.chunks.compression)
	}
	w.groups = append(w.groups, g)
	w.closeLastGroup()
}

func (w *groupsWriter) chooseColumns() {
	qualifiers := append(w.buffer.commonQualifiers(), w.required...)
	slices.Sort(qualifiers)
	qualifiers = slices.Compact(qualifiers)
	w.columns = slices.Grow(w.columns[:0], len(qualifiers))[:len(qualifiers)]
	for i, qualifier := range qualifiers {
		w.columns[i].qualifier, w.columns[i].rawBytes, w.columns[i].timeDeltas = qualifier, 0, nil
	}
}

// distribute gives each of a row's cells to its column or to the row blocks.
func (w *groupsWriter) distribute(g *Group, contents *Contents, row int) {
	cells, rowTime := w.buffer.row(row), int64(math.MaxInt64)
	for _, cell := range w.buffer.newest(row) {
		g.Newest, rowTime = max(g.Newest, cell.timestamp), min(rowTime, cell.timestamp)
	}
	g.Oldest, w.times = min(g.Oldest, rowTime), append(w.times, rowTime)

	rest, columns := w.cells[:0], w.columns
	for i := range cells {
		cell := &cells[i]
		for len(columns) > 0 && columns[0].qualifier != cell.qualifier && columns[0].qualifier < cell.qualifier {
			columns = columns[1:]
		}
		if len(columns) > 0 && columns[0].qualifier == cell.qualifier {
			columns[0].add(row, g.Rows, cell, rowTime)
			columns = columns[1:]
			continue
		}
		contents.hasRare = contents.hasRare || i == 0 || cell.qualifier != cells[i-1].qualifier
		rest = appendCells(rest, *cell)
	}
	if len(rest) > 0 {
		if contents.remainder == nil {
			contents.remainder = column.NewBitmap(g.Rows)
		}
		contents.remainder.Set(row)
	}
	if w.rowCopy {
		rest = appendCells(rest[:0], cells...)
	}
	if w.cells = rest; len(rest) > 0 {
		w.rows.add(w.buffer.keys[row], rest)
	}
}

func (c *columnBuilder) add(row, rows int, cell *bufferedCell, rowTime int64) {
	c.values.Add(row, cell.value)
	c.rawBytes += int64(len(cell.qualifier) + 8 + len(cell.value))
	if cell.timestamp != rowTime {
		if c.timeDeltas == nil {
			c.timeDeltas = make([]int64, rows)
		}
		c.timeDeltas[row] = cell.timestamp - rowTime
	}
}

func (w *groupsWriter) writeChunks(g *Group, contents *Contents) {
	vectors := map[string]*column.Vector{}
	for i := range w.columns {
		c := &w.columns[i]
		if c.rawBytes == 0 {
			continue
		}
		w.yield()
		c.values.Format1 = w.chunks.builder.Format1
		v := c.values.Build(g.Rows)
		chunk := w.chunks.writeVector(c.qualifier, v)
		chunk.rawBytes, vectors[c.qualifier] = c.rawBytes, v
		if c.timeDeltas != nil {
			chunk.timeDeltas.at = w.chunks.writeInts(c.timeDeltas)
		}
		w.indexChunk(chunk, v)
		contents.Chunks = append(contents.Chunks, chunk)
	}
	w.project(vectors)
}

func (w *groupsWriter) indexChunk(chunk *Chunk, v *column.Vector) {
	if slices.Contains(w.indexed, chunk.Qualifier) {
		w.chunks.addIndex(chunk, v)
	} else {
		w.chunks.addBloom(chunk, v)
	}
}

// project gives the projections the vectors of the group that is being written.
func (w *groupsWriter) project(vectors map[string]*column.Vector) {
	for _, projection := range w.projections {
		projection.addGroup(len(w.groups), vectors)
	}
}

// finish writes the last group and records the sections. A file with no chunk is left a plain file of rows.
func (w *groupsWriter) finish(sections footer) {
	w.finishGroup()
	w.release()
	w.groupScratch = nil
	if !slices.ContainsFunc(w.groups, func(g *Group) bool { return !g.Loose() }) {
		return
	}
	root := appendFlag(nil, w.rowCopy)
	for _, g := range w.groups {
		root = g.appendTo(root)
	}
	sections[sectionGroups] = string(root)
	root = root[:0]
	for _, projection := range w.projections {
		root = projection.finish(&w.chunks, root)
	}
	if len(root) > 0 {
		sections[sectionProjections] = string(root)
	}
}
