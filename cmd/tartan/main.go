// Tartan is a wide-column store. This one binary is its server and its command line; docs/cli.md lists the commands.
package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/internal/localpath"
)

func main() {
	stdout := bufio.NewWriterSize(guardTerminal(os.Stdout), 64<<10)
	a := &app{console: &console{stdout: stdout, stderr: guardTerminal(os.Stderr)}}
	err := a.rootCommand().Execute()
	if err = cmp.Or(err, stdout.Flush()); err != nil {
		a.console.complain(err)
		os.Exit(1)
	}
}

// app builds the commands, and gives each the connection and the console that the global flags set up.
type app struct {
	connection connection
	console    *console
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "tartan",
		Short: "A wide-column store with SQL, in one binary",
		Example: `  tartan serve --demo
  tartan import flights flights.csv.gz --key carrier,flight,time_hour
  tartan query "SELECT dest, count(*) AS n FROM flights GROUP BY dest ORDER BY n DESC LIMIT 5"`,
		Version:       buildVersion().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetErr(a.console.stderr)
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see \"%s --help\"", err, command.CommandPath())
	})
	a.connection.bind(root.PersistentFlags())
	root.PersistentFlags().StringVar(&a.console.format, "format", "", "output `format`: table (the default), json or csv")
	completeFlag(root, "format", formatTable, formatJSON, formatCSV)
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Rows:", []*cobra.Command{
			a.putCommand(), a.getCommand(), a.scanCommand(), a.deleteCommand(), a.incrementCommand(), a.appendCommand(), a.queryCommand(),
			a.watchCommand(),
		}},
		{"Tables and files:", []*cobra.Command{a.tableCommand(), a.importCommand(), a.exportCommand()}},
		{"Operation:", []*cobra.Command{
			a.serveCommand(), a.statusCommand(), a.topCommand(), a.queriesCommand(), a.clusterCommand(), a.nodeCommand(),
			a.backupCommand(), a.restoreCommand(), a.backupsCommand(), a.verifyCommand(), a.salvageCommand(), a.pruneCommand(),
		}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(a.versionCommand())
	return root
}

// parentCommand only holds others. Unlike cobra's own, it fails on one that it does not know.
func parentCommand(use, short string, children ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error {
		return command.Help()
	}}
	parent.AddCommand(children...)
	return parent
}

// action is the work of a command.
type action func(ctx context.Context, db *client.DB, args []string) error

// onDatabase runs an action on a database that must exist.
func (a *app) onDatabase(do action) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		ctx, stop := interruptible(command.Context())
		defer stop()
		if err := a.console.checkFormat(); err != nil {
			return err
		}
		db, err := a.connection.open(ctx, a.console.stderr)
		if err != nil {
			return err
		}
		return explainInterrupt(ctx, errors.Join(do(ctx, db, args), db.Close()))
	}
}

// onAnyDatabase is onDatabase for a command that may be the first in a new --data directory.
func (a *app) onAnyDatabase(do action) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		a.connection.mayCreate = true
		return a.onDatabase(do)(command, args)
	}
}

// onLocation runs work on the one argument, with no database.
func (a *app) onLocation(work func(ctx context.Context, location string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if err := a.console.checkFormat(); err != nil {
			return err
		}
		ctx, stop := interruptible(command.Context())
		defer stop()
		return explainInterrupt(ctx, work(ctx, args[0]))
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
		if _, err := os.ReadDir(args[0]); err != nil {
			return err
		}
		return a.onLocation(work)(command, args)
	}
}

// interruptible returns a context that ends at the first Ctrl-C or SIGTERM. A second one ends the process.
func interruptible(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

func explainInterrupt(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("interrupted: %w", err)
	}
	return err
}
