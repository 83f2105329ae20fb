package backup

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/internal/reference"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/node"
)

var update = flag.Bool("update", false, "write the golden series of the current format, if there is none")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// sampleStore has a table with every kind of option and cell, in three regions, and an empty table.
func sampleStore(t *testing.T) model.Store {
	store := nodetest.Open(t)
	must(store.CreateTable(t.Context(), model.Table{Name: "p/i/empty", Milliseconds: true}, nil))
	must(store.CreateTable(t.Context(), model.Table{Name: "users", Protected: true, Families: []model.Family{
		{Name: "info", Layout: model.LayoutRow, Rule: model.Rule{AllOf: []model.Rule{{MaxVersions: 2}, {TTL: time.Hour}}}},
		{Name: "facts", Layout: model.LayoutBoth, Compression: model.CompressionHigh, BitmapIndexes: []string{"a"}},
		{Name: "total", Layout: model.LayoutRow, Aggregate: model.AggregateSum},
	}}, []string{"m", "\xff"}))
	wide := model.Write{Key: "wide"}
	for i := range 2*partCells + 1 {
		wide.Mutations = append(wide.Mutations, model.Set("facts", fmt.Sprintf("%05d", i), "").At(1))
	}
	for _, result := range must(store.Write(t.Context(), "users", []model.Write{
		{Key: "alice", Mutations: []model.Mutation{
			model.Set("info", "name", "A").At(1), model.Set("info", "name", "Al").At(2), model.Set("info", "name", "Alice").At(3),
			model.Accumulate("total", "", 0, 7),
		}},
		{Key: "\xff\x00", Mutations: []model.Mutation{model.Set("facts", "\xfe", "\x80").At(model.MaxTimestamp)}},
		wide,
	})) {
		must(0, result.Err)
	}
	return store
}

// typedStore is sampleStore with a stated type, and with a declared one that an older version does not fit.
func typedStore(t *testing.T) model.Store {
	store := sampleStore(t)
	age := []model.Mutation{model.Set("facts", "age", "unknown").At(1), model.Set("facts", "age", "30").At(2)}
	must(0, must(store.Write(t.Context(), "users", []model.Write{{Key: "alice", Mutations: age}}))[0].Err)
	declaration := model.FamilyChange{Name: "facts", Columns: map[string]datatype.Type{"age": datatype.Integer}}
	must(store.AlterTable(t.Context(), "users", model.Alteration{Families: []model.FamilyChange{declaration}}))
	must(0, store.StateTypes(t.Context(), "users", []model.ColumnType{{Family: "info", Name: "zip", Type: datatype.Text}}))
	return store
}

func expectCopy(t *testing.T, source model.Store, name string, target model.Store, newName string) {
	t.Helper()
	want, got := must(source.DescribeTable(t.Context(), name)), must(target.DescribeTable(t.Context(), newName))
	if want.Name = newName; !got.Equal(want) {
		t.Errorf("got the schema %+v, want %+v", got, want)
	}
	if got, want := must(target.StatedTypes(t.Context(), newName)), must(source.StatedTypes(t.Context(), name)); !reflect.DeepEqual(got, want) {
		t.Errorf("got the stated types %v, want %v", got, want)
	}
	all := model.Read{Versions: model.AllVersions}
	if !reflect.DeepEqual(must(reference.Collect(t.Context(), source, name, all)), must(reference.Collect(t.Context(), target, newName, all))) {
		t.Errorf("the rows of %s differ", newName)
	}
	if got, want := must(target.Regions(t.Context(), newName)), must(source.Regions(t.Context(), name)); len(got) != len(want) {
		t.Errorf("%s has %d regions, want %d", newName, len(got), len(want))
	}
}

func TestRestoreGivesBackEverything(t *testing.T) {
	source, fresh, golden := typedStore(t), t.TempDir(), filepath.Join("testdata", fmt.Sprint("format", formatVersion))
	must(Add(t.Context(), source, fresh, nil, First, nil))
	for _, dir := range []string{fresh, golden} {
		if dir == golden {
			addIncrements(t, source, golden)
		}
		target := nodetest.Open(t)
		must(Restore(t.Context(), target, dir, RestoreOptions{}))
		expectCopy(t, source, "users", target, "users")
		expectCopy(t, source, "p/i/empty", target, "p/i/empty")
	}
}

