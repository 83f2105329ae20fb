package node_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

// threeNodes returns a cluster with the table "t", and the index of the node that leads its first region.
func threeNodes(t *testing.T, options node.Options, splits ...string) (c *testCluster, leader int) {
	t.Parallel()
	c = newTestCluster(t, 3, options)
	c.formed()
	createTable(t, c.node(1), "t", splits...)
	return c, c.index(c.settle("t", 3)[0].Leader)
}

func TestAnyNodeServesAndAKilledOneCatchesUp(t *testing.T) {
	c, leader := threeNodes(t, node.Options{Secret: []byte("sixteen bytes at least")}, rowKey(100), rowKey(200))
	putRows(t, c.node(0), "t", rowKeys(0, 300, 2), "v")
	c.kill(leader)
	putRows(t, c.live()[0], "t", rowKeys(1, 300, 2), "v")
	must(t, c.live()[1].Split(t.Context(), "t", rowKey(50)))
	c.restart(leader)
	c.formed()
	for _, n := range c.live() {
		wantKeys(t, n, "t", model.Read{}, rowKeys(0, 300, 1))
	}
	must(t, c.node(leader).CheckReplicas(t.Context(), "t"))
}

func TestWithoutAQuorumRequestsSayWhy(t *testing.T) {
	c, leader := threeNodes(t, node.Options{})
	putRows(t, c.node(leader), "t", []string{"a"}, "v")
	c.kill((leader + 1) % 3)
	c.kill((leader + 2) % 3)
	eventually(t, func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		_, err := c.node(leader).Read(ctx, "t", model.Read{}, func(model.Row) error { return nil })
		if err == nil {
			t.Fatal("a lone replica answered a read")
		}
		if model.CodeOf(err) != model.ErrUnavailable || !strings.Contains(err.Error(), "no quorum: 1 of its 3") {
			return err
		}
		return nil
	})
	c.restart((leader + 1) % 3)
	wantKeys(t, c.node(leader), "t", model.Read{}, []string{"a"})
}

// spread returns an error unless each node has within a fifth of an even share of the replicas.
func spread(regions []model.Region, nodes int) error {
	held := map[string]int{}
	for _, r := range regions {
		for _, id := range r.Replicas {
			held[id]++
		}
	}
	even := float64(3*len(regions)) / float64(nodes)
	for _, count := range held {
		if len(held) != nodes || float64(count) < 0.8*even || float64(count) > 1.2*even {
			return fmt.Errorf("replicas by node: %v", held)
		}
	}
	return nil
}

func TestAClusterGrowsAndShrinksUnderReads(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, 1, node.Options{})
	first, keys := c.node(0), rowKeys(0, 1500, 1)
	createTable(t, first, "t", rowKeys(100, 1500, 100)...)
	putRows(t, first, "t", keys, "2")
	ctx, stop := context.WithCancel(t.Context())
	reader := make(chan error, 1)
	go func() {
		var err error
		for ; err == nil && ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			var got []string
			if got, err = readKeys(t, first, "t", model.Read{}); err == nil && !slices.Equal(got, keys) {
				err = fmt.Errorf("a scan returned %d rows", len(got))
			}
			if err == nil {
				_, err = first.Query(t.Context(), model.Query{SQL: "SELECT sum(q) FROM t"}, func(batch model.QueryBatch) error {
					if sum := batch.Rows[0][0].Text; sum != "3000" {
						return fmt.Errorf("a query returned %s", sum)
					}
					return nil
				})
			}
		}
		reader <- err
	}()
	for range 4 {
		c.add()
	}
	eventually(t, func() error { return spread(c.settle("t", 3), 5) })
	for _, i := range []int{1, 3} {
		must(t, c.node(2).RemoveNode(t.Context(), c.members[i].id))
		eventually(t, func() error {
			if err := c.node(i).Ready(t.Context()); err == nil || !strings.Contains(err.Error(), "has been removed") {
				return fmt.Errorf("a removed node's readiness is %v", err) //nolint:errorlint // it may be nil
			}
			return nil
		})
		c.kill(i)
	}
	must(t, spread(c.settle("t", 3), 3))
	wantCode(t, first.RemoveNode(t.Context(), c.members[2].id), model.ErrFailedPrecondition, "add a node first")
	stop()
	must(t, <-reader)
	must(t, first.CheckReplicas(t.Context(), "t"))
	if nodes, _ := first.Nodes(t.Context()); len(nodes) != 3 {
		t.Fatalf("nodes: %+v", nodes)
	}
}

func TestANodeThatStaysDeadIsReplaced(t *testing.T) {
	c, leader := threeNodes(t, node.Options{DeadAfter: 500 * time.Millisecond}, "m")
	putRows(t, c.node(0), "t", []string{"a", "z"}, "v")
	c.kill(leader)
	spare := c.add()
	c.settle("t", 3)
	wantKeys(t, c.node(spare), "t", model.Read{}, []string{"a", "z"})
	c.restart(leader) // its old replicas must not disturb the regions
	c.formed()
	putRows(t, c.node(leader), "t", []string{"b"}, "v")
	must(t, c.node(spare).CheckReplicas(t.Context(), "t"))
}

