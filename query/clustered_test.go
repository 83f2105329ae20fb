package query_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
)

// The random queries have small tables. This one is large enough for long dictionaries, runs of wide ids and hash tables
// that grow, and its answers are worked out in Go.
func TestALargeTableOfClusteredIdsAndRepeatedText(t *testing.T) {
	type view struct {
		user int64
		url  string // empty if the row has none
		kind int
	}
	random := rand.New(rand.NewPCG(1, 2))
	views, user := make([]view, 30_000), int64(0)
	for i := range views {
		if i == 0 || random.IntN(4) == 0 {
			user = int64(random.Uint64())
		}
		if views[i] = (view{user: user, kind: random.IntN(3)}); random.IntN(10) > 0 {
			page := random.IntN(3000)
			views[i].url = fmt.Sprintf("https://example.com/%s/%d", []string{"news", "café", "shop"}[page%3], page)
		}
	}
	n := nodetest.Open(t)
	load(t, n, model.Table{Name: "v", Families: []model.Family{{Name: "f", Layout: model.LayoutColumn}}}, len(views), func(i int) []model.Mutation {
		cells := []model.Mutation{model.Set("f", "id", fmt.Sprint(views[i].user)), model.Set("f", "kind", fmt.Sprint(views[i].kind))}
		if views[i].url != "" {
			cells = append(cells, model.Set("f", "url", views[i].url))
		}
		return cells
	}, longKey(12_345))

	total := func(of func(view) int64) string {
		sum := new(big.Int)
		for _, v := range views {
			sum.Add(sum, big.NewInt(of(v)))
		}
		return sum.String()
	}
	count := func(test func(view) bool) string {
		return total(func(v view) int64 { return map[bool]int64{true: 1}[test(v)] })
	}
	// groups returns the number of groups and the sum of the squares of their sizes, which moves if any row is in the wrong one.
	groups := func(key func(view) view) string {
		sizes, squares := map[view]int{}, 0
		for _, v := range views {
			squares += 2*sizes[key(v)] + 1
			sizes[key(v)]++
		}
		return fmt.Sprint(len(sizes), squares)
	}
	const bySize = "SELECT count(*), sum(n * n) FROM (SELECT count(*) AS n FROM v GROUP BY %s)"
	for sql, want := range map[string]string{
		"SELECT sum(id) FROM v":                                     total(func(v view) int64 { return v.user }),
		"SELECT sum(octet_length(url)) FROM v":                      total(func(v view) int64 { return int64(len(v.url)) }),
		"SELECT sum(length(url)) FROM v":                            total(func(v view) int64 { return int64(len([]rune(v.url))) }),
		"SELECT count(id / kind) FROM v":                            count(func(v view) bool { return v.kind != 0 }),
		"SELECT count(*) FROM v WHERE id < -1000000000000000000":    count(func(v view) bool { return v.user < -1e18 }),
		"SELECT count(*) FROM v WHERE id > -8000000000000000000":    count(func(v view) bool { return v.user > -8e18 }),
		"SELECT count(*) FROM v WHERE url LIKE '%op/1%'":            count(func(v view) bool { return strings.Contains(v.url, "op/1") }),
		"SELECT count(*) FROM v WHERE url NOT LIKE '%7'":            count(func(v view) bool { return v.url != "" && !strings.HasSuffix(v.url, "7") }),
		"SELECT count(*) FROM v WHERE url IN (SELECT url FROM v)":   count(func(v view) bool { return v.url != "" }),
		"SELECT count(*) FROM v WHERE id IN (SELECT id + 0 FROM v)": fmt.Sprint(len(views)),
		fmt.Sprintf(bySize, "id"):                                   groups(func(v view) view { return view{user: v.user} }),
		fmt.Sprintf(bySize, "url"):                                  groups(func(v view) view { return view{url: v.url} }),
		fmt.Sprintf(bySize, "id, url, kind"):                        groups(func(v view) view { return v }),
		fmt.Sprintf(bySize, "id, CASE WHEN kind = 0 THEN url END"): groups(func(v view) view {
			return view{user: v.user, url: map[bool]string{true: v.url}[v.kind == 0]}
		}),
		"SELECT sum(n) FROM (SELECT count(DISTINCT id) AS n FROM v GROUP BY url)": strings.Fields(groups(func(v view) view { return view{user: v.user, url: v.url} }))[0],
	} {
		if got := ask(t, n, sql).String(); got != want {
			t.Errorf("%s: got %s, want %s", sql, got, want)
		}
	}
}
