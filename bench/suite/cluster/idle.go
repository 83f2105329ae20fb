package cluster

import (
	"context"
	"fmt"
	"time"

	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/bench/workload"
)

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
