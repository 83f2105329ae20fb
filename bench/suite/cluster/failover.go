package cluster

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/bench/workload"
	"github.com/tartandb/tartan/model"
)

// failLeaders returns the median seconds from the leader's failure until a put succeeds. Elections wait a random time, so
// it takes several.
func failLeaders(ctx context.Context, t workload.Timer, cluster replicated, how func(*process.Process)) (float64, error) {
	times := make([]float64, t.Run.Scaled(7))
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
		cluster.fail(leader, how)
		if times[i], err = firstPut(ctx, t.Table, after); err != nil {
			return 0, err
		}
		if err := cluster.restart(ctx, leader); err != nil {
			return 0, err
		}
		time.Sleep(electionTimeout) // to catch up, and to hear from the new leader
		if err := workload.ExpectWritten(ctx, t.Table, before); err != nil {
			return 0, fmt.Errorf("the last write before the failure: %w", err)
		}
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
