package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/shape"
)

func (a *app) cloneCommand() *cobra.Command {
	var at string
	command := &cobra.Command{
		Use: "clone TABLE NEW", Short: "Make a new table with the rows that a table has, or had",
		Long: `Make a new table with the rows that a table has at one instant. The two share files, so this is quick at any size.

With --at, the clone is the table as it was at an instant within its history, with the families that it had then. A time is
like 2026-03-01T12:00:00Z, or a duration ago like 90m.`,
		Example: "  tartan table clone users users_before --at 90m", Args: takes(2, 2), ValidArgsFunction: a.connection.completeTable,
		RunE: a.onDatabase(func(ctx context.Context, db *client.DB, args []string) (err error) {
			var options model.CloneOptions
			if at != "" {
				if options.At, err = shape.ParseInstant(at, time.Now()); err != nil {
					return err
				}
			}
			clone, err := db.Store().CloneTable(ctx, args[0], args[1], options)
			if err != nil {
				return err
			}
			document := shape.NewClone(clone)
			if a.console.format == formatJSON {
				return report(ctx, a.console, document)
			}
			a.console.say("Cloned table %s to %s, as of %s.", args[0], args[1], document.ClonedAt.Format(time.RFC3339Nano))
			return nil
		}),
	}
	command.Flags().StringVar(&at, "at", "", "clone the table as it was at this `time`")
	checkFlags(command.Flags(), notEmpty, "at")
	return command
}

func (a *app) renameCommand() *cobra.Command {
	return &cobra.Command{
		Use: "rename TABLE NEW", Short: "Give a table another name", Args: takes(2, 2), ValidArgsFunction: a.connection.completeTable,
		RunE: a.onDatabase(func(ctx context.Context, db *client.DB, args []string) error {
			if _, err := db.Store().RenameTable(ctx, args[0], args[1]); err != nil {
				return err
			}
			a.console.say("Renamed table %s to %s.", args[0], args[1])
			return nil
		}),
	}
}

func (a *app) dropCommand() *cobra.Command {
	var purge bool
	command := a.onTable("drop", "Delete a table and all its rows", func(ctx context.Context, store model.Store, name string) error {
		if purge {
			return a.operate(model.Store.PurgeTable, "Purged")(ctx, store, name)
		}
		table, _ := store.DescribeTable(ctx, name) // the drop reports whatever is wrong
		err := a.operate(model.Store.DropTable, "Dropped")(ctx, store, name)
		if err == nil && table.KeptWhenDropped() {
			// By the time that this advice is taken, the plain name may be that of a new table.
			a.console.say("It stays on disk for %s. \"tartan table undrop %s\" brings it back, and \"tartan table drop %s --purge\" frees its space.",
				shape.Duration(table.History), name, table.DroppedName())
		}
		return err
	})
	command.Long = "Delete a table and all its rows. A table with a history is kept for that long, and can be undropped."
	command.Flags().BoolVar(&purge, "purge", false, "free the disk at once, with no way back; with no such table, purge the dropped ones of that name")
	return command
}

func undropTable(store model.Store, ctx context.Context, name string) error { //nolint:revive // the form of a method expression
	_, err := store.UndropTable(ctx, name)
	return err
}

func (a *app) listCommand() *cobra.Command {
	var dropped bool
	command := &cobra.Command{
		Use: "list", Short: "List the tables", Args: takes(0, 0),
		RunE: a.onDatabase(func(ctx context.Context, db *client.DB, args []string) error {
			if dropped {
				return a.console.listDropped(ctx, db.Store())
			}
			return a.console.listTables(ctx, db, args)
		}),
	}
	command.Flags().BoolVar(&dropped, "dropped", false, "list those that can be undropped instead")
	return command
}

func (out *console) listDropped(ctx context.Context, store model.Store) error {
	tables, err := store.DroppedTables(ctx)
	if err != nil {
		return err
	}
	document, rows := shape.NewDroppedTables(tables), newListing("table", "kept_as", "dropped_at", "kept_until")
	for _, table := range document.Tables {
		rows.add(text(table.Name), text(table.KeptAs), text(table.DroppedAt.Format(time.RFC3339)), text(table.KeptUntil.Format(time.RFC3339)))
	}
	return report(ctx, out, document, rows)
}
