package node_test

import (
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
	for range 2 {
		must(t, w.RewindClock(t.Context(), "t"))
	}
	w.putAtTrueTime(t, "c")
	restart()
	wantKeys(t, w, "t", model.Read{}, []string{"a", "b", "c", "z"})
}
