package lsm_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"pgregory.net/rapid"

	"github.com/tartandb/tartan/internal/modeltest"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/lsm/scan"
	"github.com/tartandb/tartan/model"
)

// Here a reopening is a power loss, after which each tree replays its log from wherever its manifest had got to.
func TestTreesMatchTheModelThroughPowerLosses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table := &loggedTable{fs: vfs.NewCrashableMem()}
		modeltest.Check(t, table.open)
	})
}

// loggedTable is one table on trees, with logs and manifests in memory.
type loggedTable struct {
	fs      *vfs.MemFS
	engine  *lsm.Engine
	now     func() time.Time
	regions []*loggedRegion
}

type loggedRegion struct {
	tree     *lsm.Tree
	manifest []byte
	log      []func(*lsm.Tree) error // entry i has the index i+1
}

func (r *loggedRegion) store(m lsm.Manifest) (err error) {
	for _, f := range m.Families {
		for _, l := range f.Layers {
			for i := 1; i < len(l.Files); i++ {
				if l.Files[i].Bounds.Start.Less(&l.Files[i-1].Bounds.End) {
					return errors.New("the files of a run overlap")
				}
			}
		}
	}
	r.manifest, err = json.Marshal(m)
	return err
}

func (r *loggedRegion) open(engine *lsm.Engine) (err error) {
	var m lsm.Manifest
	if err := json.Unmarshal(r.manifest, &m); err != nil {
		return err
	}
	r.tree, err = engine.Open(m, lsm.Hooks{Publish: r.store})
	for _, entry := range r.log[m.Index:] {
		if err == nil {
			err = entry(r.tree)
		}
	}
	return err
}

func (l *loggedTable) propose(r *loggedRegion, apply func(*lsm.Tree, lsm.Position) error) error {
	at := lsm.Position{Index: uint64(len(r.log) + 1), Time: l.now().UnixMicro(), Version: version.Newest}
	r.log = append(r.log, func(tree *lsm.Tree) error { return apply(tree, at) })
	return apply(r.tree, at)
}

func (l *loggedTable) each(do func(*loggedRegion) error) error {
	for _, r := range l.regions {
		if err := do(r); err != nil {
			return err
		}
	}
	return nil
}

func (l *loggedTable) open(now func() time.Time, tuning lsm.Tuning) (_ modeltest.Store, err error) {
	l.now = now
	if l.engine, err = lsm.OpenEngine(lsm.Options{FS: l.fs, Dir: "/tables", CacheBytes: 1, MemtableBytes: 32 << 10, Tuning: tuning}); err != nil {
		return nil, err
	}
	if err := l.each(func(r *loggedRegion) error { return r.open(l.engine) }); err != nil {
		return nil, err
	}
	return l, l.engine.RemoveUnreferenced()
}

func (l *loggedTable) Close() error {
	for _, r := range l.regions {
		r.tree.Close()
	}
	l.fs = l.fs.CrashClone(vfs.CrashCloneCfg{})
	return l.engine.Close()
}

func (l *loggedTable) CreateTable(_ context.Context, table model.Table, _ []string) (model.Table, error) {
	table, err := table.Created(1)
	if err != nil {
		return table, err
	}
	l.regions = []*loggedRegion{{}}
	if err := l.regions[0].store(lsm.Manifest{Schema: table}); err != nil {
		return table, err
	}
	return table, l.regions[0].open(l.engine)
}

func (l *loggedTable) AlterTable(ctx context.Context, name string, alteration model.Alteration) (model.Table, error) {
	table, err := l.regions[0].tree.Schema().Altered(alteration)
	if err != nil {
		return table, err
	}
	if proposal, columns := l.regions[0].tree.Schema().Proposing(&table); len(columns) > 0 {
		if _, err := l.Read(ctx, name, model.Read{Columns: columns}, proposal.CheckProposals); err != nil {
			return table, err
		}
	}
	return table, l.each(func(r *loggedRegion) error {
		return l.propose(r, func(tree *lsm.Tree, at lsm.Position) error { return tree.SetSchema(at, table) })
	})
}

// Write offers the whole batch to every region, which refuses the rows of the others.
func (l *loggedTable) Write(_ context.Context, _ string, writes []model.Write) ([]model.WriteResult, error) {
	results := make([]model.WriteResult, len(writes))
	return results, l.each(func(r *loggedRegion) error {
		answers := make([]model.WriteResult, len(writes))
		err := l.propose(r, func(tree *lsm.Tree, at lsm.Position) error { return tree.Apply(at, writes, answers) })
		for i, answer := range answers {
			if !errors.Is(answer.Err, lsm.ErrMoved) {
				results[i] = answer
			}
		}
		return err
	})
}

