package client_test

import (
	"testing"
	"time"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
)

func TestAStructThatWasLoadedInPartIsSafeToSave(t *testing.T) {
	type account struct {
		Name    string            `tartan:"f:name"`
		Balance int               `tartan:"f:balance"`
		Phone   *string           `tartan:"f:phone"`
		Notes   map[string]string `tartan:"g"`
	}
	both(t, func(t *testing.T, db *client.DB) {
		ctx, table := t.Context(), newTable(t, db)
		check(t, table.Save(ctx, "a", account{"Al", 70, new("555"), map[string]string{"x": "1", "y": "2"}}))
		want := cellsOf(table.Get(ctx, "a"))

		var loaded account
		check(t, table.Load(ctx, "a", &loaded, client.Columns("f:name", "g:y")))
		equal(t, loaded.Notes, map[string]string{"y": "2"})
		hasName := client.Filter{Kind: client.FilterCondition, Filters: []client.Filter{
			client.IfExists("f", "name").Filter, {}, {Kind: client.FilterBlockAll},
		}}
		scanned := must(client.Collect(client.ScanAs[account](ctx, table, client.Range{}, client.Columns("f:name"), client.Where(hasName))))
		for _, part := range []account{loaded, scanned[0]} {
			check(t, table.Save(ctx, "a", part))
			equal(t, cellsOf(table.Get(ctx, "a")), want)
		}

		for _, option := range []client.ReadOption{
			client.ColumnLimit(1), client.Between(time.UnixMicro(1), time.Time{}), client.Where(hasName.Filters[0]),
		} {
			fails(t, table.Load(ctx, "a", &loaded, option), client.ErrInvalid)
			fails(t, errOf(client.Collect(client.ScanAs[account](ctx, table, client.Range{}, option))), client.ErrInvalid)
		}
		var maps struct {
			Notes map[string]string `tartan:"g"`
		}
		check(t, table.Load(ctx, "a", &maps, client.ColumnLimit(1)))
		equal(t, maps.Notes, map[string]string{"x": "1"})
	})
}

func TestAnEmptyListIsNotEverything(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx, table := t.Context(), newTable(t, db)
		fill(t, table, 3, "v")
		equal(t, keysOf(table.Read(ctx, client.Read{Keys: []string{}})), nil)
		equal(t, keysOf(table.Read(ctx, client.Read{Ranges: []client.Range{}, Limit: 1})), nil)
		equal(t, keysOf(table.Read(ctx, client.Read{Keys: []string{key(1)}, Ranges: []client.Range{}})), keys(1, 2))
		equal(t, keysOf(table.Read(ctx, client.Read{})), keys(0, 3))
		fails(t, errOf(client.Collect(db.Table("none").Read(ctx, client.Read{Keys: []string{}}))), client.ErrNotFound)
		fails(t, errOf(table.Get(ctx, key(0), client.Columns())), client.ErrInvalid)
	})
}

func TestADeleteWithNoBoundIsRefused(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx, table := t.Context(), newTable(t, db)
		fill(t, table, 1, "v")
		fails(t, table.Apply(ctx, key(0), client.DeleteColumns("f", client.Prefix(""))), client.ErrInvalid)
		fails(t, table.Apply(ctx, key(0), client.DeleteVersions("f", "q", client.TimeRange{})), client.ErrInvalid)
		fails(t, table.DeleteRange(ctx, client.Prefix("")), client.ErrInvalid)
		equal(t, cellsOf(table.Get(ctx, key(0))), []string{"f:q=v"})
	})
}

func TestAProtectedTableRefusesRangeDeletes(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx, table := t.Context(), newTable(t, db)
		fill(t, table, 3, "v")
		must(db.Store().AlterTable(ctx, "t", model.Alteration{Protected: new(true)}))
		fails(t, table.DeleteAll(ctx), client.ErrFailedPrecondition)
		fails(t, table.DeleteRange(ctx, client.Prefix("k")), client.ErrFailedPrecondition)
		fails(t, table.Alter(ctx, client.FamilyChange{Name: "f", TTL: new(time.Millisecond)}), client.ErrFailedPrecondition)
		check(t, table.Delete(ctx, key(2)))
		equal(t, keysOf(table.Scan(ctx, client.Range{})), keys(0, 2))
	})
}