func TestATableDroppedWhileANodeIsDownLeavesItsDisk(t *testing.T) {
	c, _ := threeNodes(t, node.Options{})
	putRows(t, c.node(0), "t", []string{"a"}, "v")
	must(t, c.node(0).CheckReplicas(t.Context(), "t")) // every replica has applied the write
	must(t, c.node(0).Flush(t.Context(), "t"))
	c.kill(2)
	if len(tableFiles(t, c.members[2].disk)) == 0 {
		t.Fatal("the flush wrote no file")
	}
	must(t, c.node(0).DropTable(t.Context(), "t"))
	c.restart(2)
	eventually(t, func() error {
		if replicas := c.node(2).Metrics().Raft.Replicas; replicas != 1 {
			return fmt.Errorf("%d replicas remain", replicas)
		}
		return nil
	})
	_, err := readKeys(t, c.node(2), "t", model.Read{})
	wantCode(t, err, model.ErrNotFound, `no table "t"`)
}

func tableFiles(t *testing.T, disk vfs.FS) []string {
	files, err := disk.List("data/sstables")
	must(t, err)
	slices.Sort(files)
	return files
}

func TestADamagedReplicaIsRebuiltFromItsPeers(t *testing.T) {
	c, leader := threeNodes(t, node.Options{})
	disk, keys := c.members[leader].disk, rowKeys(0, 500, 1)
	putRows(t, c.node(0), "t", keys, "v")
	must(t, c.node(0).CheckReplicas(t.Context(), "t"))
	before := tableFiles(t, disk)
	must(t, c.node(0).Flush(t.Context(), "t"))
	c.kill(leader)
	for _, name := range tableFiles(t, disk) {
		if !slices.Contains(before, name) {
			data, err := c.members[leader].disk.UnsafeGetFileDataBuffer("data/sstables/" + name)
			must(t, err)
			data[10] ^= 1
		}
	}
	c.restart(leader)
	c.formed()
	wantCode(t, c.node(leader).CheckReplicas(t.Context(), "t"), model.ErrCorrupt, ".sst")
	eventually(t, func() error {
		if c.node(leader).Metrics().Raft.SnapshotsReceived == 0 {
			return fmt.Errorf("no snapshot yet")
		}
		return nil
	})
	c.settle("t", 3)
	must(t, c.node(leader).CheckReplicas(t.Context(), "t"))
	wantKeys(t, c.node(leader), "t", model.Read{}, keys)
}

func TestANodeWithAWrongClockDoesNotExpireData(t *testing.T) {
	c, leader := threeNodes(t, node.Options{})
	_, err := c.node(0).AlterTable(t.Context(), "t", model.Alteration{Families: []model.FamilyChange{{Name: "f", TTL: new(time.Hour)}}})
	must(t, err)
	putRows(t, c.node(0), "t", []string{"a"}, "v")
	c.mu.Lock()
	c.members[leader].skew = 48 * time.Hour
	c.mu.Unlock()
	putRows(t, c.node(leader), "t", []string{"b"}, "v")
	wantKeys(t, c.node(leader), "t", model.Read{}, []string{"a", "b"})
}

func TestIdleRegionsSleepAndStillFailOver(t *testing.T) {
	c, leader := threeNodes(t, node.Options{}, rowKeys(1, 50, 1)...)
	eventually(t, func() error {
		if raft := c.node(leader).Metrics().Raft; raft.Sleeping < 50 {
			return fmt.Errorf("%d of %d replicas sleep", raft.Sleeping, raft.Replicas)
		}
		return nil
	})
	c.isolate(leader)
	wantKeys(t, c.node((leader+1)%3), "t", model.Read{}, nil) // a write sent to the silent node would have an unknown outcome
	putRows(t, c.node((leader+1)%3), "t", rowKeys(0, 50, 1), "v")
}

func TestStrangersCannotJoin(t *testing.T) {
	t.Parallel()
	secret := []byte("sixteen bytes at least")
	first := nodetest.OpenWith(t, node.Options{Gossip: "127.0.0.1:0", Secret: secret})
	joining := func(dir string, secret []byte) error {
		n, err := node.Open(node.Options{Dir: dir, Gossip: "127.0.0.1:0", Join: []string{first.GossipAddr()}, Secret: secret})
		if err == nil {
			err = n.Close()
		}
		return err
	}
	wantCode(t, joining(t.TempDir(), nil), model.ErrUnauthenticated, "secret")
	wantCode(t, joining(t.TempDir(), []byte("another secret altogether")), model.ErrUnauthenticated, "secret")
	other := t.TempDir()
	must(t, nodetest.OpenWith(t, node.Options{Dir: other}).Close())
	wantCode(t, joining(other, secret), model.ErrFailedPrecondition, "belongs to cluster")
	if nodes, _ := first.Nodes(t.Context()); len(nodes) != 1 {
		t.Fatalf("nodes: %+v", nodes)
	}

	member := t.TempDir()
	must(t, joining(member, secret))
	_, err := node.Open(node.Options{Dir: member})
	wantCode(t, err, model.ErrFailedPrecondition, "member of a cluster")
	_, err = node.Open(node.Options{Dir: t.TempDir(), Gossip: "0.0.0.0:0"})
	wantCode(t, err, model.ErrInvalid, "needs a secret")
}

