package lsm

import (
	"context"
	"sync"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// Read yields the rows of a validated, Normalized read, all at one instant. Row.Cells is reused after yield returns.
func (t *Tree) Read(ctx context.Context, read model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	t.buffer.catchUp()
	r := acquireReader(t.engine)
	defer r.release()
	s, err := t.buffer.pin(func(files *fileSet) bool { return files.startRead(r.shard) })
	if err != nil {
		return model.ReadStats{}, err
	}
	defer s.files.endRead(r.shard)
	if !s.covers(&read) {
		return model.ReadStats{}, ErrMoved
	}
	if r.hold = (hold{pins: t.pins, state: s}); len(read.Keys) != 1 {
		r.hold.take()
	}
	r.turn.room = t.engine.hugeRoom
	defer t.charge(r, len(read.Keys), len(read.Ranges), true)
	return t.read(ctx, r, s, &read, yield)
}

func (t *Tree) read(ctx context.Context, r *reader, s *state, read *model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	err := r.read(ctx, s, read, yield)
	if r.failure != nil {
		err = t.hooks.report(r.failure)
	}
	r.stats.BytesRead += r.cost().BytesRead
	return r.stats, err
}

// View is some of a tree's rows at one instant. It is safe for concurrent use, and stays readable until Close, whatever
// becomes of the tree.
type View struct {
	tree   *Tree
	state  *state
	keys   model.Range
	closed sync.Once
}

// View pins the present contents of a range of keys.
func (t *Tree) View(keys model.Range) (*View, error) {
	t.buffer.catchUp()
	s, err := t.buffer.pin((*fileSet).pin)
	if err != nil {
		return nil, err
	}
	if !s.keys.Covers(keys) {
		s.files.unpin()
		return nil, ErrMoved
	}
	t.pins.add(s)
	return &View{tree: t, state: s, keys: keys}, nil
}

// Read is Tree.Read at the view's instant. It leaves out the rows that are not in the view's range.
func (v *View) Read(ctx context.Context, read model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	return v.read(ctx, read, true, yield)
}

// Merge is Read for the rows that a scan cannot take from columns. It does not count as a reason to store rows.
func (v *View) Merge(ctx context.Context, read model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	return v.read(ctx, read, false, yield)
}

func (v *View) read(ctx context.Context, read model.Read, wholeRows bool, yield func(model.Row) error) (model.ReadStats, error) {
	if len(read.Keys)+len(read.Ranges) == 0 {
		read.Ranges = []model.Range{v.keys}
	}
	read, found := read.Within(v.keys)
	if !found {
		return model.ReadStats{}, nil
	}
	r := acquireReader(v.tree.engine)
	defer r.release()
	defer v.tree.charge(r, len(read.Keys), len(read.Ranges), wholeRows)
	return v.tree.read(ctx, r, v.state, &read, yield)
}

// Range returns the view's row keys.
func (v *View) Range() model.Range { return v.keys }

// Schema returns the table's schema. It must not be changed.
func (v *View) Schema() *model.Table { return v.state.schema }

// Clock returns the time by which rules judge age.
func (v *View) Clock() int64 { return v.state.clock }

// Family returns a family's layers, which may hold rows outside the view's range.
func (v *View) Family(name string) (*family.Stack, error) { return v.state.stack(name) }

// Report takes the outcome of reading a Family's layers directly: its cost for the metrics, and its error or nil, in case
// that is damage. It returns the error.
func (v *View) Report(cost layer.Cost, err error) error {
	v.tree.engine.count(0, cost)
	return v.tree.hooks.report(err)
}

// Close lets the files and memtables go.
func (v *View) Close() {
	v.closed.Do(func() {
		v.tree.pins.remove(v.state)
		v.state.files.unpin()
	})
}
