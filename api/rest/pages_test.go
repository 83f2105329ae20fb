package rest

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tartandb/tartan/model"
)

type listed struct {
	Rows    []struct{ Key []byte }
	Columns []struct{ Name []byte }
	Next    string
}

// follow returns the keys or qualifiers of every page of a listing, and the size of each page.
func (f *fixture) follow(target string) (names []string, sizes []int) {
	f.Helper()
	for cursor := ""; cursor != "" || sizes == nil; {
		page := get[listed](f, target+"&encoding=base64&cursor="+cursor)
		for _, row := range page.Rows {
			names = append(names, string(row.Key))
		}
		for _, column := range page.Columns {
			names = append(names, string(column.Name))
		}
		cursor, sizes = page.Next, append(sizes, len(page.Rows)+len(page.Columns))
	}
	return names, sizes
}

func TestPagesCoverEachListingOnce(t *testing.T) {
	f := start(t)
	names := []string{"\x00", "\x00\x00", "a", "a\x00", "a/b", "a\xff", "b", "\xff", "\xff\xff"}
	f.put("a", model.Set("b", "", "v"))
	for _, name := range names {
		f.put(name, model.Set("a", "n", "v"))
		f.put("a", model.Set("b", name, "old").At(1), model.Set("b", name, "new").At(2))
	}
	if err := f.options.Store.Split(t.Context(), "t", "a/"); err != nil {
		t.Fatal(err)
	}
	for target, forward := range map[string][]string{
		"rows?prefix=":                   names,
		"rows?prefix=a":                  names[2:6],
		"rows?prefix=%FF":                names[7:],
		"rows?start=a%00&end=b":          names[3:6],
		"rows?key=b&key=%00&key=a&key=c": {"\x00", "a", "b"},
		"rows/a/b?prefix=":               append([]string{""}, names...),
		"rows/a/b?prefix=a&end=a%FF":     names[2:5],
	} {
		for _, reverse := range []bool{false, true} {
			want := slices.Clone(forward)
			if reverse {
				slices.Reverse(want)
			}
			for limit := 1; limit <= 4; limit++ {
				got, sizes := f.follow(fmt.Sprintf("/v1/tables/t/%s&reverse=%t&limit=%d", target, reverse, limit))
				if pages := (len(want) + limit - 1) / limit; !slices.Equal(got, want) || len(sizes) != pages {
					t.Errorf("%s, reverse %t, limit %d: got %q in pages of %v, want %q", target, reverse, limit, got, sizes, want)
				}
			}
		}
	}
}

func TestCursorBelongsToItsListing(t *testing.T) {
	f := start(t)
	for _, key := range []string{"a1", "a2", "b"} {
		f.put(key, model.Set("a", "n", "v"))
	}
	cursor := get[listed](f, "/v1/tables/t/rows?prefix=a&limit=1&encoding=base64").Next
	f.want(f.send("GET /v1/tables/t/rows?prefix=a&limit=5&columns=a&cursor="+cursor, nil), http.StatusOK, `[{"key":"a2"`)
	for _, target := range []string{"rows?cursor=" + cursor, "rows?prefix=a&reverse=1&cursor=" + cursor,
		"rows/a1/a?prefix=a&cursor=" + cursor, "rows?prefix=a&cursor=" + cursor[:len(cursor)-1]} {
		f.want(f.send("GET /v1/tables/t/"+target, nil), http.StatusBadRequest, "cursor")
	}
}

func FuzzCursor(f *testing.F) {
	f.Add("", "", "", false)
	f.Add("YTHerb7v", "a", "b", true)
	f.Fuzz(func(t *testing.T, text, start, end string, reverse bool) {
		l := newListing(model.Range{Start: start, End: end}, reverse, "rows")
		if left, err := l.remaining(text); err == nil && !left.Empty() && !l.span.Covers(left) {
			t.Errorf("cursor %q leads from %s to %s", text, l.span, left)
		}
		cursor := l.cursor(text)
		left, err := l.remaining(cursor)
		if err != nil || left.Contains(text) || url.QueryEscape(cursor) != cursor {
			t.Errorf("cursor %q after %q leaves %s, %v", cursor, text, left, err)
		}
		if next := model.After(text); !reverse && l.span.Contains(next) && !left.Contains(next) {
			t.Errorf("the cursor after %q skips the next key", text)
		}
	})
}

