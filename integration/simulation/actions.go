package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// action is something that befalls a cluster, or that its operator does. It is given a server that is up.
type action struct {
	name   string
	weight int
	take   func(*simulation, *server)
}

var actions = []action{
	{"lose power", 3, func(_ *simulation, v *server) { v.crash() }},
	{"lose power in the next sync", 4, (*simulation).armDisk},
	{"kill", 2, func(_ *simulation, v *server) { endpoint{v}.disconnect(); v.crash() }},
	{"stop", 2, func(_ *simulation, v *server) { v.stop() }},
	{"lose for good", 2, (*simulation).loseForGood},
	{"start the nodes that are down", 8, (*simulation).startAll},
	{"pause", 2, func(s *simulation, v *server) {
		v.process.pausedUntil = s.loop.now + between(s.random, 0, 3*electionTimeout)
	}},
	{"slow down the disk", 2, func(s *simulation, v *server) { v.process.maxIOTime = between(s.random, 0, electionTimeout/2) }},
	{"fill or empty the disk", 2, func(_ *simulation, v *server) { v.diskFull = !v.diskFull }},

	{"isolate", 3, (*simulation).isolate},
	{"cut random links", 3, (*simulation).cutLinks},
	{"lose messages", 2, func(s *simulation, _ *server) { s.network.lossPercent = s.random.IntN(30) }},
	{"delay messages", 2, func(s *simulation, _ *server) { s.network.maxDelay = between(s.random, usualDelay, electionTimeout/3) }},
	{"heal the network", 6, func(s *simulation, _ *server) { s.network.heal() }},

	{"split", 5, (*simulation).split},
	{"merge", 7, (*simulation).merge},
	{"move a region", 8, (*simulation).moveRegion},
	{"move a lead", 2, (*simulation).moveLead},
	{"truncate the logs", 2, (*simulation).truncateLogs},
	{"add a node", 2, func(s *simulation, _ *server) { s.addNode() }},
	{"remove a node", 3, (*simulation).removeNode},
	{"create a table", 2, func(s *simulation, _ *server) { s.createTable() }},
	{"clone a table", 2, (*simulation).cloneTable},
	{"drop a table", 2, func(s *simulation, _ *server) { s.dropTable() }},
}

func (s *simulation) act() {
	v := s.anyServer()
	if v == nil {
		s.startAll(nil)
		return
	}
	var chosen action
	total := 0
	for _, a := range actions { // each replaces the choice so far in proportion to its weight
		if s.config.Only != "" && a.name != s.config.Only {
			continue
		}
		if total += a.weight; s.random.IntN(total) < a.weight {
			chosen = a
		}
	}
	s.tracef("ACTION at %s: %s", v, chosen.name)
	chosen.take(s, v)
}

// ambush sometimes strikes a leader as it tells the first follower that a change of members or a step of a merge has
// committed, so that some members apply the change and others do not. That moment is too short for actions at random times to find.
func (s *simulation) ambush(v *server, envelope region.Envelope) {
	m := envelope.Message
	for _, entry := range m.Entries {
		if (entry.GetType() == raftpb.EntryConfChange || isMergeStep(entry)) && entry.GetIndex() > m.GetCommit() {
			v.changing[envelope.Region] = entry.GetIndex()
		}
	}
	if index := v.changing[envelope.Region]; index == 0 || m.GetCommit() < index {
		return
	}
	if delete(v.changing, envelope.Region); !s.faulty || s.random.IntN(6) > 0 {
		return
	}
	strike := pick(s.random, []func(*server){s.cutLinks, s.isolate, s.loseForGood, s.loseForGood, func(v *server) { v.crash() }})
	v.process.after(0, func() {
		if s.faulty && v.server == v {
			s.tracef("AMBUSH at %s", v)
			strike(v)
		}
	})
}

func isMergeStep(entry *raftpb.Entry) bool {
	return len(entry.Data) > 0 && slices.Contains([]region.MergeStep{region.StepFreeze, region.StepMerge}, region.MergeStep(entry.Data[0]))
}

func (s *simulation) armDisk(v *server) {
	v.disk.keepsUnsynced = s.random.IntN(3) == 0
	v.disk.armed.Store(true)
}

func (s *simulation) startAll(*server) {
	for _, n := range s.nodes {
		n.start()
	}
}

// hasSpare reports whether enough nodes would stay for every replica, if one more went.
func (s *simulation) hasSpare() bool {
	staying := slices.DeleteFunc(slices.Clone(s.nodes), func(n *node) bool { return n.leaving || n.gone })
	return len(staying) > s.config.Replicas
}