func TestRecoverAfterLosingAMajority(t *testing.T) {
	t.Parallel()
	options := node.Options{Dir: t.TempDir(), Gossip: "127.0.0.1:0", ElectionTimeout: 500 * time.Millisecond}
	survivor := nodetest.OpenWith(t, options)
	c := newTestCluster(t, 0, node.Options{})
	c.members = []*testMember{{disk: vfs.NewCrashableMem()}, {disk: vfs.NewCrashableMem()}}
	for i := range c.members {
		must(t, c.open(i, "127.0.0.1:0", []string{survivor.GossipAddr()}))
	}
	eventually(t, func() error {
		if voters := survivor.CatalogVoters(); voters != 3 {
			return fmt.Errorf("the catalog has %d voters", voters)
		}
		return nil
	})
	createTable(t, survivor, "t", "m")
	putRows(t, survivor, "t", []string{"a", "z"}, "v")
	must(t, survivor.CheckReplicas(t.Context(), "t"))
	c.kill(0)
	c.kill(1)
	must(t, survivor.Close())

	must(t, node.Recover(options.Dir))
	alone := nodetest.OpenWith(t, node.Options{Dir: options.Dir})
	putRows(t, alone, "t", []string{"b"}, "v")
	wantKeys(t, alone, "t", model.Read{}, []string{"a", "b", "z"})
}

func TestAReplicaThatWasNeverCreatedStillMakesAMajority(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, 3, node.Options{})
	c.formed()
	c.kill(1)
	createTable(t, c.node(0), "t")
	putRows(t, c.node(0), "t", []string{"a"}, "v")
	c.kill(2)
	eventually(t, func() error {
		if c.node(0).Metrics().Raft.Leaders > 0 {
			return fmt.Errorf("a lone replica still leads")
		}
		return nil
	})
	c.restart(1)
	wantKeys(t, c.node(0), "t", model.Read{}, []string{"a"})
}

func TestReadsOutliveTheMoveOfASoleVoter(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, 1, node.Options{})
	keys := rowKeys(0, 20, 1)
	createTable(t, c.node(0), "t", keys[1:]...)
	putRows(t, c.node(0), "t", keys, "v")
	second := c.node(c.add())
	eventually(t, func() error {
		var readers sync.WaitGroup
		for _, key := range slices.Repeat(keys, 10) {
			readers.Go(func() {
				if got, err := readKeys(t, second, "t", model.Read{Keys: []string{key}}); len(got) != 1 {
					t.Errorf("row %s was not read: %v", key, err)
				}
			})
		}
		readers.Wait()
		if raft := second.Metrics().Raft; raft.Leaders < 10 || c.node(0).Metrics().Raft.Replicas > 11 {
			return fmt.Errorf("the second node has %+v", raft)
		}
		return nil
	})
}

func TestPowerLossWhileTakingSnapshots(t *testing.T) {
	c, _ := threeNodes(t, node.Options{}, rowKeys(100, 800, 100)...)
	keys, random := rowKeys(0, 800, 1), rand.New(rand.NewPCG(*faultSeed, 0))
	for round := range *snapshotCrashes {
		putRows(t, c.node(0), "t", keys, fmt.Sprint(round))
		victim := c.add()
		c.members[victim].fuse.Store(1 + random.Int64N(50))
		eventually(t, func() error {
			if c.members[victim].crashed.Load() == nil {
				return fmt.Errorf("the power is still on")
			}
			return nil
		})
		c.kill(victim)
		c.restart(victim)
		eventually(t, func() error { return spread(c.settle("t", 3), 4) })
		eventually(t, func() error { return c.node(0).CheckReplicas(t.Context(), "t") })
		wantKeys(t, c.node(victim), "t", model.Read{}, keys)
		must(t, c.node(0).RemoveNode(t.Context(), c.members[victim].id))
		c.kill(victim)
	}
}

func TestADiskPutBackFromAnOldCopyIsRebuilt(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, 3, node.Options{})
	c.formed()
	old := c.members[2].disk.CrashClone(vfs.CrashCloneCfg{})
	createTable(t, c.node(0), "t")
	putRows(t, c.node(0), "t", []string{"a"}, "v")
	must(t, c.node(0).CheckReplicas(t.Context(), "t"))
	c.kill(2)
	c.members[2].disk = old
	c.restart(2)
	c.formed()
	eventually(t, func() error { c.settle("t", 3); return c.node(0).CheckReplicas(t.Context(), "t") })
	wantKeys(t, c.node(2), "t", model.Read{}, []string{"a"})
}
