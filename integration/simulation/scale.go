package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/model"
)

// Work is what a node does in a second, averaged over a phase.
type Work struct {
	Steps float64 // times that it is woken: by a timer, a message other than a beat, a call or its disk
	Ticks float64 // of single replicas
	Hints float64 // that it is sent by gossip
	Beats float64 // that it is sent
}

// Phase is a stretch of a run at scale.
type Phase struct {
	Name          string
	Mean, Busiest Work // over the nodes; each figure of Busiest may be of another
	Simulated     time.Duration
}

const (
	scaleTables       = 4
	requestsPerSecond = 20 // through each node
)

// RunAtScale starts a cluster in three zones with so many regions for each node. It measures the nodes' work while it is idle, while
// each takes the same load, and while it replaces a node that is lost. It checks the same invariants as Run.
func RunAtScale(nodes, regionsPerNode int) (phases []Phase, err error) {
	s := newSimulation(Config{Seed: 1, Nodes: nodes, Replicas: 3, Zones: 3, MergeAfter: 24 * time.Hour})
	err = s.run(func() {
		for range nodes {
			s.addNode()
		}
		s.sleep(5 * electionTimeout)
		var keys []string
		for i := range nodes * regionsPerNode / scaleTables {
			keys = append(keys, fmt.Sprintf("%06d", i))
		}
		for range scaleTables {
			s.createTableWith(keys[1:], 0)
			s.await("a table was not created", s.idle)
		}
		s.awaitRest(scaleTables * len(keys))

		phases = append(phases, s.measure("idle", func() { s.sleep(30 * electionTimeout) }), s.measure("load", func() { s.load(keys) }))
		phases = append(phases, s.measure("a lost node", func() {
			lost := s.nodes[nodes/2]
			lost.gone = true
			lost.crash()
			s.sleep(2 * electionTimeout)
			s.awaitHealth(scaleTables * len(keys))
		}))
		s.await("the cluster did not converge", s.converged)
		for _, t := range s.tables {
			written := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return t.longest[key] == "" })
			s.awaitSuccess("cannot read "+t.name, func(done func(error)) { s.readRows(t, written[:min(len(written), 100)], done) })
		}
	})
	return phases, err
}

func (s *simulation) awaitHealth(regions int) {
	s.await("the regions did not become healthy", func() error {
		if states := s.servers()[0].services.RegionStates(); states[model.RegionHealthy] != regions+1 { // with the catalog
			return fmt.Errorf("they are %v", states)
		}
		return nil
	})
}

// awaitRest waits until placement has no more moves, and every region has gone to sleep.
func (s *simulation) awaitRest(regions int) {
	s.awaitHealth(regions)
	s.await("the regions did not stop moving", func() error {
		before := s.stats["generations"] + s.stats["elections"]
		if s.sleep(15 * electionTimeout); s.stats["generations"]+s.stats["elections"] != before {
			return errors.New("some have moved")
		}
		return nil
	})
}

// load appends to random rows for ten seconds. Every write must succeed.
func (s *simulation) load(keys []string) {
	begun, written := s.stats["writes begun"], s.stats["writes"]
	clients := task.NewGroup(s.ctx)
	clients.Every(time.Second/time.Duration(requestsPerSecond*len(s.nodes)), func(context.Context) {
		s.appendWord(pick(s.random, s.tables), pick(s.random, keys))
	})
	s.sleep(10 * time.Second)
	clients.Close()
	s.await("the writes did not end", s.idle)
	if begun, written = s.stats["writes begun"]-begun, s.stats["writes"]-written; written != begun {
		s.failf("only %d of %d writes succeeded", written, begun)
	}
}

func (v *server) work() Work {
	return Work{Steps: float64(v.process.steps), Ticks: float64(v.host.Metrics().Ticks), Hints: float64(v.hints), Beats: float64(v.beats)}
}

func (w *Work) figures() []*float64 { return []*float64{&w.Steps, &w.Ticks, &w.Hints, &w.Beats} }

func (s *simulation) measure(name string, play func()) Phase {
	began, before := s.loop.now, map[*server]Work{}
	for _, v := range s.servers() {
		before[v] = v.work()
	}
	play()
	phase, servers := Phase{Name: name, Simulated: s.loop.now - began}, s.servers()
	for _, v := range servers {
		was, is := before[v], v.work()
		for i, figure := range is.figures() {
			rate := (*figure - *was.figures()[i]) / phase.Simulated.Seconds()
			*phase.Mean.figures()[i] += rate / float64(len(servers))
			*phase.Busiest.figures()[i] = max(*phase.Busiest.figures()[i], rate)
		}
	}
	return phase
}
