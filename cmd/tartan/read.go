package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/shape"
)

// selection is the flags that choose a range and columns, for get, scan and export.
type selection struct {
	flags *pflag.FlagSet
	spelling
	bounds      bounds
	columnLists []string
	wheres      []string
	limit       int
	reverse     bool
}

func newSelection(flags *pflag.FlagSet, things string) *selection {
	s := &selection{flags: flags}
	s.bind(flags)
	s.bounds.bind(flags, things)
	flags.StringArrayVar(&s.columnLists, "columns", nil, "only this `list` of families and family:qualifier columns")
	if things == "rows" {
		flags.StringArrayVar(&s.wheres, "where", nil, "only rows that meet this `condition`, "+conditionHelp)
	}
	flags.IntVar(&s.limit, "limit", 0, "at most this many "+things)
	flags.BoolVar(&s.reverse, "reverse", false, things+" in descending order")
	return s
}

// read returns a read of the chosen rows.
func (s *selection) read() (model.Read, error) {
	span, err := s.bounds.span(s.spelling)
	if err != nil {
		return model.Read{}, err
	}
	if s.flags.Changed("limit") && s.limit < 1 {
		return model.Read{}, errors.New("--limit must be at least 1")
	}
	read := model.Read{Ranges: []model.Range{span}, Limit: s.limit, Reverse: s.reverse}
	if read.Where, err = s.conditions(s.wheres); err != nil {
		return model.Read{}, err
	}
	for _, list := range s.columnLists {
		for _, item := range shape.Split(list, ',') {
			columns, err := s.columns(item)
			if err != nil || item == "" {
				return model.Read{}, cmp.Or(err, errors.New("--columns has an empty name"))
			}
			read.Columns = append(read.Columns, columns)
		}
	}
	return read, nil
}

// rowReader is the get and scan commands.
type rowReader struct {
	*selection
	printer  rowPrinter
	versions string
	stats    bool
}

func (a *app) newRowReader(command *cobra.Command, things string) *rowReader {
	r := &rowReader{selection: newSelection(command.Flags(), things), printer: rowPrinter{console: a.console}}
	r.flags.StringVar(&r.versions, "versions", "", "show `N|all` versions of each column, with their timestamps")
	r.flags.BoolVar(&r.stats, "stats", false, "print the engine's counters to stderr")
	r.flags.BoolVar(&r.printer.base64, "base64", false, "in JSON, put every key, qualifier and value in base64")
	command.ValidArgsFunction = a.connection.completeTable
	return r
}

// withSchema gives the printer the schema of the table that is an action's first argument.
func (r *rowReader) withSchema(do action) action {
	return func(ctx context.Context, db *client.DB, args []string) error {
		r.printer.schema = sync.OnceValues(func() (model.Table, error) { return db.Table(args[0]).Schema(ctx) })
		return do(ctx, db, args)
	}
}

// print runs a read and prints its rows. It fails with ifNone, if that is set, when there are none.
func (r *rowReader) print(ctx context.Context, store model.Data, table string, read model.Read, ifNone error) (err error) {
	if r.printer.timestamps = r.flags.Changed("versions"); r.versions == "all" {
		read.Versions = model.AllVersions
	} else if read.Versions, err = strconv.Atoi(r.versions); r.printer.timestamps && (err != nil || read.Versions < 1) {
		return fmt.Errorf("--versions %s is not a positive number or all", model.Quote(r.versions))
	}
	var stats model.ReadStats
	err = r.printer.print(ctx, func(yield func(model.Row) error) (err error) {
		stats, err = store.Read(ctx, table, read, func(row model.Row) error {
			ifNone = nil
			return yield(row)
		})
		return cmp.Or(err, ifNone)
	})
	if err == nil && r.stats {
		r.printer.console.say("rows_seen=%d cells_seen=%d bytes_read=%d", stats.RowsSeen, stats.CellsSeen, stats.BytesRead)
	}
	return err
}

