// Package peer runs Google's Bigtable emulator and the no-op servers, each in a process of its own, which is this
// program started again with the arguments "serve KIND ADDRESS".
package peer

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"cloud.google.com/go/bigtable/bttest"

	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/wire"
)

// Kind is a server that this program can be.
type Kind string

// The kinds. The two that speak gRPC get the same transport settings as Tartan's server.
const (
	Emulator     Kind = "emulator"
	NoOpBigtable Kind = "no-op-bigtable"
	NoOpREST     Kind = "no-op-rest"
	NoOpPostgres Kind = "no-op-postgres"
)

// Command is the first argument of a process that is to call Serve.
const Command = "serve"

// Server is a running peer.
type Server struct {
	process.Process
	Addr string
}

// Start runs a server and waits until it listens. The caller kills it.
func Start(ctx context.Context, run *harness.Run, kind Kind) (*Server, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	dir, err := run.Scratch()
	if err != nil {
		return nil, err
	}
	addrs, err := process.FreeAddrs(1)
	if err != nil {
		return nil, err
	}
	server := &Server{Addr: addrs[0]}
	server.Program, server.Args, server.Log = self, []string{Command, string(kind), server.Addr}, filepath.Join(dir, "log")
	if err := server.Start(); err != nil {
		return nil, err
	}
	if err := server.Await(ctx, process.Listening(server.Addr)); err != nil {
		server.Kill()
		return nil, err
	}
	return server, nil
}

// Serve is the server, until the process is killed.
func Serve(kind Kind, addr string) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	switch kind {
	case Emulator:
		if _, err := bttest.NewServerWithListener(listener, wire.ServerOptions()...); err != nil {
			return err
		}
		select {}
	case NoOpBigtable:
		return serveNoOpBigtable(listener)
	case NoOpREST:
		return serveNoOpREST(listener)
	case NoOpPostgres:
		return serveNoOpPostgres(listener)
	}
	return fmt.Errorf("no server is called %q", kind)
}
