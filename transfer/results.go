package transfer

import (
	"context"
	"io"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/transfer/internal/jsonlines"
)

// Results yields a table of values in batches, at least one, as Store.Query does.
type Results func(yield func(model.QueryBatch) error) error

// ExportResults writes a table of values, and returns the number of rows. In JSON Lines each row is a flat object.
func ExportResults(ctx context.Context, results Results, out io.Writer, options ExportOptions) (int64, error) {
	if options.Format.Binary() {
		return exportTyped(ctx, results, out, options)
	}
	var text []byte
	var count int64
	writer, started := options.delimited(), false
	err := results(func(batch model.QueryBatch) (err error) {
		switch text = text[:0]; {
		case started:
		case options.Format == JSONLines:
			err = checkDistinct(batch.Columns)
		default:
			text, err = writer.AppendHeader(text, batch.Columns)
		}
		for i := 0; i < len(batch.Rows) && err == nil; i++ {
			if options.Format == JSONLines {
				text = jsonlines.AppendFlat(text, batch.Columns, batch.Rows[i])
			} else {
				text, err = writer.Append(text, batch.Rows[i])
			}
		}
		if err != nil {
			return err
		}
		started, count = true, count+int64(len(batch.Rows))
		options.Progress.report(Writing, count, 0)
		return writeBytes(out)(text)
	})
	return count, err
}

func exportTyped(ctx context.Context, results Results, out io.Writer, options ExportOptions) (int64, error) {
	rows, err := newSheet()
	if err != nil {
		return 0, err
	}
	defer rows.file.Close()
	err = results(func(batch model.QueryBatch) (err error) {
		if rows.names == nil {
			for position, name := range batch.Columns {
				rows.names, rows.positions = append(rows.names, name), append(rows.positions, position)
			}
			for _, sqlType := range batch.Types {
				if sqlType == datatype.Counter { // a result holds its number, not its bytes
					sqlType = datatype.Integer
				}
				rows.types = append(rows.types, sqlType)
			}
			err = checkDistinct(rows.names)
		}
		for i := 0; i < len(batch.Rows) && err == nil; i++ {
			for column, value := range batch.Rows[i] {
				rows.add(column, value)
			}
			err = rows.endRow()
		}
		options.Progress.report(Reading, rows.rows, 0)
		return err
	})
	if err != nil {
		return 0, err
	}
	return rows.rows, rows.writeTo(ctx, out, options)
}

func checkDistinct(names []string) error {
	seen := map[string]bool{}
	for _, name := range names {
		if seen[name] {
			return model.ErrInvalid.Errorf("two columns are named %s, which this format cannot hold; rename one with AS", model.Quote(name))
		}
		seen[name] = true
	}
	return nil
}
