package durability

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/google/go-cmp/cmp"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/internal/reference"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
	"github.com/tartandb/tartan/region/raftlog"
	"github.com/tartandb/tartan/transfer"
	"github.com/tartandb/tartan/transfer/backup"
)

// Each archive in testdata holds a data directory and a backup, as one released format wrote them. Add one when a format
// changes, and never rewrite one: users' data looks like it. All must hold what goldenHistory writes.
//
//	go test ./integration/durability -run ReleasedFormat -write-golden format-N.zip
var writeGolden = flag.String("write-golden", "", "write a new archive with this name in testdata")

var goldenTable = model.Table{Name: "golden", Families: []model.Family{
	{Name: "both", Layout: model.LayoutBoth, Compression: model.CompressionNone},
	{
		Name: "column", Layout: model.LayoutColumn, BitmapIndexes: []string{"dictionary"},
		Projections: []model.Projection{{OrderBy: []string{"packed"}, Columns: []string{"scales"}}},
	},
	{Name: "high", Compression: model.CompressionHigh},
	{Name: "row", Rule: model.Rule{MaxVersions: 2}},
	{Name: "sum", Aggregate: model.AggregateSum},
}}

const goldenRows = 400

// goldenColumns has a column for each type and encoding of chunk.
func goldenColumns(i int) map[string]string {
	scrambled := i * 7919 % goldenRows
	columns := map[string]string{
		"constant":   "42",
		"packed":     fmt.Sprint(scrambled),
		"delta":      fmt.Sprint(1_000_000*i + i%3),
		"runs":       fmt.Sprint(i / 100 * 1_000_003),
		"scales":     []string{"1.5", "2", "1.50", "-0.25"}[i%4],
		"int64":      string(binary.BigEndian.AppendUint64(nil, uint64(scrambled))),
		"date":       time.Date(2027, 1, 1+scrambled, 0, 0, 0, 0, time.UTC).Format(time.DateOnly),
		"time":       time.Date(2027, 1, 1, scrambled, 0, 0, 0, time.UTC).Format(time.RFC3339),
		"dictionary": []string{"red", "green", "blue"}[scrambled%3],
		"prefix":     fmt.Sprintf("https://example.com/a/long/shared/path/%04d", i),
		"text":       checksumText(i),
	}
	if i%50 == 0 {
		columns["packed"], columns[fmt.Sprint("rare", i)] = "NA", "\xff\x00"
	}
	if i%3 == 0 {
		delete(columns, "date")
	}
	return columns
}

func checksumText(i int) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte{byte(i), byte(i >> 8)}))
}

type writer interface {
	Write(ctx context.Context, table string, writes []model.Write) ([]model.WriteResult, error)
	DeleteRange(ctx context.Context, table string, keys model.Range) error
}

// goldenHistory writes three rounds with a flush after each but the last, so that every kind of change is in an SSTable
// and in the log.
func goldenHistory(t *testing.T, store writer, flush func()) {
	apply := func(key string, mutations ...model.Mutation) {
		results, err := store.Write(t.Context(), "golden", []model.Write{{Key: key, Mutations: mutations}})
		must(t, err)
		must(t, results[0].Err)
	}
	for i := range goldenRows {
		page := strings.Repeat("<p class=\"note\">A page that is much like the others.</p>", 3+i%5) + fmt.Sprint(i)
		mutations := []model.Mutation{model.Set("high", "page", page).At(1000), model.Set("row", "q", fmt.Sprint(i)).At(1000)}
		for qualifier, value := range goldenColumns(i) {
			mutations = append(mutations, model.Set("column", qualifier, value).At(1000+int64(i%2)), model.Set("both", qualifier, value).At(1000))
		}
		apply(rowKey(i), mutations...)
	}
	for round := 1; round <= 2; round++ {
		flush()
		at, base := int64(1000*(round+1)), 20*round
		apply(rowKey(1), model.Set("row", "q", "newer").At(at), model.Set("column", "runs", "7").At(at), model.Accumulate("sum", "n", 0, 5))
		apply(rowKey(base), model.DeleteRow())
		apply(rowKey(base+1), model.DeleteFamily("column"), model.DeleteColumns("both", model.Range{Start: "d", End: "q"}))
		apply(rowKey(base+2), model.DeleteVersion("both", "text", 1000), model.DeleteColumn("column", "packed"))
		must(t, store.DeleteRange(t.Context(), "golden", model.Range{Start: rowKey(base + 5), End: rowKey(base + 9)}))
	}
}

