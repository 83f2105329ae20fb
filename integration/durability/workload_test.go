// Package durability tests a real node on disks that lose power, fail, fill up and rot.
package durability

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

var seed = flag.Uint64("seed", 1, "the seed of the random choices; goroutines still interleave freely")

const (
	dataDir = "data"
	writers = 3
	rows    = 30
	// loadedRows are numbered from rows on. Only bulk loads write them, and their keys lie among the others.
	loadedRows = 10

	farFuture = 8e15 // in microseconds
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wrongAnswer is a fault that no error of the disk excuses.
type wrongAnswer struct{ error }

func wrong(format string, args ...any) error { return &wrongAnswer{fmt.Errorf(format, args...)} }

// tinyOptions make a few writes enough for several blocks, files, flushes and compactions.
func tinyOptions(fs vfs.FS) node.Options {
	return node.Options{
		Dir: dataDir, FS: fs, MemoryBytes: 4 << 20,
		Tuning: lsm.Tuning{BlockBytes: 256, FileBytes: 2 << 10, GroupRows: 8, FlushBytes: 8 << 10},
	}
}

func rowKey(i int) string { return fmt.Sprintf("row%03d", i) }

func workloadKey(row int) string {
	if row >= rows {
		return rowKey((row-rows)*rows/loadedRows) + " loaded"
	}
	return rowKey(row)
}

// A row's nth write sets a cell to n in each of two families, and increments a third. A lost write leaves a number that
// is too low, a torn one leaves them unequal, and one that is applied twice leaves the counter ahead.
func nthWrite(key string, n int) model.Write {
	text := strconv.Itoa(n)
	return model.Write{Key: key, Mutations: []model.Mutation{
		model.Set("a", "n", text), model.Set("b", "n", text), model.Increment("b", "count", 1),
		model.Set("a", "padding", strings.Repeat(text, 20)),
	}}
}

func write(ctx context.Context, store model.Store, table string, write model.Write) error {
	results, err := store.Write(ctx, table, []model.Write{write})
	if err != nil {
		return err
	}
	return results[0].Err
}

func twoFamilies(name string) model.Table {
	return model.Table{Name: name, Families: []model.Family{
		{Name: "a", Rule: model.Rule{MaxVersions: 2}},
		{Name: "b", Layout: model.LayoutColumn, Rule: model.Rule{MaxVersions: 1}},
	}}
}

// readCounts returns how many writes each row has had, or an error if one is not whole.
func readCounts(ctx context.Context, store model.Store, table string) (map[string]int, error) {
	counts := map[string]int{}
	_, err := store.Read(ctx, table, model.Read{}, func(row model.Row) (err error) {
		a, _ := row.Value("a", "n")
		b, _ := row.Value("b", "n")
		count, _ := row.Value("b", "count")
		if padding, _ := row.Value("a", "padding"); a != b || a != count || padding != strings.Repeat(a, 20) {
			return wrong("row %s is torn: %+v", row.Key, row.Cells)
		}
		counts[row.Key], err = strconv.Atoi(a)
		return err
	})
	return counts, err
}

// queryCounts is readCounts through SQL, which takes rows from columns under masks.
func queryCounts(ctx context.Context, store model.Store, where string) (map[string]int, error) {
	counts := map[string]int{}
	query := model.Query{SQL: "SELECT _key, a['n']::text, b['n']::text, b['count']::text FROM t " + where}
	_, err := store.Query(ctx, query, func(batch model.QueryBatch) (err error) {
		for _, row := range batch.Rows {
			if _, repeated := counts[row[0].Text]; repeated || row[1].Text != row[2].Text || row[1].Text != row[3].Text {
				return wrong("a query has a torn or repeated row: %+v", row)
			}
			if counts[row[0].Text], err = strconv.Atoi(row[1].Text); err != nil {
				return wrong("a query has an empty row: %+v", row)
			}
		}
		return nil
	})
	return counts, err
}

// queryOften gives a family whose layout is auto a reason for columns, since the groups that a query skips count as large.
func queryOften(ctx context.Context, store model.Store) error {
	for _, where := range []string{"", "WHERE b['n'] = '0'", "WHERE b['n'] = '0'"} {
		if _, err := queryCounts(ctx, store, where); err != nil {
			return err
		}
	}
	return nil
}

// promises is what a node has acknowledged.
type promises struct {
	created  bool
	version  uint64
	starts   map[string]bool // whether a region starts at a key; replaced, never changed
	writes   [rows + loadedRows]int
	consumer consumer
}

// workload keeps a node busy with every kind of change, and remembers what it was promised.
type workload struct {
	history time.Duration // of the table

	mu        sync.Mutex
	promised  promises
	attempted [rows + loadedRows]int
}

func (w *workload) note(change func(*promises)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.promised)
}

func (w *workload) promisesSoFar() (p promises) {
	w.note(func(current *promises) { p = *current })
	return p
}

// run works until ctx ends. Each of its goroutines stops at its first error, which it passes to failed.
func (w *workload) run(ctx context.Context, store model.Store, seed uint64, failed func(error)) {
	table := twoFamilies("t")
	table.History = w.history
	if _, err := store.CreateTable(ctx, table, nil); err != nil && !errors.Is(err, model.ErrAlreadyExists) {
		failed(err)
		return
	}
	w.note(func(p *promises) { p.created = true })
	var group sync.WaitGroup
	if w.history != 0 {
		group.Go(func() { failed(w.consume(ctx, store, 0)) })
	}
	for i := range writers + 1 {
		group.Go(func() {
			random := rand.New(rand.NewPCG(seed, uint64(i)))
			for ctx.Err() == nil {
				var err error
				if i < writers {
					err = w.writeOne(ctx, store, random.IntN(rows/writers)*writers+i)
				} else {
					err = w.operate(ctx, store, random)
				}
				if err != nil {
					failed(err)
					return
				}
			}
		})
	}
	group.Wait()
}