// addIncrements makes the changes that the golden series has after its first backup. With -update, it writes the series.
func addIncrements(t *testing.T, store model.Store, golden string) {
	writing := *update && !Exists(golden)
	for _, change := range []func(){
		func() {},
		func() {
			apply(t, store, "users", "alice", model.DeleteVersion("facts", "age", 1), model.Set("info", "city", "Oslo").At(4))
			must(store.AlterTable(t.Context(), "users", model.Alteration{History: new(time.Hour)}))
		},
		func() {
			must(store.AlterTable(t.Context(), "users", model.Alteration{Protected: new(false), Families: []model.FamilyChange{{Name: "new", Layout: new(model.LayoutRow)}}}))
			apply(t, store, "users", "alice", model.Accumulate("total", "", 0, 5), model.Set("new", "q", "v").At(5))
			must(0, store.DeleteRange(t.Context(), "users", model.Prefix("\xff")))
		},
	} {
		if change(); writing {
			must(Add(t.Context(), store, golden, nil, Incremental, nil))
		}
	}
}

func apply(t *testing.T, store model.Store, table, key string, mutations ...model.Mutation) {
	must(0, must(store.Write(t.Context(), table, []model.Write{{Key: key, Mutations: mutations}}))[0].Err)
}

func TestABackupOfFormat1IsRestored(t *testing.T) {
	source, target := sampleStore(t), nodetest.Open(t)
	must(Restore(t.Context(), target, filepath.Join("testdata", "format1"), RestoreOptions{}))
	expectCopy(t, source, "users", target, "users")
	expectCopy(t, source, "p/i/empty", target, "p/i/empty")

	dir := t.TempDir()
	must(0, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "format1"))))
	apply(t, source, "users", "wide", model.DeleteColumn("facts", "10000"))
	if _, cells, _ := must(Add(t.Context(), source, dir, nil, Incremental, nil)).table("users").Totals(); cells != 1 {
		t.Errorf("an increment over it has %d cells", cells)
	}
	must(Restore(t.Context(), target, dir, RestoreOptions{Tables: []string{"users"}, As: "later"}))
	expectCopy(t, source, "users", target, "later")
}

func TestRestoreOverwritesOnlyWhenAsked(t *testing.T) {
	store, dir := sampleStore(t), t.TempDir()
	must(Add(t.Context(), store, dir, []string{"users"}, First, nil))
	other := must(store.CreateTable(t.Context(), model.Table{Name: "other"}, nil))
	for _, options := range []RestoreOptions{{}, {Replace: true}, {As: "other"}} { // users is protected
		if _, err := Restore(t.Context(), store, dir, options); !errors.Is(err, model.ErrAlreadyExists) {
			t.Errorf("%+v: got %v", options, err)
		}
	}
	if must(store.DescribeTable(t.Context(), "other")).ID != other.ID {
		t.Fatal("the table was replaced")
	}
	must(Restore(t.Context(), store, dir, RestoreOptions{As: "other", Replace: true}))
	expectCopy(t, store, "users", store, "other")
	if _, err := Add(t.Context(), store, dir, nil, First, nil); !errors.Is(err, model.ErrAlreadyExists) {
		t.Errorf("a backup over a backup: %v", err)
	}
}

func TestDamageIsFoundBeforeAnythingIsRestored(t *testing.T) {
	dir, target := t.TempDir(), nodetest.Open(t)
	must(0, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "format2"))))
	kept := must(target.CreateTable(t.Context(), model.Table{Name: "users"}, nil))
	for _, path := range slices.Concat(must(filepath.Glob(dir+"/*.*")), must(filepath.Glob(dir+"/*/*"))) {
		whole := must(os.ReadFile(path))
		damages := [][]byte{nil, {}, whole[:len(whole)-1], append(bytes.Clone(whole), 0)} // nil deletes the file
		for i := 0; i < len(whole); i += 1 + len(whole)/5 {
			flipped := bytes.Clone(whole)
			flipped[i] ^= 0x10
			damages = append(damages, flipped)
		}
		for i, damaged := range damages {
			if must(0, os.Remove(path)); damaged != nil {
				must(0, os.WriteFile(path, damaged, 0o600))
			}
			_, err := Verify(t.Context(), dir, nil)
			if err == nil || !strings.Contains(err.Error(), path) {
				t.Errorf("%s with damage %d: got %v", path, i, err)
			}
			if i == 0 || i == len(damages)-1 { // a restore takes longer
				if _, err = Restore(t.Context(), target, dir, RestoreOptions{Replace: true}); err == nil || !strings.Contains(err.Error(), path) {
					t.Errorf("%s with damage %d: a restore gave %v", path, i, err)
				}
			}
			must(0, os.WriteFile(path, whole, 0o600))
		}
	}
	if tables := must(target.ListTables(t.Context())); len(tables) != 1 || tables[0].ID != kept.ID {
		t.Errorf("the tables are now %+v", tables)
	}
	must(Verify(t.Context(), dir, nil))
}

// faultyStore ends each read with what afterRead returns, and refuses to load rows.
type faultyStore struct {
	model.Store
	afterRead func() error
}

func (s faultyStore) Read(ctx context.Context, table string, read model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	stats, err := s.Store.Read(ctx, table, read, yield)
	return stats, errors.Join(err, s.afterRead())
}

