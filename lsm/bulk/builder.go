package bulk

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/sstable"
)

// Builder writes rows into one SSTable for each of their families, in memory.
type Builder struct {
	table     *model.Table
	timestamp int64
	options   func(*model.Family) sstable.Options

	outputs map[uint32]*output // by family
	stamped bool
	cells   []model.Cell
}

type output struct {
	parts  []string // as they were written, since one growing buffer would be copied several times over
	writer *sstable.Writer
}

func (o *output) Write(data []byte) (int, error) {
	o.parts = append(o.parts, string(data))
	return len(data), nil
}

// File is a finished SSTable.
type File struct {
	Family uint32
	Info   sstable.Info
	Parts  []string
}

// NewBuilder returns a builder that gives the timestamp to each cell that asks for the server's time.
func NewBuilder(table *model.Table, timestamp int64, options func(*model.Family) sstable.Options) *Builder {
	return &Builder{table: table, timestamp: timestamp, options: options, outputs: map[uint32]*output{}}
}

func (b *Builder) writer(family *model.Family) *sstable.Writer {
	out := b.outputs[family.ID]
	if out == nil {
		out = &output{}
		out.writer, b.outputs[family.ID] = sstable.NewWriter(out, b.options(family)), out
	}
	return out.writer
}

// Add takes rows that are OnlySets, and whose keys follow all before them. It calls yield between pieces of the work.
func (b *Builder) Add(rows *Rows, yield func()) error {
	const turnRows = 256
	for _, f := range rows.families {
		b.stamped = true
		if err := b.writer(f.family).AddGroup(rows.keys, rows.from, rows.to, f.columns, b.timestamp); err != nil {
			return err
		}
	}
	for rest, added := rows.writes, 1; len(rest) > 0; added++ {
		pieces := 1
		for pieces < len(rest) && rest[pieces].Key == rest[0].Key {
			pieces++
		}
		if err := b.addRow(rest[:pieces]); err != nil {
			return err
		}
		if rest = rest[pieces:]; added%turnRows == 0 {
			yield()
		}
	}
	return nil
}

// addRow takes all the writes to one row.
func (b *Builder) addRow(writes []model.Write) error {
	cells, sorted := b.cells[:0], true
	for _, w := range writes {
		for i := range w.Mutations {
			set := &w.Mutations[i]
			cell := model.Cell{Family: set.Family, Qualifier: set.Qualifier, Timestamp: set.Timestamp, Value: set.Value}
			if set.Timestamp == model.ServerTime {
				cell.Timestamp, b.stamped = b.timestamp, true
			}
			sorted = sorted && (len(cells) == 0 || compareCells(cells[len(cells)-1], cell) < 0)
			cells = append(cells, cell)
		}
	}
	if b.cells = cells; !sorted {
		slices.Reverse(cells) // so that the last set of a version is the one that is kept
		slices.SortStableFunc(cells, compareCells)
		cells = slices.CompactFunc(cells, func(x, y model.Cell) bool { return compareCells(x, y) == 0 })
	}
	for len(cells) > 0 {
		count := 1
		for count < len(cells) && cells[count].Family == cells[0].Family {
			count++
		}
		family, err := b.table.Family(cells[0].Family)
		if err == nil {
			err = b.writer(family).Add(writes[0].Key, cells[:count])
		}
		if err != nil {
			return err
		}
		cells = cells[count:]
	}
	return nil
}

func compareCells(a, b model.Cell) int {
	if a.Family != b.Family {
		return strings.Compare(a.Family, b.Family)
	}
	if a.Qualifier != b.Qualifier {
		return strings.Compare(a.Qualifier, b.Qualifier)
	}
	return cmp.Compare(b.Timestamp, a.Timestamp)
}

// Bytes is about the size of the files so far.
func (b *Builder) Bytes() (size int) {
	for _, out := range b.outputs {
		size += int(out.writer.Bytes())
	}
	return size
}

// Finish returns the files by family, and reports whether some cell took the builder's timestamp.
func (b *Builder) Finish() (files []File, stamped bool, err error) {
	for _, id := range slices.Sorted(maps.Keys(b.outputs)) {
		out := b.outputs[id]
		info, err := out.writer.Finish()
		if err != nil {
			return nil, false, err
		}
		if info.Cells > 0 {
			files = append(files, File{Family: id, Info: info, Parts: out.parts})
		}
	}
	return files, b.stamped, nil
}