func (w *workload) writeOne(ctx context.Context, store model.Store, row int) error {
	w.attempted[row]++
	n := w.attempted[row]
	next := nthWrite(rowKey(row), n)
	if row%2 == 1 && n%8 == 1 { // the next seven must be stored above this one, in a replay too
		next.Mutations[0].Timestamp = farFuture + int64(n)*1000
	}
	if row%5 == 0 { // a token that outlived its write would swallow the next attempt
		next.Token = strconv.Itoa(n)
	}
	err := write(ctx, store, "t", next)
	if err == nil {
		w.note(func(p *promises) { p.writes[row] = n })
	}
	return err
}

// load gives the loaded rows from one on their next number.
func (w *workload) load(ctx context.Context, store model.Store, from int) error {
	loader := client.NewDB(store, nil).Table("t").NewLoader(ctx)
	for row := from; row < len(w.attempted); row++ {
		w.attempted[row]++
		next := nthWrite(workloadKey(row), w.attempted[row])
		next.Mutations[2] = model.Set("b", "count", strconv.Itoa(w.attempted[row]))
		_ = loader.Add(next.Key, next.Mutations...) // Close reports it
	}
	err := loader.Close()
	if err == nil {
		w.note(func(p *promises) { copy(p.writes[from:], w.attempted[from:]) })
	}
	return err
}

func (w *workload) operate(ctx context.Context, store model.Store, random *rand.Rand) error {
	switch random.IntN(14) {
	case 12, 13:
		return queryOften(ctx, store)
	case 9, 10, 11:
		return w.load(ctx, store, rows+random.IntN(loadedRows))
	case 0, 1, 2:
		return store.Flush(ctx, "t")
	case 3, 4:
		return store.Compact(ctx, "t")
	case 5:
		return w.setBoundary(rowKey(1+random.IntN(rows-1)), true, func(key string) error { return store.Split(ctx, "t", key) })
	case 7:
		regions, err := store.Regions(ctx, "t")
		if err != nil || len(regions) == 1 {
			return err
		}
		return w.setBoundary(regions[1+random.IntN(len(regions)-1)].Range.Start, false, func(key string) error { return store.Merge(ctx, "t", key) })
	case 6:
		layout := []model.Layout{model.LayoutRow, model.LayoutColumn, model.LayoutBoth, model.LayoutAuto, model.LayoutAuto}[random.IntN(5)]
		table, err := store.AlterTable(ctx, "t", model.Alteration{Families: []model.FamilyChange{
			{Name: "a", Layout: &layout, MaxVersions: new(1 + random.IntN(3))},
		}})
		if err == nil {
			w.note(func(p *promises) { p.version = table.Version })
		}
		return err
	}
	if _, err := store.CreateTable(ctx, twoFamilies("scratch"), nil); err != nil && !errors.Is(err, model.ErrAlreadyExists) {
		return err
	}
	return store.DropTable(ctx, "scratch")
}

// setBoundary splits or merges at a key. Nothing is promised of that key until the change is acknowledged.
func (w *workload) setBoundary(key string, starts bool, change func(key string) error) error {
	w.note(func(p *promises) {
		p.starts = maps.Clone(p.starts)
		delete(p.starts, key)
	})
	err := change(key)
	if err == nil {
		w.note(func(p *promises) {
			next := map[string]bool{key: starts}
			maps.Copy(next, p.starts)
			p.starts = next
		})
	}
	return err
}

// check holds a recovered node to some promises, and makes its state the workload's new starting point.
func (w *workload) check(ctx context.Context, store model.Store, p promises) error {
	w.promised = p
	table, err := store.DescribeTable(ctx, "t")
	if errors.Is(err, model.ErrNotFound) && !p.created {
		w.attempted = [rows + loadedRows]int{}
		return nil
	}
	if err != nil {
		return err
	}
	if table.Version < p.version {
		return wrong("the schema has version %d, after %d was acknowledged", table.Version, p.version)
	}
	counts, err := readCounts(ctx, store, "t")
	if err != nil {
		return err
	}
	if queried, err := queryCounts(ctx, store, ""); err != nil {
		return err
	} else if !maps.Equal(queried, counts) {
		return wrong("a query has %v, and a scan %v", queried, counts)
	}
	for row := range rows + loadedRows {
		count := counts[workloadKey(row)]
		if count < p.writes[row] || count > w.attempted[row] {
			return wrong("row %d has %d writes, after %d were acknowledged and %d sent", row, count, p.writes[row], w.attempted[row])
		}
		w.promised.writes[row], w.attempted[row] = count, count // a read is a promise too
	}
	if w.history != 0 {
		if err := w.checkConsumer(ctx, store, w.attempted); err != nil {
			return err
		}
	}
	regions, err := store.Regions(ctx, "t")
	for key, starts := range p.starts {
		if err == nil && starts != slices.ContainsFunc(regions, func(r model.Region) bool { return r.Range.Start == key }) {
			return wrong("the split or merge at %s is undone", key)
		}
	}
	return err
}
