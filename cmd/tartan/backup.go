package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model/shape"
	"github.com/tartandb/tartan/node"
	"github.com/tartandb/tartan/transfer/backup"
)

func (a *app) backupCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "backup LOCATION [TABLE ...]", Short: "Copy tables to a folder or to S3",
		Long: `Copy the schemas and all versions of some tables, or of all, to a folder on this machine or to s3://BUCKET/PATH.
The database keeps serving. Each table is one cut.

S3 takes its settings from AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION, AWS_ENDPOINT_URL and their like.`,
		Example: "  tartan backup backups/monday\n  tartan backup s3://bucket/prod --incremental",
		Args:    takes(1, unlimited),
	}
	incremental := command.Flags().Bool("incremental", false, "store what has changed since the location's last backup, or if it has none, everything")
	full := command.Flags().Bool("full", false, "add a full backup to those that the location has, so that they can be pruned")
	command.MarkFlagsMutuallyExclusive("incremental", "full")
	command.RunE = a.onDatabase(func(ctx context.Context, db *client.DB, args []string) error {
		if err := node.CheckNotInside(args[0]); err != nil {
			return err
		}
		bar := newProgressBar("copying", "")
		made, err := backup.Add(ctx, db.Store(), args[0], tablesAfterLocation(args), backup.ModeOf(*incremental, *full), bar.progress())
		if bar.clear(); err != nil {
			return err
		}
		return a.console.printBackups(ctx, made)
	})
	return command
}

// tablesAfterLocation returns the tables that are named, or nil for all.
func tablesAfterLocation(args []string) []string { return append([]string(nil), args[1:]...) }

func (a *app) restoreCommand() *cobra.Command {
	var options backup.RestoreOptions
	command := &cobra.Command{
		Use: "restore LOCATION [TABLE ...]", Short: "Create tables from a backup",
		Long: `Create some of a backup's tables, or all, as they were at the newest backup or at an earlier time. Nothing changes until
they have all proved whole. A table that exists is an error unless --replace is given.`,
		Example: "  tartan restore s3://bucket/prod users --at 90m --as users_before",
		Args:    takes(1, unlimited),
	}
	flags := command.Flags()
	at := flags.String("at", "", "as of this `time`: RFC 3339, or a duration ago such as 90m")
	flags.BoolVar(&options.Replace, "replace", false, "drop a table of the same name, once its copy is ready")
	flags.BoolVar(&options.NoTTL, "no-ttl", false, "remove every ttl, so that cells which have expired since the backup come back")
	flags.StringVar(&options.As, "as", "", "restore the one table under this `name`")
	checkFlags(flags, notEmpty, "as", "at")
	checkFlags(flags, onlyOnce, "at")
	command.RunE = a.onAnyDatabase(func(ctx context.Context, db *client.DB, args []string) (err error) {
		if options.At, err = optionalTime(*at); err != nil {
			return err
		}
		bar := newProgressBar("", "restoring")
		options.Tables, options.Progress = tablesAfterLocation(args), bar.progress()
		restored, err := backup.Restore(ctx, db.Store(), args[0], options)
		if bar.clear(); err != nil && len(restored) == 0 {
			return err
		}
		return errors.Join(err, a.console.printRestored(ctx, restored, options.At))
	})
	return command
}

// optionalTime returns the zero time for no text.
func optionalTime(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	micros, err := shape.ParseInstant(text, time.Now())
	return time.UnixMicro(micros), err
}

func (out *console) printRestored(ctx context.Context, restored []backup.Restored, asked time.Time) error {
	type summary struct {
		Name    string    `json:"name"`
		Rows    int64     `json:"rows"`
		Cells   int64     `json:"cells"`
		Bytes   int64     `json:"bytes"`
		Changes int64     `json:"changes"`
		Time    time.Time `json:"time"`
	}
	summaries, rows := []summary{}, newListing("table", "rows", "cells", "bytes", "changes", "time")
	for _, table := range restored {
		name, instant := table.Schema.Name, table.Time.Format(time.RFC3339Nano)
		summaries = append(summaries, summary{name, table.Rows, table.Cells, table.Bytes, table.Changes, table.Time})
		rows.add(text(name), number(table.Rows), number(table.Cells), out.size(table.Bytes), number(table.Changes), text(instant))
		if table.Expired > 0 {
			defer out.say("Of the cells of table %s, %d have passed their ttl since the backup, and did not come back. "+
				"A restore with --no-ttl keeps them.", name, table.Expired)
		}
		if table.Time.Before(asked) {
			defer out.say("Table %s is as it was at %s, which is %s earlier than you asked: the backups have nothing in between.",
				name, instant, asked.Sub(table.Time).Round(time.Millisecond))
		}
	}
	return report(ctx, out, map[string][]summary{"tables": summaries}, rows)
}

