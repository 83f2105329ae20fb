package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/config"
	"github.com/tartandb/tartan/internal/demo"
	"github.com/tartandb/tartan/internal/server"
)

func (a *app) serveCommand() *cobra.Command {
	var withDemo bool
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run a server",
		Long: `Run a server, alone or as a member of a cluster.

Each flag can also be set by a variable, such as TARTAN_HTTP, or by a key in the --config file.`,
		Example: `  tartan serve --demo
  tartan serve --data node2 --http 127.0.0.1:8482 --grpc 127.0.0.1:8088 --gossip 127.0.0.1:7947 --join 127.0.0.1:7946
  tartan serve --secret-file secret --bootstrap-expect 3 --join n1:7946,n2:7946,n3:7946`,
		Args: takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) (err error) {
			command.InheritedFlags().VisitAll(func(flag *pflag.Flag) {
				if flag.Changed {
					err = fmt.Errorf("--%s is for the commands that talk to a server; see \"tartan serve --help\"", flag.Name)
				}
			})
			if err != nil {
				return err
			}
			settings, err := config.Load(command.Flags())
			if err != nil {
				return err
			}
			if withDemo && !command.Flags().Changed("data") {
				if settings.Gossip != "" {
					return errors.New("--demo keeps no data by itself, so a member of a cluster also needs --data DIR")
				}
				if settings.Dir, err = os.MkdirTemp("", "tartan-demo-"); err != nil {
					return err
				}
				defer os.RemoveAll(settings.Dir)
				a.console.say("The demo's data is temporary and goes when the server stops. To keep it, add --data DIR.")
			}
			if withDemo && settings.Postgres == "" && !command.Flags().Changed("postgres") {
				settings.Postgres = demoPostgresAddr()
			}
			return a.serve(command.Context(), settings, withDemo)
		},
	}
	config.Bind(command.Flags())
	command.Flags().BoolVar(&withDemo, "demo", false, "load a week of real flights, into a temporary directory unless --data is given")
	command.SetHelpFunc(func(command *cobra.Command, args []string) {
		command.InheritedFlags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
		command.Root().HelpFunc()(command, args)
	})
	return command
}

func (a *app) serve(ctx context.Context, settings config.Config, withDemo bool) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	hangUps := make(chan os.Signal, 1) // before the start, which can be long, and which SIGHUP would otherwise end
	signal.Notify(hangUps, syscall.SIGHUP)
	running, err := server.StartContext(ctx, settings, settings.Logger(os.Stderr))
	if err != nil {
		return err
	}
	go func() {
		for range hangUps {
			running.Reload()
		}
	}()
	if withDemo {
		if err = a.loadDemo(ctx, running); err != nil {
			stop()
		}
	}
	return errors.Join(err, running.Wait(ctx))
}

// demoPostgresAddr leaves the port to the system if the usual one is taken, since nobody asked for that one.
func demoPostgresAddr() string {
	const usual = "127.0.0.1:5433"
	listener, err := net.Listen("tcp", usual)
	if err != nil {
		return "127.0.0.1:0"
	}
	listener.Close()
	return usual
}

func (a *app) loadDemo(ctx context.Context, running *server.Server) error {
	existing, err := demo.Load(ctx, running.Store())
	if err != nil {
		return fmt.Errorf("loading the demo: %w", err)
	}
	if len(existing) > 0 {
		a.console.say("These tables exist and are left as they are: %s", strings.Join(existing, ", "))
	}
	cli := "tartan"
	if running.GRPCAddr() != client.DefaultAddr {
		cli += " --server " + running.GRPCAddr()
	}
	psql := ""
	if running.PostgresAddr() != "" {
		psql = "  psql postgres://" + running.PostgresAddr() + "/tartan -c '\\d flights'\n"
	}
	fmt.Fprintf(a.console.stdout, `
Serving a week of flights from New York. Try:

  curl '%[1]s/v1/tables/flights/rows?limit=2'
  curl '%[1]s/v1/tables/planes/rows/N725MQ/flights?limit=3&reverse=true'
  curl %[1]s/v1/query -d '{"sql":"%[2]s"}'
  %[3]s query "%[2]s"
%[5]s
The console is at %[1]s/
Data: %[4]s.

`, running.URL(), "SELECT dest, count(*) AS n FROM flights GROUP BY dest ORDER BY n DESC LIMIT 5", cli, demo.Credit, psql)
	return a.console.stdout.Flush()
}
