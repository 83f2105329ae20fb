package backup

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/node"
)

func createWithHistory(t *testing.T, store model.Store, rule model.Rule) {
	must(store.CreateTable(t.Context(), model.Table{Name: "t", History: time.Hour, Families: []model.Family{{Name: "f", Rule: rule}}}, nil))
}

func TestAReplayedDeleteUncoversWhatTheRealOneDid(t *testing.T) {
	earlier := func() time.Time { return time.Now().Add(-2 * time.Hour) }
	source, target, dir, ctx := nodetest.OpenWith(t, node.Options{Now: earlier}), nodetest.Open(t), t.TempDir(), t.Context()
	then := earlier().UnixMicro()
	createWithHistory(t, source, model.Rule{AllOf: []model.Rule{{MaxVersions: 1}, {TTL: time.Hour}}})
	apply(t, source, "t", "k", model.Set("f", "q", "0").At(then-2), model.Set("f", "q", "1").At(then-1), model.Set("f", "q", "2").At(then))
	must(Add(ctx, source, dir, nil, First, nil))
	apply(t, source, "t", "k", model.DeleteVersion("f", "q", then))
	declaration := model.FamilyChange{Name: "f", Columns: map[string]datatype.Type{"q": datatype.Integer}}
	schema := must(source.AlterTable(ctx, "t", model.Alteration{Families: []model.FamilyChange{declaration}}))
	if kind := must(Add(ctx, source, dir, nil, Incremental, nil)).Tables[0].Kind(); kind != KindChanges {
		t.Fatalf("the increment is of %s", kind)
	}
	must(Restore(ctx, target, dir, RestoreOptions{}))
	if rows := contents(t, target, "t"); len(rows) != 1 || len(rows[0].Cells) != 1 || rows[0].Cells[0].Value != "1" {
		t.Errorf("restored %v", rows)
	}
	if got := must(target.DescribeTable(ctx, "t")); !got.Equal(schema) {
		t.Errorf("got the schema %+v, want %+v", got, schema)
	}
}

// cloneHook calls a function before each clone, and fails if that does.
type cloneHook struct {
	model.Store
	before func(source string) error
}

func (s cloneHook) CloneTable(ctx context.Context, source, target string, options model.CloneOptions) (model.Clone, error) {
	if err := s.before(source); err != nil {
		return model.Clone{}, err
	}
	return s.Store.CloneTable(ctx, source, target, options)
}

func TestABackupThatIsPrunedWhileItRunsStaysIncomplete(t *testing.T) {
	store := nodetest.Open(t)
	for _, name := range []string{"a", "b", "c"} {
		fillRandomly(t, store, name, 1, 1, 1)
	}
	for _, interrupted := range []bool{false, true} {
		dir := t.TempDir()
		must(Add(t.Context(), store, dir, nil, First, nil))
		ctx, cancel := context.WithCancel(t.Context())
		slow := cloneHook{store, func(source string) error {
			if source == "b" {
				must(Add(ctx, store, dir, nil, Incremental, nil))
				must(Prune(ctx, dir, Retention{Last: 1}, false))
			} else if source == "c" && interrupted {
				cancel()
			}
			return ctx.Err()
		}}
		_, err := Add(ctx, slow, dir, nil, Full, nil)
		if cancel(); err == nil {
			t.Error("the backup succeeded")
		}
		if b := must(List(t.Context(), dir))[1]; b.number != 2 || !b.Incomplete {
			t.Errorf("interrupted %t: backup %d is listed as finished, with the damage %v", interrupted, b.number, b.Damaged)
		}
	}
}

func TestAPruneRemovesAllOfABackupThatFinishedAfterItsPlan(t *testing.T) {
	store, dir, ctx := nodetest.Open(t), t.TempDir(), t.Context()
	fillRandomly(t, store, "a", 1, 1, 1)
	fillRandomly(t, store, "b", 1, 1, 1)
	must(Add(ctx, store, dir, nil, First, nil))
	var planned *series
	must(Add(ctx, cloneHook{store, func(string) (err error) { planned, err = openSeries(ctx, dir); return err }}, dir, nil, Full, nil))
	must(0, planned.remove(ctx, planned.backups[1]))
	if backups := must(List(ctx, dir)); len(backups) != 1 {
		t.Errorf("the files %v are left", backups[1].files)
	}
}

