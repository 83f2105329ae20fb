package lsm_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

func TestReadsOfHugeValuesTakeTurnsThatNoCallerCanKeep(t *testing.T) {
	for _, flushed := range []bool{false, true} {
		t.Run(fmt.Sprint("flushed=", flushed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := newHarness(t, lsm.Options{HugeReadBytes: layer.HugeValueBytes, CacheBytes: 1 << 20, MemtableBytes: 60 << 20})
				huge := strings.Repeat("h", 2*layer.HugeValueBytes)
				h.write("huge", model.Set("a", "q", huge))
				if h.write("small", model.Set("a", "q", "s")); flushed {
					h.check(h.Flush(t.Context()))
				}
				// get returns how long the read waited. It calls then while it has the row.
				get := func(ctx context.Context, key, want string, then func()) (waited time.Duration, err error) {
					start := time.Now()
					_, err = h.Read(ctx, model.Read{Keys: []string{key}}, func(row model.Row) error {
						if waited = time.Since(start); row.Cells[0].Value != want {
							t.Errorf("%s has the wrong value", key)
						}
						then()
						return nil
					})
					return waited, err
				}
				must(get(t.Context(), "huge", huge, func() {
					if waited := must(get(t.Context(), "small", "s", func() {})); waited != 0 {
						t.Errorf("a small value waited for %s", waited)
					}
					hasty, cancel := context.WithTimeout(t.Context(), time.Second)
					defer cancel()
					if _, err := get(hasty, "huge", huge, func() {}); !errors.Is(err, context.DeadlineExceeded) {
						t.Errorf("a second huge value did not wait: %v", err)
					}
					if waited := must(get(t.Context(), "huge", huge, func() {})); waited != 2*time.Second {
						t.Errorf("the rest of the first turn took %s", waited)
					}
				}))
				if waited := must(get(t.Context(), "huge", huge, func() {})); waited != 0 || h.damage.Load() != 0 {
					t.Errorf("a read that was alone waited for %s, or damage was reported", waited)
				}
			})
		})
	}
}
