package task

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestCloseCancelsAndWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewGroup(t.Context())
		var finished atomic.Bool
		g.Go(func() {
			<-g.Context().Done()
			time.Sleep(time.Hour)
			if g.Go(func() { t.Error("work ran on a closing group") }) {
				t.Error("a closing group accepted work")
			}
			finished.Store(true)
		})
		if g.Running() != 1 {
			t.Errorf("%d are running, want 1", g.Running())
		}
		g.Close()
		if !finished.Load() || g.Running() != 0 {
			t.Errorf("Close returned with %d running", g.Running())
		}
		g.Close()
	})
}

func TestEveryRunsUntilTheParentEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		parent, cancel := context.WithTimeout(t.Context(), 3500*time.Millisecond)
		defer cancel()
		g := NewGroup(parent)
		var runs atomic.Int64
		g.Every(time.Second, func(context.Context) { runs.Add(1) })
		time.Sleep(time.Minute)
		if runs.Load() != 3 || !g.Stopped() || g.Running() != 0 {
			t.Errorf("%d runs, stopped %t, %d running; want 3, true, 0", runs.Load(), g.Stopped(), g.Running())
		}
		g.Close()
	})
}

func TestEachKeepsToItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sum atomic.Int64
		start := time.Now()
		Each(t.Context(), 10, 4, func(i int) {
			time.Sleep(time.Second)
			sum.Add(1 << i)
		})
		if took := time.Since(start); took != 3*time.Second || sum.Load() != 1<<10-1 {
			t.Errorf("ten seconds of work, four at a time, took %v and covered %b", took, sum.Load())
		}
		Each(t.Context(), 0, 4, func(int) { t.Error("there was nothing to do") })
	})
}

func TestAFullSemaphoreWaitsForItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := WithTimeout(t.Context(), time.Second)
		defer cancel()
		s := NewSemaphore(2)
		if first, second, third := s.Acquire(ctx), s.Acquire(ctx), s.Acquire(ctx); first != nil || second != nil || third == nil {
			t.Error("two places did not admit exactly two")
		}
		if s.Release(); s.Acquire(t.Context()) != nil {
			t.Error("a released place was not free")
		}
	})
}
