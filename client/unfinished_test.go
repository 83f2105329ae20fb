package client_test

import (
	"testing"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
)

func TestOnlyItsLoaderReachesAnUnfinishedTable(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx, store, table := t.Context(), db.Store(), db.Table("t")
		schema := client.Schema{Name: "t", Families: []client.Family{{Name: "f"}}, Unfinished: "wait for the load"}
		replaced := must(store.CreateTable(ctx, schema, nil))
		fill(t, db.Table(replaced.LoadName()), 1, "stale")
		check(t, db.DropTable(ctx, "t"))
		loading := must(store.CreateTable(ctx, schema, []string{key(1)}))
		fill(t, db.Table(loading.LoadName()), 2, "v")

		// The loader of the table that was dropped can neither add to this one nor finish it.
		fails(t, db.Table(replaced.LoadName()).Apply(ctx, key(5), client.Set("f", "q", "stale")), client.ErrNotFound)
		fails(t, errOf(store.AlterTable(ctx, replaced.LoadName(), model.Alteration{Finish: true})), client.ErrNotFound)

		for _, err := range []error{
			errOf(table.Get(ctx, key(0))), errOf(client.Collect(table.Scan(ctx, client.Range{}))),
			errOf(db.QueryAll(ctx, "SELECT count(*) FROM t")), errOf(table.Increment(ctx, key(0), "f", "n", 1)),
			table.Apply(ctx, key(0), client.Set("f", "q", "lost")), table.DeleteAll(ctx),
		} {
			fails(t, err, client.ErrFailedPrecondition)
			equal(t, err.Error(), `table "t" is unfinished: wait for the load`)
		}
		equal(t, len(must(store.Regions(ctx, "t"))), 2)

		must(store.AlterTable(ctx, loading.LoadName(), model.Alteration{Finish: true}))
		fails(t, db.DropTable(ctx, loading.LoadName()), client.ErrNotFound)
		equal(t, keysOf(table.Scan(ctx, client.Range{})), keys(0, 2))
	})
}