func (a *app) scanCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "scan TABLE", Short: "Print rows in key order",
		Long: `Print rows in key order. JSON has a row on each line, and the other formats a cell. For a record per row, use "export".

--start is inclusive and --end exclusive, also with --reverse.`,
		Example: "  tartan scan flights --prefix 'UA#1545#' --columns data:dest --limit 5", Args: takes(1, 1),
	}
	r := a.newRowReader(command, "rows")
	r.printer.keys = true
	command.RunE = a.onDatabase(r.withSchema(func(ctx context.Context, db *client.DB, args []string) error {
		read, err := r.read()
		if err != nil {
			return err
		}
		return r.print(ctx, db.Store(), args[0], read, nil)
	}))
	return command
}

func (a *app) getCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "get TABLE KEY [FAMILY]", Short: "Print a row, or a page of a wide row",
		Long: `Print a row. It is an error if there is none.

With a FAMILY, or with --prefix, --start, --end, --limit, --reverse or --cursor, print one page of that family's
columns: 100 unless --limit says otherwise. The cursor of the next page goes to stderr, or in JSON to "next".`,
		Example: `  tartan get users alice --columns info,orders:2027-01-02 --versions all
  tartan get planes N725MQ flights --reverse --limit 10`,
		Args: takes(2, 3),
	}
	r := a.newRowReader(command, "columns")
	cursor := r.flags.String("cursor", "", "go on from the page that gave this cursor")
	command.RunE = a.onDatabase(r.withSchema(func(ctx context.Context, db *client.DB, args []string) error {
		read, err := r.read()
		key, keyErr := r.bytes(args[1])
		if err = errors.Join(err, keyErr); err != nil {
			return err
		}
		if len(args) == 2 && !r.bounds.given() && !anyGiven(r.flags, "limit", "reverse", "cursor") {
			missing := fmt.Errorf("table %q has no row %s", args[0], model.Quote(key))
			if len(read.Columns) > 0 {
				missing = fmt.Errorf("%w with these columns", missing)
			}
			return r.print(ctx, db.Store(), args[0], model.Read{Keys: []string{key}, Columns: read.Columns}, missing)
		}
		if anyGiven(r.flags, "versions", "stats") {
			return errors.New("a page of a wide row takes neither --versions nor --stats")
		}
		family, err := familyToPage(ctx, db.Store(), args, read.Columns)
		if err != nil {
			return err
		}
		page, err := db.Table(args[0]).Page(ctx, key, family, read.Ranges[0], client.PageRequest{Limit: r.limit, Reverse: r.reverse, Cursor: *cursor})
		if err != nil {
			return err
		}
		return r.printPage(ctx, key, page)
	}))
	return command
}

// familyToPage is the one family that the arguments name, or else the only one in the table.
func familyToPage(ctx context.Context, store model.Schema, args []string, columns []model.Columns) (string, error) {
	if len(args) == 3 {
		columns = append(columns, model.Columns{Family: args[2]})
	}
	if len(columns) == 0 {
		table, err := store.DescribeTable(ctx, args[0])
		if err != nil {
			return "", err
		}
		for _, family := range table.Families {
			columns = append(columns, model.Columns{Family: family.Name})
		}
	}
	if len(columns) != 1 || columns[0].Qualifiers.Single() {
		return "", errors.New("a page is of one family; name it after the KEY")
	}
	return columns[0].Family, nil
}

func (r *rowReader) printPage(ctx context.Context, key string, page client.Page[model.Cell]) (err error) {
	out := r.printer.console
	if out.format != formatJSON {
		err = r.printer.print(ctx, func(yield func(model.Row) error) error { return yield(model.Row{Cells: page.Items}) })
		if err == nil && page.Next != "" {
			out.say("More columns follow: add --cursor %s", page.Next)
		}
		return err
	}
	line := []byte(`{"columns":[`)
	for i := range page.Items {
		if i > 0 {
			line = append(line, ',')
		}
		if line, err = r.printer.encoding().AppendColumn(line, &page.Items[i]); err != nil {
			return suggestBase64(err, key)
		}
	}
	if line = append(line, ']'); page.Next != "" {
		line = shape.AppendText(append(line, `,"next":`...), page.Next)
	}
	_, err = out.stdout.Write(append(line, '}', '\n'))
	return err
}
