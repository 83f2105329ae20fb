package region

import (
	"log/slog"
	"testing"
	"time"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
)

// onReplicaOpen is a log handler that calls a function when a replica derives its logger, which is before it opens its tree.
type onReplicaOpen struct {
	slog.Handler
	call func()
}

func (h onReplicaOpen) WithAttrs([]slog.Attr) slog.Handler {
	h.call()
	return h.Handler
}

func TestTheNumberOfAMissingFileIsNotUsedAgain(t *testing.T) {
	const missing = 1
	store, engine, schema := openStore(t), openEngine(t), testSchema(t)
	descriptor := NewDescriptor(3, schema.ID, model.Range{}, []NodeID{1})
	layers := []lsm.LayerManifest{{Files: []family.FileMeta{{Number: missing}}}}
	batch := store.NewBatch()
	batch.SetManifest(descriptor.ID, mustJSON(lsm.Manifest{
		Schema: schema, Meta: mustJSON(descriptor), Families: []lsm.FamilyManifest{{ID: schema.Families[0].ID, Layers: layers}},
	}))
	must(t, batch.Commit())

	// This tree stands for a region that has loaded already, and writes a file while the host loads the next.
	var written uint64
	earlier, err := engine.Open(lsm.Manifest{Schema: schema}, lsm.Hooks{Publish: func(m lsm.Manifest) error {
		written = m.Families[0].Layers[0].Files[0].Number
		return nil
	}})
	must(t, err)
	defer earlier.Close()
	writes := []model.Write{{Key: "row", Mutations: []model.Mutation{model.Set("f", "q", "v")}}}
	must(t, earlier.Apply(lsm.Position{Index: 1, Time: 1}, writes, make([]model.WriteResult, 1)))
	logger := slog.New(onReplicaOpen{slog.DiscardHandler, func() { must(t, earlier.Flush(t.Context())) }})

	host, err := Open(Options{
		Node: 1, Store: store, Engine: engine, Transport: struct{ Transport }{}, ElectionTimeout: time.Hour, Now: time.Now, Logger: logger,
	})
	must(t, err)
	if host.Close(); written <= missing {
		t.Errorf("the new file has the number %d", written)
	}
}
