package lsm

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tartandb/tartan/memtable"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// rowChange applies the mutations of one write, all or none.
//
// Take "set a:x, set a:y, increment b:n". The two sets gather in pending, and enter family a's memtable together when the
// increment moves on to family b. The increment may be refused, so a snapshot of that memtable was kept in undo first, and a
// refusal goes back to it. A write of only sets and deletes usually cannot fail, and takes no snapshot.
type rowChange struct {
	applier *applier
	draft   *draft
	key     string
	now     int64 // the server's timestamp

	stack   int             // of the last mutation's family
	pending []memtable.Cell // for that stack; gathered so that a row's cells cost one insertion
	// The highest timestamp in pending, and one that no cell of the row in that stack is above, as far as is known.
	newestPending, ceiling int64
	// undo holds the tables as they were before the write, if a mutation may yet fail after an earlier one applied.
	undo     map[int]*memtable.Snapshot
	modified []model.Cell
	appended int // bytes of the values that this write's appends have made
	// resolved is what the write has done so far, as sets and deletes, if the table has a history.
	resolved []model.Mutation
}

// change returns the final cell of each incremented or appended column.
func (c *rowChange) change(a *applier, key string, mutations []model.Mutation) (modified []model.Cell, refusal, err error) {
	c.applier, c.draft, c.key, c.now, c.undo, c.modified = a, a.draft, key, a.draft.clock, nil, nil
	c.appended, c.newestPending, c.ceiling = 0, 0, math.MaxInt64
	if c.draft.schema.Milliseconds {
		c.now -= c.now % 1000
	}
	for i := 1; i < len(mutations); i++ {
		if c.mayFail(&mutations[i]) {
			c.undo = map[int]*memtable.Snapshot{}
			break
		}
	}
	for i := range mutations {
		if refusal, err = c.mutate(&mutations[i]); refusal != nil || err != nil {
			clear(c.pending)
			c.pending = c.pending[:0]
			c.forgetResolved()
			for stack, before := range c.undo {
				c.draft.tables[stack].Restore(before)
			}
			return nil, refusal, err
		}
	}
	c.store()
	if len(c.resolved) > 0 {
		c.draft.record(&model.Change{Kind: model.ChangeRow, Key: key, Mutations: c.resolved})
		c.forgetResolved()
	}
	return finalCells(c.modified), nil, nil
}

// release lets go of the entry and the memtables, which an idle tree would otherwise keep in memory after their flush.
func (c *rowChange) release() { *c = rowChange{pending: c.pending, resolved: c.resolved} }

func (c *rowChange) resolve(m model.Mutation) {
	if c.draft.schema.History != 0 {
		c.resolved = append(c.resolved, m)
	}
}

func (c *rowChange) forgetResolved() {
	clear(c.resolved)
	c.resolved = c.resolved[:0]
}

// mayFail holds for the mutations that can be refused, or may have to read a file.
func (c *rowChange) mayFail(m *model.Mutation) bool {
	if m.Kind == model.MutationSet {
		timestamp, movable := c.placement(m)
		return movable && timestamp < max(c.draft.files.newest, c.draft.newestIngested)
	}
	return m.Kind != model.MutationDeleteRow && m.Kind != model.MutationDeleteColumns
}

func (c *rowChange) mutate(m *model.Mutation) (refusal, err error) {
	if m.Kind == model.MutationDeleteRow {
		c.store()
		c.resolve(model.DeleteRow())
		span := layer.Columns(c.key, model.Range{})
		for c.stack = range c.draft.schema.Families {
			c.erase(span)
		}
		c.ceiling = math.MaxInt64
		return nil, nil
	}
	if families := c.draft.schema.Families; c.stack >= len(families) || families[c.stack].Name != m.Family {
		c.store()
		c.stack, c.ceiling = familyIndex(c.draft.schema, m.Family), math.MaxInt64
	}
	if m.Kind == model.MutationSet {
		timestamp, err := c.timestampOf(m)
		c.put(m.Qualifier, timestamp, m.Value)
		return nil, err
	}
	c.store()
	switch m.Kind {
	case model.MutationDeleteColumns:
		c.resolve(model.DeleteColumns(m.Family, m.Qualifiers()))
		c.erase(layer.Columns(c.key, m.Qualifiers()))
		return nil, nil
	case model.MutationDeleteVersions:
		if refusal, err = c.checkUncovered(m); refusal != nil || err != nil {
			return refusal, err
		}
		return nil, c.deleteVersions(m)
	case model.MutationAggregate:
		return nil, c.accumulate(m)
	}
	return c.modify(m)
}

