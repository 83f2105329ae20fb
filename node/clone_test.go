package node_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

var cloneFaults = flag.Int("clone-faults", 4, "the number of splits, merges and kills during the test of cuts")

func clone(t *testing.T, store model.Store, source, target string) model.Clone {
	t.Helper()
	made, err := store.CloneTable(t.Context(), source, target, model.CloneOptions{})
	must(t, err)
	return made
}

func rename(t *testing.T, store model.Store, table, to string) {
	t.Helper()
	_, err := store.RenameTable(t.Context(), table, to)
	must(t, err)
}

func wantTables(t *testing.T, store model.Store, want ...string) {
	t.Helper()
	tables, err := store.ListTables(t.Context())
	must(t, err)
	var names []string
	for _, table := range tables {
		names = append(names, table.Name)
	}
	if fmt.Sprint(names) != fmt.Sprint(want) {
		t.Errorf("the tables are %v, want %v", names, want)
	}
}

func TestACloneAndItsSourceGoTheirOwnWays(t *testing.T) {
	for _, dropped := range []string{"t", "copy"} {
		n := nodetest.Open(t)
		createTable(t, n, "t", "m")
		putRows(t, n, "t", []string{"a", "x"}, "v")
		must(t, n.Flush(t.Context(), "t"))
		putRows(t, n, "t", []string{"b"}, "v")
		clone(t, n, "t", "copy")
		putRows(t, n, "t", []string{"t"}, "v")
		putRows(t, n, "copy", []string{"copy"}, "v")
		_, err := n.CloneTable(t.Context(), "t", "copy", model.CloneOptions{})
		wantCode(t, err, model.ErrAlreadyExists, "copy")

		kept, want := "t", []string{"a", "b", "t", "x"}
		if dropped == "t" {
			kept, want = "copy", []string{"a", "b", "copy", "x"}
		}
		must(t, n.DropTable(t.Context(), dropped))
		wantKeys(t, n, kept, model.Read{}, want)
		must(t, n.Compact(t.Context(), kept))
		wantKeys(t, n, kept, model.Read{}, want)
		wantTables(t, n, kept)
	}
}

func TestATemporaryCloneIsHiddenAndCanBeReadOnly(t *testing.T) {
	n, name := nodetest.Open(t), model.TemporaryName("t")
	createTable(t, n, "t")
	putRows(t, n, "t", []string{"a"}, "v")
	_, err := n.CloneTable(t.Context(), "t", name, model.CloneOptions{ReadOnly: true})
	must(t, err)
	must(t, n.RenewTable(t.Context(), name))
	wantTables(t, n, "t")
	wantCode(t, n.DeleteRange(t.Context(), name, model.Range{}), model.ErrFailedPrecondition, "read-only")
	wantKeys(t, n, name, model.Read{}, []string{"a"})
	rename(t, n, name, "u")
	putRows(t, n, "u", []string{"b"}, "v")
	wantTables(t, n, "t", "u")
}

func TestANodeThatMissesARenameDoesNotWriteByTheOldName(t *testing.T) {
	c, leader := threeNodes(t, node.Options{})
	away := (leader + 1) % 3
	putRows(t, c.node(away), "t", []string{"old"}, "v")
	stale := c.node(away).StaleWriter("t")
	clone(t, c.node(leader), "t", "repaired")
	rename(t, c.node(leader), "t", "broken")
	rename(t, c.node(leader), "repaired", "t")

	wantCode(t, stale(t.Context(), model.Write{Key: "lost", Mutations: []model.Mutation{model.Set("f", "q", "v")}}), model.ErrUnavailable, "replaced")
	putRows(t, c.node(away), "t", []string{"new"}, "v")
	wantKeys(t, c.node(away), "t", model.Read{}, []string{"new", "old"})
	wantKeys(t, c.node(away), "broken", model.Read{}, []string{"old"})
	wantTables(t, c.node(away), "broken", "t")
}

