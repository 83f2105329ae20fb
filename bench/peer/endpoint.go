package peer

import (
	"context"
	"errors"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/harness"
)

// Endpoint starts a server, connects to it, and calls use. Afterwards the server is gone.
type Endpoint func(ctx context.Context, run *harness.Run, use func(store driver.Store, pid int) error) error

// Official is a peer, through the official Bigtable client.
func Official(kind Kind) Endpoint {
	return func(ctx context.Context, run *harness.Run, use func(driver.Store, int) error) error {
		server, err := Start(ctx, run, kind)
		if err != nil {
			return err
		}
		defer server.Kill()
		return connect(ctx, driver.DialBigtable, server.Addr, server.PID(), use)
	}
}

// TartanOfficial is one Tartan node with these flags, through the official Bigtable client.
func TartanOfficial(args ...string) Endpoint { return tartanThrough(driver.DialBigtable, args) }

// TartanNative is one Tartan node with these flags, through its own Go client.
func TartanNative(args ...string) Endpoint {
	return tartanThrough(func(ctx context.Context, addr string) (driver.Store, error) { return driver.DialTartan(ctx, addr) }, args)
}

type dialer func(ctx context.Context, addr string) (driver.Store, error)

func tartanThrough(dial dialer, args []string) Endpoint {
	return func(ctx context.Context, run *harness.Run, use func(driver.Store, int) error) error {
		nodes, err := run.StartTartan(ctx, 1, args...)
		if err != nil {
			return err
		}
		defer nodes.Kill()
		defer run.ProfileServer(nil)
		return connect(ctx, dial, nodes.GRPC(), nodes[0].PID(), use)
	}
}

func connect(ctx context.Context, dial dialer, addr string, pid int, use func(driver.Store, int) error) error {
	store, err := dial(ctx, addr)
	if err != nil {
		return err
	}
	return errors.Join(use(store, pid), store.Close())
}
