package lsm

import (
	"context"
	"slices"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// Two trees merge by joining their runs end to end, from the oldest up, which copies no data:
//
//	left [a, m)    right [m, z)      merged [a, z)
//	   7.sst                            7.sst
//	   3.sst          9.sst             3.sst 9.sst
//	   1.sst          4.sst 5.sst       1.sst 4.sst 5.sst
//
// That is right only once both are trimmed. A file left over from a split still has the other side's rows as they were then, which
// would come back. And a frozen rule would apply to the other side's files below it.

// Trim flushes, and rewrites each family that could not be merged with a neighbour's as it is.
func (t *Tree) Trim(ctx context.Context) error {
	if err := t.Flush(ctx); err != nil {
		return err
	}
	files, err := t.publisher.pin()
	if err != nil {
		return err
	}
	defer files.unpin()
	for _, f := range familiesOf(&files.manifest.Schema) {
		if f.ID != historyID && !trimmed(files.layers[f.ID], layer.Rows(files.manifest.Range)) {
			if err := t.compactor.rewrite(ctx, f.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

func trimmed(layers []family.Layer, span layer.Span) bool {
	return !slices.ContainsFunc(layers, func(l family.Layer) bool { return l.Frozen != nil }) &&
		!slices.ContainsFunc(family.Files(layers), func(file *family.File) bool { return span.Intersect(file.Bounds) != file.Bounds })
}

// Merge extends the tree by the one that follows it, which must be closed, have the same schema, and have nothing that its
// manifest lacks. In place of Hooks.Publish it calls publish, which stores the merged manifest and deletes the other.
func (t *Tree) Merge(at Position, right Manifest, meta []byte, publish func(Manifest) error) error {
	if keys := t.Range(); keys.End == "" || keys.End != right.Range.Start {
		return model.ErrInvalid.Errorf("the region %s does not follow %s", right.Range, keys)
	}
	if err := t.Trim(t.work.Context()); err != nil {
		return err
	}
	other, err := t.engine.trimmedFiles(t.work.Context(), right)
	if err != nil {
		return err
	}
	defer other.unpin()
	defer t.compactor.pause()()
	err = t.publisher.publish(func(left *fileSet) *fileSet {
		merged := left.manifest
		merged.Range.End, merged.Index, merged.Meta = right.Range.End, at.Index, slices.Clone(meta)
		merged.Clock = max(merged.advance(merged.Clock, at), right.advance(right.Clock, at))
		merged.join(&right.ClockGuard)
		merged.History = MergedHistory(&left.manifest, &other.manifest)
		layers := stacks{}
		for _, f := range familiesOf(&merged.Schema) {
			if f.ID == historyID { // its rows are times, so the two sides overlap
				layers.set(f.ID, slices.Concat(left.layers[f.ID], other.layers[f.ID]))
			} else {
				layers.set(f.ID, joinRuns(left.layers[f.ID], other.layers[f.ID]))
			}
		}
		return newFileSet(t.engine.directory, merged, layers)
	}, publish, t.adopt)
	if err != nil {
		t.work.Stop()
	}
	return err
}

// trimmedFiles returns the files of a closed tree as Trim would leave them, pinned. It stores no manifest.
func (e *Engine) trimmedFiles(ctx context.Context, m Manifest) (*fileSet, error) {
	tree, err := e.Open(m, Hooks{Publish: func(Manifest) error { return nil }})
	if err != nil {
		return nil, err
	}
	defer tree.Drop()
	if err := tree.Trim(ctx); err != nil {
		return nil, err
	}
	return tree.publisher.pin()
}

func joinRuns(left, right []family.Layer) (joined []family.Layer) {
	for depth := max(len(left), len(right)); depth > 0; depth-- {
		var files []*family.File
		for _, side := range [...][]family.Layer{left, right} {
			if depth <= len(side) {
				files = append(files, side[len(side)-depth].Run.Files...)
			}
		}
		joined = append(joined, family.RunOf(files)...)
	}
	return joined
}

// adopt carries on from a manifest that a split or a merge has published, while the memtables are empty.
func (t *Tree) adopt(files *fileSet) {
	m := &files.manifest
	t.buffer.install(files, func(d *draft) {
		d.keys, d.index, d.clock, d.meta, d.guard = m.Range, m.Index, m.Clock, m.Meta, m.ClockGuard
		d.history = m.History
	})
	t.compactor.startIfDue()
}
