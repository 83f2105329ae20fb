package node_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

// historyNode is a node whose clock a test can move on, with a table "t" that keeps an hour of changes.
type historyNode struct {
	*node.Node
	t     *testing.T
	ahead atomic.Int64
}

func newHistoryNode(t *testing.T, splits ...string) *historyNode {
	n := &historyNode{t: t}
	n.Node = nodetest.OpenWith(t, node.Options{
		Dir: "data", FS: vfs.NewMem(), TrustClock: true, Now: func() time.Time { return time.Now().Add(time.Duration(n.ahead.Load())) },
	})
	_, err := n.CreateTable(t.Context(), model.Table{Name: "t", Families: []model.Family{{Name: "f"}}, History: time.Hour}, splits)
	must(t, err)
	return n
}

// sinceThen returns the writes of a stream up to now, and its last cursor.
func (n *historyNode) sinceThen(watch model.Watch) (rows []model.Change, cursor string, err error) {
	watch.Until = model.ServerTime
	err = n.Watch(n.t.Context(), "t", watch, func(changes []model.Change) error {
		for _, change := range changes {
			if cursor = change.Cursor; change.Kind == model.ChangeRow {
				rows = append(rows, change)
			}
		}
		return nil
	})
	return rows, cursor, err
}

func (n *historyNode) want(watch model.Watch, keys ...string) (cursor string) {
	n.t.Helper()
	rows, cursor, err := n.sinceThen(watch)
	must(n.t, err)
	var got []string
	for _, row := range rows {
		got = append(got, row.Key)
	}
	if slices.Sort(got); !slices.Equal(got, keys) {
		n.t.Fatalf("got changes to %q, want %q", got, keys)
	}
	return cursor
}

func (n *historyNode) refuses(watch model.Watch, code model.Code, fragment string) {
	n.t.Helper()
	_, _, err := n.sinceThen(watch)
	wantCode(n.t, err, code, fragment)
}

// pass moves the clock on, and runs the upkeep of histories.
func (n *historyNode) pass(duration time.Duration) {
	n.ahead.Add(int64(duration))
	must(n.t, n.KeepHistories(n.t.Context()))
}

func (n *historyNode) setHistory(history time.Duration) {
	_, err := n.AlterTable(n.t.Context(), "t", model.Alteration{History: &history})
	must(n.t, err)
}

func (n *historyNode) historyBytes() int64 {
	must(n.t, n.Compact(n.t.Context(), "t"))
	usage, err := n.Usage(n.t.Context(), "t")
	must(n.t, err)
	return usage[slices.IndexFunc(usage, func(u model.FamilyUsage) bool { return u.Name == model.HistoryUsage })].RawBytes
}

func TestACursorThatCouldMissAChangeIsRefused(t *testing.T) {
	n := newHistoryNode(t, "m")
	before := model.Watch{Cursor: n.want(model.Watch{})}
	putRows(t, n, "t", []string{"a", "z"}, "v")
	n.ahead.Add(int64(59 * time.Minute))
	after := model.Watch{Cursor: n.want(before, "a", "z")}
	if n.historyBytes() == 0 {
		t.Fatal("the history takes no space")
	}
	n.pass(0)
	n.pass(70 * time.Minute) // the changes since the base of an hour ago are kept
	n.refuses(before, model.ErrFailedPrecondition, "too old")
	n.pass(5 * time.Hour)
	n.want(after) // nothing has happened since, so its age does not matter
	if bytes := n.historyBytes(); bytes > 0 {
		t.Fatalf("%d bytes of history are left after they expired", bytes)
	}

	n.setHistory(0)
	n.refuses(after, model.ErrFailedPrecondition, "keeps no history")
	putRows(t, n, "t", []string{"b"}, "v")
	n.setHistory(time.Hour)
	n.refuses(after, model.ErrFailedPrecondition, "too old")

	narrow := n.want(model.Watch{Keys: model.Prefix("a")})
	n.refuses(model.Watch{Cursor: narrow}, model.ErrInvalid, "same prefix")
	n.refuses(model.Watch{Cursor: narrow[1:]}, model.ErrInvalid, "not a cursor")
	other := newHistoryNode(t)
	other.refuses(after, model.ErrFailedPrecondition, "another table")

	future := model.Watch{Cursor: n.want(model.Watch{})}
	n.ahead.Add(-int64(time.Hour))
	must(t, n.RewindClock(t.Context(), "t"))
	present := model.Watch{Cursor: n.want(model.Watch{})}
	putRows(t, n, "t", []string{"c"}, "v")
	n.ahead.Add(int64(time.Hour + time.Second))
	n.refuses(future, model.ErrFailedPrecondition, "set back")
	n.want(present, "c")
}

