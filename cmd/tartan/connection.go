package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tartandb/tartan"
	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/config"
	"github.com/tartandb/tartan/internal/localpath"
	"github.com/tartandb/tartan/internal/server"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

// connection is how a command reaches its database: through a server, or by opening a directory itself.
type connection struct {
	server, dir string
	tokenFile   string
	tls         bool
	caFile      string
	insecure    bool
	mayCreate   bool
}

func (c *connection) bind(flags *pflag.FlagSet) {
	flags.StringVar(&c.server, "server", "", "gRPC `address` of a server, or several with commas (default $TARTAN_SERVER, else "+client.DefaultAddr+")")
	flags.StringVar(&c.dir, "data", "", "open this data `directory` directly, with no server")
	flags.StringVar(&c.tokenFile, "token-file", "", "`file` that holds the bearer token (default: the token in $TARTAN_TOKEN)")
	flags.BoolVar(&c.tls, "tls", false, "connect with TLS, trusting the system's certificate authorities")
	flags.StringVar(&c.caFile, "tls-ca", "", "connect with TLS, trusting the certificates in this PEM `file` (default $TARTAN_TLS_CA)")
	flags.BoolVar(&c.insecure, "insecure", false, "send the token to another machine without TLS")
	checkFlags(flags, notEmpty, "server", "data", "token-file", "tls-ca")
}

func (c *connection) open(ctx context.Context, log io.Writer) (*client.DB, error) {
	if c.dir == "" {
		return c.dial(ctx)
	}
	if c.server != "" {
		return nil, errors.New("give --server or --data, not both")
	}
	if err := localpath.Check(c.dir); err != nil {
		return nil, fmt.Errorf("--data %w", err)
	}
	if !c.mayCreate && !node.Exists(c.dir) {
		return nil, fmt.Errorf("there is no database in %s; name a data directory with --data DIR, or a server with --server ADDR", c.dir)
	}
	memory := int64(config.Default().Memory)
	server.LimitMemory(memory) // for the rest of the process
	logger := slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelWarn}))
	db, err := tartan.Open(c.dir, tartan.WithLogger(logger), tartan.WithMemory(memory))
	if errors.Is(err, model.ErrFailedPrecondition) {
		return nil, fmt.Errorf("%w\nIf a server uses this directory, reach it with --server ADDR instead of --data DIR", err)
	}
	return db, err
}

func (c *connection) dial(ctx context.Context) (*client.DB, error) {
	options, err := c.dialOptions()
	if err != nil {
		return nil, err
	}
	db, err := dialPatiently(ctx, cmp.Or(c.server, os.Getenv("TARTAN_SERVER"), client.DefaultAddr), options)
	switch {
	case errors.Is(err, model.ErrUnauthenticated):
		return nil, fmt.Errorf("%w\nPut the token in $TARTAN_TOKEN, or in a file named by --token-file", err)
	case errors.Is(err, model.ErrUnavailable):
		return nil, fmt.Errorf("%w\nStart a server with \"tartan serve\" or name one with --server ADDR (and --tls if it uses TLS), "+
			"or work without one on a directory with --data DIR, such as --data %s", err, config.Default().Dir)
	}
	return db, err
}

// dialPatiently gives a server a moment to start, since a script's next line after "tartan serve &" runs before it listens.
func dialPatiently(ctx context.Context, addr string, options []client.DialOption) (*client.DB, error) {
	const patience, pause = 3 * time.Second, 100 * time.Millisecond
	for deadline := time.Now().Add(patience); ; {
		db, err := client.Dial(ctx, addr, options...)
		if !errors.Is(err, model.ErrUnavailable) || time.Now().After(deadline) {
			return db, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(pause):
		}
	}
}

func (c *connection) dialOptions() (options []client.DialOption, err error) {
	token := os.Getenv("TARTAN_TOKEN")
	if c.tokenFile != "" {
		content, err := os.ReadFile(c.tokenFile)
		if err != nil {
			return nil, fmt.Errorf("--token-file: %w", err)
		}
		token = string(content)
	}
	if token = strings.TrimSpace(token); token != "" {
		options = append(options, client.WithToken(token))
	}
	if c.insecure {
		options = append(options, client.WithInsecure())
	}
	if caFile := cmp.Or(c.caFile, os.Getenv("TARTAN_TLS_CA")); caFile != "" {
		certificates, err := os.ReadFile(caFile)
		if err != nil {
			return nil, fmt.Errorf("--tls-ca: %w", err)
		}
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("--tls-ca: %s holds no PEM certificate", caFile)
		}
		return append(options, client.WithTLS(&tls.Config{RootCAs: roots})), nil
	}
	if c.tls {
		options = append(options, client.WithTLS(nil))
	}
	return options, nil
}

// completeTable offers the names of tables for the first argument, and files for the others.
func (c *connection) completeTable(command *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	ctx, cancel := context.WithTimeout(command.Context(), 2*time.Second)
	defer cancel()
	if db, err := c.open(ctx, io.Discard); err == nil {
		defer db.Close()
		tables, _ := db.Store().ListTables(ctx) // completion has nowhere to show a failure
		for _, table := range tables {
			names = append(names, table.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
