package region

import (
	"bytes"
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

func TestASnapshotThatTheLogHasOvertakenLeavesTheReplicaOpen(t *testing.T) {
	schema := testSchema(t)
	host, err := Open(Options{
		Node: 1, Store: openStore(t), Engine: openEngine(t), Transport: struct{ Transport }{}, ElectionTimeout: time.Hour, Now: time.Now,
		Logger: discard, Announce: func(Hint) {},
	})
	must(t, err)
	defer host.Close()
	must(t, host.Bootstrap(schema, []Descriptor{NewDescriptor(3, schema.ID, model.Range{}, []NodeID{1})}))
	replica := host.replicas.get(3)
	export, err := replica.tree.Export()
	must(t, err)
	defer export.Close()
	var files bytes.Buffer
	_, err = export.WriteTo(&files)
	must(t, err)

	must(t, host.ReceiveSnapshot(mustJSON(snapshotHeader{Manifest: mustJSON(export.Manifest), Term: origin.Term}), &files))
	if host.replicas.get(3) != replica {
		t.Error("the replica was closed and opened again")
	}
}
