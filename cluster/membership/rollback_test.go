package membership

import (
	"errors"
	"log/slog"
	"testing"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

type sentEnvelopes struct {
	region.Transport
	all []region.Envelope
}

func (s *sentEnvelopes) Send(_ region.NodeID, envelope region.Envelope) bool {
	s.all = append(s.all, envelope)
	return true
}

type follower struct{ descriptor *region.Descriptor }

func (f follower) Descriptor() *region.Descriptor { return f.descriptor }
func (f follower) Leads() bool                    { return false }

func TestAnOutdatedMemberIsSilentAcrossRestartsAndItsSuccessorIsNot(t *testing.T) {
	identity := newMachines(t).install("a", 0).identity
	descriptor := region.NewDescriptor(7, 2, model.Range{}, []region.NodeID{identity.Get().Node, 2, 3})
	network, delivered := &sentEnvelopes{}, 0
	start := func() *rollbackDetector {
		d := newRollbackDetector(identity, slog.New(slog.DiscardHandler))
		d.network, d.deliver = network, func(region.NodeID, region.Envelope) { delivered++ }
		d.replicas = func() []replica { return []replica{follower{&descriptor}} }
		return d
	}
	message := func(kind raftpb.MessageType, from, to uint64) region.Envelope {
		return region.Envelope{Region: 7, Message: &raftpb.Message{Type: &kind, From: &from, To: &to}}
	}
	if err := start().check(5); err != nil {
		t.Fatal(err)
	}

	d := start()
	d.Send(2, message(raftpb.MsgVote, 1, 2))
	d.receive(2, message(raftpb.MsgVote, 2, 1))
	d.receive(2, message(raftpb.MsgHeartbeat, 2, 1))
	if delivered != 0 || len(network.all) != 1 || network.all[0].Notice != region.NoticeLost {
		t.Fatalf("%d messages reached the outdated member, and it sent %+v", delivered, network.all)
	}

	descriptor.Members[0].ID = 4       // it has been removed and added again
	if err := d.check(6); err != nil { // a peer that had heard a little more
		t.Fatal(err)
	}
	if d.receive(2, message(raftpb.MsgVote, 2, 4)); delivered != 1 {
		t.Error("the new member was kept from voting")
	}
}

func TestWhatIsSplitOrClonedFromAnOutdatedReplicaIsOutdatedToo(t *testing.T) {
	identity := newMachines(t).install("a", 0).identity
	descriptor := region.NewDescriptor(7, 2, model.Range{}, []region.NodeID{identity.Get().Node, 2, 3})
	d := newRollbackDetector(identity, slog.New(slog.DiscardHandler))
	d.replicas = func() []replica { return []replica{follower{&descriptor}} }
	before, after := region.CloneOf(&descriptor, 2, 8, 5), region.CloneOf(&descriptor, 2, 9, 6) // this node is their second member
	if err := errors.Join(d.deriving(7, &before), d.check(5), d.deriving(7, &after)); err != nil {
		t.Fatal(err)
	}
	if restarted := newRollbackDetector(identity, d.logger); restarted.isOutdated(8, 2) || !restarted.isOutdated(9, 2) {
		t.Errorf("the outdated members are %v", identity.Get().Outdated)
	}
}
