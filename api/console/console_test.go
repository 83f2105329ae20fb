package console_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/tartandb/tartan/config"
	"github.com/tartandb/tartan/internal/demo"
	"github.com/tartandb/tartan/internal/proctest"
	"github.com/tartandb/tartan/internal/server"
	"github.com/tartandb/tartan/model"
)

const markup = `<img src=x onerror="document.title='run'"><b>bold</b>`

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// serve starts a server whose table shop has 60 plain rows, and a few awkward ones.
func serve(t *testing.T, tokens config.Secret) *server.Server {
	settings := config.Default()
	settings.Dir, settings.HTTP, settings.GRPC, settings.Tokens = t.TempDir(), "127.0.0.1:0", "127.0.0.1:0", tokens
	s, err := server.Start(settings, slog.New(slog.DiscardHandler))
	check(t, err)
	ctx := t.Context()
	t.Cleanup(func() { check(t, s.Wait(ctx)) })

	families := []model.Family{{Name: "info", Layout: model.LayoutColumn}, {Name: "log", Rule: model.Rule{MaxVersions: 5}}}
	_, err = s.Store().CreateTable(ctx, model.Table{Name: "shop", Families: families}, []string{"item30"})
	check(t, err)
	var writes []model.Write
	add := func(key string, mutations ...model.Mutation) {
		writes = append(writes, model.Write{Key: key, Mutations: mutations})
	}
	for i := range 60 {
		add(fmt.Sprintf("item%02d", i), model.Set("info", "kind", []string{"tea", "oats", markup}[i%3]), model.Set("info", "price", fmt.Sprint(i-9)))
		add("wide/é", model.Set("log", fmt.Sprintf("day%02d", i), "open"))
	}
	add("..", model.Set("log", "a,b", "first").At(1_000_000), model.Set("log", "a,b", "second").At(2_000_000))
	add(markup, model.Set("info", markup, markup))
	add("\xff\x00", model.Set("log", "\xfe", "\xde\xad\xbe\xef"))
	results, err := s.Store().Write(ctx, "shop", writes)
	for _, result := range results {
		check(t, result.Err)
	}
	check(t, err, s.Store().Flush(ctx, "shop"))
	return s
}

func TestConsole(t *testing.T) {
	open, guarded := serve(t, ""), serve(t, "read 0123456789abcdef")
	tab := openBrowser(t)
	for _, step := range []struct {
		name string
		run  func(*browser, *server.Server)
		on   *server.Server
	}{
		{"rows", browseRows, open}, {"storage", inspectStorage, open}, {"sql", runQueries, open},
		{"charts", drawCharts, open}, {"large results", meetLargeResults, open}, {"fresh rows", followWrites, open}, {"load", watchLoad, open},
		{"demo", exploreDemo, open}, {"kill", killQuery, open},
		{"other sites", visitOtherSites, open}, {"tokens", signIn, guarded},
	} {
		t.Run(step.name, func(t *testing.T) {
			b := &browser{t, tab.ctx}
			b.do(chromedp.Navigate(step.on.URL()))
			step.run(b, step.on)
			b.count("main img, main b", 0)
		})
	}
	t.Run("lost nodes", func(t *testing.T) { loseNodes(&browser{t, tab.ctx}) })
}

func browseRows(b *browser, _ *server.Server) {
	b.see("Overview", "shop")
	b.photograph("overview")
	b.click("shop")
	b.see("item00", "oats", markup, "Page 1")
	b.count("main img, main b", 0)
	b.photograph("rows")
	b.click("Next")
	b.see("item59", "ff 00", "de ad be ef", "more…")
	b.click("wide/é")
	b.see("day00")
	b.evaluate("history.back()")
	b.see("Page 2", "item59")
	b.click("wide/é")
	b.see("day00", "day49")
	b.photograph("row")
	b.click("Next")
	b.see("day59")
	b.click("Previous")
	b.see("day00")

	b.click("Rows")
	b.see("item00")
	b.submit("prefix", ".")
	b.see("second")
	b.click("..")
	b.see("Row ..", "1970-01-01 00:00:02.000 UTC")
	b.click("Versions")
	b.see("first", "1970-01-01 00:00:01.000 UTC")
	b.photograph("versions")
}

