package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/internal/localpath"
	"github.com/tartandb/tartan/node"
	"github.com/tartandb/tartan/transfer/backup"
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use: "backup DIR [TABLE ...]", Short: "Copy tables into a new directory",
		Long: `Copy the schemas and all versions of some tables, or of all, into a new directory on this machine.
The database keeps serving. Each region is copied at one instant.`,
		Args: takes(1, unlimited),
		RunE: a.onDatabase(func(ctx context.Context, db *client.DB, args []string) error {
			bar := newProgressBar("copying", "")
			manifest, err := backup.Create(ctx, db.Store(), args[0], tablesAfterDir(args), bar.progress())
			if bar.clear(); err != nil {
				return err
			}
			return a.printBackup(ctx, manifest.Tables)
		}),
	}
}

func (a *app) restoreCommand() *cobra.Command {
	var options backup.RestoreOptions
	command := &cobra.Command{
		Use: "restore DIR [TABLE ...]", Short: "Create tables from a backup",
		Long: "Verify a backup, then create some of its tables, or all. A table that exists is an error unless --replace is given.",
		Args: takes(1, unlimited),
		RunE: a.onAnyDatabase(func(ctx context.Context, db *client.DB, args []string) error {
			bar := newProgressBar("verifying", "restoring")
			options.Tables, options.Progress = tablesAfterDir(args), bar.progress()
			restored, err := backup.Restore(ctx, db.Store(), args[0], options)
			if bar.clear(); err != nil && len(restored) == 0 {
				return err
			}
			var tables []backup.Table
			for _, table := range restored {
				if tables = append(tables, table.Table); table.Expired > 0 {
					defer a.say("Of the cells of table %s, %d have passed their ttl since the backup, and did not come back. "+
						"A restore with --no-ttl keeps them.", table.Schema.Name, table.Expired)
				}
			}
			return errors.Join(err, a.printBackup(ctx, tables))
		}),
	}
	command.Flags().BoolVar(&options.Replace, "replace", false, "drop a table of the same name, once the backup has proved whole")
	command.Flags().BoolVar(&options.NoTTL, "no-ttl", false, "remove every ttl, so that cells which have expired since the backup come back")
	command.Flags().StringVar(&options.As, "as", "", "restore the one table under this `name`")
	checkFlags(command.Flags(), notEmpty, "as")
	return command
}

// tablesAfterDir returns the tables that are named, or nil for all.
func tablesAfterDir(args []string) []string { return append([]string(nil), args[1:]...) }

func (a *app) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "verify DIR", Short: "Check every checksum in a backup or in a stopped node's data directory",
		Args: takes(0, 1),
		RunE: a.onDirectory(func(ctx context.Context, dir string) error {
			if !backup.Exists(dir) {
				if err := node.Verify(ctx, dir); err != nil {
					return err
				}
				a.say("The data directory %s is whole.", dir)
				return nil
			}
			bar := newProgressBar("verifying", "")
			manifest, err := backup.Verify(ctx, dir, bar.progress())
			if bar.clear(); err != nil {
				return err
			}
			defer a.say("The backup in %s, started at %s, is whole.", dir, manifest.Started.Format("2006-01-02 15:04:05 MST"))
			return a.printBackup(ctx, manifest.Tables)
		}),
	}
}

// onDirectory runs work on an existing directory, which is the one argument or else --data.
func (a *app) onDirectory(work func(ctx context.Context, dir string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if a.connection.dir != "" {
			args = append(args, a.connection.dir)
		}
		if len(args) != 1 || a.connection.server != "" {
			return errors.New("name one directory on this machine, as an argument or with --data")
		}
		if err := localpath.Check(args[0]); err != nil {
			return err
		}
		_, err := os.ReadDir(args[0])
		if err = errors.Join(err, a.checkFormat()); err != nil {
			return err
		}
		ctx, stop := interruptible(command.Context())
		defer stop()
		return explainInterrupt(ctx, work(ctx, args[0]))
	}
}

func (a *app) printBackup(ctx context.Context, tables []backup.Table) error {
	type summary struct {
		Name  string `json:"name"`
		Rows  int64  `json:"rows"`
		Cells int64  `json:"cells"`
		Bytes int64  `json:"bytes"`
	}
	summaries, rows := []summary{}, newListing("table", "rows", "cells", "bytes")
	for _, table := range tables {
		s := summary{Name: table.Schema.Name}
		s.Rows, s.Cells, s.Bytes = table.Totals()
		summaries = append(summaries, s)
		rows.add(text(s.Name), number(s.Rows), number(s.Cells), a.size(s.Bytes))
	}
	return report(ctx, a, map[string][]summary{"tables": summaries}, rows)
}
