package region

import (
	"context"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"go.etcd.io/raft/v3/raftpb"
	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region/raftlog"
)

// wire is the Transport of a node that has one peer.
type wire struct {
	from NodeID
	to   atomic.Pointer[Host]
}

func (w *wire) Send(_ NodeID, envelope Envelope) bool {
	go w.to.Load().Receive(w.from, envelope)
	return true
}

func (w *wire) SendSnapshot(context.Context, NodeID, []byte, io.WriterTo) error {
	return model.ErrUnavailable
}

func openHost(t *testing.T, network *wire, stage func(*raftlog.Batch)) *Host {
	store := openStore(t)
	batch := store.NewBatch()
	stage(batch)
	must(t, batch.Commit())
	host, err := Open(Options{
		Node: network.from, Store: store, Engine: openEngine(t), Transport: network, ElectionTimeout: 20 * time.Millisecond,
		SnapshotRate: rate.NewLimiter(rate.Inf, 1), Now: time.Now, Logger: discard, Announce: func(Hint) {},
	})
	must(t, err)
	t.Cleanup(host.Close)
	return host
}

// Node 1 led, committed the removal of node 2 at index 2, and lost power. Only node 2 knows that the entry is committed.
func TestARegionOutlivesALeaderThatForgotARemoval(t *testing.T) {
	before := NewDescriptor(3, 2, model.Range{}, []NodeID{1, 2})
	removal := Change{Kind: Remove, Node: 2, Generation: before.Generation}
	after, _, _ := removal.applyTo(before)
	change, err := proto.Marshal(&raftpb.ConfChange{Context: commandData(command{Change: &removal})})
	must(t, err)
	entries := []*raftpb.Entry{
		{Index: new(uint64(2)), Term: new(uint64(1)), Type: raftpb.EntryConfChange.Enum(), Data: change},
		{Index: new(uint64(3)), Term: new(uint64(1))},
	}
	manifest := func(d Descriptor, index uint64) lsm.Manifest {
		return lsm.Manifest{Schema: testSchema(t), Index: index, Meta: mustJSON(d)}
	}
	for name, stageRemoved := range map[string]func(*raftlog.Batch){
		"node 2 has flushed": func(batch *raftlog.Batch) { stageNewReplica(batch, 3, manifest(after, 2), 1) },
		"node 2 has the longer log": func(batch *raftlog.Batch) {
			stageNewReplica(batch, 3, manifest(before, 1), 1)
			batch.Append(3, entries)
			batch.SetHardState(3, raftlog.HardState{Term: 1, Commit: 2})
		},
	} {
		t.Run(name, func(t *testing.T) {
			out, back := &wire{from: 1}, &wire{from: 2}
			staying := openHost(t, out, func(batch *raftlog.Batch) {
				stageNewReplica(batch, 3, manifest(before, 1), 1)
				batch.Append(3, entries[:1])
			})
			removed := openHost(t, back, stageRemoved)
			out.to.Store(removed)
			back.to.Store(staying)
			removed.Start()
			for len(removed.Replicas()[0].Descriptor().Members) > 1 {
				time.Sleep(time.Millisecond)
			}
			staying.Start()
			for deadline := time.Now().Add(20 * time.Second); !staying.Replicas()[0].Leads(); time.Sleep(time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatal("the only member left does not lead")
				}
			}
		})
	}
}

// A drop reaches the nodes at different moments, so a leader may still call a replica that has gone with its table.
func TestAReplicaOfADroppedTableIsNotReportedLost(t *testing.T) {
	host := openHost(t, &wire{from: 1}, func(*raftlog.Batch) {})
	must(t, host.Bootstrap(testSchema(t), []Descriptor{NewDescriptor(3, 2, model.Range{}, []NodeID{2, 1}), NewDescriptor(5, 4, model.Range{}, []NodeID{2, 1})}))
	dropped, removed := host.TableReplicas(2)[0], host.TableReplicas(4)[0]
	must(t, host.DropTable(2))
	must(t, host.Destroy(removed))
	for replica, want := range map[*Replica]Notice{dropped: NoticeNone, removed: NoticeLost} {
		if got := host.absence(replica.region, replica.member); got != want {
			t.Errorf("the notice for region %d is %d, want %d", replica.region, got, want)
		}
	}
}