func (faultyStore) Ingest(context.Context, string, []model.Block) error {
	return model.ErrDiskFull
}

func TestARegionIsCopiedAgainAfterAFailover(t *testing.T) {
	store, dir, failures := sampleStore(t), t.TempDir(), make(chan error, 3)
	for range cap(failures) {
		failures <- model.ErrUnavailable
	}
	close(failures)
	must(Add(t.Context(), faultyStore{store, func() error { return <-failures }}, dir, []string{"users"}, First, nil))
	must(Restore(t.Context(), store, dir, RestoreOptions{As: "copy"}))
	expectCopy(t, store, "users", store, "copy")
}

func TestAnInterruptedBackupSaysSoAndCanBeMadeAgain(t *testing.T) {
	store, dir := sampleStore(t), t.TempDir()
	if _, err := Add(t.Context(), faultyStore{store, func() error { return context.Canceled }}, dir, nil, First, nil); err == nil {
		t.Error("the backup succeeded")
	}
	if _, err := Verify(t.Context(), dir, nil); err == nil || !strings.Contains(err.Error(), "is incomplete") {
		t.Errorf("got %v", err)
	}
	altering := faultyStore{store, func() error {
		_, err := store.AlterTable(t.Context(), "users", model.Alteration{Families: []model.FamilyChange{{Name: "new"}}})
		return err
	}}
	if made := must(Add(t.Context(), altering, dir, []string{"users"}, First, nil)); len(made.Tables[0].Schema.Families) != 3 {
		t.Errorf("the schema is not that of the cut: %+v", made.Tables[0].Schema)
	}
	must(Prune(t.Context(), dir, Retention{Last: 1}, false))
	if backups := must(Verify(t.Context(), dir, nil)); len(backups) != 1 {
		t.Errorf("%d backups are left", len(backups))
	}
}

func TestAFailedRestoreLeavesTheTableThatItWasToReplace(t *testing.T) {
	store, dir := sampleStore(t), t.TempDir()
	must(Add(t.Context(), store, dir, []string{"users"}, First, nil))
	kept := must(store.CreateTable(t.Context(), model.Table{Name: "copy"}, nil))
	options := RestoreOptions{As: "copy", Replace: true}
	if _, err := Restore(t.Context(), faultyStore{Store: store}, dir, options); !errors.Is(err, model.ErrDiskFull) {
		t.Errorf("got %v", err)
	}
	options.At = time.Now().Add(time.Minute)
	if _, err := Restore(t.Context(), store, dir, options); !errors.Is(err, model.ErrFailedPrecondition) {
		t.Errorf("a time after the last backup gave %v", err)
	}
	if must(store.DescribeTable(t.Context(), "copy")).ID != kept.ID {
		t.Error("the table was replaced")
	}
}

func TestAFullDiskIsBackedUpUnlessItsTableChanges(t *testing.T) {
	options := node.Options{Dir: t.TempDir()}
	roomy := must(node.Open(options))
	fillRandomly(t, roomy, "t", 100, 10, 1)
	must(0, roomy.Close())
	options.ReserveBytes = 1 << 60
	full, target, dir := nodetest.OpenWith(t, options), nodetest.Open(t), t.TempDir()
	must(Add(t.Context(), full, dir, nil, First, nil))
	must(Restore(t.Context(), target, dir, RestoreOptions{}))
	expectCopy(t, full, "t", target, "t")

	changing := faultyStore{cloneless{target}, func() error { apply(t, target, "t", "k", model.Increment("f", "n", 1)); return nil }}
	if _, err := Add(t.Context(), changing, t.TempDir(), nil, First, nil); err == nil || !strings.Contains(err.Error(), "changed during") {
		t.Errorf("got %v", err)
	}
}

// cloneless is a cluster with one full disk, whose other nodes go on taking writes.
type cloneless struct{ model.Store }

func (cloneless) CloneTable(context.Context, string, string, model.CloneOptions) (model.Clone, error) {
	return model.Clone{}, model.ErrDiskFull
}

