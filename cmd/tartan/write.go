package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/shape"
)

// rowWriter is the flags and the steps that every change to one row shares.
type rowWriter struct {
	console *console
	flags   *pflag.FlagSet
	spelling
	ifs, ifExists, ifMissing []string
}

func (a *app) newRowWriter(command *cobra.Command) *rowWriter {
	w := &rowWriter{console: a.console, flags: command.Flags()}
	w.bind(w.flags)
	w.flags.StringArrayVar(&w.ifs, "if", nil, "fail unless this `condition` holds, "+conditionHelp)
	w.flags.StringArrayVar(&w.ifExists, "if-exists", nil, "fail unless this `column` has a value")
	w.flags.StringArrayVar(&w.ifMissing, "if-missing", nil, "fail if this `column` has one")
	command.ValidArgsFunction = a.connection.completeTable
	return w
}

func (w *rowWriter) condition() (*model.Condition, error) {
	var tests []*model.Condition
	for i, name := range slices.Concat(w.ifExists, w.ifMissing) {
		family, qualifier, err := w.column(name)
		if err != nil {
			return nil, err
		}
		tests = append(tests, model.IfExists(family, qualifier))
		tests[i].Negate = i >= len(w.ifExists)
	}
	return w.conditions(w.ifs, tests...)
}

// each makes an action that takes TABLE KEY and then a mutation for each further argument.
func (w *rowWriter) each(parse func(argument string) (model.Mutation, error)) action {
	return func(ctx context.Context, db *client.DB, args []string) error {
		var mutations []model.Mutation
		for _, argument := range args[2:] {
			mutation, err := parse(argument)
			if err != nil {
				return err
			}
			mutations = append(mutations, mutation)
		}
		return w.apply(ctx, db.Store(), args[0], args[1], mutations...)
	}
}

// apply writes the row, and prints the cells that it incremented or appended to.
func (w *rowWriter) apply(ctx context.Context, store model.Data, table, key string, mutations ...model.Mutation) error {
	key, keyErr := w.bytes(key)
	condition, err := w.condition()
	if err = errors.Join(keyErr, err); err != nil {
		return err
	}
	results, err := store.Write(ctx, table, []model.Write{{Key: key, Mutations: mutations, If: condition}})
	switch {
	case err != nil:
		return err
	case results[0].Err != nil:
		return results[0].Err
	case !results[0].Matched:
		return errors.New("the condition does not hold, so nothing was changed")
	case len(results[0].Cells) == 0:
		return nil
	case w.console.format == formatJSON:
		line, err := new(shape.RowEncoder).AppendCells([]byte(`{"matched":true,"cells":`), results[0].Cells)
		if err == nil {
			_, err = w.console.stdout.Write(append(line, '}', '\n'))
		}
		return err
	}
	return rowPrinter{console: w.console}.print(ctx, func(yield func(model.Row) error) error { return yield(model.Row{Cells: results[0].Cells}) })
}

func (w *rowWriter) checkTimestamp(timestamp int64) error {
	if w.flags.Changed("timestamp") && (timestamp < 0 || timestamp > model.MaxTimestamp) {
		return fmt.Errorf("--timestamp %d is out of range", timestamp)
	}
	return nil
}

func (a *app) putCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "put TABLE KEY FAMILY:QUALIFIER=VALUE ...", Short: "Set columns of a row",
		Long:    `Set columns of a row, all or none. Its other columns stay. A backslash escapes "=" or "," in a qualifier.`,
		Example: "  tartan put users alice info:name=Alice orders:2027-01-02=book", Args: takes(3, unlimited),
	}
	w := a.newRowWriter(command)
	timestamp := w.flags.Int64("timestamp", 0, "`microseconds` since 1970 (default: the server's time)")
	command.RunE = a.onDatabase(w.each(func(argument string) (model.Mutation, error) {
		set, err := w.assignment(argument)
		if w.flags.Changed("timestamp") {
			set = set.At(*timestamp)
		}
		return set, errors.Join(err, w.checkTimestamp(*timestamp))
	}))
	return command
}

