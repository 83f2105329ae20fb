package durability

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/internal/reference"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/node"
	"github.com/tartandb/tartan/transfer"
	"github.com/tartandb/tartan/transfer/backup"
)

// From format 2 on, an archive has a second data directory, named rules, with what that format added to the log, the manifest
// and the SSTables, and a backup of its typed table. It depends on the time, so its node's clock stands still.
var rulesTime = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func openAt(t *testing.T, dir string, now time.Time) *node.Node {
	return nodetest.OpenWith(t, node.Options{Dir: dir, Now: func() time.Time { return now }})
}

func countOnce(key string, by int64) model.Write {
	return model.Write{Key: key, Token: "once", Mutations: []model.Mutation{model.Increment("f", "n", by)}}
}

// typedTable has a column for each encoding that format 2 added.
var typedTable = model.Table{Name: "typed", Families: []model.Family{
	{Name: "f", Layout: model.LayoutColumn, Columns: map[string]datatype.Type{"id": datatype.Integer}},
}}

var statedTypes = []model.ColumnType{{Family: "f", Name: "ratio", Type: datatype.Float}}

func typedRows() (rows []model.Row) {
	for i := range 128 {
		scattered := int64(i+1) * 0x1e3779b97f4a7c15
		cell := func(qualifier, value string) model.Cell {
			return model.Cell{Family: "f", Qualifier: qualifier, Timestamp: 1000, Value: value}
		}
		rows = append(rows, model.Row{Key: rowKey(i), Cells: []model.Cell{
			cell("id", fmt.Sprint(scattered)),
			cell("instant", rulesTime.Add(time.Duration(scattered>>16)).Format(time.RFC3339Nano)),
			cell("ratio", fmt.Sprint(float64(scattered>>20)/7e12)),
		}})
	}
	return rows
}

// writeTyped leaves typedRows in an SSTable and in a backup.
func writeTyped(t *testing.T, n *node.Node, backupDir string) {
	_, err := n.CreateTable(t.Context(), typedTable, nil)
	must(t, err)
	must(t, n.StateTypes(t.Context(), "typed", statedTypes))
	for _, row := range typedRows() {
		w := model.Write{Key: row.Key}
		for _, cell := range row.Cells {
			w.Mutations = append(w.Mutations, model.Set(cell.Family, cell.Qualifier, cell.Value).At(cell.Timestamp))
		}
		must(t, write(t.Context(), n, "typed", w))
	}
	must(t, n.Flush(t.Context(), "typed"))
	_, err = backup.Add(t.Context(), n, backupDir, []string{"typed"}, backup.First, func(transfer.Phase, int64, int64) {})
	must(t, err)
}

func checkTyped(t *testing.T, n *node.Node) {
	rows, err := reference.Collect(t.Context(), n, "typed", model.Read{})
	if diff := cmp.Diff(typedRows(), rows); err != nil || diff != "" {
		t.Errorf("the typed table gives %v and differs:\n%.2000s", err, diff)
	}
	if stated, err := n.StatedTypes(t.Context(), "typed"); err != nil || !slices.Equal(stated, statedTypes) {
		t.Errorf("the stated types are %v, %v", stated, err)
	}
	misfit := model.Write{Key: "misfit", Mutations: []model.Mutation{model.Set("f", "id", "text")}}
	if err := write(t.Context(), n, "typed", misfit); !errors.Is(err, model.ErrInvalid) {
		t.Errorf("a value that does not fit the declared type got %v", err)
	}
	usage, err := n.Usage(t.Context(), "typed")
	must(t, err)
	var encodings []string
	for _, column := range usage[0].Columns {
		for _, encoding := range column.Encodings {
			encodings = append(encodings, strings.Fields(encoding)[0])
		}
	}
	if want := []string{"decimal", "time", "float"}; !slices.Equal(encodings, want) {
		t.Errorf("the encodings are %v, want %v", encodings, want)
	}
}

// writeRules leaves a leap of the clock in one table's manifest, and the same writes in an SSTable and in the log. Another
// table has had its clock rewound.
func writeRules(t *testing.T, dir, backupDir string) {
	n := openAt(t, dir, rulesTime.Add(-2*time.Hour))
	_, err := n.CreateTable(t.Context(), model.Table{Name: "t", Families: []model.Family{
		{Name: "f", Rule: model.Rule{TTL: 24 * time.Hour}, Columns: map[string]datatype.Type{"n": datatype.Integer}},
	}}, nil)
	must(t, err)
	must(t, write(t.Context(), n, "t", model.Write{Key: "before the leap", Mutations: []model.Mutation{model.DeleteRow()}}))
	_, err = n.CreateTable(t.Context(), model.Table{Name: "rewound", Families: []model.Family{{Name: "f", Rule: model.Rule{TTL: 24 * time.Hour}}}}, nil)
	must(t, err)
	must(t, write(t.Context(), n, "rewound", model.Write{Key: "kept", Mutations: []model.Mutation{model.Set("f", "q", "v")}}))
	must(t, n.Close())

	n = openAt(t, dir, rulesTime.AddDate(1, 0, 0))
	if rows, err := reference.Collect(t.Context(), n, "rewound", model.Read{}); err != nil || len(rows) > 0 {
		t.Fatalf("a year later there are %v, %v", rows, err)
	}
	must(t, n.Close())

	n = openAt(t, dir, rulesTime)
	must(t, n.RewindClock(t.Context(), "rewound"))
	writeTyped(t, n, backupDir)
	future := rulesTime.Add(time.Minute).UnixMicro()
	for _, key := range []string{"flushed", "logged"} {
		must(t, write(t.Context(), n, "t", countOnce(key, 1)))
		for _, m := range []model.Mutation{
			model.Set("f", "q", "future").At(future), model.Set("f", "q", "server"), model.Set("f", "q", "rounded").At(future).Rounded(),
		} {
			must(t, write(t.Context(), n, "t", model.Write{Key: key, Mutations: []model.Mutation{m}}))
		}
		if key == "flushed" {
			must(t, n.Flush(t.Context(), "t"))
		}
	}
}

func checkRules(t *testing.T, dir, backupDir string) {
	n, restored := openAt(t, dir, rulesTime), nodetest.Open(t)
	_, err := backup.Restore(t.Context(), restored, backupDir, backup.RestoreOptions{})
	must(t, err)
	checkTyped(t, n)
	checkTyped(t, restored)
	if rows, err := reference.Collect(t.Context(), n, "rewound", model.Read{}); err != nil || len(rows) != 1 {
		t.Errorf("the table that was rewound has %v, %v", rows, err)
	}
	for _, key := range []string{"flushed", "logged"} {
		must(t, write(t.Context(), n, "t", countOnce(key, 1)))
		if err := write(t.Context(), n, "t", countOnce(key, 2)); !errors.Is(err, model.ErrInvalid) {
			t.Errorf("another write with the token of row %s got %v", key, err)
		}
		var got []string
		_, err := n.Read(t.Context(), "t", model.Read{Keys: []string{key}, Versions: model.AllVersions}, func(row model.Row) error {
			for _, cell := range row.Cells {
				got = append(got, fmt.Sprint(cell.Qualifier, "=", cell.Value))
			}
			return nil
		})
		if want := []string{"n=1", "q=rounded", "q=server", "q=future"}; err != nil || !slices.Equal(got, want) {
			t.Errorf("row %s has %v, %v; want %v", key, got, err, want)
		}
	}
}
