package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// What must come to hold once the faults have ended.

// endFaults mends the network and the disks. Nodes are started by converged, since some may still be stopping.
func (s *simulation) endFaults() {
	s.tracef("the faults end")
	s.faulty = false
	s.network.heal()
	for _, n := range s.nodes {
		if v := n.server; v != nil {
			v.disk.armed.Store(false)
			v.process.maxIOTime, v.diskFull = usualIOTime, false
		}
	}
}

// converged returns nil once every node has been started or removed, and every table is whole.
func (s *simulation) converged() error {
	var errs []error
	for _, n := range s.nodes {
		if n.start(); n.leaving && s.requests == 0 {
			s.requestRemoval(n)
		}
		if !n.gone && (n.server == nil || n.server.closing) {
			errs = append(errs, fmt.Errorf("%s is down", n))
		}
	}
	errs = append(errs, s.idle())
	byTable := map[uint64][]*region.Replica{}
	for _, v := range s.servers() {
		for _, replica := range v.host.Replicas() {
			byTable[replica.Descriptor().Table] = append(byTable[replica.Descriptor().Table], replica)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(byTable)) {
		errs = append(errs, s.tableConverged(byTable[id]))
	}
	return errors.Join(errs...)
}

// tableConverged returns nil if a table's regions tile its keys, and each has a leader and just the replicas that it should.
func (s *simulation) tableConverged(replicas []*region.Replica) error {
	name := replicas[0].Tree().Schema().Name
	if slices.ContainsFunc(s.tables, func(t *table) bool { return t.name == name && t.dropped }) {
		return fmt.Errorf("the dropped table %s still has replicas", name)
	}
	slices.SortStableFunc(replicas, func(a, b *region.Replica) int {
		return cmp.Compare(a.Descriptor().Range.Start, b.Descriptor().Range.Start)
	})
	for next, want := "", s.config.Replicas; ; replicas = replicas[want:] {
		if len(replicas) == 0 || replicas[0].Descriptor().Range.Start != next {
			return fmt.Errorf("the regions of %s do not tile its keys at %q", name, next)
		}
		d := replicas[0].Descriptor()
		copies := slices.DeleteFunc(slices.Clone(replicas), func(r *region.Replica) bool { return r.Descriptor().ID != d.ID })
		switch {
		case len(copies) != want || len(d.Members) != want || len(d.Voters()) != want:
			return fmt.Errorf("region %d of %s has %d replicas for the members %+v, and should have %d", d.ID, name, len(copies), d.Members, want)
		case slices.ContainsFunc(copies, func(r *region.Replica) bool { return r.Descriptor().Generation != d.Generation }):
			return fmt.Errorf("the replicas of region %d are at different generations", d.ID)
		case s.crowdsAZone(d):
			return fmt.Errorf("region %d could be spread over more zones than those of %v", d.ID, d.Voters())
		case d.Frozen():
			return fmt.Errorf("region %d is frozen", d.ID)
		case !slices.ContainsFunc(copies, (*region.Replica).Leads):
			return fmt.Errorf("region %d has no leader", d.ID)
		}
		if next = d.Range.End; next == "" && len(replicas) == want {
			return nil
		}
	}
}

// crowdsAZone reports whether a voter could go to a node in a zone that would then have fewer than its own has now.
func (s *simulation) crowdsAZone(d *region.Descriptor) bool {
	voters, most := map[string]int{}, 0
	for _, id := range d.Voters() {
		zone := s.nodes[id-1].zone()
		voters[zone]++
		most = max(most, voters[zone])
	}
	return most > 1 && slices.ContainsFunc(s.nodes, func(n *node) bool {
		_, isMember := d.Member(n.id)
		return !isMember && !n.gone && !n.leaving && voters[n.zone()]+1 < most
	})
}

// checkContents reads every row back, and compares the replicas of every region.
func (s *simulation) checkContents() {
	for _, t := range s.tables {
		s.awaitSuccess("cannot read "+t.name, func(done func(error)) { s.readRows(t, rowKeys, done) })
		s.checkConsumer(t)
		s.awaitSuccess("cannot compare the replicas of "+t.name, func(done func(error)) {
			s.request(s.anyServer(), "check "+t.name, func(ctx context.Context, store model.Store) error {
				return store.CheckReplicas(ctx, t.name)
			}, func(err error) {
				if errors.Is(err, model.ErrCorrupt) {
					s.failf("replicas disagree: %w", err)
				}
				done(err)
			})
		})
	}
}

// awaitSuccess repeats a request until it succeeds or finds no table, which checkOutcome judges.
func (s *simulation) awaitSuccess(failure string, request func(done func(error))) {
	outcome := errors.New("it has not answered")
	s.await(failure, func() error {
		if outcome != nil && s.requests == 0 {
			request(func(err error) {
				if outcome = err; errors.Is(err, model.ErrNotFound) {
					outcome = nil
				}
			})
			s.sleep(electionTimeout / 20)
		}
		return outcome
	})
}
