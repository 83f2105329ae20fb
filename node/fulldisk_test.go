package node_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

// fillableDisk reports as much free space as a test sets.
type fillableDisk struct {
	vfs.FS
	free atomic.Uint64
}

func (d *fillableDisk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{TotalBytes: 100 << 30, AvailBytes: d.free.Load()}, nil
}

// logBook collects what a node logs.
type logBook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBook) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *logBook) logger() *slog.Logger { return slog.New(slog.NewTextHandler(b, nil)) }

func (b *logBook) await(t *testing.T, words string) {
	t.Helper()
	eventually(t, func() error {
		b.mu.Lock()
		defer b.mu.Unlock()
		if !strings.Contains(b.text.String(), words) {
			return fmt.Errorf("the log lacks %q:\n%s", words, &b.text)
		}
		return nil
	})
}

func TestANodeWithAFullDiskHandsOverItsLeads(t *testing.T) {
	t.Parallel()
	const electionTimeout = 500 * time.Millisecond
	var log logBook
	disk := &fillableDisk{FS: vfs.NewMem()}
	disk.free.Store(50 << 30)
	options := node.Options{Dir: "data", FS: disk, Gossip: "127.0.0.1:0", ElectionTimeout: electionTimeout, Logger: log.logger()}
	filling := nodetest.OpenWith(t, options)
	var other *node.Node
	for range 2 {
		options.FS, options.Join, options.Logger = vfs.NewMem(), []string{filling.GossipAddr()}, nil
		other = nodetest.OpenWith(t, options)
	}
	look := func() (found model.Node) {
		nodes, err := other.Nodes(t.Context())
		must(t, err)
		for _, n := range nodes {
			if n.ID == filling.ID() {
				found = n
			}
		}
		return found
	}
	awaitNode := func(state model.NodeState, leaders int) {
		t.Helper()
		eventually(t, func() error {
			if n := look(); n.State != state || n.Leaders != leaders || n.Regions != 6 {
				return fmt.Errorf("the node is %s and leads %d regions of %d, want %s and %d of 6", n.State, n.Leaders, n.Regions, state, leaders)
			}
			return nil
		})
	}
	keys := rowKeys(0, 6, 1)
	_, err := other.CreateTable(t.Context(), model.Table{Name: "t", Families: []model.Family{{Name: "f"}}}, keys[1:])
	must(t, err)
	awaitNode(model.NodeAlive, 2)

	disk.free.Store(100 << 20)
	for end := time.Now().Add(3 * electionTimeout); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		putRows(t, filling, "t", keys, "v") // none fails, even before the leads have gone
	}
	awaitNode("disk_full", 0)
	log.await(t, "the disk is full")
	elections := filling.Metrics().Raft.Elections
	time.Sleep(3 * electionTimeout) // long enough for the balancer to have acted
	if won := filling.Metrics().Raft.Elections - elections; won > 0 {
		t.Errorf("the full node was given %d leads", won)
	}

	disk.free.Store(50 << 30)
	awaitNode(model.NodeAlive, 2)
	log.await(t, "the disk has room again")
	must(t, other.CheckReplicas(t.Context(), "t"))
}
