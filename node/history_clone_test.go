package node_test

import (
	"testing"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

func (n *historyNode) now() int64 { return time.Now().Add(time.Duration(n.ahead.Load())).UnixMicro() }

func (n *historyNode) wantAt(at int64, keys ...string) {
	n.t.Helper()
	_, err := n.CloneTable(n.t.Context(), "t", "past", model.CloneOptions{At: at})
	must(n.t, err)
	wantKeys(n.t, n, "past", model.Read{}, keys)
	must(n.t, n.PurgeTable(n.t.Context(), "past"))
}

func TestEveryInstantOfAHistoryCanBeClonedAsItsBasesComeAndGo(t *testing.T) {
	n := newHistoryNode(t)
	var instants []int64
	for i := range 20 {
		putRows(t, n, "t", []string{rowKey(i)}, "v")
		n.ahead.Add(int64(time.Minute))
		instants = append(instants, n.now())
		n.pass(10 * time.Minute)
		must(t, n.Compact(t.Context(), "t"))
		oldest := max(0, i-4) // 54 minutes ago
		n.wantAt(instants[oldest], rowKeys(0, oldest+1, 1)...)
		if replicas := n.Metrics().Raft.Replicas; replicas > 5 {
			t.Fatalf("there are %d replicas, for the catalog, the table and at most three bases", replicas)
		}
	}
	_, err := n.CloneTable(t.Context(), "t", "past", model.CloneOptions{At: instants[14]})
	wantCode(t, err, model.ErrFailedPrecondition, "reaches back only to")

	// No base is taken while a node is stopped, so the last one and its changes must outlast the history.
	putRows(t, n, "t", []string{rowKey(20)}, "v")
	n.ahead.Add(int64(48 * time.Hour))
	must(t, n.DeleteRange(t.Context(), "t", model.Range{}))
	must(t, n.Compact(t.Context(), "t"))
	n.wantAt(n.now()-time.Minute.Microseconds(), rowKeys(0, 21, 1)...)
}

func TestAHistoryCostsTheFilesThatOnlyItsBasesKeep(t *testing.T) {
	n := newHistoryNode(t)
	cost := func() (rows, history int64) {
		usage, err := n.Usage(t.Context(), "t")
		must(t, err)
		return usage[0].DiskBytes, usage[1].DiskBytes
	}
	n.setHistory(0)
	putRows(t, n, "t", rowKeys(0, 2000, 1), "v")
	n.setHistory(time.Hour)
	rows, history := cost()
	if rows == 0 || history != 0 {
		t.Errorf("rows take %d bytes and a base that shares them %d", rows, history)
	}
	must(t, n.Compact(t.Context(), "t"))
	if _, history = cost(); history != rows {
		t.Errorf("the history takes %d bytes, want the %d that were compacted away", history, rows)
	}
}

func TestHiddenTablesGoWhenTheirTimeIsUp(t *testing.T) {
	n, temporary := newHistoryNode(t), model.TemporaryName("t")
	_, err := n.CloneTable(t.Context(), "t", temporary, model.CloneOptions{ReadOnly: true})
	must(t, err)
	putRows(t, n, "t", []string{"a"}, "v")
	n.ahead.Add(int64(time.Minute))
	before := n.now()
	must(t, n.DropTable(t.Context(), "t"))
	n.pass(30 * time.Minute)
	_, err = n.UndropTable(t.Context(), "t")
	must(t, err)
	n.wantAt(before, "a")
	wantKeys(t, n, temporary, model.Read{}, nil)

	must(t, n.DropTable(t.Context(), "t"))
	n.pass(25 * time.Hour)
	_, err = n.UndropTable(t.Context(), "t")
	wantCode(t, err, model.ErrNotFound, "no dropped table")
	if replicas := n.Metrics().Raft.Replicas; replicas != 1 {
		t.Errorf("the node has %d replicas, want only the catalog's", replicas)
	}
}

func TestAFollowerThatMissedACloneCatchesUp(t *testing.T) {
	c, leader := threeNodes(t, node.Options{})
	n, away := c.node(leader), (leader+1)%3
	_, err := n.AlterTable(t.Context(), "t", model.Alteration{History: new(time.Hour)})
	must(t, err)
	putRows(t, n, "t", []string{"a", "z"}, "v")
	c.kill(away)
	now := clone(t, n, "t", "now")
	must(t, n.Split(t.Context(), "t", "m"))
	must(t, n.DeleteRange(t.Context(), "t", model.Range{}))
	_, err = n.CloneTable(t.Context(), "t", "then", model.CloneOptions{At: now.Time})
	must(t, err)
	c.restart(away)
	for _, name := range []string{"now", "then"} {
		eventually(t, func() error {
			c.formed()
			return n.CheckReplicas(t.Context(), name)
		})
		wantKeys(t, c.node(away), name, model.Read{}, []string{"a", "z"})
	}
}
