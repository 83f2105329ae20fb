// Package features times each feature through each interface that offers it, at one size and at ten times that size.
// There is no peer. A cost may grow tenfold if the work does, and otherwise not at all; a figure's ratio is that
// allowance over what was measured, and under a half it misses.
package features

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
)

const (
	growth     = 10
	roundShare = 4 // there are hundreds of measurements, so each gets a part of a round
)

// OneNode runs on the embedded database and on a single server.
func OneNode(ctx context.Context, run *harness.Run) error {
	run.Title("Each feature on one node: its time at the larger size, and how it grew")
	run.Round /= roundShare
	dir, err := run.Scratch()
	if err != nil {
		return err
	}
	err = driver.WithTartan(dir, 1<<30, func(db driver.Tartan) error {
		newSite(run, db, nil, entrance{"embedded", []driver.Store{db}}).measureAll(ctx)
		return nil
	})
	return errors.Join(err, onServers(ctx, run, 1))
}

// ThreeNodes runs on a cluster.
func ThreeNodes(ctx context.Context, run *harness.Run) error {
	run.Title("Each feature on three nodes: its time at the larger size, and how it grew")
	run.Round /= roundShare
	return onServers(ctx, run, 3)
}

func onServers(ctx context.Context, run *harness.Run, count int) error {
	return errors.Join(throughInterfaces(ctx, run, count), measureRestarts(ctx, run, count))
}

func throughInterfaces(ctx context.Context, run *harness.Run, count int) error {
	nodes, err := run.StartTartan(ctx, count)
	if err != nil {
		return err
	}
	defer nodes.Kill()
	native, err := driver.DialTartan(ctx, nodes.GRPC())
	if err != nil {
		return err
	}
	defer native.Close()
	rest, official, cli := entrance{name: "REST"}, entrance{name: "Bigtable"}, entrance{name: "CLI"}
	for _, node := range nodes {
		store, err := driver.DialBigtable(ctx, node.GRPC)
		if err != nil {
			return err
		}
		defer store.Close()
		official.stores = append(official.stores, store)
		rest.stores = append(rest.stores, driver.NewREST(node.HTTP))
		cli.stores = append(cli.stores, driver.CLI{Program: node.Program, Target: []string{"--server", node.GRPC}})
	}
	newSite(run, native, nodes, entrance{"Go client", []driver.Store{native}}, rest, official, cli).measureAll(ctx)
	return nil
}

// feature is one call whose cost should depend on a size in a known way.
type feature struct {
	name    string // with a %s for the size
	size    int    // the smaller of the two
	linear  bool   // the work grows with the size
	fixture *fixture
	// before, if it is set, runs untimed ahead of each call, to make what the call uses up.
	before func(*trial, context.Context) error
	call   func(*trial, context.Context) error
}

// figure returns the feature's figure through one interface, without its times.
func (f feature) figure(run *harness.Run, variant string) figures.Figure {
	return figures.Figure{
		Work:    fmt.Sprintf(f.name, figures.Count(growth*run.Scaled(f.size))),
		Variant: variant, Unit: figures.Seconds, Target: 0.5,
	}
}

// record has measure time the feature at both sizes, and records the figure. An interface that does not offer the
// feature gets none. A miss is measured again, keeping the least time at each size, since noise passes and a cost that
// grows too fast does not.
func (f feature) record(run *harness.Run, variant string, measure func(size int) (float64, error)) {
	const attempts = 3
	figure := f.figure(run, variant)
	if !run.Wants(figure.Name()) {
		return
	}
	allowance := 1.0
	figure.Peer, figure.Ours, figure.Theirs = "a tenth the size", math.Inf(1), math.Inf(1)
	if f.linear {
		figure.Peer, allowance = "a tenth, ten times", growth
	}
	for attempt := 0; attempt == 0 || (attempt < attempts && figure.Missed()); attempt++ {
		var large float64
		small, err := measure(run.Scaled(f.size))
		if err == nil {
			large, err = measure(growth * run.Scaled(f.size))
		}
		if errors.Is(err, errors.ErrUnsupported) || run.Failed(figure.Name(), err) {
			return
		}
		figure.Ours, figure.Theirs = min(figure.Ours, large), min(figure.Theirs, allowance*small)
	}
	run.Record(figure)
}