func (f *fixture) fill(rows, valueBytes int) {
	writes := make([]model.Write, rows)
	for i := range writes {
		writes[i] = model.Write{Key: fmt.Sprintf("%06d", i), Mutations: []model.Mutation{model.Set("a", "v", strings.Repeat("x", valueBytes))}}
	}
	f.write(writes...)
}

func TestPagesAreBounded(t *testing.T) {
	f := start(t)
	f.fill(defaultPageItems+1, 1)
	if _, sizes := f.follow("/v1/tables/t/rows?"); !slices.Equal(sizes, []int{defaultPageItems, 1}) {
		t.Errorf("pages of %v rows by default", sizes)
	}
	f.fill(3, maxPageBytes/2)
	if _, sizes := f.follow("/v1/tables/t/rows?end=000005"); !slices.Equal(sizes, []int{2, 3}) {
		t.Errorf("pages of %v rows when three are large", sizes)
	}
}

func TestWideRowStreams(t *testing.T) {
	pieces := 0
	f := start(t, meddle(func(_ context.Context, yielded int) error {
		pieces = max(pieces, yielded+1)
		return nil
	}))
	const columns = 40_000
	mutations := make([]model.Mutation, columns)
	for i := range mutations {
		mutations[i] = model.Set([]string{"a", "b"}[i%2], fmt.Sprint(i), strings.Repeat("v", 50))
	}
	f.put("wide", mutations...)
	f.put("z", model.Set("a", "n", "1"))

	type row struct{ Cells map[string]map[string]string }
	page := get[struct {
		Rows []row
		Next string
	}](f, "/v1/tables/t/rows?limit=1")
	if len(page.Rows) != 1 || page.Next == "" {
		t.Fatalf("got %d rows and the cursor %q", len(page.Rows), page.Next)
	}
	for _, got := range []row{get[row](f, "/v1/tables/t/rows/wide"), page.Rows[0]} {
		if len(got.Cells["a"]) != columns/2 || len(got.Cells["b"]) != columns/2 {
			t.Errorf("got %d and %d columns", len(got.Cells["a"]), len(got.Cells["b"]))
		}
	}
	lines := f.send("GET /v1/tables/t/rows", nil, "Accept", linesMediaType)
	if strings.Count(lines.body, "\n") != 2 || lines.header.Get("Content-Type") != linesMediaType {
		t.Errorf("got %d lines of %s", strings.Count(lines.body, "\n"), lines.header.Get("Content-Type"))
	}
	if f.server.Close(); pieces < 3 {
		t.Errorf("the row came in %d pieces, so nothing was streamed", pieces-1)
	}
}

func TestLateFailureNeverLooksLikeSuccess(t *testing.T) {
	for name, fail := range map[string]func() error{
		"corrupt":  func() error { return model.ErrCorrupt.Errorf("damage in 7.sst") },
		"internal": func() error { panic("secret detail") },
	} {
		var failAt atomic.Int64
		f := start(t, meddle(func(_ context.Context, yielded int) error {
			if int64(yielded) == failAt.Load() {
				return fail()
			}
			return nil
		}))
		f.fill(8, replyChunkBytes)
		failAt.Store(1)
		f.want(f.send("GET /v1/tables/t/rows", nil), http.StatusInternalServerError, `{"error":{"code":"`+name)
		failAt.Store(4)
		for _, accept := range []string{"application/json", linesMediaType} {
			got := f.send("GET /v1/tables/t/rows", nil, "Accept", accept)
			lines := strings.Split(strings.TrimSpace(got.body), "\n")
			if last := lines[len(lines)-1]; got.readErr == nil || !strings.HasPrefix(last, `{"error":{"code":"`+name) || strings.Contains(last, "secret") {
				t.Errorf("%s as %s: read error %v, last line %.100s", name, accept, got.readErr, last)
			}
		}
		if running := f.options.Gate.Running(); running != 0 {
			t.Errorf("%d requests still count as running", running)
		}
	}
}
