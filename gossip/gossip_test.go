package gossip

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

func start(t *testing.T, id region.NodeID, cluster string, key []byte) *Gossip {
	t.Helper()
	port, err := Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	g, err := Start(Options{
		Port: port, Self: Member{ID: id, Boot: 1, Addr: port.Addr().String()}, Cluster: cluster, Key: key,
		Roster: NewRoster(func(Member) {}), Directory: NewDirectory(),
		Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = g.Close(), port.Close() })
	return g
}

func hint(start, end string, generation, term uint64) region.Hint {
	d := region.NewDescriptor(generation, 2, model.Range{Start: start, End: end}, []region.NodeID{1, 2, 3})
	d.Generation = generation
	return region.Hint{Descriptor: d, Leader: 1, Term: term}
}

func TestALostCandidateDoesNotHideTheLeaderOfAnEarlierTerm(t *testing.T) {
	leader, candidate := hint("", "", 1, 3), hint("", "", 1, 4)
	candidate.Leader = 0
	for _, news := range [][]region.Hint{{leader, candidate}, {candidate, leader}} {
		directory := NewDirectory()
		directory.Learn(news...)
		if known, _ := directory.Table(leader.Table); known[0].Leader != leader.Leader {
			t.Errorf("it knows %+v", known)
		}
	}
}

func TestThousandsOfRegionsReachEveryNode(t *testing.T) {
	const regions = 5000
	nodes := []*Gossip{start(t, 1, "c", nil), start(t, 2, "c", nil), start(t, 3, "c", nil)}
	join := func(g *Gossip) {
		if err := g.Join(nodes[0].options.Self.Addr); err != nil {
			t.Fatal(err)
		}
	}
	join(nodes[1])
	for i, from := 1, ""; i <= regions; i++ {
		to := fmt.Sprintf("%05d", i)
		if i == regions {
			to = ""
		}
		nodes[0].options.Directory.Learn(hint(from, to, uint64(i), 1))
		nodes[0].Announce(hint(from, to, uint64(i), 1))
		from = to
	}
	join(nodes[2]) // it may have missed the announcements
	deadline := time.Now().Add(time.Minute)
	for _, g := range nodes[1:] {
		for hints, whole := g.options.Directory.Table(2); !whole || len(hints) != regions; hints, whole = g.options.Directory.Table(2) {
			if time.Now().After(deadline) {
				t.Fatalf("node %s has %d regions", g.options.Self.ID, len(hints))
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
}

func TestAnotherClusterOrKeyIsNotHeard(t *testing.T) {
	key := []byte("0123456789abcdef0123456789abcdef")
	first := start(t, 1, "c", key)
	for name, stranger := range map[string]*Gossip{"cluster": start(t, 2, "other", key), "key": start(t, 3, "c", nil)} {
		if stranger.Join(first.options.Self.Addr) == nil {
			t.Errorf("a node with another %s joined", name)
		}
	}
	if members := first.options.Roster.Members(); len(members) != 1 {
		t.Errorf("members: %v", members)
	}
}

func TestTheDirectoryKeepsTheLatestInAnyOrder(t *testing.T) {
	d := NewDirectory()
	d.Learn(hint("m", "", 2, 1), hint("", "", 1, 9))
	if _, whole := d.Table(2); whole {
		t.Error("overlapping hints count as whole")
	}
	if found, _ := d.Find(2, region.SeekKey{Key: "x"}); found.Range.Start != "m" {
		t.Errorf("x is in %s", found.Range)
	}
	d.Learn(hint("", "m", 2, 3), hint("", "m", 2, 2), hint("", "", 1, 9))
	found, _ := d.Find(2, region.SeekKey{Key: "m", Before: true})
	if _, whole := d.Table(2); !whole || found.Term != 3 {
		t.Errorf("whole is %v, and the left half is %+v", whole, found)
	}
	d.Drop(2)
	d.Learn(hint("", "", 5, 5))
	if len(d.All()) != 0 {
		t.Error("a dropped table came back")
	}
}

func TestSharesFollowTheHints(t *testing.T) {
	d := NewDirectory()
	hint := func(table uint64, term uint64, nodes ...region.NodeID) region.Hint {
		return region.Hint{Descriptor: region.NewDescriptor(table+1, table, model.Range{}, nodes), Leader: nodes[0], Term: term}
	}
	d.Learn(hint(2, 1, 1, 2), hint(4, 1, 1, 2), hint(6, 2, 2, 1))
	d.Learn(hint(2, 2, 3, 2), hint(6, 1, 3))
	d.Drop(4)
	for node, want := range map[region.NodeID]Share{1: {Held: 1}, 2: {Held: 2, Led: 1}, 3: {Held: 1, Led: 1}} {
		if got := d.Share(node); got != want {
			t.Errorf("node %d has %+v, want %+v", node, got, want)
		}
	}
}
