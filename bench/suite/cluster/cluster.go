// Package cluster compares three Tartan nodes with three etcd members, all on this machine.
package cluster

import (
	"context"
	"time"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/bench/workload"
)

const (
	replicas        = 3
	electionTimeout = time.Second // the default on both sides
)

// replicated is a running cluster of either kind. Members are numbered from 0.
type replicated interface {
	table() driver.Table
	// leader waits until every member is up and one leads.
	leader(ctx context.Context) (member int, err error)
	fail(member int, how func(*process.Process))
	restart(ctx context.Context, member int) error
	stop()
}

var (
	throughput = []workload.Line{workload.ManyGetters, workload.OnePutter, workload.ManyPutters}
	// A killed process's connections are reset at once, while a frozen one is found out only by a timeout. Each side
	// binds these lines' Measure.
	killed = workload.Line{Work: "leader killed, until the next put", Unit: figures.Seconds}
	frozen = workload.Line{Work: "leader frozen, until the next put", Unit: figures.Seconds}
)

// Run times values of 1 kB, failover, and the cost of idle regions.
func Run(ctx context.Context, run *harness.Run) error {
	rows := workload.NewRows(run.Scaled(20_000), workload.Shape{Fields: 1, FieldBytes: 1000})
	run.Title("Three replicas, against etcd: %s values of 1 kB", figures.Count(rows.Count))
	ours, etcd := workload.NewSide("Tartan", true), workload.NewSide("etcd", false)
	plan := workload.Plan{
		{Line: workload.ManyPutters, Ours: ours, Peer: etcd, Target: 2, Rival: true},
		{Line: workload.OnePutter, Ours: ours, Peer: etcd, Target: 1.2, Rival: true},
		{Line: workload.ManyGetters, Suffix: ", linearizable", Ours: ours, Peer: etcd, Target: 1.5, Rival: true},
	}
	for _, line := range []workload.Line{killed, frozen} {
		plan = append(plan,
			workload.Comparison{Line: line, Ours: ours, Peer: etcd, Target: 1, Rival: true},
			workload.Comparison{Line: line, Suffix: ", to the limit", Ours: ours, Peer: workload.Limit(line, 2), Target: 1})
	}
	plan.Assign(run)

	timer := workload.Timer{Run: run, Rows: rows}
	measure(ctx, timer, ours, func() (replicated, error) { return startTartan(ctx, run) })
	measure(ctx, timer, etcd, func() (replicated, error) { return startEtcd(ctx, run) })
	plan.Record(run)
	return idleRegions(ctx, run)
}

func measure(ctx context.Context, timer workload.Timer, side workload.Side, start func() (replicated, error)) {
	if !side.Busy() {
		return
	}
	cluster, err := start()
	if timer.Run.Failed(side.Name, err) {
		return
	}
	defer cluster.stop()
	timer.Table = cluster.table()
	if _, err = cluster.leader(ctx); err == nil {
		err = timer.Rows.Load(ctx, timer.Table, timer.Rows.Shuffled())
	}
	if timer.Run.Failed(side.Name, err) {
		return
	}
	side.Measure(ctx, timer, throughput...)
	timer.Run.ProfileServer(nil) // it is about to be killed
	failing := func(line workload.Line, how func(*process.Process)) workload.Line {
		line.Measure = func(t workload.Timer, ctx context.Context) (float64, error) { return failLeaders(ctx, t, cluster, how) }
		return line
	}
	side.Measure(ctx, timer, failing(killed, (*process.Process).Kill), failing(frozen, (*process.Process).Freeze))
}
