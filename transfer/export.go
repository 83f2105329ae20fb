package transfer

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/transfer/internal/delimited"
	"github.com/tartandb/tartan/transfer/internal/jsonlines"
	"github.com/tartandb/tartan/transfer/internal/ordered"
	"github.com/tartandb/tartan/transfer/internal/record"
)

const (
	// MaxFlatColumns bounds the columns of a flat export, in which every row has them all.
	MaxFlatColumns = 4096

	lineBatchBytes = 512 << 10
	progressRows   = 4096
)

// ExportOptions say how rows are written.
type ExportOptions struct {
	Format Format
	// Verbatim leaves out the apostrophe that keeps a spreadsheet from running text in CSV or TSV as a formula.
	Verbatim bool
	// Qualified names every column of a flat file family:qualifier, and not just those that need it.
	Qualified bool
	Progress  Progress
}

func (o ExportOptions) delimited() delimited.Writer {
	return delimited.Writer{Delimiter: o.Format.delimiter(), Verbatim: o.Verbatim}
}

// Export writes the rows that a read chooses, and returns their number. JSON Lines keeps every version with its
// timestamp. The flat formats have the key in a column named _key, and the newest version of each cell.
func Export(ctx context.Context, store model.Store, table string, read model.Read, out io.Writer, options ExportOptions) (int64, error) {
	if options.Format == JSONLines {
		return exportLines(ctx, store, table, read, out, options.Progress)
	}
	rows, err := newSheet()
	if err != nil {
		return 0, err
	}
	defer rows.file.Close()
	columns := flatColumns{numbers: map[place]int{}}
	read.Versions = 1
	midRow := false
	_, err = store.Read(ctx, table, read, func(row model.Row) error {
		if !midRow && !row.Partial && !options.Qualified && isMarkerRow(row.Cells) {
			row.Cells = nil // an import makes the marker again
		}
		for i := range row.Cells {
			number, err := columns.number(&row.Cells[i])
			if err != nil {
				return err
			}
			rows.add(number, model.Value{Kind: model.KindText, Text: row.Cells[i].Value})
		}
		if midRow = row.Partial; midRow {
			return nil
		}
		if rows.rows%progressRows == 0 {
			options.Progress.report(Reading, rows.rows, 0)
		}
		rows.add(0, model.Value{Kind: model.KindText, Text: row.Key})
		return rows.endRow()
	})
	if err != nil {
		return 0, err
	}
	rows.names, rows.positions = columns.header(options.Qualified)
	if options.Format.Binary() {
		if rows.types, err = columns.types(ctx, store, table, rows.positions); err != nil {
			return 0, err
		}
	}
	return rows.rows, rows.writeTo(ctx, out, options)
}

func exportLines(ctx context.Context, store model.Data, table string, read model.Read, out io.Writer, progress Progress) (count int64, err error) {
	read.Versions = model.AllVersions
	err = ordered.Run(ctx, func(submit func(ordered.Job[[]byte]) error) error {
		var rows []model.Row
		var cells []model.Cell
		bytes := 0
		flush := func() error {
			batch, size := rows, 4*bytes
			rows, cells, bytes = make([]model.Row, 0, len(rows)), make([]model.Cell, 0, len(cells)), 0
			progress.report(Reading, count, 0)
			return submit(func() (text []byte, err error) {
				text = make([]byte, 0, min(size, 4*lineBatchBytes))
				for i := 0; i < len(batch) && err == nil; i++ {
					text, err = jsonlines.AppendRow(text, batch[i])
				}
				return text, err
			})
		}
		_, err := store.Read(ctx, table, read, func(row model.Row) error {
			if !row.Partial {
				count++
			}
			if len(row.Cells) > 0 {
				cells = append(cells, row.Cells...)
				rows = append(rows, model.Row{Key: row.Key, Cells: cells[len(cells)-len(row.Cells):]})
			}
			if bytes += row.Size(); bytes < lineBatchBytes {
				return nil
			}
			return flush()
		})
		if err != nil {
			return err
		}
		return flush()
	}, writeBytes(out))
	return count, err
}

// flatColumns numbers a table's columns from 1 as they appear. The key is column 0.
type flatColumns struct {
	places  []place
	numbers map[place]int
	last    int
}

func (c *flatColumns) number(cell *model.Cell) (int, error) {
	column := place{cell.Family, cell.Qualifier}
	// Rows mostly repeat the same columns, so the next one is tried before the map.
	if c.last < len(c.places) && c.places[c.last] == column {
		c.last++
		return c.last, nil
	}
	if c.last = c.numbers[column]; c.last > 0 {
		return c.last, nil
	}
	if len(c.places) == MaxFlatColumns {
		return 0, model.ErrTooLarge.Errorf(
			"the table is over the limit of %d columns in a flat file; export it as JSON Lines, or choose some with --columns", MaxFlatColumns)
	}
	column = place{strings.Clone(cell.Family), strings.Clone(cell.Qualifier)}
	c.places = append(c.places, column)
	c.last, c.numbers[column] = len(c.places), len(c.places)
	return c.last, nil
}

// header returns the names in order, and each column's position among them. A name is just the qualifier unless that
// could be misread.
func (c *flatColumns) header(qualified bool) (names []string, positions []int) {
	uses := map[string]int{record.KeyColumn: 1, "": 1}
	for _, column := range c.places {
		uses[column.qualifier]++
	}
	names, positions = []string{record.KeyColumn}, make([]int, 1+len(c.places))
	for _, column := range slices.SortedFunc(slices.Values(c.places), comparePlaces) {
		name := column.qualifier
		if qualified || uses[name] > 1 || strings.Contains(name, ":") {
			name = column.String()
		}
		positions[c.numbers[column]] = len(names)
		names = append(names, name)
	}
	return names, positions
}

// types returns the SQL type of each column, by its position. It is empty where the table knows none.
func (c *flatColumns) types(ctx context.Context, store model.Store, table string, positions []int) ([]datatype.Type, error) {
	known, err := store.Columns(ctx, table)
	types := make([]datatype.Type, len(positions))
	types[0] = datatype.Text // keys are never numbers, whatever they look like
	for _, column := range known {
		if number := c.numbers[place{column.Family, column.Name}]; number > 0 {
			types[positions[number]] = column.Type
		}
	}
	return types, err
}