// One writer sets row i%rows to i, for each i in turn, and the rows are spread over the regions. So the values in a cut are
// always consecutive.
func TestACloneIsOneCutThroughSkewSplitsAndKills(t *testing.T) {
	const rows = 8
	keyOf := func(i int) string { return strconv.Itoa(i * 5 % rows) }
	t.Parallel()
	c := newTestCluster(t, 3, node.Options{})
	c.formed()
	c.mu.Lock()
	c.members[1].skew, c.members[2].skew = 2*time.Second, -2*time.Second
	c.mu.Unlock()
	createTable(t, c.node(0), "t", "2", "4", "6")
	c.settle("t", 3)

	// Node 0 is never killed, since what a killed node tells its clients counts for nothing.
	store := c.node(0)
	ctx, stop := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop()
	var acknowledged, checked atomic.Int64
	workers.Go(func() {
		for i := 1; ctx.Err() == nil; {
			write := model.Write{Key: keyOf(i), Token: strconv.Itoa(i), Mutations: []model.Mutation{model.Set("f", "q", strconv.Itoa(i))}}
			if results, err := store.Write(ctx, "t", []model.Write{write}); err == nil && results[0].Err == nil {
				acknowledged.Store(int64(i))
				i++
			}
		}
	})
	check := func(name string) error {
		before := int(acknowledged.Load())
		if _, err := store.CloneTable(ctx, "t", name, model.CloneOptions{}); err != nil {
			return err
		}
		var values []int
		newest := 0
		_, err := store.Read(ctx, name, model.Read{}, func(row model.Row) error {
			value, err := strconv.Atoi(row.Cells[0].Value)
			values, newest = append(values, value), max(newest, value)
			return err
		})
		if err != nil {
			return err
		}
		for _, value := range values {
			if newest-value >= rows || newest < before || len(values) != min(newest, rows) {
				t.Errorf("a clone that began after write %d holds %v", before, values)
				break
			}
		}
		checked.Add(1)
		return store.DropTable(ctx, name)
	}
	workers.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			err := check("clone" + strconv.Itoa(i))
			if err != nil && ctx.Err() == nil && !errors.Is(err, model.ErrUnavailable) && !errors.Is(err, model.ErrOutcomeUnknown) {
				t.Error(err)
			}
		}
	})
	awaitClones := func() {
		target := checked.Load() + 2
		eventually(t, func() error {
			if checked.Load() < target {
				return errors.New("no clone is being made")
			}
			return nil
		})
	}
	for fault := range *cloneFaults {
		if awaitClones(); fault%2 == 0 {
			key := fmt.Sprint(rand.IntN(rows), fault)
			eventually(t, func() error { return store.Split(ctx, "t", key) })
			if fault%4 == 2 {
				eventually(t, func() error { return store.Merge(ctx, "t", key) })
			}
			continue
		}
		victim := 1 + fault/2%2
		time.Sleep(rand.N(100 * time.Millisecond))
		c.kill(victim)
		awaitClones()
		c.restart(victim)
		c.formed()
	}
	awaitClones()
	t.Logf("%d clones during %d writes", checked.Load(), acknowledged.Load())
}

func TestEveryReplicaOfACloneSharesItsSourcesFiles(t *testing.T) {
	c, leader := threeNodes(t, node.Options{})
	putRows(t, c.node(leader), "t", rowKeys(0, 1000, 1), "v")
	files := func(i int) int {
		names, err := c.members[i].disk.List("data/sstables")
		must(t, err)
		return len(names)
	}
	must(t, c.node(leader).CheckReplicas(t.Context(), "t")) // so that every follower has the rows to flush
	must(t, c.node(leader).Flush(t.Context(), "t"))
	before := []int{files(0), files(1), files(2)}
	// This follower hears from the clone's leader before it has applied the cut.
	c.members[(leader+1)%3].onWrite.Store(new(func() { time.Sleep(20 * time.Millisecond) }))
	clone(t, c.node(leader), "t", "copy")
	eventually(t, func() error { return c.node(leader).CheckReplicas(t.Context(), "copy") })
	if after := []int{files(0), files(1), files(2)}; !slices.Equal(before, after) {
		t.Errorf("the nodes had %v files, and have %v", before, after)
	}
}