func TestARenameEndsAStreamAndItsCursorGoesOnUnderTheNewName(t *testing.T) {
	n := newHistoryNode(t)
	var cursor string
	err := n.Watch(t.Context(), "t", model.Watch{}, func(changes []model.Change) error {
		if cursor == "" {
			_, err := n.RenameTable(t.Context(), "t", "other")
			must(t, err)
			putRows(t, n, "other", []string{"a"}, "v")
		}
		cursor = changes[len(changes)-1].Cursor
		return nil
	})
	wantCode(t, err, model.ErrNotFound, `"t"`)
	_, err = n.RenameTable(t.Context(), "other", "t")
	must(t, err)
	n.want(model.Watch{Cursor: cursor}, "a")
}

func TestACursorFromTheStartOfAHistoryOutlastsAMerge(t *testing.T) {
	n := newHistoryNode(t, rowKeys(1, 4, 1)...)
	n.setHistory(0)
	n.setHistory(time.Hour)
	var cursor string
	err := n.Watch(t.Context(), "t", model.Watch{}, func(changes []model.Change) error {
		cursor = changes[0].Cursor
		return errRestart
	})
	if !errors.Is(err, errRestart) {
		t.Fatal(err)
	}
	for _, key := range rowKeys(1, 4, 1) {
		putRows(t, n, "t", []string{key}, "v")
		must(t, n.Merge(t.Context(), "t", key))
	}
	n.want(model.Watch{Cursor: cursor}, rowKeys(1, 4, 1)...)
}

func TestClosingANodeEndsItsStreams(t *testing.T) {
	n := newHistoryNode(t)
	err := n.Watch(t.Context(), "t", model.Watch{}, func([]model.Change) error { return n.Close() })
	wantCode(t, err, model.ErrUnavailable, "closed")
}

func TestEachHalfOfASplitKeepsOnlyItsOwnHistory(t *testing.T) {
	n := newHistoryNode(t)
	putRows(t, n, "t", rowKeys(0, 1000, 1), "v")
	whole := n.historyBytes()
	for i := 100; i < 1000; i += 100 {
		must(t, n.Split(t.Context(), "t", rowKey(i)))
	}
	n.want(model.Watch{Since: 1}, rowKeys(0, 1000, 1)...)
	if split := n.historyBytes(); split > whole+whole/10 {
		t.Fatalf("the history grew from %d bytes to %d", whole, split)
	}
	n.want(model.Watch{Since: 1, Keys: model.Range{Start: rowKey(150), End: rowKey(420)}}, rowKeys(150, 420, 1)...)
}

func TestAWriteOfManyMegabytesIsOneChange(t *testing.T) {
	n := newHistoryNode(t)
	value := strings.Repeat("0123456789", 300_000)
	putRows(t, n, "t", []string{"a", "b"}, value)
	for range 2 {
		rows, _, err := n.sinceThen(model.Watch{Since: 1})
		if must(t, err); len(rows) != 2 || rows[0].Mutations[0].Value != value || rows[1].Mutations[0].Value != value {
			t.Fatalf("got %d changes, or not their values", len(rows))
		}
		must(t, n.Flush(t.Context(), "t"))
	}
}

