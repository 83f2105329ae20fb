package query_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query"
	"github.com/tartandb/tartan/query/spill"
)

// watchedPool is a sched.Pool that records the most that was ever taken from it.
type watchedPool struct {
	sched.Fixed
	mu          sync.Mutex
	taken, most int64
}

func (p *watchedPool) Take(bytes int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.taken += bytes
	p.most = max(p.most, p.taken)
}

func TestAdmission(t *testing.T) {
	const rows = 20_000
	regions := ordersOf(t, rows, model.Family{}).QueryRegions()
	engineOn := func(pool sched.Pool, timeout time.Duration) *query.Engine {
		space, err := spill.NewSpace(vfs.NewMem(), "spill")
		must(t, err)
		return query.NewEngine(query.Options{Memory: sched.NewMemory(pool), Spill: space, Now: time.Now, Timeout: timeout})
	}

	t.Run("queries that fit only one at a time all succeed", func(t *testing.T) {
		for _, sql := range []string{
			"SELECT sum(r) FROM (SELECT rank() OVER (ORDER BY total) AS r FROM orders)", // a partition cannot spill
			"SELECT count(*), min(c) FROM (SELECT _key, count(*) AS c FROM orders GROUP BY 1)",
		} {
			alone := &watchedPool{Fixed: 1 << 30}
			want, err := run(t.Context(), engineOn(alone, time.Hour), regions, model.Query{SQL: sql})
			must(t, err)
			shared := &watchedPool{Fixed: sched.Fixed(alone.most * 3 / 2)}
			engine := engineOn(shared, time.Hour)
			var copies sync.WaitGroup
			for range 16 {
				copies.Go(func() {
					if got, err := run(t.Context(), engine, regions, model.Query{SQL: sql}); err != nil || got.String() != want.String() {
						t.Errorf("%s: got %v, %v, want %v", sql, got, err, want)
					}
				})
			}
			if copies.Wait(); shared.taken != 0 {
				t.Errorf("%s: %d bytes were never given back", sql, shared.taken)
			}
		}
	})

	t.Run("long results wait for room, and short ones do not", func(t *testing.T) {
		const streams = 20
		pool := &watchedPool{Fixed: 4 << 20}
		engine, release := engineOn(pool, time.Hour), make(chan struct{})
		var begun atomic.Int64
		var callers sync.WaitGroup
		for range streams {
			callers.Go(func() {
				count := 0
				_, err := engine.Run(t.Context(), regions, model.Query{SQL: "SELECT * FROM orders"}, func(batch model.QueryBatch) error {
					if count == 0 {
						begun.Add(1)
						<-release
					}
					count += len(batch.Rows)
					return nil
				})
				if err != nil || count != rows {
					t.Errorf("got %d rows, %v", count, err)
				}
			})
		}
		for begun.Load() < 8 {
			time.Sleep(time.Millisecond)
		}
		if got, err := run(t.Context(), engine, regions, model.Query{SQL: "SELECT count(*) FROM orders"}); err != nil || got.String() != "20000" {
			t.Errorf("got %v, %v", got, err)
		}
		if count := begun.Load(); count != 8 {
			t.Errorf("%d results began at once, want 8", count)
		}
		close(release)
		if callers.Wait(); pool.taken != 0 {
			t.Errorf("%d bytes were never given back", pool.taken)
		}
	})

	t.Run("the timeout", func(t *testing.T) {
		const limit = 300 * time.Millisecond
		engine := engineOn(sched.Fixed(1<<30), limit)
		endless := model.Query{SQL: "SELECT sum(a.id * b.id % c.id) FROM orders a, orders b, orders c WHERE c.id > 0"}
		if _, err := run(t.Context(), engine, regions, endless); !errors.Is(err, model.ErrDeadlineExceeded) || !strings.Contains(err.Error(), "300ms") {
			t.Errorf("got %v, want the limit", err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if _, err := run(ctx, engineOn(sched.Fixed(1<<30), time.Nanosecond), regions, model.Query{SQL: "SELECT sum(id) FROM orders"}); err != nil {
			t.Errorf("a caller's deadline should replace the limit: %v", err)
		}
	})
}
