// Package modeltest runs random histories against a real store and the naive one in package reference, and requires the
// same answers from both. Run its tests longer with -rapid.checks=N.
package modeltest

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/tartandb/tartan/internal/reference"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/datatype"
)

// Store is the part of model.Store that a history uses.
type Store interface {
	reference.Reader
	CreateTable(ctx context.Context, table model.Table, splits []string) (model.Table, error)
	AlterTable(ctx context.Context, table string, alteration model.Alteration) (model.Table, error)
	Write(ctx context.Context, table string, writes []model.Write) ([]model.WriteResult, error)
	DeleteRange(ctx context.Context, table string, keys model.Range) error
	Flush(ctx context.Context, table string) error
	Compact(ctx context.Context, table string) error
	Split(ctx context.Context, table, key string) error
	Merge(ctx context.Context, table, key string) error
	Close() error
}

// Opener opens a store, on the same data each time.
type Opener func(now func() time.Time, tuning lsm.Tuning) (Store, error)

const (
	tableName = "history"
	// Time moves in ticks, and no age limit is near a whole number of them. So it does not matter that regions' clocks
	// differ from the wall's by up to a second.
	tick = 7 * time.Second
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()

type history struct {
	t      *rapid.T
	open   Opener
	now    atomic.Int64
	store  Store
	oracle *reference.Store
	mirror *mirror // nil if the table has no history
	clones clones
	schema model.Table
	words  reference.Vocabulary
	splits []string
	// stamped holds the time of the last write to each row.
	stamped map[string]int64
	// tokened holds the last write to each row that had a token.
	tokened map[string]model.Write
}

// Check runs one random history on an empty store.
func Check(t *rapid.T, open Opener) {
	h := &history{t: t, open: open, oracle: reference.New(nil), words: drawVocabulary(t), stamped: map[string]int64{}}
	h.tokened = map[string]model.Write{}
	h.now.Store(start)
	h.start()
	defer func() { h.must(h.store.Close()) }()
	h.createTable()

	steps := []func(){
		h.write, h.write, h.write, h.write, h.write, h.write, h.write, h.write, h.writeOneRow, h.fill,
		h.flush, h.flush, h.flush, h.flush, h.read, h.read, h.read, h.read, h.read, h.readAll,
		h.deleteRange, h.alter, h.alter, h.declare, h.rare, h.rare, h.watch, h.clone, h.scan, h.scan,
	}
	// A fixed length, since rapid favours short slices and a deep tree takes many steps.
	for range pick(t, []int{20, 60, 150}) {
		h.advance(pick(t, []int{1, 1, 1, 2}))
		steps[uniform(t, len(steps))]()
		h.remember()
	}
	h.readAll()
	h.compact()
	h.readAll()
	h.advance(1)
	h.watch()
	h.compareClone()
}

func (h *history) rare() {
	pick(h.t, []func(){h.reopen, h.split, h.split, h.merge, h.merge, h.compact, h.turnClockBack, h.leapAndRewind, func() { h.advance(140) }})()
}

func (h *history) must(err error) {
	if err != nil {
		h.t.Helper()
		h.t.Fatal(err)
	}
}

func (h *history) advance(ticks int) { h.oracle.Pin(h.now.Add(int64(ticks) * tick.Microseconds())) }

func (h *history) start() {
	tuning := lsm.Tuning{
		BlockBytes: pick(h.t, []int{1, 100, 1000}),
		FileBytes:  pick(h.t, []int{1, 300, 20000}),
		GroupRows:  pick(h.t, []int{2, 5, 100}),
		FlushBytes: pick(h.t, []int{0, 0, 2000}),
		PieceCells: pick(h.t, []int{0, 1, 3}),
	}
	var err error
	h.store, err = h.open(func() time.Time { return time.UnixMicro(h.now.Load()) }, tuning)
	h.must(err)
}

func (h *history) reopen() {
	h.t.Log("reopen")
	h.must(h.store.Close())
	h.start()
}

func (h *history) createTable() {
	table := model.Table{Name: tableName, Milliseconds: rapid.Bool().Draw(h.t, "milliseconds")}
	for _, name := range familyNames[:pick(h.t, []int{1, 2, 3})] {
		table.Families = append(table.Families, h.drawOptions(name).Applied(model.Family{}))
	}
	h.startMirror(&table)
	h.t.Logf("create %+v", table)
	_, err := h.store.CreateTable(h.t.Context(), table, nil)
	h.must(err)
	table, err = h.oracle.CreateTable(h.t.Context(), table, nil)
	h.must(err)
	h.setSchema(table)
}

func (h *history) setSchema(schema model.Table) {
	h.schema, h.words.Families = schema, nil
	for _, family := range schema.Families {
		h.words.Families = append(h.words.Families, family.Name)
	}
}

func (h *history) alter() {
	change := h.drawOptions(pick(h.t, familyNames))
	if _, err := h.schema.Family(change.Name); err == nil {
		switch pick(h.t, []string{"options", "options", "keep the rule", "drop"}) {
		case "keep the rule":
			change.Rule = nil
		case "drop":
			if len(h.schema.Families) > 1 {
				change = model.FamilyChange{Name: change.Name, Action: model.FamilyDrop}
			}
		}
	}
	alteration := model.Alteration{Families: []model.FamilyChange{change}}
	h.alterMirror(alteration)
	schema, err := h.oracle.AlterTable(h.t.Context(), tableName, alteration)
	h.must(err)
	h.t.Logf("alter at %d to %+v", h.now.Load(), schema.Families)
	_, err = h.store.AlterTable(h.t.Context(), tableName, alteration)
	h.must(err)
	h.setSchema(schema)
}

// declare tries to give the first qualifier of a family a type, or takes its type away.
func (h *history) declare() {
	declared := pick(h.t, []datatype.Type{datatype.Integer, datatype.Decimal, datatype.Text, datatype.Counter, model.Undeclared})
	family, qualifier := h.drawFamily().Name, h.words.Qualifiers[0]
	if rapid.Bool().Draw(h.t, "cover the misfits") {
		h.applyToEveryRow(model.Set(family, qualifier, "12345678")) // which fits each of the types
		defer h.applyToEveryRow(model.DeleteVersions(family, qualifier, model.TimeRange{Start: h.now.Load() - tick.Microseconds()}))
	}
	change := model.FamilyChange{Name: family, Columns: map[string]datatype.Type{qualifier: declared}}
	alteration := model.Alteration{Families: []model.FamilyChange{change}}
	schema, want := h.oracle.AlterTable(h.t.Context(), tableName, alteration)
	h.t.Logf("declare %v in %s at %d: %v", change.Columns, change.Name, h.now.Load(), want)
	if _, got := h.store.AlterTable(h.t.Context(), tableName, alteration); !sameCode(got, want) {
		h.t.Fatalf("the declaration gave %v, want %v", got, want)
	}
	if want == nil {
		h.setSchema(schema)
	}
}

// applyToEveryRow takes one tick.
func (h *history) applyToEveryRow(mutation model.Mutation) {
	var writes []model.Write
	for _, key := range slices.Sorted(slices.Values(h.words.Keys)) {
		writes = append(writes, model.Write{Key: key, Mutations: []model.Mutation{mutation}})
	}
	h.apply(writes, 0)
	h.advance(1)
}

func sameCode(a, b error) bool {
	return (a == nil) == (b == nil) && (a == nil || model.CodeOf(a) == model.CodeOf(b))
}

func (h *history) flush() {
	h.t.Log("flush")
	h.must(h.store.Flush(h.t.Context(), tableName))
}

func (h *history) compact() {
	h.t.Log("compact")
	h.must(h.store.Compact(h.t.Context(), tableName))
}

func (h *history) split() {
	key := pick(h.t, h.words.Keys)
	h.t.Logf("split at %q", key)
	h.must(h.store.Split(h.t.Context(), tableName, key))
	h.splits = append(h.splits, key)
}

// merge removes a boundary that was made earlier, if it is still there.
func (h *history) merge() {
	if len(h.splits) > 0 {
		key := pick(h.t, h.splits)
		h.t.Logf("merge at %q", key)
		h.must(h.store.Merge(h.t.Context(), tableName, key))
	}
}

func (h *history) deleteRange() {
	keys := h.drawRange(h.words.Keys)
	h.t.Logf("delete %s", keys)
	h.must(h.store.DeleteRange(h.t.Context(), tableName, keys))
	h.must(h.oracle.DeleteRange(h.t.Context(), tableName, keys))
}

// write changes a few different rows.
func (h *history) write() {
	var writes []model.Write
	for _, key := range rapid.SliceOfNDistinct(rapid.SampledFrom(h.words.Keys), 1, 3, rapid.ID).Draw(h.t, "rows") {
		writes = append(writes, h.drawWrite(key))
	}
	h.apply(writes, 0)
}

// writeOneRow changes a row several times in one call, which must give each write its own microsecond.
func (h *history) writeOneRow() {
	key := pick(h.t, h.words.Keys)
	writes := []model.Write{h.drawWrite(key), h.drawWrite(key), h.drawWrite(key)}
	// A misfit takes a microsecond only if it is a region that refuses it.
	h.apply(slices.DeleteFunc(writes, func(w model.Write) bool { return w.Validate(&h.schema) != nil }), 1)
}

// fill writes a stretch of rows and columns, so that rows grow wide and columns common.
func (h *history) fill() {
	keys, qualifiers := h.drawRange(h.words.Keys), h.drawRange(h.words.Qualifiers)
	family, timestamp := h.drawFamily(), h.drawTimestamp()
	values := []string{h.drawValue(family), h.drawValue(family), h.drawValue(family)}
	var writes []model.Write
	for i, key := range h.words.Keys {
		write := model.Write{Key: key}
		for j, qualifier := range h.words.Qualifiers {
			if qualifiers.Contains(qualifier) {
				write.Mutations = append(write.Mutations, model.Set(family.Name, qualifier, values[i*j%3]).At(timestamp))
			}
		}
		if keys.Contains(key) && len(write.Mutations) > 0 {
			writes = append(writes, write)
		}
	}
	// A bulk load stops at a misfit, and may take the server's time a microsecond later than a write would.
	misfit := slices.ContainsFunc(writes, func(w model.Write) bool { return w.Validate(&h.schema) != nil })
	switch bulk, loads := h.store.(model.Bulk); {
	case len(writes) == 0:
	case loads && !misfit && timestamp != model.ServerTime:
		h.ingest(bulk, writes)
	default:
		h.apply(writes, 0)
	}
}

func (h *history) ingest(store model.Bulk, writes []model.Write) {
	h.t.Logf("ingest: %+v", writes)
	slices.SortStableFunc(writes, func(a, b model.Write) int { return strings.Compare(a.Key, b.Key) })
	block := model.Block{First: writes[0].Key, Last: writes[len(writes)-1].Key, Data: string(codec.AppendWrites(nil, writes))}
	h.must(store.Ingest(h.t.Context(), tableName, []model.Block{block}))
	_, err := h.oracle.Write(h.t.Context(), tableName, writes)
	h.must(err)
}

func (h *history) apply(writes []model.Write, microsecondsApart int64) {
	now := h.now.Load()
	h.t.Logf("write at %d: %+v", now, writes)
	got, err := h.store.Write(h.t.Context(), tableName, writes)
	h.must(err)
	var want []model.WriteResult
	for i := range writes {
		stamp := now + int64(i)*microsecondsApart
		if writes[i].Validate(&h.schema) == nil { // a misfit may never reach its region
			h.stamped[writes[i].Key] = stamp
		}
		h.oracle.Pin(stamp)
		result, err := h.oracle.Write(h.t.Context(), tableName, writes[i:i+1])
		h.must(err)
		want = append(want, result...)
	}
	byCode := cmp.FilterPath(func(p cmp.Path) bool { return p.Last().String() == ".Err" }, cmp.Comparer(sameCode))
	if diff := cmp.Diff(want, got, byCode, cmpopts.EquateEmpty()); diff != "" {
		h.t.Fatalf("results differ (-want +got):\n%s", diff)
	}
}

// turnClockBack checks that nothing expired comes back, and that a server timestamp does not go back either.
func (h *history) turnClockBack() {
	h.readAll()
	now := h.now.Load()
	defer h.now.Store(now)
	h.now.Store(start - time.Hour.Microseconds())
	h.t.Log("turn the clock back")
	h.readAll()

	key, family := pick(h.t, h.words.Keys), h.drawFamily()
	if family.Aggregate != model.AggregateNone {
		return
	}
	probe := []model.Mutation{model.Append(family.Name, "probe", "x"), model.DeleteColumn(family.Name, "probe")}
	results, err := h.store.Write(h.t.Context(), tableName, []model.Write{{Key: key, Mutations: probe}})
	h.must(err)
	h.must(results[0].Err)
	earliest := h.stamped[key]
	if h.schema.Milliseconds {
		earliest -= earliest % 1000
	}
	if got := results[0].Cells[0].Timestamp; got < earliest {
		h.t.Fatalf("row %q was written at %d after %d", key, got, earliest)
	}
}

// ClockRewinder is a Store that can set its regions' clocks back to the present.
type ClockRewinder interface {
	RewindClock(ctx context.Context, table string) error
}

// leapAndRewind lets the store work with a clock that is a year ahead, which the oracle never hears of.
func (h *history) leapAndRewind() {
	if _, can := h.store.(ClockRewinder); !can {
		return
	}
	h.readAll()
	now := h.now.Load()
	h.now.Add(365 * 24 * time.Hour.Microseconds())
	h.t.Log("leap a year")
	_, err := reference.Collect(h.t.Context(), h.store, tableName, model.Read{})
	h.must(err)
	for range 2 {
		pick(h.t, []func(){h.flush, h.compact, h.split, h.merge, h.reopen})()
	}
	h.now.Store(now)
	h.advance(1)
	h.must(h.store.(ClockRewinder).RewindClock(h.t.Context(), tableName))
	if h.clones.past = nil; h.mirror != nil {
		h.mirror.stale = true
	}
	h.readAll()
}

func (h *history) read() {
	read := h.words.Read(h.t, pick(h.t, []int{0, 2}))
	if rapid.Bool().Draw(h.t, "unfiltered") {
		read.Filter = model.Filter{}
	}
	if rapid.Bool().Draw(h.t, "where") {
		read.Where = h.words.Condition(h.t, 2)
	}
	h.compare(read)
	read.Keys, read.Ranges = h.words.Keys, nil
	h.compare(read)
}

func (h *history) readAll() {
	h.compare(model.Read{Versions: model.AllVersions})
	h.compare(model.Read{Versions: model.AllVersions, Reverse: true, ReverseColumns: true})
}

func (h *history) compare(read model.Read) {
	want, err := reference.Collect(h.t.Context(), h.oracle, tableName, read)
	h.must(err)
	got, err := reference.Collect(h.t.Context(), h.store, tableName, read)
	h.must(err)
	if !equalRows(want, got) {
		h.t.Fatalf("read at %d of %+v differs (-want +got):\n%s", h.now.Load(), read, cmp.Diff(want, got))
	}
}