func (a *app) backupsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "backups LOCATION", Short: "List the backups in a folder or in S3", Args: takes(1, 1),
		RunE: a.onLocation(func(ctx context.Context, location string) error {
			backups, err := backup.List(ctx, location)
			if err != nil {
				return err
			}
			return a.console.printBackups(ctx, backups...)
		}),
	}
}

func (a *app) pruneCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "prune LOCATION", Short: "Remove old backups",
		Long: `Remove the backups that neither --keep nor --keep-last asks for, and those that were cut short. A backup that a kept one
builds on stays, so add one with "backup --full" now and then.`,
		Example: "  tartan prune s3://bucket/prod --keep 30d", Args: takes(1, 1),
	}
	var keep backup.Retention
	flags := command.Flags()
	since := flags.String("keep", "", "keep all that can restore an instant since this `time`, such as 30d ago")
	flags.IntVar(&keep.Last, "keep-last", 0, "keep this many of the newest backups of each table")
	dryRun := flags.Bool("dry-run", false, "only say what would be removed")
	checkFlags(flags, notEmpty, "keep")
	command.MarkFlagsOneRequired("keep", "keep-last")
	command.RunE = a.onLocation(func(ctx context.Context, location string) (err error) {
		if keep.Since, err = optionalTime(*since); err != nil {
			return err
		}
		pruning, err := backup.Prune(ctx, location, keep, *dryRun)
		if err != nil {
			return err
		}
		removed, rows := []string{}, newListing(map[bool]string{false: "removed", true: "would_remove"}[*dryRun])
		for _, b := range pruning.Removed {
			removed = append(removed, b.Name)
			rows.add(text(b.Name))
		}
		if len(pruning.Needed) > 0 {
			defer a.console.say("Kept %s more, on which later ones build. After a backup with --full, a later prune can remove them.",
				count(int64(len(pruning.Needed)), "backup"))
		}
		return report(ctx, a.console, map[string][]string{rows.Columns[0]: removed}, rows)
	})
	return command
}

func (a *app) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "verify LOCATION", Short: "Check every checksum in the backups at a location, or in a stopped node's data directory",
		Args: takes(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 1 && a.connection.dir == "" && backup.Exists(args[0]) {
				return a.onLocation(a.verifyBackups)(command, args)
			}
			return a.onDirectory(func(ctx context.Context, dir string) error {
				if backup.Exists(dir) {
					return a.verifyBackups(ctx, dir)
				}
				if err := node.Verify(ctx, dir); err != nil {
					return err
				}
				a.console.say("The data directory %s is whole.", dir)
				return nil
			})(command, args)
		},
	}
}

func (a *app) verifyBackups(ctx context.Context, location string) error {
	bar := newProgressBar("verifying", "")
	backups, err := backup.Verify(ctx, location, bar.progress())
	if bar.clear(); err != nil {
		return err
	}
	var started time.Time
	for _, b := range backups {
		if !b.Incomplete {
			started = b.Started
		}
	}
	defer a.console.say("The backup in %s, started at %s, is whole, with any before it.", location, started.Format("2006-01-02 15:04:05 MST"))
	return a.console.printBackups(ctx, backups...)
}

// printBackups lists each table of each backup, and says which backups cannot be used.
func (out *console) printBackups(ctx context.Context, backups ...*backup.Backup) error {
	type summary struct {
		Name   string      `json:"name"`
		Rows   int64       `json:"rows"`
		Cells  int64       `json:"cells"`
		Bytes  int64       `json:"bytes"`
		Kind   backup.Kind `json:"kind"`
		Time   time.Time   `json:"time"`
		Backup string      `json:"backup"`
	}
	var damage error
	summaries, rows := []summary{}, newListing("table", "rows", "cells", "bytes", "kind", "time", "backup")
	for _, b := range backups {
		if damage = errors.Join(damage, b.Damaged); b.Incomplete {
			defer out.say("Backup %q is incomplete: it was interrupted or is still running. It cannot be restored.", b.Name)
		}
		for _, table := range b.Tables {
			s := summary{Name: table.Schema.Name, Kind: table.Kind(), Time: time.UnixMicro(table.Time).UTC(), Backup: b.Name}
			s.Rows, s.Cells, s.Bytes = table.Totals()
			summaries = append(summaries, s)
			rows.add(text(s.Name), number(s.Rows), number(s.Cells), out.size(s.Bytes), text(string(s.Kind)), text(s.Time.Format(time.RFC3339Nano)), text(b.Name))
		}
	}
	return errors.Join(report(ctx, out, map[string][]summary{"tables": summaries}, rows), damage)
}
