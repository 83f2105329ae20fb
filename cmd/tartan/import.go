package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/internal/server"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/shape"
	"github.com/tartandb/tartan/transfer"
)

// transferBytes is about the most memory that an import or an export takes beside a server, unless its records are very large.
const transferBytes = 512 << 20

// importer is the import command.
type importer struct {
	console *console
	options transfer.ImportOptions

	keys, columnKeys, families, header []string
	inputFormat, delimiter             string
}

func (a *app) importCommand() *cobra.Command {
	i := &importer{console: a.console}
	command := &cobra.Command{
		Use: "import TABLE FILE...", Short: "Load CSV, TSV, JSON Lines, Parquet or Avro files",
		Long: `Load CSV, TSV, JSON Lines, Parquet or Avro files, creating the table if needed. They may be compressed with gzip, zstd,
bzip2 or xz. A FILE may be a folder or a pattern, and "-" is stdin. A folder named like year=2024 gives a column.

Every file is checked first, so if one is refused nothing changes. The row key is the --key columns joined by "#".
Without --key it is the column _key, as export writes it; failing that, records are numbered.`,
		Example: `  tartan import flights flights.csv.gz --key carrier,flight,time_hour --family delay=dep_delay,arr_delay
  tartan import sales warehouse/sales/ --key id
  tartan import planes flights.csv.gz --key tailnum --column-key time_hour,carrier,flight --family flights --skip-empty-keys`,
		Args: takes(2, unlimited), ValidArgsFunction: a.connection.completeTable,
		RunE: func(command *cobra.Command, args []string) error {
			if err := i.prepare(); err != nil {
				return err
			}
			files, err := i.findFiles(args[1:])
			if err != nil {
				return err
			}
			defer server.LimitMemory(transferBytes)() // a --data directory then sets its own
			return a.onAnyDatabase(func(ctx context.Context, db *client.DB, args []string) error {
				return i.run(ctx, db.Store(), args[0], files)
			})(command, args)
		},
	}
	i.bind(command)
	return command
}

func (i *importer) bind(command *cobra.Command) {
	flags, options, dialect := command.Flags(), &i.options, &i.options.Dialect
	flags.SortFlags = false
	flags.StringArrayVar(&i.keys, "key", nil, "`columns` that make the row key")
	flags.StringArrayVar(&i.columnKeys, "column-key", nil, "store each record as one JSON column of its row, named by these `columns`")
	flags.StringArrayVar(&i.families, "family", nil, "`NAME=COLUMN,...` puts columns in a family, and NAME alone all the others (default data)")
	flags.BoolVar(&options.FamilyPerColumn, "family-per-column", false, "give each other column a family of its own")
	flags.StringVar((*string)(&options.Layout), "layout", "", "`layout` of new families: row, column (the default) or both")
	flags.StringArrayVar(&options.Nulls, "null", nil, "`text` that means an empty field, such as NA; repeat for several")
	flags.StringVar((*string)(&options.Blanks), "blanks", "", "`clear|keep` a value that the table has where a field is empty (default: stop at one)")
	flags.BoolVar(&options.SkipEmptyKeys, "skip-empty-keys", false, "leave out records whose key is empty")
	flags.StringVar((*string)(&options.Duplicates), "duplicates", "error", "of records with one key, keep the `first|last`, or stop with an error")
	flags.StringVar(&i.inputFormat, "input-format", "", "`format` of the file: csv, tsv, jsonl, parquet or avro (default: by its name or content)")
	flags.StringVar(&options.Encoding, "encoding", "", "`encoding` of a text file with no byte-order mark, such as windows-1252 (default utf-8)")
	flags.StringVar(&i.delimiter, "delimiter", "", "the `character` between fields, or tab (default: detected)")
	flags.Int64Var(&dialect.HeaderLine, "header-line", 0, "the `line` with the header, from 1 (default: detected)")
	flags.StringArrayVar(&i.header, "header", nil, "`names` of the columns, instead of the header's")
	flags.BoolVar(&dialect.NoHeader, "no-header", false, "the file has no header; without --header the columns are column1, column2, ...")
	flags.BoolVar(&dialect.RowNames, "row-names", false, "each record starts with a name that the header leaves out, as R writes")
	flags.StringVar((*string)(&dialect.Style), "style", "", "`style` of quotes and backslashes: standard, spark, postgres, mysql or hive")
	flags.BoolVar(&dialect.SkipComments, "skip-comments", false, "ignore lines that start with #")
	flags.BoolVar(&dialect.SkipHeaders, "skip-repeated-headers", false, "ignore lines that repeat the header")
	flags.BoolVar(&dialect.NoQuotes, "no-quotes", false, "quotes are ordinary text")
	flags.BoolVar(&dialect.AllowShort, "allow-short", false, "take fields that are missing at the end of a record as empty")
	flags.BoolVar(&dialect.DropExtra, "drop-extra", false, "ignore fields that the header does not name")
	flags.BoolVar(&dialect.DecimalComma, "decimal-comma", false, "store 1.234,5 as 1234.5")
	flags.BoolVar(&dialect.KeepCommas, "keep-commas", false, "store 1.234,5 as typed")
	flags.BoolVar(&dialect.Verbatim, "verbatim", false, "the file was exported with --verbatim")
	flags.StringVar(&options.JSON.Records, "records", "", "`path` of the array of records inside a JSON object, such as result.items; . is the object")
	flags.StringVar((*string)(&options.JSON.Orient), "orient", "", "a JSON object is a table of `columns|index`, as in pandas")
	flags.BoolVar(&options.JSON.ReplaceSurrogates, "replace-surrogates", false, "store U+FFFD for a JSON escape that is half of a character")
	completeFlag(command, "blanks", "clear", "keep")
	completeFlag(command, "style", "standard", "spark", "postgres", "mysql", "hive")
	completeFlag(command, "orient", "columns", "index")
	completeFlag(command, "layout", "row", "column", "both")
	completeFlag(command, "duplicates", "error", "first", "last")
	completeFlag(command, "input-format", fileFormats...)
}

