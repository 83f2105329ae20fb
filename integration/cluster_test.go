package integration

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/internal/proctest"
	"github.com/tartandb/tartan/model"
)

// ledger writes numbered rows from several goroutines, and remembers which were acknowledged.
type ledger struct {
	table *client.Table
	next  atomic.Int64

	mu           sync.Mutex
	acknowledged []string
	longestWait  time.Duration
}

func (l *ledger) write(ctx context.Context) {
	for last := time.Now(); ctx.Err() == nil; {
		n := l.next.Add(1)
		key := fmt.Sprintf("%d/%d", n%10, n)
		if l.table.Apply(ctx, key, model.Set("f", "q", key)) == nil {
			l.mu.Lock()
			l.acknowledged, l.longestWait = append(l.acknowledged, key), max(l.longestWait, time.Since(last))
			l.mu.Unlock()
			last = time.Now()
		}
	}
}

// progress waits for more acknowledgements, and returns the longest wait for one since the last call.
func (l *ledger) progress(t *testing.T) (longest time.Duration) {
	t.Helper()
	target := 0
	proctest.Eventually(t, func() error {
		l.mu.Lock()
		defer l.mu.Unlock()
		if target == 0 {
			target = len(l.acknowledged) + 300
		}
		if len(l.acknowledged) < target {
			return fmt.Errorf("writes have stalled at %d", len(l.acknowledged))
		}
		longest, l.longestWait = l.longestWait, 0
		return nil
	})
	return longest
}

func TestKillingNodesUnderLoadLosesNoAcknowledgedWrite(t *testing.T) {
	servers := proctest.StartCluster(t, 3)
	db := servers[0].Dial()
	table, err := db.CreateTableFrom(t.Context(), model.Table{Name: "t", Families: []model.Family{{Name: "f"}}}, "3", "6")
	if err != nil {
		t.Fatal(err)
	}
	servers[0].WaitForReplicas("t", 3)
	l := &ledger{table: table}
	ctx, stop := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stop()
	for range 8 {
		writers.Go(func() { l.write(ctx) })
	}

	for i, server := range servers {
		l.progress(t)
		server.Kill()
		t.Logf("after node %d was killed, a write waited at most %s", i, l.progress(t))
		server.Start()
	}
	l.progress(t)
	servers[1].Pause()
	t.Logf("after a node was paused, a write waited at most %s", l.progress(t))
	servers[1].Resume()
	l.progress(t)
	for _, server := range servers {
		server.Kill()
	}
	for _, server := range servers {
		server.Launch()
	}
	l.progress(t)
	stop()
	writers.Wait()

	for _, server := range servers {
		server.WaitReady()
	}
	l.checkStored(t, servers[2])
	proctest.Eventually(t, func() error { return db.Store().CheckReplicas(t.Context(), "t") })
}

// checkStored holds that a server has every acknowledged write.
func (l *ledger) checkStored(t *testing.T, server *proctest.Server) {
	stored := map[string]string{}
	for row, err := range server.Dial().Table("t").Scan(t.Context(), model.Range{}) {
		if err != nil {
			t.Fatal(err)
		}
		stored[row.Key] = row.Cells[0].Value
	}
	for _, key := range l.acknowledged {
		if stored[key] != key {
			t.Fatalf("row %s was acknowledged, and holds %q", key, stored[key])
		}
	}
}