func TestADamagedBlockFailsTheBackupWithItsKeys(t *testing.T) {
	const rows = 5000
	options := node.Options{Dir: t.TempDir()}
	store := must(node.Open(options))
	fillRandomly(t, store, "t", rows, 100, 1)
	must(0, errors.Join(store.Flush(t.Context(), "t"), store.Close()))
	var path string
	var data []byte
	for _, name := range must(filepath.Glob(options.Dir + "/sstables/*")) {
		if content := must(os.ReadFile(name)); len(content) > len(data) {
			path, data = name, content
		}
	}
	data[len(data)/2] ^= 1
	must(0, os.WriteFile(path, data, 0o600))

	store, dir := nodetest.OpenWith(t, options), t.TempDir()
	_, err := Add(t.Context(), store, dir, nil, First, nil)
	damage, found := errors.AsType[*UnreadableError](err)
	if !found || !errors.Is(err, model.ErrCorrupt) || !strings.Contains(err.Error(), damage.Keys.String()) {
		t.Fatalf("got %v", err)
	}
	around := model.Read{Ranges: []model.Range{{End: damage.Keys.Start}, {Start: damage.Keys.End}}}
	if readable := len(must(reference.Collect(t.Context(), store, "t", around))); readable == rows || readable < rows*9/10 {
		t.Errorf("%d rows lie outside %s", readable, damage.Keys)
	}
	if _, err := Verify(t.Context(), dir, nil); err == nil || !strings.Contains(err.Error(), "is incomplete") {
		t.Errorf("the backup looks whole: %v", err)
	}
}

// fillRandomly gives every step-th row of a table new bytes that do not compress. With a step of 1 it makes the table.
func fillRandomly(t *testing.T, store model.Store, table string, rows, size, step int) {
	if step == 1 {
		must(store.CreateTable(t.Context(), model.Table{Name: table, Families: []model.Family{{Name: "f", Rule: model.Rule{MaxVersions: 1}}}}, nil))
	}
	var writes []model.Write
	for i := 0; i < rows; i += step {
		value := make([]byte, size)
		must(rand.Read(value))
		writes = append(writes, model.Write{Key: fmt.Sprintf("%06d", i), Mutations: []model.Mutation{model.Set("f", "q", string(value))}})
	}
	for _, result := range must(store.Write(t.Context(), table, writes)) {
		must(0, result.Err)
	}
}

func TestExpiredCellsAreCountedAndCanBeKept(t *testing.T) {
	twoDaysAgo := func() time.Time { return time.Now().Add(-48 * time.Hour) }
	source, target, dir := nodetest.OpenWith(t, node.Options{Now: twoDaysAgo}), nodetest.Open(t), t.TempDir()
	then := twoDaysAgo().UnixMicro()
	rule := model.Rule{AllOf: []model.Rule{{MaxVersions: 1}, {TTL: 24 * time.Hour}}}
	must(source.CreateTable(t.Context(), model.Table{Name: "t", Families: []model.Family{{Name: "f", Rule: rule}}}, nil))
	must(source.Write(t.Context(), "t", []model.Write{{Key: "k", Mutations: []model.Mutation{
		model.Set("f", "a", "1").At(then - 2), model.Set("f", "a", "2").At(then - 1), model.Set("f", "a", "3").At(then), model.Set("f", "b", "1").At(then),
	}}}))
	must(Add(t.Context(), source, dir, nil, First, nil))
	for noTTL, expired := range map[bool]int{false: 2, true: 0} {
		restored := must(Restore(t.Context(), target, dir, RestoreOptions{Replace: true, NoTTL: noTTL}))
		rows := must(reference.Collect(t.Context(), target, "t", model.Read{Versions: model.AllVersions}))
		if restored[0].Expired != int64(expired) || len(rows[0].Cells) != 4-expired {
			t.Errorf("with NoTTL %t, %d cells are said to have expired, and these are left: %v", noTTL, restored[0].Expired, rows)
		}
	}
	if _, err := Restore(t.Context(), target, dir, RestoreOptions{Tables: []string{}, Replace: true}); !errors.Is(err, model.ErrInvalid) {
		t.Errorf("an empty list of tables gave %v", err)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	if _, err := parseManifest([]byte(`{"format":3}`)); err == nil || !strings.Contains(err.Error(), "has format 3") {
		t.Errorf("got %v", err)
	}
}

func FuzzManifest(f *testing.F) {
	f.Add([]byte(`{"tables":[{"schema":{"name":"t"},"files":[{"name":"1.rows","range":["",""]}]}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		manifest, err := parseManifest(seal(formatVersion, text))
		for _, table := range manifest.Tables {
			for _, file := range table.Files {
				if err == nil && filepath.Base(file.Name) != file.Name {
					t.Errorf("%q is outside the backup", file.Name)
				}
			}
		}
	})
}

func FuzzChanges(f *testing.F) {
	recorder := changeRecorder{log: &Changes{}, emit: func(batch []byte) error { f.Add(string(batch)); return nil }}
	must(0, recorder.record([]model.Change{
		{Kind: model.ChangeRow, Key: "k", Mutations: []model.Mutation{model.DeleteRow()}}, {Kind: model.ChangeDeleteRange},
	}))
	f.Fuzz(func(t *testing.T, batch string) {
		if changes, _ := new(changeDecoder).decode(batch); len(changes) > len(batch)+1 { // most inputs are errors
			t.Errorf("%d bytes gave %d changes", len(batch), len(changes))
		}
	})
}
