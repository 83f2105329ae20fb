// Package simulation runs a whole cluster on one thread, with a fake clock, network and disk, through faults that are
// drawn from a seed. The same seed gives the same run, so any failure can be replayed and traced.
//
// Each node runs the product's own code: package cluster with the catalog, routing and placement, package region, the log
// store and the storage engine. Only the sockets, memberlist and the wiring of package node are stood in for.
//
// A run starts a cluster, and for some seconds has clients append to rows and read them, while it takes random actions:
// crashes, partitions, splits, moves and so on. It then ends every fault, waits for the cluster to converge, and reads
// everything back. To extend it, add a line to actions.go, or a check to invariants.go or convergence.go.
package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/region"
)

const (
	electionTimeout = time.Second
	deadAfter       = 3 * time.Second
	// convergenceLimit is how long a cluster may take to mend itself once the faults have ended.
	convergenceLimit = 2 * time.Minute
)

// Config describes a run. The seed chooses whatever is left zero.
type Config struct {
	Seed     uint64
	Nodes    int // at the start
	Replicas int
	Zones    int
	Actions  int
	// Only, if not empty, names the one kind of action that is taken.
	Only string
	// MergeAfter is how long regions are idle before they merge by themselves.
	MergeAfter time.Duration
	// Trace, if not nil, gets a line for each action, message, request and log record.
	Trace io.Writer
	// Tamper, if not nil, is called often on each running node. It lets a test plant a bug.
	Tamper func(*region.Host)
}

// Stats counts what happened in a run, so that a test can tell that runs do what they are meant to.
type Stats map[string]int

// simulation is one run.
type simulation struct {
	config  Config
	loop    *loop
	random  *rand.Rand
	ctx     context.Context // of the process that stands outside the cluster
	network *network
	nodes   []*node // node i has the id i+1
	tables  []*table
	history history
	stats   Stats

	faulty   bool // faults may be caused
	requests int  // that have not ended
}

// Run returns the first invariant that a run breaks, or nil.
func Run(config Config) (Stats, error) {
	random := rand.New(rand.NewPCG(config.Seed, 0))
	config.Replicas = cmp.Or(config.Replicas, pick(random, []int{1, 3, 3, 3, 3, 3, 3, 5}))
	config.Nodes = cmp.Or(config.Nodes, max(3, config.Replicas)+random.IntN(2))
	config.Replicas = min(config.Replicas, config.Nodes-1+config.Nodes%2)
	config.Actions = cmp.Or(config.Actions, 6+random.IntN(14))
	config.MergeAfter = cmp.Or(config.MergeAfter, pick(random, []time.Duration{3 * time.Second, time.Hour, time.Hour}))
	config.Zones = cmp.Or(config.Zones, pick(random, []int{1, 1, 2, 3}))
	s := newSimulation(config)
	return s.stats, s.run(s.play)
}

func newSimulation(config Config) *simulation {
	random := rand.New(rand.NewPCG(config.Seed, 1))
	s := &simulation{config: config, random: random, loop: newLoop(random), history: newHistory(), stats: Stats{}}
	s.network = newNetwork(s)
	return s
}

// run plays a story, and then shuts the nodes down.
func (s *simulation) run(play func()) error {
	outside := s.loop.newProcess()
	s.ctx = task.WithScheduler(context.Background(), outside)
	s.tracef("seed %d: %d nodes, %d replicas, %d zones", s.config.Seed, s.config.Nodes, s.config.Replicas, s.config.Zones)
	if err := s.loop.run(outside, func() { play(); s.shutDown() }); err != nil {
		return fmt.Errorf("seed %d: %w", s.config.Seed, err)
	}
	return nil
}

func (s *simulation) play() {
	for range s.config.Nodes {
		s.addNode()
	}
	if s.createTable(); s.random.IntN(4) > 0 { // the other runs have faults from the cluster's first moment
		s.await("the first table was not created", s.idle)
	}
	s.faulty = true
	clients := task.NewGroup(s.ctx)
	clients.Every(electionTimeout/5, func(context.Context) { s.sendRequest() })
	for range s.config.Actions {
		// Some actions follow closely, so that they meet the middle of what the last one began.
		s.sleep(between(s.random, 0, pick(s.random, []time.Duration{5 * time.Millisecond, 100 * time.Millisecond, 2 * electionTimeout})))
		s.act()
	}
	s.sleep(between(s.random, 0, 2*electionTimeout))
	clients.Close()

	s.endFaults()
	s.await("the cluster did not converge", s.converged)
	s.checkContents()
}

func (s *simulation) shutDown() {
	for _, n := range s.nodes {
		n.crash()
	}
	s.await("the nodes did not close", func() error {
		if s.loop.busy() > 1 {
			return errors.New("some of their goroutines are still running")
		}
		return nil
	})
}

func (s *simulation) idle() error {
	if s.requests > 0 {
		return errors.New("requests are under way")
	}
	return nil
}

// await polls until a condition returns nil, and fails the run if that takes too long.
func (s *simulation) await(failure string, condition func() error) {
	deadline := s.loop.now + convergenceLimit
	for err := condition(); err != nil; err = condition() {
		if s.loop.now > deadline {
			s.failf("%s: %w", failure, err)
		}
		s.sleep(electionTimeout / 4)
	}
}

func (s *simulation) sleep(duration time.Duration) { _ = task.Sleep(s.ctx, duration) } // its context never ends

// failf ends the run after the present step.
func (s *simulation) failf(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	s.tracef("FAILED: %v", err)
	s.loop.fail(fmt.Errorf("at %v: %w", s.loop.now, err))
}

func (s *simulation) tracing() bool { return s.config.Trace != nil }

func (s *simulation) tracef(format string, args ...any) {
	if s.tracing() {
		_, _ = fmt.Fprintf(s.config.Trace, "%11.6f %s\n", s.loop.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

func between(random *rand.Rand, low, high time.Duration) time.Duration {
	return low + time.Duration(random.Int64N(int64(high-low)+1))
}
