package node_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

const year = 365 * 24 * time.Hour

// wrongClock is a node of its own, whose wall clock a test can set ahead. Its table "t" keeps rows for 30 days, and has the
// row "a" in a file and the row "z" in another region's memory.
type wrongClock struct {
	*node.Node
	options node.Options
	ahead   atomic.Int64
	log     logBook
}

func newWrongClock(t *testing.T) *wrongClock {
	w := &wrongClock{}
	w.options = node.Options{
		Dir: "data", FS: vfs.NewMem(), ElectionTimeout: 100 * time.Millisecond, Logger: w.log.logger(),
		Now: func() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) },
	}
	w.Node = nodetest.OpenWith(t, w.options)
	_, err := w.CreateTable(t.Context(), model.Table{Name: "t", Families: []model.Family{{Name: "f", Rule: model.Rule{TTL: 30 * 24 * time.Hour}}}}, []string{"m"})
	must(t, err)
	putRows(t, w, "t", []string{"a"}, "v")
	must(t, w.Flush(t.Context(), "t"))
	putRows(t, w, "t", []string{"z"}, "v")
	return w
}

// putAtTrueTime writes as a Bigtable client does, with a timestamp of its own.
func (w *wrongClock) putAtTrueTime(t *testing.T, key string) {
	set := model.Set("f", "q", "v")
	set.Timestamp = time.Now().UnixMicro()
	results, err := w.Write(t.Context(), "t", []model.Write{{Key: key, Mutations: []model.Mutation{set}}})
	must(t, err)
	must(t, results[0].Err)
}

func TestARunningNodeDoesNotFollowAJumpOfItsClock(t *testing.T) {
	w := newWrongClock(t)
	_, err := w.CreateTable(t.Context(), model.Table{Name: "forever", Families: []model.Family{{Name: "f"}}}, nil)
	must(t, err)

	w.ahead.Store(int64(year))
	wantKeys(t, w, "t", model.Read{}, []string{"a", "z"})
	w.log.await(t, "clock has jumped ahead")
	putRows(t, w, "forever", []string{"k"}, "v")
	_, err = w.Read(t.Context(), "forever", model.Read{}, func(row model.Row) error {
		if stamp := time.UnixMicro(row.Cells[0].Timestamp); time.Until(stamp) > time.Minute {
			t.Errorf("a put was stamped %v", stamp)
		}
		return nil
	})
	must(t, err)
	// Were the jump right, a row stamped now would be gone as soon as the node believed it.
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	results, err := w.Write(ctx, "t", []model.Write{{Key: "b", Mutations: []model.Mutation{model.Set("f", "q", "v")}}})
	if must(t, err); results[0].Err == nil {
		t.Error("a write was acknowledged that the jump would expire")
	}

	w.ahead.Store(0)
	w.putAtTrueTime(t, "c")
	wantKeys(t, w, "t", model.Read{}, []string{"a", "c", "z"})
}

func TestRowsComeBackAfterAStartWithAWrongClock(t *testing.T) {
	w := newWrongClock(t)
	restart := func() {
		must(t, w.Close())
		w.Node = nodetest.OpenWith(t, w.options)
	}
	w.options.Now = func() time.Time { return time.Now().Add(year) }
	restart()
	wantKeys(t, w, "t", model.Read{}, nil) // it cannot tell this from a year of rest
	putRows(t, w, "t", []string{"b"}, "v")
	must(t, w.Compact(t.Context(), "t"))

	w.options.Now = time.Now
	restart()
	w.log.await(t, "tartan table rewind-clock t")
	// To raise the ttl is the obvious cure, and it would make the loss final.
	raise := model.Alteration{Families: []model.FamilyChange{{Name: "f", TTL: new(2 * year)}}}
	_, err := w.AlterTable(t.Context(), "t", raise)
	wantCode(t, err, model.ErrFailedPrecondition, "rewind-clock")
	for range 2 {
		must(t, w.RewindClock(t.Context(), "t"))
	}
	_, err = w.AlterTable(t.Context(), "t", raise)
	must(t, err)
	w.putAtTrueTime(t, "c")
	restart()
	wantKeys(t, w, "t", model.Read{}, []string{"a", "b", "c", "z"})
}