func allVersions(t *testing.T, store interface {
	Read(context.Context, string, model.Read, func(model.Row) error) (model.ReadStats, error)
},
) (rows []model.Row) {
	_, err := store.Read(t.Context(), "golden", model.Read{Versions: model.AllVersions}, func(row model.Row) error {
		rows = append(rows, row.Clone())
		return nil
	})
	must(t, err)
	return rows
}

func writeArchive(t *testing.T, name string) {
	live, image := t.TempDir(), t.TempDir()
	n := nodetest.OpenWith(t, node.Options{Dir: live})
	_, err := n.CreateTable(t.Context(), goldenTable, []string{rowKey(300)})
	must(t, err)
	goldenHistory(t, n, func() { must(t, n.Flush(t.Context(), "golden")) })
	_, err = backup.Add(t.Context(), n, filepath.Join(image, "backup"), nil, backup.First, func(transfer.Phase, int64, int64) {})
	must(t, err)
	usage, err := n.Usage(t.Context(), "golden")
	must(t, err)
	t.Logf("columns: %+v", usage[1].Columns)
	must(t, os.CopyFS(filepath.Join(image, "data"), os.DirFS(live))) // as a kill would leave it
	rules := t.TempDir()
	writeRules(t, rules, filepath.Join(image, "typed-backup"))
	must(t, os.CopyFS(filepath.Join(image, "rules"), os.DirFS(rules)))
	file, err := os.OpenFile(filepath.Join("testdata", name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	must(t, err)
	archive := zip.NewWriter(file)
	must(t, errors.Join(archive.AddFS(os.DirFS(image)), archive.Close(), file.Close()))
}

// unpack extracts an archive into a new directory.
func unpack(t *testing.T, name string) string {
	archive, err := zip.OpenReader(name)
	must(t, err)
	dir := t.TempDir()
	must(t, errors.Join(os.CopyFS(dir, archive), archive.Close()))
	return dir
}

func TestDataOfEveryReleasedFormatOpensWhole(t *testing.T) {
	if *writeGolden != "" {
		writeArchive(t, *writeGolden)
	}
	oracle := reference.New(time.Now)
	_, err := oracle.CreateTable(t.Context(), goldenTable, nil)
	must(t, err)
	goldenHistory(t, oracle, func() {})
	want := allVersions(t, oracle)

	names, err := filepath.Glob("testdata/*.zip")
	if len(names) == 0 {
		t.Fatalf("no archives: %v", err)
	}
	for _, name := range names {
		dir := unpack(t, name)
		opened, restored := nodetest.OpenWith(t, node.Options{Dir: filepath.Join(dir, "data")}), nodetest.Open(t)
		_, err = backup.Restore(t.Context(), restored, filepath.Join(dir, "backup"), backup.RestoreOptions{})
		must(t, err)
		for _, n := range []*node.Node{opened, restored} {
			if diff := cmp.Diff(want, allVersions(t, n)); diff != "" {
				t.Fatalf("%s differs:\n%.2000s", name, diff)
			}
			checkIndexes(t, n, want)
		}
		if filepath.Base(name) != "format-1.zip" {
			checkRules(t, filepath.Join(dir, "rules"), filepath.Join(dir, "typed-backup"))
		}
	}
}

func checkIndexes(t *testing.T, n *node.Node, rows []model.Row) {
	for qualifier, value := range map[string]string{"dictionary": "red", "packed": "119"} {
		matching := slices.DeleteFunc(slices.Clone(rows), func(row model.Row) bool {
			held, _ := row.Value("column", qualifier)
			return held != value
		})
		sql := fmt.Sprintf(`SELECT count(*) FROM golden WHERE "column".%[1]s = '%s' AND "column".%[1]s <> 'NA'`, qualifier, value)
		_, err := n.Query(t.Context(), model.Query{SQL: sql}, func(batch model.QueryBatch) error {
			if got := batch.Rows[0][0].Text; got != fmt.Sprint(len(matching)) {
				return fmt.Errorf("%s gives %s, want %d", sql, got, len(matching))
			}
			return nil
		})
		must(t, err)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	fs := vfs.NewMem()
	must(t, nodetest.OpenWith(t, tinyOptions(fs)).Close())
	store, err := raftlog.Open(raftlog.Options{
		FS: fs, Dir: dataDir + "/log", WitnessPath: dataDir + "/WITNESS", SegmentBytes: 1 << 20,
	})
	must(t, err)
	batch := store.NewBatch()
	batch.SetNodeValue("identity", []byte(`{"format":999}`))
	must(t, errors.Join(batch.Commit(), store.Close()))
	if _, err := node.Open(tinyOptions(fs)); !errors.Is(err, model.ErrFailedPrecondition) || !strings.Contains(err.Error(), "format 999") {
		t.Fatalf("got %v", err)
	}
}
