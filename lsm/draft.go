package lsm

import (
	"slices"

	"github.com/tartandb/tartan/compaction"
	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/memtable"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// draft is a tree's contents as the next entry finds them. It is the only form of them that changes. It has no lock of its
// own, and does no background work.
//
// Each family's stack lists its active memtable, its memtables in sealed from new to old, and then its layers in files.
type draft struct {
	state           // with two last stacks, for the history and for tokens
	index    uint64 // of the last entry
	entries  int64  // counts them
	meta     []byte
	guard    ClockGuard
	history  History
	recorder recorder

	tables  []*memtable.Table // the active ones, one for each stack
	changed []int             // the stacks whose tables differ from the state that reads see, perhaps repeated
	sealed  []*flushable      // oldest first
	// freezeAt asks the next seal to freeze some families' rules as they are, each at a time.
	freezeAt map[uint32]int64
	cut      *Cut // that the next seal is for
	// ingested holds runs in memory, which the next seal puts above the memtables.
	ingested       stacks
	newestIngested int64 // the highest timestamp in any such run

	joiner *joiner // nil until there is a tombstone
}

// flushable is the memtables of all families, sealed together and on their way into a manifest.
type flushable struct {
	header  Manifest
	layers  stacks // for each family perhaps a frozen rule or an ingested run, and then perhaps a memtable
	entries int64  // the draft's count when they were sealed
	bytes   int64
	cut     *Cut // if they were sealed for one
}

// newDraft returns the contents of a tree that has only files.
func newDraft(files *fileSet) draft {
	m := files.manifest
	d := draft{state: state{keys: m.Range, schema: &m.Schema, clock: m.Clock, files: files}}
	d.index, d.meta, d.guard = m.Index, m.Meta, m.ClockGuard
	d.history = m.History
	d.rebuildStacks()
	return d
}

// familiesOf lists a schema's families, and then those for the history and for tokens.
func familiesOf(schema *model.Table) []*model.Family {
	families := make([]*model.Family, 0, len(schema.Families)+2)
	for i := range schema.Families {
		families = append(families, &schema.Families[i])
	}
	return append(families, &historyFamily, &tokenFamily)
}

// rebuildStacks follows a change to anything but the contents of the active memtables. It starts new ones if there are none.
func (d *draft) rebuildStacks() {
	families := familiesOf(d.schema)
	d.expires = slices.ContainsFunc(d.schema.Families, func(f model.Family) bool { return f.Rule.Expires() })
	for len(d.tables) < len(families) {
		table := &memtable.Table{}
		table.Live.Generation = d.seals
		d.tables = append(d.tables, table)
	}
	d.stacks = make([]family.Stack, len(families))
	for i, f := range families {
		layers := []family.Layer{{Memtable: &d.tables[i].Live}}
		for _, sealed := range slices.Backward(d.sealed) {
			layers = append(layers, sealed.layers[f.ID]...)
		}
		d.stacks[i] = family.Stack{Family: f, Layers: append(layers, d.files.layers[f.ID]...)}
	}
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

// markChanged notes a change to a stack's table.
func (d *draft) markChanged(i int) {
	if n := len(d.changed); i < len(d.schema.Families) && (n == 0 || d.changed[n-1] != i) {
		d.changed = append(d.changed, i)
	}
}

// erase deletes a span from a stack, and returns the memory that it took.
func (d *draft) erase(i int, span layer.Span) (bytes int64) {
	if span.Empty() {
		return 0
	}
	d.markChanged(i)
	d.tables[i].Erase(span)
	if !family.MayHold(d.stacks[i].Layers[1:], span) {
		return 0
	}
	if d.joiner == nil {
		d.joiner = &joiner{}
	}
	return d.tables[i].Mask(d.joiner.widen(span, d.tables[i], d.stacks[i].Layers[1:]))
}

// seal moves the active memtables to sealed, and starts new ones. If the schema has changed since the stacks were built, it
// leaves out the families that are gone, and freezes each rule that was replaced.
func (d *draft) seal() *flushable {
	rules := map[uint32]*model.Rule{}
	for _, f := range familiesOf(d.schema) {
		rules[f.ID] = &f.Rule
	}
	sealed := &flushable{
		header: Manifest{Range: d.keys, Schema: *d.schema, Index: d.index, Clock: d.clock, Meta: d.meta, ClockGuard: d.guard},
		layers: stacks{}, entries: d.entries, cut: d.cut,
	}
	sealed.header.History = d.history
	for i, stack := range d.stacks {
		id, rule := stack.Family.ID, rules[stack.Family.ID]
		if rule == nil {
			continue
		}
		clock, frozen := d.freezeAt[id]
		if !rule.Equal(stack.Family.Rule) {
			clock, frozen = d.clock, true
		}
		if frozen {
			sealed.layers[id] = append(sealed.layers[id], family.Layer{Frozen: &family.Frozen{Rule: stack.Family.Rule, Clock: clock}})
		}
		sealed.layers[id] = append(sealed.layers[id], d.ingested[id]...)
		if table := &d.tables[i].Live; !table.Empty() {
			sealed.layers[id] = append(sealed.layers[id], family.Layer{Memtable: table})
		}
	}
	d.tables, d.freezeAt, d.changed, d.sealed = nil, nil, d.changed[:0], append(d.sealed, sealed)
	d.seals, d.ingested, d.cut = d.seals+1, nil, nil
	d.rebuildStacks()
	return sealed
}

// hasExpiredFile reports whether compaction would rewrite some file for its age, if it knew the present clock.
func (d *draft) hasExpiredFile() bool {
	return slices.ContainsFunc(d.stacks, func(stack family.Stack) bool {
		rule := &stack.Family.Rule
		clock := d.guard.deletionClock(d.clock, rule)
		expired := func(file *family.File) bool {
			return compaction.ExpiredShare(file, rule, clock) >= compaction.StaleExpiry
		}
		return rule.Expires() && slices.ContainsFunc(family.Files(stack.Layers), expired)
	})
}
