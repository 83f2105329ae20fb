package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/shape"
)

const historyHelp = "keep the table's changes for this `long`, such as 24h or 7d"

// historyValue is the flag --history.
type historyValue struct{ history *time.Duration }

func (v historyValue) Type() string { return "duration" }

func (v historyValue) String() string {
	if *v.history == 0 {
		return ""
	}
	return shape.Duration(*v.history).String()
}

func (v historyValue) Set(text string) (err error) {
	*v.history, err = shape.ParseDuration(text)
	return err
}

func (a *app) watchCommand() *cobra.Command {
	var (
		spelling             spelling
		bounds               bounds
		cursor, since, until string
		withCopy             bool
		printer              rowPrinter
	)
	command := &cobra.Command{
		Use: "watch TABLE", Short: "Print a table's changes as they happen",
		Long: `Print the changes to a table that has a history, one JSON object a line, until Ctrl-C.

The stream starts now, unless it is given --cursor, --since or --copy. With --format json it also has a line of progress every second.
A time is like 2026-03-01T12:00:00Z, or a duration ago like 90m.`,
		Example: "  tartan watch users --prefix a --since 10m", Args: takes(1, 1), ValidArgsFunction: a.connection.completeTable,
	}
	flags := command.Flags()
	spelling.bind(flags)
	bounds.bind(flags, "rows")
	flags.StringVar(&cursor, "cursor", "", "go on after the line that had this `cursor`")
	flags.StringVar(&since, "since", "", "start with the changes made at this `time`")
	flags.BoolVar(&withCopy, "copy", false, "start with every row as it is")
	flags.StringVar(&until, "until", "", "end after the changes up to this `time`, which may be \"now\"")
	flags.BoolVar(&printer.base64, "base64", false, "put every key, qualifier and value in base64")
	checkFlags(flags, notEmpty, "cursor", "since", "until")
	command.RunE = a.onDatabase(func(ctx context.Context, db *client.DB, args []string) error {
		if a.console.format == formatCSV {
			return errors.New("changes are printed as JSON, and have no CSV form")
		}
		watch, err := shape.ParseWatch(since, until, time.Now())
		if err != nil {
			return err
		}
		watch.Cursor, watch.Copy = cursor, withCopy
		if watch.Keys, err = bounds.span(spelling); err != nil {
			return err
		}
		return a.console.printChanges(ctx, db.Store(), args[0], watch, printer.encoding())
	})
	return command
}

func (out *console) printChanges(ctx context.Context, store model.Changes, table string, watch model.Watch, encoding shape.Encoding) error {
	var line []byte
	var cursor string
	err := store.Watch(ctx, table, watch, func(changes []model.Change) error {
		if cursor == "" && watch.Until == 0 && out.format == formatTable {
			out.say("Watching table %s; press Ctrl-C to stop.", table)
		}
		for i := range changes {
			c := &changes[i]
			if cursor = c.Cursor; out.format == formatJSON || (c.Kind != model.ChangeProgress && !c.Inert()) {
				line = append(encoding.AppendChange(line[:0], c), '\n')
				_, _ = out.stdout.Write(line) // a failure is kept for the flush
			}
		}
		return out.stdout.Flush()
	})
	if cursor != "" && out.format == formatTable {
		out.say("To go on from here, give --cursor %s", cursor)
	}
	if ctx.Err() != nil && watch.Until == 0 {
		return nil
	}
	return err
}

// noteHistory says what a table's history costs.
func (out *console) noteHistory(table model.Table, usage []model.FamilyUsage) {
	if table.History != 0 && out.format == formatTable {
		out.say("The table keeps its changes for %s. With the old files that go with them, they take %s on disk.", shape.Duration(table.History), out.size(*shape.NewTable(table, usage).HistoryBytes).Text)
	}
}
