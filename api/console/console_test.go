package console_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tartandb/tartan/config"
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
		{"other sites", visitOtherSites, open}, {"tokens", signIn, guarded},
	} {
		t.Run(step.name, func(t *testing.T) {
			b := &browser{t, tab.ctx}
			b.do(chromedp.Navigate(step.on.URL()))
			step.run(b, step.on)
			b.count("main img, main b", 0)
		})
	}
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
	b.see(s.GRPCAddr(), "alive", "2 regions")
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
	b.count(".chart path", 1)
	b.photograph("line")
	b.submit("sql", "SELECT kind, sum(price) AS total FROM shop WHERE kind IS NOT NULL GROUP BY kind ORDER BY total")
	b.see("3 rows", "390", markup)
	b.count(".chart rect", 3)
	b.photograph("bars")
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
	b.click("Sign out")
	b.see("needs a token")
}