func inspectStorage(b *browser, s *server.Server) {
	b.see("shop")
	b.click("shop")
	b.see("item00")
	b.click("Storage")
	b.see("column", "newest 5", "Columns of info", "price")
	b.photograph("storage")
	b.click("Cluster")
	b.see("The cluster is serving.", s.GRPCAddr(), "alive", "2 regions")
	b.count(".map .leader", 2)
	b.photograph("cluster")
}

func runQueries(b *browser, _ *server.Server) {
	b.see("SQL")
	b.click("SQL")
	b.see("Ctrl+Enter")
	b.submit("sql", "SELECT nonsense(")
	b.see()
	b.count(".error", 1)
	b.submit("sql", "SELECT _key, price, 9007199254740993 AS exact FROM shop WHERE price IS NOT NULL")
	b.see("60 rows", "9007199254740993")

	b.submit("sql", "SELECT 'é😀',\n  '😀', prise FROM shop")
	b.see("line 2")
	b.expect(`document.querySelector("mark").textContent`, "prise")
	b.expect(`((e) => e.value.slice(e.selectionStart, e.selectionEnd))(document.activeElement)`, "prise")
	b.evaluate(`document.querySelector("summary").click()`)
	b.see("info.price", "integer")
	b.photograph("error")
	b.click("info.price")
	b.click("Overview")
	b.see("On disk")
	const mended = "SELECT 'é😀',\n  '😀', \"info\".\"price\" FROM shop"
	b.evaluate("history.back()")
	b.see("Ctrl+Enter")
	b.expect(`document.querySelector("textarea").value`, mended)
	b.click("shop")
	b.see("item00")
	b.click("SQL")
	b.see("Ctrl+Enter")
	b.expect(`document.querySelector("textarea").value`, mended)
}

func drawCharts(b *browser, s *server.Server) {
	b.do(chromedp.Navigate(s.URL() + "/#page=sql"))
	b.see("Ctrl+Enter")
	b.submit("sql", "SELECT kind, price > 0 AS dear, count(*) AS n, sum(price) AS total FROM shop WHERE kind IS NOT NULL GROUP BY 1, 2 ORDER BY total")
	b.see("6 rows", "by kind, dear", "tea · true", markup+" · false")
	b.count(".bar", 6)
	b.evaluate(`Object.assign(document.querySelector("[name=chart]"), {value: 3}).dispatchEvent(new Event("change"))`)
	b.photograph("bars")
	b.do(chromedp.Reload())
	b.see("Ctrl+Enter")
	b.click("Run")
	b.see("6 rows")
	b.expect(`document.querySelector("[name=chart]").selectedOptions[0].text`, "total")

	b.submit("sql", "SELECT price * price AS square, kind, count(*) AS n FROM shop WHERE price >= 0 GROUP BY 1, 2 ORDER BY 1 DESC")
	b.see("51 rows")
	b.count(".u-series", 4) // the legend has the axis and the three kinds
	b.submit("sql", "SELECT price, abs(price) AS size FROM shop WHERE price IS NOT NULL ORDER BY size DESC")
	b.see("60 rows", "Show lines") // a ranking keeps its order
	b.submit("sql", "SELECT price + 10010 AS zip, count(*) AS n FROM shop WHERE price IS NOT NULL GROUP BY 1")
	b.see("60 rows", "by zip")
	b.count(".bar", 60)
	b.submit("sql", "SELECT _key, price + 10010 AS zip FROM shop WHERE price > 0")
	b.see("50 rows", "Choose a column")
	b.count(".bar, .lines", 0)
}

