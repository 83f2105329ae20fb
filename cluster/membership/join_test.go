package membership

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
	"github.com/tartandb/tartan/region/raftlog"
)

// machines is a network of joiners, by address. A test takes their attempts one at a time, in any order.
type machines struct {
	t       *testing.T
	joiners map[string]*joiner
	down    map[string]bool
}

func newMachines(t *testing.T) *machines {
	return &machines{t: t, joiners: map[string]*joiner{}, down: map[string]bool{}}
}

// install puts a node with an empty directory at an address.
func (m *machines) install(addr string, expect int, seeds ...string) *joiner {
	store, err := raftlog.Open(raftlog.Options{FS: vfs.NewMem(), Dir: "/", WitnessPath: "/witness", SegmentBytes: 64 << 10, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		m.t.Fatal(err)
	}
	m.t.Cleanup(func() { _ = store.Close() })
	identity, _ := OpenIdentity(store, version.Supported())
	m.joiners[addr] = &joiner{
		identity: identity, caller: m, logger: slog.New(slog.DiscardHandler), timeout: time.Hour, anyPort: true, expect: expect, seeds: seeds,
		self: gossip.Member{ID: identity.Get().Node, Boot: 1, Addr: addr}, process: rand.Uint64(), began: time.Now(), rebuffs: map[string]int{},
		ownAddr: func(other string) bool { return other == addr },
	}
	return m.joiners[addr]
}

func (m *machines) Hello(_ context.Context, addr string) (peer.Greeting, error) {
	j := m.joiners[addr]
	if j == nil || m.down[addr] {
		return peer.Greeting{}, model.ErrUnavailable
	}
	id := j.identity.Get()
	greeting := peer.Greeting{Node: id.Node, Process: j.process, Cluster: id.Cluster, Version: id.Version, Member: j.self}
	if id.Cluster == "" {
		greeting.Founder = region.NodeID(j.founder.Load())
	}
	return greeting, nil
}

func (m *machines) Join(context.Context, string, string, gossip.Member) (peer.Admission, error) {
	return peer.Admission{Version: version.Newest}, nil
}

func TestNoOrderOfStartsOutagesAndOneWipeMakesTwoClusters(t *testing.T) {
	addrs := []string{"a", "b", "c", "d"} // the last has the same command line, though it is not among the seeds
	for seed := range uint64(200) {
		random, m, clusters := rand.New(rand.NewPCG(seed, 0)), newMachines(t), map[string]bool{}
		attempt := func(addr string) {
			if j := m.joiners[addr]; !m.down[addr] && j.identity.Get().Cluster == "" && j.enter(t.Context()) == nil {
				clusters[j.identity.Get().Cluster] = true
			}
		}
		for _, addr := range addrs {
			m.install(addr, 3, addrs[:3]...)
		}
		for step, wipeAt := 0, random.IntN(40); step < 40; step++ {
			addr := addrs[random.IntN(len(addrs))]
			// A cluster that loses its founder before any other seed has joined has lost all its members.
			if step == wipeAt && (len(clusters) == 0 || addr != "a" || m.joiners["b"].identity.Get().Joined) {
				m.install(addr, 3, addrs[:3]...)
			}
			m.down[addr] = random.IntN(4) == 0
			attempt(addr)
		}
		clear(m.down)
		for range 4 {
			for _, addr := range addrs {
				attempt(addr)
			}
		}
		for _, j := range m.joiners {
			if len(clusters) != 1 || !clusters[j.identity.Get().Cluster] {
				t.Fatalf("seed %d: the clusters are %v, and %s is in %q", seed, clusters, j.self.Addr, j.identity.Get().Cluster)
			}
		}
	}
}

func TestAFounderNeedNotReachItsOwnAddress(t *testing.T) {
	m := newMachines(t)
	j := m.install("a", 1, "a")
	m.down["a"] = true
	if errors.As(j.enter(t.Context()), new(waiting)) {
		if err := j.enter(t.Context()); err != nil { // it has named itself by now
			t.Fatal(err)
		}
	}
	if !j.identity.Get().Founding {
		t.Error("it has not founded a cluster")
	}
}

func TestANewNodeSaysWhyItCannotJoin(t *testing.T) {
	m := newMachines(t)
	m.install("empty", 0, "new")
	for _, addr := range []string{"one", "other"} {
		if err := m.install(addr, 0).enter(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	for seeds, want := range map[string]string{"empty": "--bootstrap-expect", "one,other": "addresses of only one", "nobody": "cannot join nobody"} {
		j := m.install("new", 0, strings.Split(seeds, ",")...)
		j.began = time.Time{}
		if err := j.enter(t.Context()); errors.As(err, new(waiting)) || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("joining %s returned %v", seeds, err)
		}
	}
}

func TestANodeAdvertisesTheAddressFromWhichItReachesItsSeeds(t *testing.T) {
	if ip := sourceIP([]string{"no port", "127.0.0.1:7946"}); ip.String() != "127.0.0.1" || sourceIP(nil) != nil {
		t.Errorf("the address is %s", ip)
	}
}