// columnNames joins the lists from a repeated flag.
func columnNames(lists ...string) (names []string) {
	for _, text := range lists {
		for _, name := range list(text) {
			names = append(names, strings.TrimSpace(name))
		}
	}
	return names
}

// prepare turns the flags into options.
func (i *importer) prepare() (err error) {
	options := &i.options
	options.Key, options.ColumnKey, options.Dialect.Names = columnNames(i.keys...), columnNames(i.columnKeys...), columnNames(i.header...)
	for _, spec := range i.families {
		name, columns, found := shape.Cut(spec, '=')
		family := transfer.FamilyColumns{Family: name}
		if found {
			family.Columns = columnNames(columns)
		}
		options.Families = append(options.Families, family)
	}
	switch {
	case i.delimiter == "tab" || i.delimiter == `\t`:
		options.Dialect.Delimiter = '\t'
	case len(i.delimiter) == 1 && i.delimiter[0] < 0x80 && !strings.Contains("\"\r\n", i.delimiter):
		options.Dialect.Delimiter = i.delimiter[0]
	case i.delimiter != "":
		return fmt.Errorf("--delimiter %s is not tab or one ASCII character other than a quote", model.Quote(i.delimiter))
	}
	if options.Dialect.HeaderLine < 0 {
		return errors.New("--header-line counts from 1")
	}
	// A --format that no output has can only be meant for the file.
	if _, unknown := transfer.ParseFormat(i.console.format); unknown == nil && i.console.checkFormat() != nil {
		i.inputFormat, i.console.format = cmp.Or(i.inputFormat, i.console.format), ""
	}
	if i.inputFormat != "" {
		options.Format, err = transfer.ParseFormat(i.inputFormat)
	}
	return err
}

func (i *importer) findFiles(paths []string) ([]transfer.File, error) {
	if len(paths) > 1 || paths[0] != "-" {
		return transfer.FindFiles(paths, func(message string) { i.console.say("Note: %s.", message) })
	}
	stdin := transfer.File{Open: func() (io.ReadCloser, error) { return os.Stdin, nil }}
	if info, err := os.Stdin.Stat(); err == nil && info.Mode().IsRegular() {
		stdin.Size = info.Size()
	}
	return []transfer.File{stdin}, nil
}

// endingWith makes a wait for a pipe or a terminal end when the context does.
func endingWith(ctx context.Context, file transfer.File) transfer.File {
	if open := file.Open; file.Size == 0 {
		file.Open = func() (io.ReadCloser, error) {
			reader, writer := io.Pipe()
			context.AfterFunc(ctx, func() { writer.CloseWithError(context.Cause(ctx)) })
			go func() {
				source, err := open()
				if err == nil {
					defer source.Close()
					_, err = io.Copy(writer, source)
				}
				writer.CloseWithError(err)
			}()
			return reader, nil
		}
	}
	return file
}

func (i *importer) run(ctx context.Context, store model.Store, table string, files []transfer.File) error {
	started, bar := time.Now(), newProgressBar("checking", "storing")
	bar.readsBytes = true
	i.options.Progress = bar.progress()
	i.options.Notify = func(message string) {
		bar.clear()
		i.console.say("Note: %s.", message)
	}
	for n := range files {
		files[n] = endingWith(ctx, files[n])
	}
	result, err := transfer.ImportFiles(ctx, store, table, files, i.options)
	if bar.clear(); err != nil {
		return err
	}
	// The rows are durable already. A flush spares the next start their replay.
	if err := store.Flush(ctx, table); err != nil && !errors.Is(err, model.ErrPermissionDenied) {
		i.console.say("Note: the rows are stored, but flushing the table failed: %v", err)
	}
	// This learns the types that the files did not give, which the first query would otherwise wait for.
	if _, err := store.Columns(ctx, table); err != nil {
		i.console.say("Note: the rows are stored, but learning the types of their columns failed: %v", err)
	}
	if i.console.format != formatTable {
		rows := newListing("records", "rows", "skipped_empty_keys", "skipped_duplicates", "skipped_without_values")
		rows.add(number(result.Records), number(result.Rows), number(result.EmptyKeys), number(result.Duplicates), number(result.Cellless))
		return report(ctx, i.console, result, rows)
	}
	fmt.Fprintf(i.console.stdout, "Imported %s as %s of table %s in %.1f s.\n",
		count(result.Records, "record"), count(result.Rows, "row"), table, time.Since(started).Seconds())
	for _, skipped := range []struct {
		records int64
		reason  string
	}{{result.EmptyKeys, "an empty key"}, {result.Duplicates, "a repeated key"}, {result.Cellless, "no value to store"}} {
		if skipped.records > 0 {
			fmt.Fprintf(i.console.stdout, "Skipped %s with %s.\n", count(skipped.records, "record"), skipped.reason)
		}
	}
	return nil
}