// loseForGood destroys one node, at a moment when the cluster promises to outlive that: every region has three voters.
func (s *simulation) loseForGood(v *server) {
	if !s.hasSpare() || s.stats["nodes lost"] > 0 || len(s.servers()) < len(s.nodes) ||
		slices.ContainsFunc(s.tables, func(t *table) bool { return !t.created }) {
		return
	}
	for _, other := range s.servers() {
		if slices.ContainsFunc(other.host.Replicas(), func(r *region.Replica) bool { return len(r.Descriptor().Voters()) < 3 }) {
			return
		}
	}
	s.stats["nodes lost"]++
	v.gone, v.leaving = true, true
	v.crash()
}

func (s *simulation) isolate(v *server) {
	for _, other := range s.nodes {
		s.network.cut[[2]region.NodeID{v.id, other.id}] = true
		s.network.cut[[2]region.NodeID{other.id, v.id}] = true
	}
}

// cutLinks cuts each direction by itself, so some nodes hear others that cannot hear them.
func (s *simulation) cutLinks(*server) {
	for _, from := range s.nodes {
		for _, to := range s.nodes {
			s.network.cut[[2]region.NodeID{from.id, to.id}] = s.random.IntN(3) == 0
		}
	}
}

func (s *simulation) split(v *server) {
	t, key := s.anyTable(), string(rune('c'+s.random.IntN(6)))
	s.request(v, "split "+t.name+" at "+key, func(ctx context.Context, store model.Store) error {
		return store.Split(ctx, t.name, key)
	}, func(err error) { s.count("splits", err) })
}

func (s *simulation) merge(v *server) {
	t := s.anyTable()
	s.request(v, "merge in "+t.name, func(ctx context.Context, store model.Store) error {
		regions, err := store.Leaders(ctx, t.name)
		if err != nil || len(regions) < 2 {
			return errors.Join(err, errors.New("it has no boundary"))
		}
		return store.Merge(ctx, t.name, pick(s.random, regions[1:]).Range.Start)
	}, func(err error) { s.count("merges", err) })
}

// onLeader runs a call on a replica that a server leads, if there is one.
func (s *simulation) onLeader(v *server, name string, call func(context.Context, *region.Replica) error) {
	led := slices.DeleteFunc(slices.Clone(v.host.Replicas()), func(r *region.Replica) bool { return !r.Leads() })
	if len(led) > 0 {
		replica := pick(s.random, led)
		s.request(v, fmt.Sprintf("%s of region %d", name, replica.Descriptor().ID), func(ctx context.Context, _ model.Store) error {
			return call(ctx, replica)
		}, func(err error) { s.count(name, err) })
	}
}

// moveRegion gives a region a voter too many, as a second planner might. Placement then removes one.
func (s *simulation) moveRegion(v *server) {
	s.onLeader(v, "added voters", func(ctx context.Context, replica *region.Replica) error {
		d := replica.Descriptor()
		others := slices.DeleteFunc(slices.Clone(s.nodes), func(n *node) bool {
			_, isMember := d.Member(n.id)
			return isMember || n.leaving || n.gone
		})
		if len(others) == 0 {
			return errors.New("every node is a member")
		}
		to := pick(s.random, others).id
		if err := replica.ChangeMembers(ctx, region.Change{Kind: region.AddLearner, Node: to, Generation: d.Generation}); err != nil {
			return err
		}
		return replica.ChangeMembers(ctx, region.Change{Kind: region.Promote, Node: to, Generation: d.Generation + 1})
	})
}

func (s *simulation) moveLead(v *server) {
	s.onLeader(v, "moved leads", func(ctx context.Context, replica *region.Replica) error {
		return replica.TransferLead(ctx, pick(s.random, replica.Descriptor().Voters()))
	})
}

// truncateLogs flushes, and then lets minutes pass at once, so that a member which lags comes to need a snapshot.
func (s *simulation) truncateLogs(*server) {
	for _, v := range s.servers() {
		for _, replica := range v.host.Replicas() {
			v.process.after(0, replica.Tree().StartFlush)
		}
	}
	s.sleep(electionTimeout / 4)
	s.loop.now += 6 * time.Minute
}

func (s *simulation) removeNode(*server) {
	if n := pick(s.random, s.nodes); s.hasSpare() && !n.gone {
		n.leaving = true
		s.requestRemoval(n)
	}
}

// requestRemoval turns a node off for good once the cluster says that it may.
func (s *simulation) requestRemoval(n *node) {
	v := s.anyServer()
	s.request(v, "remove "+n.String(), func(ctx context.Context, store model.Store) error {
		return store.RemoveNode(ctx, n.id.String())
	}, func(err error) {
		if s.count("nodes removed", err) || v.roster.Removed(n.id) {
			n.gone, n.leaving = true, false
			n.crash()
		}
	})
}
