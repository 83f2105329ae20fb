// Package cluster compares three Tartan nodes with three etcd members, all on this machine.
package cluster

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/bench/workload"
	"github.com/tartandb/tartan/model"
)

const (
	replicas        = 3
	electionTimeout = time.Second // etcd's default
)

// replicated is a running cluster of either kind. Members are numbered from 0.
type replicated interface {
	table() driver.Table
	// leader waits until every member is up and one leads.
	leader(ctx context.Context) (member int, err error)
	kill(member int)
	restart(ctx context.Context, member int) error
	stop()
}

var (
	throughput = []workload.Line{workload.ManyGetters, workload.OnePutter, workload.ManyPutters}
	failover   = workload.Line{Work: "leader killed, until the next put", Unit: figures.Seconds} // each side binds its Measure
)

// Run times values of 1 kB, failover, and the cost of idle regions.
func Run(ctx context.Context, run *harness.Run) error {
	rows := workload.NewRows(run.Scaled(20_000), workload.Shape{Fields: 1, FieldBytes: 1000})
	run.Title("Three replicas, against etcd: %s values of 1 kB", figures.Count(rows.Count))
	ours, equal := workload.NewSide("Tartan", true), workload.NewSide("Tartan, etcd's timeout", true)
	etcd := workload.NewSide("etcd", false)
	plan := workload.Plan{
		{Line: workload.ManyPutters, Ours: ours, Peer: etcd, Target: 2, Rival: true},
		{Line: workload.OnePutter, Ours: ours, Peer: etcd, Target: 1.2, Rival: true},
		{Line: workload.ManyGetters, Suffix: ", linearizable", Ours: ours, Peer: etcd, Target: 1.5, Rival: true},
		{Line: failover, Suffix: ", 1 s timeouts", Ours: equal, Peer: etcd, Target: 1, Rival: true},
		{Line: failover, Suffix: ", by default", Ours: ours, Peer: workload.Limit(failover, 2), Target: 1},
	}
	plan.Assign(run)

	timer := workload.Timer{Run: run, Rows: rows}
	measure(ctx, timer, ours, func() (replicated, error) { return startTartan(ctx, run) })
	measure(ctx, timer, equal, func() (replicated, error) {
		return startTartan(ctx, run, "--election-timeout", electionTimeout.String())
	})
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
	kills := failover
	kills.Measure = func(t workload.Timer, ctx context.Context) (float64, error) { return killLeaders(ctx, t, cluster) }
	side.Measure(ctx, timer, kills)
}

// killLeaders returns the median seconds from killing the leader until a put succeeds. Elections wait a random time, so
// it takes several.
func killLeaders(ctx context.Context, t workload.Timer, cluster replicated) (float64, error) {
	times := make([]float64, max(3, t.Run.Scaled(9)))
	random := workload.Random(-1)
	for i := range times {
		leader, err := cluster.leader(ctx)
		if err != nil {
			return 0, err
		}
		var before, after model.Write
		t.Rows.Fill(&before, i%t.Rows.Count)
		after, before.Key = before, t.Rows.NewKey(random)
		if err := t.Table.Write(ctx, []model.Write{before}); err != nil {
			return 0, err
		}
		cluster.kill(leader)
		if times[i], err = firstPut(ctx, t.Table, after); err != nil {
			return 0, err
		}
		if err := workload.ExpectWritten(ctx, t.Table, before); err != nil {
			return 0, fmt.Errorf("the last write before the kill: %w", err)
		}
		if err := cluster.restart(ctx, leader); err != nil {
			return 0, err
		}
		time.Sleep(electionTimeout) // to catch up, and to hear from the new leader
	}
	return harness.Median(times), nil
}

// firstPut starts a put every 20 ms and returns the seconds until one succeeds, so that neither client's way of waiting
// and retrying decides the figure.
func firstPut(ctx context.Context, table driver.Table, write model.Write) (float64, error) {
	var puts sync.WaitGroup
	defer puts.Wait()
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	start := time.Now()
	succeeded := make(chan struct{})
	succeed := sync.OnceFunc(func() { close(succeeded) })
	for ticks := time.Tick(20 * time.Millisecond); ; {
		puts.Go(func() {
			if table.Write(ctx, []model.Write{write}) == nil {
				succeed()
			}
		})
		select {
		case <-ticks:
		case <-succeeded:
			return time.Since(start).Seconds(), nil
		case <-ctx.Done():
			return 0, fmt.Errorf("no put succeeded: %w", ctx.Err())
		}
	}
}

// idleRegions measures the processor time of the busiest node while nobody uses a table of 1,000 regions.
func idleRegions(ctx context.Context, run *harness.Run) error {
	const table = "idle"
	keys := workload.NewRows(run.Scaled(1000), workload.Shape{})
	figure := figures.Figure{
		Work: fmt.Sprintf("%d idle regions, busiest node", keys.Count), Unit: figures.Cores, Peer: "the limit", Theirs: 0.05, Target: 1,
	}
	if !run.Wants(figure.Work) {
		return nil
	}
	cluster, err := startTartan(ctx, run)
	if err != nil {
		return err
	}
	defer cluster.stop()
	var splits []string
	for i := 1; i < keys.Count; i++ {
		splits = append(splits, keys.Key(i))
	}
	if _, err := cluster.db.DB.CreateTableFrom(ctx, workload.Schema(table), splits...); err != nil {
		return err
	}
	if _, err := cluster.db.AwaitReplicas(ctx, table, replicas); err != nil {
		return err
	}
	window := max(10*run.Round, 2*time.Second)
	for range 2 { // the first window lets leaders find their places
		if figure.Ours, err = busiest(cluster.nodes, window); err != nil {
			return err
		}
	}
	run.Record(figure)
	return nil
}

// busiest returns the most cores that a node uses over the next window of time.
func busiest(nodes process.Nodes, window time.Duration) (cores float64, err error) {
	const tick = 0.01 // of the kernel's clock: the least time that it can show
	before := make([]float64, len(nodes))
	for i, node := range nodes {
		if before[i], err = process.CPUSeconds(node.PID()); err != nil {
			return 0, err
		}
	}
	time.Sleep(window)
	for i, node := range nodes {
		after, err := process.CPUSeconds(node.PID())
		if err != nil {
			return 0, err
		}
		cores = max(cores, max(after-before[i], tick)/window.Seconds())
	}
	return cores, nil
}