func (l *loggedTable) DeleteRange(_ context.Context, _ string, keys model.Range) error {
	return l.each(func(r *loggedRegion) error {
		return l.propose(r, func(tree *lsm.Tree, at lsm.Position) error { return tree.DeleteRange(at, keys) })
	})
}

func (l *loggedTable) RewindClock(context.Context, string) error {
	return l.each(func(r *loggedRegion) error { return l.propose(r, (*lsm.Tree).RewindClock) })
}

func (l *loggedTable) Flush(ctx context.Context, _ string) error {
	return l.each(func(r *loggedRegion) error { return r.tree.Flush(ctx) })
}

func (l *loggedTable) Compact(ctx context.Context, _ string) error {
	return l.each(func(r *loggedRegion) error { return r.tree.Compact(ctx) })
}

func (l *loggedTable) Split(_ context.Context, _, key string) error {
	i := slices.IndexFunc(l.regions, func(r *loggedRegion) bool { return r.tree.Range().Contains(key) })
	r := l.regions[i]
	if r.tree.Range().Start == key {
		return nil
	}
	return l.propose(r, func(tree *lsm.Tree, at lsm.Position) error {
		return tree.Split(at, key, nil, func(left, right lsm.Manifest) error {
			half := &loggedRegion{log: slices.Clone(r.log)}
			l.regions = slices.Insert(l.regions, i+1, half)
			return errors.Join(r.store(left), half.store(right), half.open(l.engine))
		})
	})
}

func (l *loggedTable) Merge(ctx context.Context, _, key string) error {
	i := slices.IndexFunc(l.regions, func(r *loggedRegion) bool { return r.tree.Range().Start == key })
	if i <= 0 {
		return nil
	}
	left, right := l.regions[i-1], l.regions[i]
	defer right.tree.Drop()
	if err := right.tree.Flush(ctx); err != nil {
		return err
	}
	right.tree.Close()
	var frozen lsm.Manifest
	if err := json.Unmarshal(right.manifest, &frozen); err != nil {
		return err
	}
	l.regions = slices.Delete(l.regions, i, i+1)
	return l.propose(left, func(tree *lsm.Tree, at lsm.Position) error { return tree.Merge(at, frozen, nil, left.store) })
}

func (l *loggedTable) Read(ctx context.Context, _ string, read model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	read, found := read.Normalized()
	regions := slices.Clone(l.regions)
	if read.Reverse {
		slices.Reverse(regions)
	}
	for _, r := range regions {
		if err := l.advanceClock(r); err != nil {
			return model.ReadStats{}, err
		}
		part, overlaps := read.Within(r.tree.Range())
		if !found || !overlaps {
			continue
		}
		_, err := r.tree.Read(ctx, part, func(row model.Row) error {
			if !row.Partial && read.Limit > 0 {
				read.Limit--
				found = read.Limit > 0
			}
			return yield(row)
		})
		if err != nil {
			return model.ReadStats{}, err
		}
	}
	return model.ReadStats{}, nil
}

func (l *loggedTable) advanceClock(r *loggedRegion) error {
	return l.propose(r, func(tree *lsm.Tree, at lsm.Position) error { return tree.Apply(at, nil, nil) })
}

// Scan implements modeltest.Scanner. It then charges the cost of a far longer scan, so that the trees choose layouts, flush and
// merge as they would for a large table.
func (l *loggedTable) Scan(ctx context.Context, request scan.Request) (map[string]map[scan.Column]string, error) {
	rows := map[string]map[scan.Column]string{}
	add := func(b *scan.Batch) error {
		for row := range b.Live.All() {
			key := must(b.Keys()).Value(row)
			if rows[key] != nil {
				return fmt.Errorf("the scan has row %q twice", key)
			}
			rows[key] = map[scan.Column]string{}
			for i, column := range request.Columns {
				if v := must(b.Vector(i)); v.Has(row) {
					rows[key][column] = v.Value(row)
				}
			}
		}
		return nil
	}
	return rows, l.each(func(r *loggedRegion) error {
		if err := l.advanceClock(r); err != nil {
			return err
		}
		view := must(r.tree.View(r.tree.Range()))
		defer view.Close()
		s, err := scan.New(view, request)
		for morsel := 0; err == nil && morsel < s.Morsels(); morsel++ {
			err = s.Read(ctx, morsel, add)
		}
		for _, column := range request.Columns {
			lost := time.Duration(len(rows)) * time.Millisecond
			view.ChargeScan(must(view.Family(column.Family)), lsm.ScanCost{Rows: 1e6, Memtables: lost, Runs: lost})
		}
		return err
	})
}