// familyIndex returns the place of a family that the schema has.
func familyIndex(schema *model.Table, name string) int {
	low, high := 0, len(schema.Families)-1
	for low < high {
		if middle := (low + high) / 2; schema.Families[middle].Name < name {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// willChange is called before each change to the current stack's table.
func (c *rowChange) willChange() {
	if c.undo != nil && c.undo[c.stack] == nil {
		c.undo[c.stack] = c.draft.tables[c.stack].Snapshot()
	}
}

func (c *rowChange) put(qualifier string, timestamp int64, value string) {
	c.pending = append(c.pending, memtable.Cell{Qualifier: qualifier, Timestamp: timestamp, Value: value})
	c.newestPending, c.ceiling = max(c.newestPending, timestamp), max(c.ceiling, timestamp)
	if schema := c.draft.schema; schema.History != 0 {
		c.resolved = append(c.resolved, model.Set(schema.Families[c.stack].Name, qualifier, value).At(timestamp))
	}
}

func (c *rowChange) store() {
	if len(c.pending) == 0 {
		return
	}
	c.willChange()
	c.draft.markChanged(c.stack)
	c.applier.bytes += c.draft.tables[c.stack].Put(c.key, c.pending, &c.draft.schema.Families[c.stack].Rule)
	clear(c.pending)
	c.pending, c.newestPending = c.pending[:0], 0
}

func (c *rowChange) erase(span layer.Span) {
	c.willChange()
	c.applier.bytes += c.draft.erase(c.stack, span)
}

// deleteVersions also deletes the versions that a rule hides by their rank, which the delete would otherwise bring back.
func (c *rowChange) deleteVersions(m *model.Mutation) error {
	if c.draft.schema.Families[c.stack].Rule.CountsVersions() {
		oldest, found, err := c.applier.last(&c.draft.stacks[c.stack], c.key, m.Qualifier, model.TimeRange{}, model.AllVersions)
		if err != nil {
			return err
		}
		if !found || oldest.Timestamp > 0 {
			c.eraseVersions(m, model.TimeRange{End: oldest.Timestamp})
		}
	}
	c.eraseVersions(m, m.Times)
	return nil
}

func (c *rowChange) eraseVersions(m *model.Mutation, times model.TimeRange) {
	c.resolve(model.DeleteVersions(m.Family, m.Qualifier, times))
	c.erase(layer.Versions(c.key, m.Qualifier, times))
}

func (c *rowChange) accumulate(m *model.Mutation) error {
	timestamp, err := c.timestampOf(m)
	if err != nil {
		return err
	}
	current, found, err := c.applier.newest(c.stack, c.key, m.Qualifier, model.TimeRange{Start: timestamp, End: timestamp + 1})
	if err != nil {
		return err
	}
	value := m.Delta
	if found {
		value = c.draft.schema.Families[c.stack].Aggregate.Fold(decodeInt64(current.Value), value)
	}
	c.put(m.Qualifier, timestamp, encodeInt64(value))
	return nil
}

// modify carries out an increment or an append.
func (c *rowChange) modify(m *model.Mutation) (refusal, err error) {
	current, found, err := c.applier.newest(c.stack, c.key, m.Qualifier, model.TimeRange{})
	if err != nil {
		return nil, err
	}
	var value string
	if m.Kind == model.MutationAppend {
		value, refusal = c.appendedValue(current.Value, m.Value)
	} else {
		value, refusal = c.incrementedValue(m, current.Value, found)
	}
	if refusal == nil {
		refusal = c.misfit(m, value)
	}
	if refusal != nil {
		return c.inColumn(m, refusal), nil
	}
	timestamp := max(c.now, current.Timestamp)
	c.put(m.Qualifier, timestamp, value)
	c.modified = append(c.modified, model.Cell{Family: m.Family, Qualifier: m.Qualifier, Timestamp: timestamp, Value: value})
	return nil, nil
}

// inColumn begins a refusal's sentence with the mutation's column.
func (c *rowChange) inColumn(m *model.Mutation, refusal error) error {
	return fmt.Errorf("column %s:%s of row %s %w", m.Family, model.Quote(m.Qualifier), model.Quote(c.key), refusal)
}

// misfit refuses a value that a mutation would make its column's newest, if the column's type does.
func (c *rowChange) misfit(m *model.Mutation, value string) error {
	if declared, found := c.draft.schema.Families[c.stack].Misfit(m.Qualifier, value); found {
		return model.ErrFailedPrecondition.Errorf("would hold %s, which does not fit its declared type, %s", model.Quote(value), declared)
	}
	return nil
}

// checkUncovered refuses to delete a column's newest versions if the next, from before its type was declared, is a misfit.
func (c *rowChange) checkUncovered(m *model.Mutation) (refusal, err error) {
	if m.Times.Start == 0 || !c.draft.schema.Families[c.stack].HasType(m.Qualifier) {
		return nil, nil
	}
	newest, found, err := c.applier.newest(c.stack, c.key, m.Qualifier, model.TimeRange{})
	if !found || err != nil || !m.Times.Contains(newest.Timestamp) {
		return nil, err
	}
	uncovered, found, err := c.applier.newest(c.stack, c.key, m.Qualifier, model.TimeRange{End: m.Times.Start})
	if !found || err != nil {
		return nil, err
	}
	if refusal := c.misfit(m, uncovered.Value); refusal != nil {
		return c.inColumn(m, fmt.Errorf("%w; that is its older version at timestamp %d", refusal, uncovered.Timestamp)), nil
	}
	return nil, nil
}

// appendedValue returns a column's next value. Its error goes on a sentence that starts with the column.
//
// Each append copies the whole value, so what one entry's appends make is limited as a request is.
func (c *rowChange) appendedValue(current, suffix string) (string, error) {
	size := len(current) + len(suffix)
	switch {
	case size > model.MaxValueBytes:
		return "", model.ErrTooLarge.Errorf("would hold %d bytes, over the limit of %d", size, model.MaxValueBytes)
	case c.appended+size > model.MaxRequestBytes:
		return "", model.ErrTooLarge.Errorf("takes the values that this write's appends make over the limit of %d bytes",
			model.MaxRequestBytes)
	case c.applier.appended+size > model.MaxRequestBytes:
		return "", model.ErrBusy.Errorf("was not appended to, since the appends before it made too many bytes at once; try again")
	}
	c.appended += size
	c.applier.appended += size
	if suffix == "" {
		return strings.Clone(current), nil // or the memtable would keep the block behind it alive
	}
	return current + suffix, nil
}

// incrementedValue is appendedValue for the two kinds of increment.
func (c *rowChange) incrementedValue(m *model.Mutation, current string, found bool) (string, error) {
	if m.Kind == model.MutationIncrementInt64 {
		if !found {
			return encodeInt64(m.Delta), nil
		}
		if len(current) != 8 {
			return "", model.ErrFailedPrecondition.Errorf("holds %d bytes, not the 8 of a big-endian counter", len(current))
		}
		if !c.applier.version1 && isDecimalText(current) {
			return "", model.ErrFailedPrecondition.Errorf("holds the decimal text %s, not a big-endian counter", model.Quote(current))
		}
		return encodeInt64(decodeInt64(current) + m.Delta), nil
	}
	if !found {
		current = "0"
	}
	count, err := strconv.ParseInt(current, 10, 64)
	if err != nil {
		return "", model.ErrFailedPrecondition.Errorf("holds %s, which is not a 64-bit decimal integer", model.Quote(current))
	}
	if (count+m.Delta < count) != (m.Delta < 0) {
		return "", model.ErrFailedPrecondition.Errorf("holds %d, and adding %d would overflow", count, m.Delta)
	}
	return strconv.FormatInt(count+m.Delta, 10), nil
}

// isDecimalText reports whether 8 bytes are what a decimal increment would take. Read as a big-endian counter, all such
// values lie between 3.1e18 and 4.2e18, and there fewer than one in a billion is one.
func isDecimalText(value string) bool {
	if value[0] < '+' || value[0] > '9' { // spares real counters the allocation of ParseInt's error
		return false
	}
	_, err := strconv.ParseInt(value, 10, 64)
	return err == nil
}

func encodeInt64(n int64) string     { return string(binary.BigEndian.AppendUint64(nil, uint64(n))) }
func decodeInt64(value string) int64 { return int64(binary.BigEndian.Uint64([]byte(value))) }

// finalCells keeps the last cell of each column, in a row's order.
func finalCells(cells []model.Cell) []model.Cell {
	byColumn := func(a, b model.Cell) int {
		return cmp.Or(strings.Compare(a.Family, b.Family), strings.Compare(a.Qualifier, b.Qualifier))
	}
	slices.Reverse(cells)
	slices.SortStableFunc(cells, byColumn)
	return slices.CompactFunc(cells, func(a, b model.Cell) bool { return byColumn(a, b) == 0 })
}
