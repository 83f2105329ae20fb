package rest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tartandb/tartan/model"
)

func lines(from, to int) string {
	var text strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintf(&text, `{"key":"%06d","cells":{"a":{"n":%d}}}`+"\n", i, i)
	}
	return text.String()
}

// chunked hides a body's length.
func chunked(body string) io.Reader { return io.MultiReader(strings.NewReader(body)) }

func (f *fixture) export(query string) string {
	f.Helper()
	got := f.send("GET /v1/tables/t/rows?"+query, nil, "Accept", linesMediaType)
	f.want(got, http.StatusOK, "")
	return got.body
}

func TestLoadStopsAtTheBadLineOfALaterBatch(t *testing.T) {
	f := start(t)
	const good = loadBatchMutations + 10
	body := lines(0, good) + "\n{broken\n" + lines(good, 2*good)
	f.want(f.send("POST /v1/tables/t/rows", chunked(body)), http.StatusBadRequest, fmt.Sprintf(`"line":%d},"written":%d}`, good+2, good))
	if stored := strings.Count(f.export(""), "\n"); stored != good {
		t.Errorf("%d rows are stored, want %d", stored, good)
	}
}

func TestLoadTakesALineAsLargeAsAWrite(t *testing.T) {
	f := start(t)
	wide := func(columns int) string {
		cells := make([]string, columns)
		for i := range cells {
			cells[i] = fmt.Sprintf(`"%06d":"abcdef"`, i)
		}
		return `{"key":"wide","cells":{"a":{` + strings.Join(cells, ",") + "}}}\n"
	}
	f.want(f.send("POST /v1/tables/t/rows", chunked(lines(0, 5)+wide(model.MaxMutations)+lines(5, 7))), http.StatusOK, `{"written":8}`)
	if got := f.export("key=wide"); got != wide(model.MaxMutations) {
		t.Errorf("the wide row came back as %d bytes", len(got))
	}
	f.want(f.send("POST /v1/tables/t/rows", chunked(wide(model.MaxMutations+1))), http.StatusRequestEntityTooLarge, "100000 mutations")
}

func TestLoadReadsFilesAsPeopleSaveThem(t *testing.T) {
	const clean = `{"key":"1","cells":{"a":{"n":"é"}}}` + "\n" + `{"key":"2","cells":{"a":{"n":"00501"}}}` + "\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	f := start(t)
	for name, body := range map[string]string{
		"byte-order mark": "\ufeff" + clean,
		"UTF-16":          utf16,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"blank lines":     "\n" + strings.ReplaceAll(clean, "\n", " \n\t\n"),
		"no last break":   strings.TrimSpace(clean),
	} {
		f.want(f.send("DELETE /v1/tables/t/rows?start=0", nil), http.StatusNoContent, "")
		f.want(f.send("POST /v1/tables/t/rows", strings.NewReader(body)), http.StatusOK, `{"written":2}`)
		if got := f.export(""); got != clean {
			t.Errorf("%s: stored %s", name, got)
		}
	}
	for _, mark := range []string{"", "\ufeff"} {
		latin1 := mark + strings.ReplaceAll(clean, "é", "\xe9")
		f.want(f.send("POST /v1/tables/t/rows", strings.NewReader(latin1)), http.StatusBadRequest, "invalid UTF-8")
	}
}

func TestScanOutputLoadsBackExactly(t *testing.T) {
	f := start(t)
	f.put("\xff\n", model.Set("a", "\xfe", "\x00").At(1), model.Set("a", "\xfe", "").At(model.MaxTimestamp), model.Set("b", "", "\xc3"))
	saved := f.export("versions=all&encoding=base64")
	f.put("\xff\n", model.DeleteRow())
	f.want(f.send("POST /v1/tables/t/rows?encoding=base64", strings.NewReader(saved)), http.StatusOK, `{"written":1}`)
	if got := f.export("versions=all&encoding=base64"); got != saved || strings.Count(saved, "timestamp") != 3 {
		t.Errorf("saved %s and got back %s", saved, got)
	}
}

// loser is a store that loses the answer to the second write of a batch.
type loser struct{ model.Store }

func (s loser) Write(ctx context.Context, table string, writes []model.Write) ([]model.WriteResult, error) {
	results, err := s.Store.Write(ctx, table, writes)
	results[1].Err = model.ErrOutcomeUnknown.Errorf("no answer")
	return results, err
}

func TestLoadOwnsUpToRowsPastAStoreFailure(t *testing.T) {
	f := start(t, func(o *Options) { o.Store = loser{o.Store} })
	f.want(f.send("POST /v1/tables/t/rows", chunked(lines(0, 4))), http.StatusGatewayTimeout, `perhaps some from this line to line 4)","line":2},"written":3}`)
}
