package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/rivo/uniseg"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/model/shape"
	"github.com/tartandb/tartan/transfer"
)

// The values of --format.
const (
	formatTable = "table"
	formatJSON  = "json"
	formatCSV   = "csv"
)

// console prints results to stdout in the chosen format, and everything else to stderr.
type console struct {
	format string
	stdout *bufio.Writer
	stderr io.Writer
}

// say tells the user something that is not a result.
func (out *console) say(format string, args ...any) {
	out.stdout.Flush() // a failure is kept for the last flush
	fmt.Fprintf(out.stderr, format+"\n", args...)
}

func (out *console) complain(err error) { out.say("tartan: %s", strings.TrimSpace(err.Error())) }

func (out *console) checkFormat() error {
	if out.format = cmp.Or(out.format, formatTable); out.format != formatTable && out.format != formatJSON && out.format != formatCSV {
		return fmt.Errorf("--format %s is not table, json or csv", model.Quote(out.format))
	}
	return nil
}

func text(value string) model.Value { return model.Value{Kind: model.KindText, Text: value} }

func number[T int | int64 | uint64](value T) model.Value {
	return model.Value{Kind: model.KindNumber, Text: fmt.Sprint(value)}
}

// optional is NULL for the empty string.
func optional(value string) model.Value {
	if value == "" {
		return model.Value{}
	}
	return text(value)
}

// size is a number of bytes: rounded for people, exact for programs.
func (out *console) size(bytes int64) model.Value {
	if out.format == formatTable {
		return model.Value{Kind: model.KindNumber, Text: humanize.IBytes(uint64(bytes))}
	}
	return number(bytes)
}

// count words a number of things.
func count(n int64, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return humanize.Comma(n) + " " + thing
}

// listing is a small result.
type listing model.QueryBatch

func newListing(columns ...string) *listing { return &listing{Columns: columns} }

func (l *listing) add(values ...model.Value) { l.Rows = append(l.Rows, values) }

// report writes a result as one line of JSON, or else as listings. CSV has room only for the first of those.
func report[T any](ctx context.Context, out *console, document T, listings ...*listing) error {
	if out.format == formatJSON {
		_, err := out.stdout.Write(append(shape.Append(nil, document), '\n'))
		return err
	}
	for i, l := range listings {
		if i > 0 && (out.format == formatCSV || len(l.Rows) == 0) {
			continue
		} else if i > 0 {
			fmt.Fprintln(out.stdout)
		}
		if _, err := out.printResults(ctx, "-", func(yield func(model.QueryBatch) error) error { return yield(model.QueryBatch(*l)) }); err != nil {
			return err
		}
	}
	return nil
}

// printResults streams rows of values as CSV or as aligned columns, in which null stands for NULL.
func (out *console) printResults(ctx context.Context, null string, results transfer.Results) (rows int64, err error) {
	if out.format == formatCSV {
		return transfer.ExportResults(ctx, results, out.stdout, transfer.ExportOptions{Format: transfer.CSV})
	}
	grid := grid{out: out.stdout, null: null}
	err = results(func(batch model.QueryBatch) error {
		rows += int64(len(batch.Rows))
		return grid.add(batch)
	})
	if err != nil && rows == 0 {
		return 0, err
	}
	return rows, cmp.Or(err, grid.flush())
}

const (
	// A grid measures this much before it prints, so that it can stream.
	gridRows, gridBytes = 1000, 1 << 20
	// maxPadding keeps one long value from pushing every row's later columns off the screen.
	maxPadding = 60
)

var numericTypes = []datatype.Type{datatype.Integer, datatype.Decimal, datatype.Float, datatype.Counter}

// grid prints aligned columns, with numbers to the right. A column widens if later rows need it.
type grid struct {
	out     io.Writer
	null    string
	widths  []int
	numeric []bool
	lines   [][]string
	bytes   int
}

func (g *grid) add(batch model.QueryBatch) error {
	if g.widths == nil {
		g.widths, g.numeric = make([]int, len(batch.Columns)), make([]bool, len(batch.Columns))
		header := make([]model.Value, len(batch.Columns))
		for i, name := range batch.Columns {
			header[i] = text(name)
		}
		for i, t := range batch.Types {
			g.numeric[i] = slices.Contains(numericTypes, t)
		}
		g.measure(header)
	}
	for _, row := range batch.Rows {
		if g.measure(row); len(g.lines) >= gridRows || g.bytes >= gridBytes {
			if err := g.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *grid) measure(row []model.Value) {
	line := make([]string, len(row))
	for i, value := range row {
		switch line[i] = display(value.Text); {
		case value.Kind == model.KindNull:
			line[i] = g.null
		case value.Kind == model.KindNumber:
			g.numeric[i] = true
		case value.Text == "NULL" && g.null == value.Text:
			line[i] = strconv.Quote(value.Text)
		}
		g.widths[i], g.bytes = max(g.widths[i], min(screenWidth(line[i]), maxPadding)), g.bytes+len(line[i])
	}
	g.lines = append(g.lines, line)
}

func screenWidth(text string) int {
	if strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) {
		return uniseg.StringWidth(text)
	}
	return len(text)
}

func (g *grid) flush() error {
	var page []byte
	for _, line := range g.lines {
		for i, field := range line {
			padding := strings.Repeat(" ", max(0, g.widths[i]-screenWidth(field)))
			if g.numeric[i] {
				page, padding = append(page, padding...), ""
			}
			if page = append(page, field...); i < len(line)-1 {
				page = append(append(page, padding...), "  "...)
			}
		}
		page = append(page, '\n')
	}
	g.lines, g.bytes = g.lines[:0], 0
	_, err := g.out.Write(page)
	return err
}
