package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/shape"
)

const protectedHelp = "refuse dropping the table or a family, deleting a range of rows, and rules that keep less"

func (a *app) tableCommand() *cobra.Command {
	return parentCommand("table", "Create, show and maintain tables",
		a.createCommand(), a.alterCommand(),
		a.atKeys("split", "Start a new region at each key", model.Store.Split),
		a.atKeys("merge", "Join the region that starts at each key to the one before", model.Store.Merge),
		a.listCommand(), a.cloneCommand(), a.renameCommand(), a.dropCommand(),
		a.onTable("show", "Show a table's families, with the type, size and encoding of each column", a.console.showTable),
		a.onTable("columns", "List a table's columns with their SQL types", a.console.showColumns),
		a.onTable("regions", "Show where a table's key ranges live", a.console.showRegions),
		a.onTable("undrop", "Bring back a dropped table, within its history", a.operate(undropTable, "Brought back")),
		a.onTable("flush", "Write a table's recent changes to SSTables", a.operate(model.Store.Flush, "Flushed")),
		a.onTable("compact", "Rewrite a table's SSTables under its current options", a.operate(model.Store.Compact, "Compacted")),
		a.onTable("check", "Compare the replicas of each region", a.operate(model.Store.CheckReplicas, "Found equal replicas in")),
		a.onTable("rewind-clock", "Undo a wrong clock that a table has followed into the future", a.operate(model.Store.RewindClock, "Set right the clock of")),
	)
}

// onTable makes a command whose one argument is a table.
func (a *app) onTable(name, short string, do func(ctx context.Context, store model.Store, table string) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " TABLE", Short: short, Args: takes(1, 1), ValidArgsFunction: a.connection.completeTable,
		RunE: a.onDatabase(func(ctx context.Context, db *client.DB, args []string) error { return do(ctx, db.Store(), args[0]) }),
	}
}

func (a *app) operate(operation func(model.Store, context.Context, string) error, done string) func(context.Context, model.Store, string) error {
	return func(ctx context.Context, store model.Store, table string) error {
		if err := operation(store, ctx, table); err != nil {
			return err
		}
		a.console.say("%s table %s.", done, table)
		return nil
	}
}

func (a *app) createCommand() *cobra.Command {
	var (
		schema                    model.Table
		families, columns, splits []string
		spelling                  spelling
	)
	command := &cobra.Command{
		Use: "create TABLE --family FAMILY ...", Short: "Create a table", Long: "Create a table.\n\n" + familyHelp + "\n\n" + columnHelp,
		Example: "  tartan table create users --family info --family orders:layout=row,max_versions=1,ttl=720h",
		Args:    takes(1, 1),
		RunE: a.onAnyDatabase(func(ctx context.Context, db *client.DB, args []string) (err error) {
			schema.Name = args[0]
			for _, spec := range families {
				change, err := parseFamily(spec)
				if err != nil {
					return err
				}
				schema.Families = append(schema.Families, change.Applied(model.Family{}))
			}
			if err := declareInNew(schema.Families, columns); err != nil {
				return err
			}
			for i := range splits {
				if splits[i], err = spelling.bytes(splits[i]); err != nil {
					return err
				}
			}
			table, err := createTable(ctx, db.Store(), schema, splits)
			if err != nil {
				return err
			}
			return a.console.printTable(ctx, table, nil, nil)
		}),
	}
	flags := command.Flags()
	flags.StringArrayVar(&families, "family", nil, "a `family` and its options; repeat for each")
	flags.StringArrayVar(&columns, "column", nil, "declare a type, as `family:qualifier=type`; repeat for each")
	flags.StringArrayVar(&splits, "split", nil, "start a region at this `key`; repeat for each")
	flags.BoolVar(&schema.Protected, "protected", false, protectedHelp)
	flags.Var(historyValue{&schema.History}, "history", historyHelp)
	flags.BoolVar(&schema.Milliseconds, "milliseconds", false, "allow only timestamps of whole milliseconds, as Bigtable does")
	spelling.bind(flags)
	return command
}