func TestAnIncrementFailsIfAPruneHasBegunOnItsBase(t *testing.T) {
	store, dir := nodetest.Open(t), t.TempDir()
	createWithHistory(t, store, model.Rule{})
	must(Add(t.Context(), store, dir, nil, First, nil))
	pruning := cloneHook{store, func(string) error { return os.WriteFile(filepath.Join(dir, incompleteName), nil, 0o600) }}
	if _, err := Add(t.Context(), pruning, dir, nil, Incremental, nil); !errors.Is(err, model.ErrFailedPrecondition) {
		t.Errorf("got %v", err)
	}
}

// shakyNames passes the first drop of the table "t", and the first rename after it, through functions that may fail them.
type shakyNames struct {
	model.Store
	drop, rename func(call func() error) error
	dropped      bool
}

func (s *shakyNames) DropTable(ctx context.Context, table string) error {
	call := func() error { return s.Store.DropTable(ctx, table) }
	if table != "t" || s.dropped {
		return call()
	}
	s.dropped = true
	return s.drop(call)
}

func (s *shakyNames) RenameTable(ctx context.Context, table, to string) (renamed model.Table, err error) {
	call := func() (err error) { renamed, err = s.Store.RenameTable(ctx, table, to); return err }
	if fault := s.rename; s.dropped && fault != nil {
		s.rename = nil
		err = fault(call)
	} else {
		err = call()
	}
	return renamed, err
}

func TestAReplacementOutlastsAFailureAfterTheDrop(t *testing.T) {
	works := func(call func() error) error { return call() }
	refused := func(func() error) error { return model.ErrUnavailable }
	unanswered := func(call func() error) error { must(0, call()); return model.ErrOutcomeUnknown }
	source, dir, ctx := nodetest.Open(t), t.TempDir(), t.Context()
	fillRandomly(t, source, "t", 1, 1, 1)
	must(Add(ctx, source, dir, nil, First, nil))
	replace := func(store *shakyNames) error {
		store.Store = nodetest.Open(t)
		must(store.CreateTable(ctx, model.Table{Name: "t"}, nil))
		_, err := Restore(ctx, store, dir, RestoreOptions{Replace: true})
		return err
	}
	for i, store := range []*shakyNames{{drop: works, rename: refused}, {drop: works, rename: unanswered}, {drop: unanswered}} {
		if err := replace(store); err != nil {
			t.Errorf("fault %d: %v", i, err)
			continue
		}
		expectCopy(t, source, "t", store, "t")
	}
	lasting := &shakyNames{drop: works, rename: func(func() error) error { return model.ErrDiskFull }}
	if err := replace(lasting); !errors.Is(err, model.ErrDiskFull) || !strings.Contains(err.Error(), "may have been dropped") {
		t.Errorf("got %v", err)
	}
}

// brokenStream is a remote store whose first stream breaks at its end, where its cursor is one that repeats every change.
type brokenStream struct {
	model.Store
	first *sync.Once
}

func (s brokenStream) Watch(ctx context.Context, table string, watch model.Watch, yield func([]model.Change) error) error {
	err := s.Store.Watch(ctx, table, watch, yield)
	s.first.Do(func() {
		if err = model.ErrUnavailable; !watch.Once {
			err = s.Store.Watch(ctx, table, watch, yield)
		}
	})
	return err
}

func TestABrokenStreamLeavesNoRepeatsInAnIncrement(t *testing.T) {
	store, dir, ctx := nodetest.Open(t), t.TempDir(), t.Context()
	createWithHistory(t, store, model.Rule{MaxVersions: 2})
	apply(t, store, "t", "k", model.Set("f", "q", "3").At(3))
	must(Add(ctx, store, dir, nil, First, nil))
	for _, m := range []model.Mutation{model.Set("f", "q", "4").At(4), model.DeleteVersion("f", "q", 4), model.Set("f", "q", "5").At(5)} {
		apply(t, store, "t", "k", m)
	}
	if kind := must(Add(ctx, brokenStream{store, new(sync.Once)}, dir, nil, Incremental, nil)).Tables[0].Kind(); kind != KindChanges {
		t.Errorf("the increment is of %s", kind)
	}
	must(Restore(ctx, store, dir, RestoreOptions{As: "copy"}))
	expectCopy(t, store, "t", store, "copy")
}
