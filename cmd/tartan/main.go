// Tartan is a wide-column store. This one binary is its server and its command line; docs/cli.md lists the commands.
package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tartandb/tartan/client"
)

func main() {
	stdout := bufio.NewWriterSize(guardTerminal(os.Stdout), 64<<10)
	a := &app{stdout: stdout, stderr: guardTerminal(os.Stderr)}
	err := a.rootCommand().Execute()
	if err = cmp.Or(err, stdout.Flush()); err != nil {
		a.complain(err)
		os.Exit(1)
	}
}

// app is what the commands share: the global flags and the output streams.
type app struct {
	connection connection
	format     string
	stdout     *bufio.Writer
	stderr     io.Writer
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
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see \"%s --help\"", err, command.CommandPath())
	})
	a.connection.bind(root.PersistentFlags())
	root.PersistentFlags().StringVar(&a.format, "format", "", "output `format`: table (the default), json or csv")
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
		if err := a.checkFormat(); err != nil {
			return err
		}
		db, err := a.connection.open(ctx, a.stderr)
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

// say tells the user something that is not a result.
func (a *app) say(format string, args ...any) {
	a.stdout.Flush() // a failure is kept for the last flush
	fmt.Fprintf(a.stderr, format+"\n", args...)
}

func (a *app) complain(err error) { a.say("tartan: %s", strings.TrimSpace(err.Error())) }
