package lsm

import (
	"slices"
	"time"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/memtable"
	"github.com/tartandb/tartan/model"
)

// state is a tree at one instant.
type state struct {
	keys    model.Range
	schema  *model.Table
	expires bool // some family has an age rule
	clock   int64
	stacks  []family.Stack // one for each of the schema's families, in order
	files   *fileSet
}

// draft is the tree as the next entry finds it.
type draft struct {
	state          // with a last stack for tokens. The first layer of each is its table's live contents
	index   uint64 // of the last entry
	entries int64  // counts them
	meta    []byte
	tables  []*memtable.Table // one for each stack
	// The clock at which watched was last cleared, and whether it was set then.
	watchedAt  int64
	wasWatched bool
	changed    []int // the stacks whose tables differ from the published state, perhaps repeated
}

// restack rebuilds the draft's stacks and publishes them, after a change to anything but the active memtables. It starts
// new memtables if the draft has none. t.mu is held.
func (t *Tree) restack() {
	d := &t.draft
	families := familiesOf(d.schema)
	d.expires = slices.ContainsFunc(d.schema.Families, func(f model.Family) bool { return f.Rule.Expires() })
	for len(d.tables) < len(families) {
		d.tables = append(d.tables, &memtable.Table{})
	}
	d.files, d.stacks = t.files, make([]family.Stack, len(families))
	for i, f := range families {
		layers := []family.Layer{{Memtable: &d.tables[i].Live}}
		for _, batch := range slices.Backward(t.flusher.sealed) {
			layers = append(layers, batch.layers[f.ID]...)
		}
		d.stacks[i] = family.Stack{Family: f, Layers: append(layers, t.files.layers[f.ID]...)}
	}
	next := d.state
	next.stacks = make([]family.Stack, len(d.schema.Families))
	for i := range next.stacks {
		next.stacks[i] = d.snapshot(i)
	}
	t.state.Store(&next)
	t.clock.Store(d.clock)
}

// snapshot returns a stack that later entries leave alone.
func (d *draft) snapshot(i int) family.Stack {
	stack := d.stacks[i]
	if d.tables[i].Live.Empty() {
		stack.Layers = stack.Layers[1:]
	} else {
		stack.Layers = slices.Clone(stack.Layers)
		stack.Layers[0].Memtable = d.tables[i].Snapshot()
	}
	return stack
}

// touch notes a change to a stack's table.
func (d *draft) touch(i int) {
	if n := len(d.changed); i < len(d.schema.Families) && (n == 0 || d.changed[n-1] != i) {
		d.changed = append(d.changed, i)
	}
}

// watchPeriod is how long after a read each entry still ends with a new state.
const watchPeriod = time.Second

// finishEntry makes an entry visible. Once a state shares the memtables, the next entry must copy each node that it
// changes. So a tree that nobody is reading leaves the state behind, for the next read to catch up. t.mu is held.
func (t *Tree) finishEntry() {
	d := &t.draft
	if d.clock-d.watchedAt > watchPeriod.Microseconds() {
		d.watchedAt, d.wasWatched = d.clock, t.watched.Swap(false)
	}
	slices.Sort(d.changed)
	if d.changed = slices.Compact(d.changed); d.wasWatched || t.watched.Load() {
		t.show()
	} else {
		t.behind.Store(true)
	}
	t.clock.Store(d.clock)
}

// catchUp makes the state hold every entry that was applied before the call.
func (t *Tree) catchUp() {
	if !t.watched.Load() {
		t.watched.Store(true)
	}
	if t.behind.Load() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if !t.closed() {
			t.show()
		}
	}
}

// show lets reads see the draft's clock and memtables. t.mu is held.
func (t *Tree) show() {
	d := &t.draft
	next := *t.state.Load()
	next.clock = d.clock
	if len(d.changed) > 0 {
		next.stacks = slices.Clone(next.stacks)
		for _, i := range d.changed {
			next.stacks[i] = d.snapshot(i)
		}
		d.changed = d.changed[:0]
	}
	t.state.Store(&next)
	t.behind.Store(false)
}

// pin returns a state with the present files, which the caller unpins. Its memtables are current only after catchUp.
func (t *Tree) pin() (*state, error) { return t.hold((*fileSet).pin) }

func (t *Tree) hold(pin func(*fileSet) bool) (*state, error) {
	for {
		s := t.state.Load()
		if t.closed() { // checked second, since closing discards the memtables
			return nil, ErrMoved
		}
		if pin(s.files) {
			return s, nil
		}
	}
}
