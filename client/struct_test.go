package client_test

import (
	"math"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tartandb/tartan/client"
)

type audit struct {
	Created time.Time `tartan:"f:created"`
}

type user struct {
	audit
	ID       string            `tartan:"_key"`
	Name     string            `tartan:"f:name"`
	Age      uint8             `tartan:"f:age,omitempty"`
	Score    float32           `tartan:"f:score"`
	Admin    *bool             `tartan:"f:admin"`
	Photo    []byte            `tartan:"f:photo"`
	Tags     []string          `tartan:"f:tags"`
	Extra    map[string]string `tartan:"f"`
	Orders   map[int64]*int    `tartan:"g"`
	Untagged int
}

func TestStructs(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx, table := t.Context(), newTable(t, db)
		alice := user{
			audit: audit{time.Date(2013, 1, 2, 3, 4, 5, 6, time.UTC)}, ID: "alice", Name: "007", Age: 30, Score: 0.1, Admin: new(false),
			Photo: []byte{0xff}, Tags: []string{"a"}, Extra: map[string]string{"nick": "al"}, Orders: map[int64]*int{7: new(1), 10: new(2)},
		}
		check(t, table.Save(ctx, "alice", alice))
		equal(t, cellsOf(table.Get(ctx, "alice")), []string{
			"f:admin=false", "f:age=30", "f:created=2013-01-02T03:04:05.000000006Z", "f:name=007", "f:nick=al", "f:photo=\xff",
			"f:score=0.1", `f:tags=["a"]`, "g:a7#=1", "g:b10#=2",
		})
		loaded := must(client.Collect(client.ScanAs[user](ctx, table, client.Range{})))
		if !reflect.DeepEqual(loaded, []user{alice}) {
			t.Errorf("loaded %+v", loaded)
		}

		check(t, table.Save(ctx, "alice", &user{Name: "Al", Orders: map[int64]*int{7: nil}}))
		got := user{Age: 9, Admin: new(true), Orders: map[int64]*int{1: nil}, Untagged: 5}
		check(t, table.Load(ctx, "alice", &got, client.AllVersions()))
		if got.Name != "Al" || got.Age != 0 || got.Admin != nil || len(got.Orders) != 1 || *got.Orders[10] != 2 || got.Untagged != 5 {
			t.Errorf("loaded %+v", got)
		}

		fails(t, table.Load(ctx, "bob", &got), client.ErrNoRow)
		check(t, table.Apply(ctx, "alice", client.Set("f", "age", "300")))
		if err := table.Load(ctx, "alice", &got); err == nil || !strings.Contains(err.Error(), `row "alice", column "f:age": cannot read "300" as uint8`) {
			t.Errorf("an overflow gave %v", err)
		}
		check(t, table.Load(ctx, "alice", &audit{}))
	})
}

func TestValuesSurviveAsText(t *testing.T) {
	type values struct {
		Big      big.Int       `tartan:"f:big"` // its methods have pointer receivers
		Huge     float64       `tartan:"f:huge"`
		Infinite float64       `tartan:"f:infinite"`
		Wait     time.Duration `tartan:"f:wait"`
	}
	want := values{*big.NewInt(math.MinInt64), math.MaxFloat64, math.Inf(-1), time.Second}
	var row client.Row
	for _, m := range must(client.Marshal(want)) {
		row.Cells = append(row.Cells, client.Cell{Family: m.Family, Qualifier: m.Qualifier, Value: m.Value})
	}
	var got values
	if check(t, client.Unmarshal(row, &got)); !reflect.DeepEqual(got, want) {
		t.Errorf("%v was read as %v", row, got)
	}
}

func TestBadStructsAreRefused(t *testing.T) {
	for _, value := range []any{
		nil, 7, (*user)(nil), struct{ Untagged int }{},
		user{Extra: map[string]string{"name": "clash"}},
		struct{ *audit }{},
		struct {
			A int `tartan:"name"`
		}{},
		struct {
			A int `tartan:"f:a,omitmepty"`
		}{},
		struct {
			A, B int `tartan:"f:a"`
		}{},
		struct {
			A map[float64]int `tartan:"f"`
		}{},
		struct {
			A chan int `tartan:"f:a"`
		}{},
	} {
		fails(t, errOf(client.Marshal(value)), client.ErrInvalid)
	}
	fails(t, client.Unmarshal(client.Row{}, user{}), client.ErrInvalid)
}