func TestACursorOfManyRegionsIsShortAndMissesNothing(t *testing.T) {
	n := newHistoryNode(t, rowKeys(1, 100, 1)...)
	watch, seen := model.Watch{Cursor: n.want(model.Watch{}), Until: model.ServerTime}, map[string]bool{}
	for _, key := range rowKeys(0, 100, 1) {
		putRows(t, n, "t", []string{key}, "v")
	}
	var mark string
	_ = n.Watch(t.Context(), "t", model.Watch{Cursor: watch.Cursor}, func(changes []model.Change) error {
		for _, change := range changes {
			if seen[change.Key] = true; len(seen) == 101 && change.Kind == model.ChangeProgress {
				mark = change.Cursor
				return errRestart
			}
		}
		return nil
	})
	n.want(model.Watch{Cursor: mark}) // a mark's cursor is exact
	clear(seen)
	for err, limit := errRestart, 10; err != nil; limit *= 2 {
		taken := 0
		err = n.Watch(t.Context(), "t", watch, func(changes []model.Change) error {
			for _, change := range changes {
				if seen[change.Key], watch.Cursor = true, change.Cursor; change.Kind == model.ChangeRow && len(change.Cursor) > 500 {
					t.Fatalf("a cursor has %d characters", len(change.Cursor))
				}
				if taken++; taken == limit {
					return errRestart
				}
			}
			return nil
		})
		if !errors.Is(err, errRestart) {
			must(t, err)
		}
	}
	if delete(seen, ""); len(seen) != 100 {
		t.Fatalf("%d rows of 100 were seen", len(seen))
	}
}

func TestAStalledConsumerHoldsNeitherWritersNorMemory(t *testing.T) {
	n := nodetest.OpenWith(t, node.Options{MemoryBytes: 32 << 20})
	_, err := n.CreateTable(t.Context(), model.Table{Name: "t", Families: []model.Family{{Name: "f"}}, History: time.Hour}, nil)
	must(t, err)
	const rounds, rows = 96, 256
	heap := func() int64 {
		must(t, n.Flush(t.Context(), "t"))
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	stalled, taken := false, 0
	err = n.Watch(t.Context(), "t", model.Watch{}, func(changes []model.Change) error {
		for _, change := range changes {
			if change.Kind == model.ChangeRow {
				if want := fmt.Sprintf("%4096d", taken/rows); change.Key != rowKey(taken%rows) || change.Mutations[0].Value != want {
					t.Fatalf("change %d is to %s", taken, change.Key)
				}
				taken++
			}
		}
		switch {
		case taken == 0 && !stalled:
			putRows(t, n, "t", rowKeys(0, rows, 1), fmt.Sprintf("%4096d", 0))
		case !stalled:
			stalled = true
			before := heap()
			for round := 1; round < rounds; round++ {
				putRows(t, n, "t", rowKeys(0, rows, 1), fmt.Sprintf("%4096d", round))
			}
			if grown := heap() - before; grown > 48<<20 { // the cache may fill
				t.Errorf("the heap grew by %d MiB while 95 MiB of changes waited", grown>>20)
			}
		case taken == rounds*rows:
			return errRestart
		}
		return nil
	})
	if !errors.Is(err, errRestart) {
		t.Fatal(err)
	}
}

func TestProgressGoesOnWhileRegionsSleep(t *testing.T) {
	c, _ := threeNodes(t, node.Options{}, "m")
	_, err := c.node(0).AlterTable(t.Context(), "t", model.Alteration{History: new(time.Hour)})
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	asleep, through := 0, int64(0)
	err = c.node(1).Watch(ctx, "t", model.Watch{}, func(changes []model.Change) error {
		sleeping := 0
		for _, n := range c.live() {
			sleeping += n.Metrics().Raft.Sleeping
		}
		if changes[0].Kind != model.ChangeProgress || changes[0].Timestamp < through {
			t.Fatalf("got %+v after progress through %d", changes[0], through)
		}
		if sleeping >= 6 && changes[0].Timestamp > through && through > 0 { // the catalog has the other three
			asleep++
		}
		if through = changes[0].Timestamp; asleep == 2 {
			return errRestart
		}
		return nil
	})
	if !errors.Is(err, errRestart) {
		t.Fatal(err)
	}
}
