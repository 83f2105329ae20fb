package durability

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/node"
)

// From format 2 on, an archive has a second data directory, named rules, with what that format added to the log and the
// manifest. It depends on the time, so its node's clock stands still.
var rulesTime = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func openAt(t *testing.T, dir string, now time.Time) *node.Node {
	return nodetest.OpenWith(t, node.Options{Dir: dir, Now: func() time.Time { return now }})
}

func countOnce(key string, by int64) model.Write {
	return model.Write{Key: key, Token: "once", Mutations: []model.Mutation{model.Increment("f", "n", by)}}
}

// writeRules leaves a leap of the clock in the manifest, and the same writes in an SSTable and in the log.
func writeRules(t *testing.T, dir string) {
	n := openAt(t, dir, rulesTime.Add(-2*time.Hour))
	_, err := n.CreateTable(t.Context(), model.Table{Name: "t", Families: []model.Family{
		{Name: "f", Rule: model.Rule{TTL: 24 * time.Hour}, Columns: map[string]datatype.Type{"n": datatype.Integer}},
	}}, nil)
	must(t, err)
	must(t, write(t.Context(), n, "t", model.Write{Key: "before the leap", Mutations: []model.Mutation{model.DeleteRow()}}))
	must(t, n.Close())

	n = openAt(t, dir, rulesTime)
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

func checkRules(t *testing.T, dir string) {
	n := openAt(t, dir, rulesTime)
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
	if err := write(t.Context(), n, "t", model.Write{Key: "misfit", Mutations: []model.Mutation{model.Set("f", "n", "text")}}); err == nil {
		t.Error("the declared type is gone")
	}
}