// createTable also succeeds if the very same table exists, so that a script can run twice.
func createTable(ctx context.Context, store model.Schema, schema model.Table, splits []string) (model.Table, error) {
	table, err := store.CreateTable(ctx, schema, splits)
	if !errors.Is(err, model.ErrAlreadyExists) {
		return table, err
	}
	wanted, _ := schema.Created(0) // the store has just accepted it
	if table, err = store.DescribeTable(ctx, schema.Name); err != nil || table.Equal(wanted) {
		return table, err
	}
	return table, cmp.Or(table.CheckFinished(table.Name),
		model.ErrAlreadyExists.Errorf("table %q already exists with other families or options; see \"tartan table alter\"", schema.Name))
}

func (a *app) alterCommand() *cobra.Command {
	var families, columns, dropped []string
	var protected bool
	var history time.Duration
	command := &cobra.Command{
		Use: "alter TABLE", Short: "Add, change or drop families, and declare types",
		Long:    "Add, change or drop families, all or none. A change keeps the options that it leaves out.\n\n" + familyHelp + "\n\n" + columnHelp,
		Example: "  tartan table alter flights --family data:layout=both,bitmap_indexes=carrier+origin --drop-family old",
		Args:    takes(1, 1), ValidArgsFunction: a.connection.completeTable,
	}
	flags := command.Flags()
	flags.StringArrayVar(&families, "family", nil, "a `family` to add or change; repeat for each")
	flags.StringArrayVar(&columns, "column", nil, "declare a type, as `family:qualifier=type`, if the stored values fit it; repeat for each")
	flags.StringArrayVar(&dropped, "drop-family", nil, "a `family` to delete with all its cells; repeat for each")
	flags.BoolVar(&protected, "protected", false, protectedHelp+"; --protected=false turns this off")
	flags.Var(historyValue{&history}, "history", historyHelp+"; 0 deletes them")
	command.RunE = a.onDatabase(func(ctx context.Context, db *client.DB, args []string) error {
		if !anyGiven(flags, "family", "column", "drop-family", "history", "protected") {
			return errors.New("nothing to change; give --family, --column, --drop-family, --history or --protected")
		}
		var alteration model.Alteration
		if flags.Changed("protected") {
			alteration.Protected = &protected
		}
		if flags.Changed("history") {
			alteration.History = &history
		}
		for _, name := range dropped {
			alteration.Families = append(alteration.Families, model.FamilyChange{Name: name, Action: model.FamilyDrop})
		}
		for _, spec := range families {
			change, err := parseFamily(spec)
			if err != nil {
				return err
			}
			alteration.Families = append(alteration.Families, change)
		}
		declarations, err := parseDeclarations(columns)
		if err != nil {
			return err
		}
		alteration.Families = append(alteration.Families, declarations...)
		before, err := db.Store().DescribeTable(ctx, args[0])
		if err != nil {
			return err
		}
		after, err := db.Store().AlterTable(ctx, args[0], alteration)
		if err != nil {
			return err
		}
		for _, name := range after.FamiliesAddedSince(before) { // a misspelt name makes one
			defer a.console.say("Created the new, empty family %s.", name)
		}
		return a.console.showWithSizes(ctx, db.Store(), after, nil)
	})
	return command
}

// atKeys makes a command that changes a table's regions at each of some keys.
func (a *app) atKeys(name, short string, change func(store model.Store, ctx context.Context, table, key string) error) *cobra.Command {
	var spelling spelling
	command := &cobra.Command{
		Use: name + " TABLE KEY ...", Short: short, Args: takes(2, unlimited), ValidArgsFunction: a.connection.completeTable,
		RunE: a.onDatabase(func(ctx context.Context, db *client.DB, args []string) error {
			for _, argument := range args[1:] {
				key, err := spelling.bytes(argument)
				if err != nil {
					return err
				}
				if err := change(db.Store(), ctx, args[0], key); err != nil {
					return err
				}
			}
			return a.console.showRegions(ctx, db.Store(), args[0])
		}),
	}
	spelling.bind(command.Flags())
	return command
}

