package region

import (
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
)

// status is who a replica is, and what any goroutine may know of it without a lock. All its parts share it.
type status struct {
	region uint64
	node   NodeID
	member uint64 // 0 if the descriptor had dropped this replica when it was loaded
	logger *slog.Logger

	descriptor atomic.Pointer[Descriptor] // changed only by applying an entry
	leader     atomic.Uint64              // a NodeID
	current    atomic.Bool                // this replica leads, and has applied all of earlier terms
	// soleLeader is set while this replica leads, is the only voter, and has applied all of earlier terms. Its tree is
	// then current, so a read needs no lock and no round of messages.
	soleLeader atomic.Bool
	damaged    atomic.Bool
}

func newStatus(node NodeID, d *Descriptor, logger *slog.Logger) *status {
	member, _ := d.Member(node)
	s := &status{region: d.ID, node: node, member: member.ID, logger: logger}
	s.descriptor.Store(d)
	return s
}

// Descriptor returns the replica's current descriptor, which must not be modified.
func (s *status) Descriptor() *Descriptor { return s.descriptor.Load() }

// Leader returns the node that this replica believes to lead the region, or 0.
func (s *status) Leader() NodeID { return NodeID(s.leader.Load()) }

// Leads reports whether this replica believes that it leads the region.
func (s *status) Leads() bool { return s.Leader() == s.node }

// RemovedFrom reports whether a descriptor from one of the region's members shows that this replica has been removed.
func (s *status) RemovedFrom(d *Descriptor) bool {
	if s.member == 0 { // it restarted after applying its own removal
		return d.ID == s.region && d.Generation >= s.Descriptor().Generation
	}
	return d.ID == s.region && d.hasRemoved(s.member)
}

// lastOwnMember returns an id that is at least this replica's, and below that of any later member on this node.
func (s *status) lastOwnMember() uint64 {
	if s.member != 0 {
		return s.member
	}
	return s.Descriptor().LastMember
}

func (s *status) noteLead(current bool) {
	s.current.Store(current)
	s.soleLeader.Store(current && s.soleVoter())
}

// involves reports whether one of some nodes holds or leads the region.
func (s *status) involves(nodes []NodeID) bool {
	return slices.ContainsFunc(nodes, func(node NodeID) bool {
		_, isMember := s.Descriptor().Member(node)
		return isMember || node == s.Leader()
	})
}

func (s *status) soleVoter() bool { return s.Descriptor().SoleVoter(s.node) }

func (s *status) refuse(reason string) error { return &Refusal{Region: s.region, Reason: reason} }

// refuseIfMoved turns the tree's word that keys are elsewhere into a Refusal.
func (s *status) refuseIfMoved(err error) error {
	if err != nil && errors.Is(err, lsm.ErrMoved) {
		return s.refuse(reasonMoved)
	}
	return err
}

// markDamaged makes the replica give up leading and ask to be replaced. It keeps voting until then.
func (s *status) markDamaged(cause error) {
	if !s.damaged.Swap(true) {
		s.logger.Error("a replica is damaged", "error", cause)
	}
}

// retryElsewhere turns a replica's own fault into ErrUnavailable when other voters can take over.
func (s *status) retryElsewhere(cause error) error {
	if s.soleVoter() {
		return cause
	}
	return model.ErrUnavailable.Errorf("region %d is failing on node %s: %w", s.region, s.node, cause)
}
