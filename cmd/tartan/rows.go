package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/model/shape"
)

// rowPrinter streams rows: as a line of JSON each, or with a line for each cell. It never holds a whole wide row.
type rowPrinter struct {
	console    *console
	keys       bool // JSON always has them
	timestamps bool
	base64     bool
	schema     func() (model.Table, error) // of the rows' table; without it, no value is shown as a counter
}

func (p rowPrinter) encoding() shape.Encoding {
	if p.base64 {
		return shape.Base64
	}
	return shape.Text
}

func (p rowPrinter) print(ctx context.Context, rows func(yield func(model.Row) error) error) error {
	if p.console.format == formatJSON {
		return p.printJSON(rows)
	}
	_, err := p.console.printResults(ctx, "", func(yield func(model.QueryBatch) error) error {
		batch := model.QueryBatch{Columns: pick(p, nil, "key", "column", "timestamp", "value")}
		var values []model.Value
		err := rows(func(row model.Row) error {
			for _, cell := range row.Cells {
				value, err := p.shown(&cell)
				if err != nil {
					return err
				}
				values = pick(p, values, text(row.Key), text(cell.Family+":"+cell.Qualifier), number(cell.Timestamp), text(value))
				batch.Rows = append(batch.Rows, values[len(values)-len(batch.Columns):])
			}
			defer func() { batch.Rows, values = batch.Rows[:0], values[:0] }()
			return yield(batch)
		})
		if err != nil {
			return err
		}
		return yield(batch) // the header, if there were no rows
	})
	return err
}

// shown returns a cell's value, but for a counter in a table for people, which it returns as a number.
func (p rowPrinter) shown(cell *model.Cell) (string, error) {
	if p.console.format != formatTable || p.schema == nil || !datatype.Counter.Fits(cell.Value) {
		return cell.Value, nil
	}
	table, err := p.schema()
	if err != nil {
		return "", err
	}
	if family, err := table.Family(cell.Family); err == nil {
		if count, isCounter := family.Counter(cell.Qualifier, cell.Value); isCounter {
			return strconv.FormatInt(count, 10), nil
		}
	}
	return cell.Value, nil
}

// pick appends the fields that the printer shows.
func pick[T any](p rowPrinter, dst []T, key, column, timestamp, value T) []T {
	if p.keys {
		dst = append(dst, key)
	}
	if dst = append(dst, column); p.timestamps {
		dst = append(dst, timestamp)
	}
	return append(dst, value)
}

func (p rowPrinter) printJSON(rows func(yield func(model.Row) error) error) error {
	encoder := shape.RowEncoder{Encoding: p.encoding(), Versions: p.timestamps}
	var line []byte
	return rows(func(row model.Row) (err error) {
		if line, err = encoder.Append(line[:0], row); err != nil {
			return suggestBase64(err, row.Key)
		}
		if !row.Partial {
			line = append(line, '\n')
		}
		_, err = p.console.stdout.Write(line)
		return err
	})
}

// suggestBase64 rewords an encoder's one refusal, which names the option of the REST API.
func suggestBase64(err error, key string) error {
	if errors.Is(err, model.ErrInvalid) {
		return fmt.Errorf("row %s has a qualifier that is not UTF-8, which JSON cannot name; pass --base64", model.Quote(key))
	}
	return err
}