func exploreDemo(b *browser, s *server.Server) {
	_, err := demo.Load(b.Context(), s.Store())
	check(b.T, err)
	for _, table := range []string{"planes", "flights"} {
		b.do(chromedp.Navigate(s.URL() + "/#table=" + table))
		b.see("Page 1")
		b.click("Query")
		b.see("Ctrl+Enter")
		b.click("Run")
		b.see("50 rows")
		b.count(".chart", 0)
	}
	b.submit("sql", "SELECT distance, count(*) FROM flights GROUP BY 1")
	b.see("177 rows")
	// The distances go from 80 to 4,983, so 2,475 is at 49% of the axis, though it is among the last rows.
	b.expect(`((p) => Math.round(100 * p.valToPos(2475, "x") / p.valToPos(4983, "x")))(document.querySelector(".lines").plot)`, "49")
	b.photograph("line")
}

func killQuery(b *browser, s *server.Server) {
	const sql = "SELECT a._key FROM shop a, shop b, shop c, shop d"
	ended := make(chan error, 1)
	go func() {
		_, err := s.Store().Query(b.Context(), model.Query{SQL: sql}, func(model.QueryBatch) error {
			time.Sleep(50 * time.Millisecond) // so that it would take minutes
			return nil
		})
		ended <- err
	}()
	b.do(chromedp.Navigate(s.URL() + "/#page=cluster"))
	b.see("Running queries", sql)
	b.click("Kill")
	if err := <-ended; !errors.Is(err, model.ErrCanceled) {
		b.Errorf("the query ended with %v", err)
	}
}

func meetLargeResults(b *browser, s *server.Server) {
	b.do(chromedp.Navigate(s.URL() + "/#page=sql"))
	b.see("Ctrl+Enter")
	b.submit("sql", "SELECT a._key, b._key AS other FROM shop a, shop b, shop c, shop d") // 16 million rows
	b.see("the first 10,000 rows", "Page 1")
	b.submit("sql", "SELECT "+strings.Repeat("a.price, ", 499)+"b.price FROM shop a, shop b, shop c")
	b.see("the query was stopped there")
	b.count("tbody tr", 10) // a wide result has short pages
	b.expect(`/the first [\d,]+ rows/.test(document.body.innerText) && !document.body.innerText.includes("10,000")`, "true")
	b.submit("sql", "SELECT 1")
	b.see("1 row")

	// The previous answer goes as soon as the next query is sent.
	b.expect(`(document.querySelector("form").requestSubmit(), document.querySelector(".output").innerText.trim())`, "Running…")

	// The table's first region gives far more than 256 KiB before its second fails.
	_, err := s.Store().CreateTable(b.Context(), model.Table{Name: "late", Families: []model.Family{{Name: "f"}}}, []string{"z"})
	check(b.T, err)
	writes := []model.Write{{Key: "z", Mutations: []model.Mutation{model.Set("f", "n", "seven"), model.Set("f", "text", "x")}}}
	for i := range 8000 {
		writes = append(writes, model.Write{Key: fmt.Sprint(i), Mutations: []model.Mutation{model.Set("f", "n", "1"), model.Set("f", "text", strings.Repeat("x", 100))}})
	}
	_, err = s.Store().Write(b.Context(), "late", writes)
	check(b.T, err)
	b.submit("sql", "SELECT text, CAST(n AS INTEGER) FROM late")
	b.see("seven")
	b.count(".output .error", 1)
	b.expect(`performance.getEntriesByType("resource").findLast((r) => r.name.includes("/query")).responseStatus`, "200")
}