func (a *app) incrementCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "increment TABLE KEY FAMILY:QUALIFIER[=BY] ...", Short: "Add to counters and print them",
		Long:    "Add to counters, which are kept as decimal text, and print them. A missing one counts as 0.",
		Example: "  tartan increment users alice info:visits info:credit=-20", Args: takes(3, unlimited),
	}
	w := a.newRowWriter(command)
	by := w.flags.Int64("by", 1, "what to add where a column gives no number")
	command.RunE = a.onDatabase(w.each(func(argument string) (model.Mutation, error) {
		name, amount, found := shape.Cut(argument, '=')
		delta, err := strconv.ParseInt(amount, 10, 64)
		if !found {
			delta = *by
		} else if err != nil {
			return model.Mutation{}, fmt.Errorf("%s is not a whole number that fits in 64 bits", model.Quote(amount))
		}
		family, qualifier, err := w.column(name)
		return model.Increment(family, qualifier, delta), err
	}))
	return command
}

func (a *app) appendCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "append TABLE KEY FAMILY:QUALIFIER=TEXT ...", Short: "Add to the end of values and print them", Args: takes(3, unlimited),
	}
	w := a.newRowWriter(command)
	command.RunE = a.onDatabase(w.each(func(argument string) (model.Mutation, error) {
		set, err := w.assignment(argument)
		return model.Append(set.Family, set.Qualifier, set.Value), err
	}))
	return command
}

// deleter is the delete command.
type deleter struct {
	*rowWriter
	bounds    bounds
	timestamp int64
	allRows   bool
}

func (a *app) deleteCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "delete TABLE KEY [FAMILY[:QUALIFIER] ...]", Short: "Delete a row, some of its columns, or a range of rows",
		Example: `  tartan delete users alice                            # the row
  tartan delete users alice info:name orders           # a column and a family
  tartan delete users alice info:name --timestamp 5000 # one version
  tartan delete users alice orders --end 2026          # a range of a family's columns
  tartan delete users --prefix test-                   # a range of rows`,
		Args: takes(1, unlimited),
	}
	d := deleter{rowWriter: a.newRowWriter(command)}
	d.bounds.bind(d.flags, "columns (or, with no KEY, rows)")
	d.flags.Int64Var(&d.timestamp, "timestamp", 0, "only the version with exactly these `microseconds`")
	d.flags.BoolVar(&d.allRows, "all-rows", false, "with no KEY, delete every row and keep the table")
	checkFlags(d.flags, notEmpty, "prefix", "start", "end")
	checkFlags(d.flags, onlyOnce, "timestamp")
	command.RunE = a.onDatabase(d.run)
	return command
}

func (d *deleter) run(ctx context.Context, db *client.DB, args []string) error {
	span, err := d.bounds.span(d.spelling)
	if err = errors.Join(err, d.checkTimestamp(d.timestamp)); err != nil {
		return err
	}
	switch {
	case len(args) == 1 && d.bounds.given() != d.allRows && !anyGiven(d.flags, "timestamp", "if", "if-exists", "if-missing"):
		return db.Store().DeleteRange(ctx, args[0], span)
	case len(args) == 1 || d.allRows:
		return errors.New("give a KEY, or for a range of rows just --prefix, --start and --end, or just --all-rows")
	case len(args) == 2 && (d.bounds.given() || d.flags.Changed("timestamp")):
		return errors.New("after the KEY, name the family for a range of columns, or the column for --timestamp")
	case len(args) == 2:
		return d.apply(ctx, db.Store(), args[0], args[1], model.DeleteRow())
	}
	return d.each(func(argument string) (model.Mutation, error) { return d.mutation(argument, span) })(ctx, db, args)
}

func (d *deleter) mutation(argument string, span model.Range) (model.Mutation, error) {
	columns, err := d.columns(argument)
	switch {
	case err != nil:
		return model.Mutation{}, err
	case d.bounds.given() && columns.Qualifiers.Single():
		return model.Mutation{}, fmt.Errorf("a range of columns needs a family, not the column %s", model.Quote(argument))
	case d.flags.Changed("timestamp"):
		family, qualifier, err := d.column(argument)
		return model.DeleteVersion(family, qualifier, d.timestamp), err
	}
	return model.DeleteColumns(columns.Family, columns.Qualifiers.Intersect(span)), nil
}
