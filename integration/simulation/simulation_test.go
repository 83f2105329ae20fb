package simulation_test

import (
	"bytes"
	"flag"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"

	"github.com/tartandb/tartan/integration/simulation"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/region"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	runs      = flag.Int("runs", 400, "how many seeds to run")
	nodes     = flag.Int("nodes", 0, "how many nodes a run starts with, or 0 for a few")
	actions   = flag.Int("actions", 0, "how many actions a run takes, or 0 for a dozen or so")
	showTrace = flag.Bool("show", false, "print the trace of each run")
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(1000) // a run keeps little and throws much away
	os.Exit(m.Run())
}

func TestFaultSchedules(t *testing.T) {
	var mu sync.Mutex
	total := simulation.Stats{}
	task.Each(t.Context(), *runs, runtime.GOMAXPROCS(0), func(i int) {
		if t.Failed() {
			return
		}
		config := simulation.Config{Seed: *firstSeed + uint64(i), Nodes: *nodes, Actions: *actions}
		if *showTrace {
			config.Trace = os.Stdout
		}
		stats, err := simulation.Run(config)
		if err != nil {
			t.Errorf("%v\nreplay it with -run FaultSchedules -seed %d -nodes %d -actions %d -runs 1 -show", err, config.Seed, *nodes, *actions)
		}
		mu.Lock()
		defer mu.Unlock()
		for what, count := range stats {
			total[what] += count
		}
	})
	t.Log(total)
	if *runs < 400 || t.Failed() {
		return
	}
	for _, what := range []string{
		"writes", "reads", "changes", "splits", "merges", "clones", "snapshots", "added voters", "nodes removed", "nodes lost", "tables dropped", "losses of power in a sync",
	} {
		if total[what] < *runs/50 {
			t.Errorf("%d runs had only %d %s, so they prove little", *runs, total[what], what)
		}
	}
}

func TestTheSameSeedGivesTheSameTrace(t *testing.T) {
	trace := func(seed uint64) [][]byte {
		var buffer bytes.Buffer
		_, _ = simulation.Run(simulation.Config{Seed: seed, Trace: &buffer}) // a failure is in the trace
		return bytes.Split(buffer.Bytes(), []byte("\n"))
	}
	for i := range uint64(*runs/40 + 1) {
		first, second := trace(*firstSeed+i), trace(*firstSeed+i)
		if len(first) < 20 {
			t.Fatalf("seed %d has a trace of %d lines", *firstSeed+i, len(first))
		}
		for line := range first {
			if !bytes.Equal(first[line], second[line]) {
				t.Fatalf("seed %d differs at line %d:\n%s\n%s", *firstSeed+i, line+1, first[line], second[line])
			}
		}
	}
}

// A replica must outlive its own removal until the other members have heard of that, since they may need its vote.
func TestAPlantedBugInMembershipIsFound(t *testing.T) {
	destroyTooSoon := func(host *region.Host) {
		for _, replica := range host.Replicas() {
			if _, isMember := replica.Hint(); !isMember {
				_ = host.Destroy(replica)
			}
		}
	}
	for seed := range uint64(2000) {
		config := simulation.Config{Seed: seed, Nodes: 5, Replicas: 3, Only: "move a region", Tamper: destroyTooSoon}
		if _, err := simulation.Run(config); err != nil {
			t.Log(err)
			config.Tamper = func(*region.Host) {}
			if _, err := simulation.Run(config); err != nil {
				t.Fatalf("it fails without the bug too: %v", err)
			}
			return
		}
	}
	t.Fatal("no run found the bug")
}