func (out *console) listTables(ctx context.Context, db *client.DB, _ []string) error {
	tables, err := db.Store().ListTables(ctx)
	if err != nil {
		return err
	}
	document, rows := shape.Tables{Tables: []shape.Table{}}, newListing("table", "disk_bytes", "families")
	for _, table := range tables {
		usage, err := db.Store().Usage(ctx, table.Name)
		if errors.Is(err, model.ErrNotFound) { // dropped since it was listed
			continue
		} else if err != nil {
			return err
		}
		var names []string
		var bytes int64
		for _, family := range usage {
			if bytes += family.DiskBytes; family.Name != model.HistoryUsage {
				names = append(names, family.Name)
			}
		}
		defer out.noteUnfinished(table)
		document.Tables = append(document.Tables, shape.NewTable(table, usage))
		rows.add(text(table.Name), out.size(bytes), optional(strings.Join(names, ",")))
	}
	return report(ctx, out, document, rows)
}

func (out *console) showTable(ctx context.Context, store model.Store, name string) error {
	table, err := store.DescribeTable(ctx, name)
	if err != nil {
		return err
	}
	var types []model.ColumnType
	if out.format == formatTable && table.CheckFinished(table.Name) == nil { // no other format has room for them
		types, err = store.Columns(ctx, name)
	}
	return cmp.Or(out.showWithSizes(ctx, store, table, types), err) // the rest is of use even if the rows cannot be read
}

func (out *console) showWithSizes(ctx context.Context, store model.Store, table model.Table, types []model.ColumnType) error {
	usage, err := store.Usage(ctx, table.Name)
	if err != nil {
		return err
	}
	return out.printTable(ctx, table, usage, types)
}

func (out *console) printTable(ctx context.Context, table model.Table, usage []model.FamilyUsage, types []model.ColumnType) error {
	families := newListing("family", "layout", "compression", "disk_bytes", "raw_bytes", "files", "options")
	columns := newListing("column", "type", "declared", "disk_bytes", "raw_bytes", "encodings")
	var advice []string
	for _, family := range table.Families {
		var used model.FamilyUsage
		if i := slices.IndexFunc(usage, func(u model.FamilyUsage) bool { return u.Name == family.Name }); i >= 0 {
			used = usage[i]
		}
		families.add(text(family.Name), text(string(family.Layout)), text(string(family.Compression)),
			out.size(used.DiskBytes), out.size(used.RawBytes), number(used.Files), optional(describeOptions(family)))
		out.addColumns(columns, family, types, used.Columns)
		advice = append(advice, describeAdvice(table.Name, family, used)...)
	}
	if len(advice) > 0 && out.format == formatTable {
		defer out.say("%s", strings.Join(advice, "\n"))
	}
	if table.Protected && out.format == formatTable {
		defer out.say("The table is protected against deletion.")
	}
	defer out.noteHistory(table, usage)
	defer out.noteUnfinished(table)
	return report(ctx, out, shape.NewTable(table, usage), families, columns)
}

func (out *console) noteUnfinished(table model.Table) {
	if err := table.CheckFinished(table.Name); err != nil {
		out.say("Note that %s", err)
	}
}

func (out *console) showRegions(ctx context.Context, store model.Store, table string) error {
	regions, err := store.Regions(ctx, table)
	if err != nil {
		return err
	}
	rows := newListing("id", "start", "end", "bytes", "leader", "replicas", "state")
	for _, region := range regions {
		rows.add(number(region.ID), optional(region.Range.Start), optional(region.Range.End), out.size(region.Bytes),
			optional(region.Leader), optional(strings.Join(region.Replicas, ",")), text(string(region.State)))
	}
	return report(ctx, out, shape.NewRegions(regions, shape.Text), rows)
}