func followWrites(b *browser, s *server.Server) {
	_, err := s.Store().CreateTable(b.Context(), model.Table{Name: "news", Families: []model.Family{{Name: "f"}}}, nil)
	check(b.T, err)
	put := func(key, column, value string) {
		_, err := s.Store().Write(b.Context(), "news", []model.Write{{Key: key, Mutations: []model.Mutation{model.Set("f", column, value)}}})
		check(b.T, err)
	}
	b.do(chromedp.Navigate(s.URL() + "/#table=news"))
	b.see("No rows")
	put("a", "monday", "after Apply")
	b.click("Apply")
	b.see("after Apply")
	put("b", "tuesday", "after Rows")
	b.click("Rows")
	b.see("after Rows")

	large := strings.Repeat("0123456789", 200_000) + "the end"
	put("c", "wednesday", large)
	put("c", "thursday", "so that each row has columns of its own")
	b.click("Query")
	b.see("Ctrl+Enter")
	b.expect(`document.querySelector("textarea").value`, `SELECT * FROM cells("news", "f") LIMIT 50`)
	b.click("Run")
	b.see("4 rows", "1.9 MiB")
	b.click("Open")
	b.expect(`document.querySelector(".value").textContent`, large)
	b.photograph("value")
	downloads := b.TempDir()
	b.saveDownloadsIn(downloads)
	b.click("Save")
	proctest.Eventually(b.T, func() error {
		if saved, err := os.ReadFile(filepath.Join(downloads, "_value")); string(saved) != large {
			return fmt.Errorf("%d bytes are saved: %w", len(saved), err)
		}
		return nil
	})

	b.do(chromedp.Navigate(s.URL() + "/#table=news&key=c&prefix=w"))
	b.see("Row c", "wednesday")
	b.click("Open")
	b.expect(`document.querySelector(".value").textContent`, large)

	b.do(chromedp.Navigate(s.URL() + "/#table=news&key=nobody"))
	b.see("has no row with this key")
}

func watchLoad(b *browser, s *server.Server) {
	ctx, stop := context.WithCancel(b.Context())
	var reading sync.WaitGroup
	defer reading.Wait()
	defer stop()
	reading.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			_, _ = s.Store().Read(ctx, "shop", model.Read{Keys: []string{"item42"}}, func(model.Row) error { return nil })
		}
	})
	b.do(chromedp.Navigate(s.URL() + "/#table=shop&page=load"))
	b.see("item30", "Hot keys", "item42")
	const blue = `document.querySelector("canvas").getContext("2d").getImageData(1199, %d, 1, 1).data[2]`
	b.await(fmt.Sprintf(blue+" > 200 && "+blue+" < 100", 0, 1)) // the first region is pale, and the second red
	b.photograph("load")
}

func visitOtherSites(b *browser, s *server.Server) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html>Another site") }))
	defer other.Close()
	defer other.CloseClientConnections()
	b.do(chromedp.Navigate(other.URL))
	b.evaluate(fmt.Sprintf(`fetch(%q, {method: "POST", mode: "no-cors", body: '{"key":"planted","cells":{"log":{"n":1}}}'}).catch(String)`,
		s.URL()+"/v1/tables/shop/rows"))
	_, err := s.Store().Read(context.Background(), "shop", model.Read{Keys: []string{"planted"}}, func(model.Row) error {
		return errors.New("another site wrote a row")
	})
	check(b.T, err)
	b.do(chromedp.Navigate(s.URL() + "/metrics"))
	b.see(`call="loadRows",code="permission_denied"} 1`)

	b.do(chromedp.Navigate(strings.Replace(s.URL(), "127.0.0.1", "rebound.test", 1)))
	b.see("--allow-host")
}

func signIn(b *browser, _ *server.Server) {
	b.see("needs a token")
	b.photograph("token")
	b.submit("token", "not-the-right-token")
	b.see("not one that this server accepts")
	b.submit("token", "0123456789abcdef")
	b.see("Overview", "shop")
	b.do(chromedp.Reload())
	b.see("Overview", "shop")
	b.click("shop")
	b.see("item00")
	b.evaluate(`void (fetch = () => new Promise(() => {}))`) // as if the server had stalled
	b.click("Sign out")
	b.expect(`/shop|item00/.test(document.body.innerText + location.hash)`, "false")
	b.see("needs a token")
}
