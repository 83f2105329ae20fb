package simulation

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// What must hold at every moment, whatever the faults.

// history is what has been seen on the network.
type history struct {
	leaders     map[[2]uint64]uint64            // members, by region and term
	votes       map[[3]uint64]uint64            // members, by region, term and voter
	descriptors map[[2]uint64]region.Descriptor // by region and generation
}

func newHistory() history {
	return history{leaders: map[[2]uint64]uint64{}, votes: map[[3]uint64]uint64{}, descriptors: map[[2]uint64]region.Descriptor{}}
}

// checkMessage holds that a term has one leader, that a member votes once in it, and that only voters campaign.
func (s *simulation) checkMessage(envelope region.Envelope) {
	m := envelope.Message
	switch kind := m.GetType(); {
	case kind == raftpb.MsgApp || kind == raftpb.MsgHeartbeat:
		key := [2]uint64{envelope.Region, m.GetTerm()}
		if leader, found := s.history.leaders[key]; !found {
			s.history.leaders[key] = m.GetFrom()
			s.stats["elections"]++
		} else if leader != m.GetFrom() {
			s.failf("members %d and %d both lead region %d in term %d", leader, m.GetFrom(), envelope.Region, m.GetTerm())
		}
	case kind == raftpb.MsgPreVote:
		d, known := s.history.descriptors[[2]uint64{envelope.Region, envelope.Generation}]
		if known && slices.ContainsFunc(d.Members, func(member region.Member) bool { return member.ID == m.GetFrom() && member.Learner }) {
			s.failf("learner %d of region %d campaigns", m.GetFrom(), envelope.Region)
		}
	case kind == raftpb.MsgVoteResp && !m.GetReject():
		key := [3]uint64{envelope.Region, m.GetTerm(), m.GetFrom()}
		if vote, found := s.history.votes[key]; found && vote != m.GetTo() {
			s.failf("member %d of region %d voted twice in term %d", m.GetFrom(), envelope.Region, m.GetTerm())
		}
		s.history.votes[key] = m.GetTo()
	}
}

// checkAnnouncement holds that all leaders of a region agree on each generation of its keys and members.
func (s *simulation) checkAnnouncement(hint region.Hint) {
	key := [2]uint64{hint.ID, hint.Generation}
	earlier, found := s.history.descriptors[key]
	if !found {
		s.history.descriptors[key] = hint.Descriptor
		s.stats["generations"]++
		s.tracef("region %d is now %+v", hint.ID, hint.Descriptor)
	} else if !reflect.DeepEqual(earlier, hint.Descriptor) {
		s.failf("region %d was %+v, and is also %+v", hint.ID, earlier, hint.Descriptor)
	}
}

// snapshot returns what is known of a table as a request begins.
func (t *table) snapshot() table {
	before := *t
	before.longest = maps.Clone(t.longest)
	return before
}

// checkOutcome holds that a table exists from its creation to its drop, and is never served afterwards.
func (s *simulation) checkOutcome(t *table, before table, err error) {
	switch {
	case err == nil && before.dropped:
		s.failf("%s was served after its drop", t.name)
	case errors.Is(err, model.ErrNotFound) && before.created && !t.dropping:
		s.failf("%s is gone: %w", t.name, err)
	case errors.Is(err, model.ErrCorrupt):
		s.failf("%s is damaged: %w", t.name, err)
	}
}

// checkValue holds that a row is linearizable: an answer has all that was seen before its request began, all answers tell
// one history, and no write that was refused is in it.
func (s *simulation) checkValue(t *table, key, before, value string) {
	switch longest := t.longest[key]; {
	case !strings.HasPrefix(value, before):
		s.failf("an acknowledged write is lost or a read is stale: %s/%s was %q, and then %q", t.name, key, before, value)
	case strings.HasPrefix(value, longest):
		t.longest[key] = value
	case !strings.HasPrefix(longest, value):
		s.failf("%s/%s has two histories, %q and %q", t.name, key, longest, value)
	}
	for _, word := range t.refused {
		if strings.Contains(value, word) {
			s.failf("the write of %s was refused, but %s/%s is %q", word, t.name, key, value)
		}
	}
}
