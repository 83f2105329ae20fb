package lsm

import (
	"slices"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// Position is a log entry: its index, and its proposer's clock in microseconds, or 0 if it has none.
type Position struct {
	Index uint64
	Time  int64
	// Alone says that the entry has never been applied before, and that no other replica will apply it.
	Alone bool
	// Version is that of the cluster when the entry was proposed. It picks the rules for writes, so that a replay gives
	// the results that were acknowledged. See docs/formats/log.md.
	Version version.Cluster
}

// Apply carries out writes in order, and fills in a result for each. A write outside the tree's range gets ErrMoved. With
// no writes it only moves the clock. The tree keeps the writes' strings, but not their slices.
//
// A write that needs a damaged file fails by itself if the entry is Alone. Otherwise the whole entry does, since the write
// may have been carried out elsewhere, or before a restart.
func (t *Tree) Apply(at Position, writes []model.Write, results []model.WriteResult) error {
	var damage error
	err := t.buffer.apply(at, func(d *draft) (flushNeed, error) {
		bytes, err := t.applier.apply(t.engine, d, at, writes, results)
		t.account.charge(bytes)
		damage = t.applier.damage
		return noFlush, err
	})
	if err != nil {
		return t.hooks.report(err)
	}
	if t.applier.awaitRealTime(); damage == nil {
		return nil
	}
	_ = t.hooks.report(damage)
	// Without a flush, a replay after the file is put back would apply a write that was reported to have failed.
	return t.Flush(t.work.Context())
}

// DeleteRange removes the rows in keys. Their idempotency tokens stay.
func (t *Tree) DeleteRange(at Position, keys model.Range) error {
	return t.buffer.apply(at, func(d *draft) (flushNeed, error) {
		span := layer.Rows(keys.Intersect(d.keys))
		if deleted := keys.Intersect(d.keys); d.schema.History != 0 && !deleted.Empty() {
			d.record(&model.Change{Kind: model.ChangeDeleteRange, Keys: deleted})
		}
		var freed int64
		for i := range d.schema.Families {
			t.account.charge(d.erase(i, span) + int64(len(keys.Start)))
			bytes, _ := family.BytesIn(d.stacks[i].Layers, span) // a hint; a damaged file need not stop the delete
			freed += bytes
		}
		if freed > d.files.bytes/4 {
			return flushSoon, nil // compaction acts only on tombstones that are in files
		}
		return noFlush, nil
	})
}

// SetSchema changes the schema, unless its Version is not newer. It starts a flush, so that the files catch up.
func (t *Tree) SetSchema(at Position, schema model.Table) error {
	return t.buffer.apply(at, func(d *draft) (flushNeed, error) {
		if schema.Version <= d.schema.Version {
			return noFlush, nil
		}
		if d.schema.HeldClock != 0 {
			d.clock = d.guard.advance(d.clock, at)
		}
		old := d.schema
		d.schema = &schema
		d.recordSchema(old)
		return sealNow, nil
	})
}

// SetMeta sets the opaque bytes that manifests from this entry on carry.
func (t *Tree) SetMeta(at Position, meta []byte) {
	_ = t.buffer.apply(at, func(d *draft) (flushNeed, error) { // fails only on a closed tree, which publishes nothing more
		d.meta = slices.Clone(meta)
		return noFlush, nil
	})
}

// Skip records an entry that changes nothing here.
func (t *Tree) Skip(index uint64) { t.buffer.skip(index) }
