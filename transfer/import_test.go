package transfer_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tartandb/tartan/internal/demo"
	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/internal/reference"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer"
)

type options = transfer.ImportOptions

var flightKey = []string{"carrier", "flight", "time_hour"}

func keyed(columns ...string) options { return options{Key: columns} }

func mustImport(t testing.TB, store model.Store, table, file string, o options) transfer.ImportResult {
	t.Helper()
	result, err := transfer.Import(t.Context(), store, table, strings.NewReader(file), o)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func readAll(t testing.TB, store model.Store, table string, versions int) []model.Row {
	t.Helper()
	rows, err := reference.Collect(t.Context(), store, table, model.Read{Versions: versions})
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

// dump shows a table's newest values, a row on each line.
func dump(t testing.TB, store model.Store, table string) string {
	t.Helper()
	var lines []string
	for _, row := range readAll(t, store, table, 1) {
		line := row.Key
		for _, cell := range row.Cells {
			line += fmt.Sprintf(" %s:%s=%s", cell.Family, cell.Qualifier, cell.Value)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func expectTable(t testing.TB, store model.Store, table, want string) {
	t.Helper()
	if diff := cmp.Diff(want, dump(t, store, table)); diff != "" {
		t.Errorf("table %s (-want +got):\n%s", table, diff)
	}
}

var tables atomic.Int64

func newName() string { return fmt.Sprint("t", tables.Add(1)) }

func gzipped(text string) string {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(packer, text) // a buffer cannot fail
	packer.Close()
	return packed.String()
}

func demoFlights(t testing.TB) string {
	unpacker, err := gzip.NewReader(bytes.NewReader(demo.Flights))
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(unpacker)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestImportStores(t *testing.T) {
	store := nodetest.Open(t)
	family := func(name string, columns ...string) []transfer.FamilyColumns {
		return []transfer.FamilyColumns{{Family: name, Columns: columns}}
	}
	dialect := func(d transfer.Dialect) options { return options{Key: []string{"k"}, Dialect: d} }
	for name, c := range map[string]struct {
		file    string
		options options
		want    string
	}{
		"values as typed": {"k,v\na,00501\nb, 1.50 \nc,-0\nd,5\" pipe\ne,=1+1\n", keyed("k"),
			"a data:k=a data:v=00501\nb data:k=b data:v= 1.50 \nc data:k=c data:v=-0\nd data:k=d data:v=5\" pipe\ne data:k=e data:v==1+1"},
		"empty and null fields": {"k,v,w\na,,NA\n", options{Key: []string{"k"}, Nulls: []string{"NA"}}, "a data:k=a"},
		"composite keys stay apart": {"a,b\nx#y,z\nx,y#z\nx\\,#\n,z\n", options{Key: []string{"a", "b"}, Families: family("f")},
			"#z f:b=z\nx#y\\#z f:a=x f:b=y#z\nx\\#y#z f:a=x#y f:b=z\nx\\\\#\\# f:a=x\\ f:b=#"},
		"a single key is not escaped": {"k\na#b\n", keyed("k"), "a#b data:k=a#b"},
		"flags in any letter case":    {"ID,Né\n1,x\n", options{Key: []string{"id"}, Families: family("f", "NÉ")}, "1 data:ID=1 f:Né=x"},
		"the exact case wins":         {"K,k\n1,2\n", keyed("k"), "2 data:K=1 data:k=2"},
		"family per column":           {"k,a b\n1,2\n", options{Key: []string{"k"}, FamilyPerColumn: true}, "1 a_b:a b=2 k:k=1"},
		"numbered":                    {"v\nZ\nY\nZ\n", options{}, "0000000001 data:v=Z\n0000000002 data:v=Y\n0000000003 data:v=Z"},
		"first duplicate":             {"k,v\na,1\na,2\na,3\n", options{Key: []string{"k"}, Duplicates: transfer.KeepFirst}, "a data:k=a data:v=1"},
		"last duplicate, whole":       {"k,v,w\na,1,x\na,3,\n", options{Key: []string{"k"}, Duplicates: transfer.KeepLast}, "a data:k=a data:v=3"},
		"skipped empty key":           {"k,v\n,1\na,2\n", options{Key: []string{"k"}, SkipEmptyKeys: true}, "a data:k=a data:v=2"},
		"column key": {"k,t,v\np,2,\"\"\"x\"\"\"\np,1,\n", options{Key: []string{"k"}, ColumnKey: []string{"t"}, Families: family("f")},
			`p f:1={"k":"p","t":"1"} f:2={"k":"p","t":"2","v":"\"x\""}`},
		"column key keeps JSON's types": {`{"k":"p","t":1,"v":[true]}`, options{Key: []string{"k"}, ColumnKey: []string{"t"}},
			`p data:1={"k":"p","t":1,"v":[true]}`},
		"decimal commas converted": {"k;v\na;1.234,5\nb;1.234\nc;192.168.100.200\n", dialect(transfer.Dialect{DecimalComma: true}),
			"a data:k=a data:v=1234.5\nb data:k=b data:v=1234\nc data:k=c data:v=192.168.100.200"},
		"decimal commas kept":    {"k;v\na;1,5\n", dialect(transfer.Dialect{KeepCommas: true}), "a data:k=a data:v=1,5"},
		"thousands commas":       {"k,v\na,\"1,234\"\n", keyed("k"), "a data:k=a data:v=1,234"},
		"short and long records": {"k,v\na\nb,1,2\n", dialect(transfer.Dialect{AllowShort: true, DropExtra: true}), "a data:k=a\nb data:k=b data:v=1"},
		"new names":              {"x,x\na,1\n", dialect(transfer.Dialect{Names: []string{"k", "v"}}), "a data:k=a data:v=1"},
		"no header":              {"1,2\n", dialect(transfer.Dialect{Names: []string{"k", "v"}, NoHeader: true}), "1 data:k=1 data:v=2"},
		"header line":            {"\"odd\" title\nk,v\na,1\n", dialect(transfer.Dialect{HeaderLine: 2}), "a data:k=a data:v=1"},
		"no quotes":              {"k\tv\na\t\"x\" y\n", dialect(transfer.Dialect{NoQuotes: true}), `a data:k=a data:v="x" y`},
		"named encoding":         {"k\ncaf\xe9\n", options{Key: []string{"k"}, Encoding: "windows-1252"}, "café data:k=café"},
		"CRLF inside a value":    {"k,v\na,\"x\r\ny\"\n", keyed("k"), "a data:k=a data:v=x\r\ny"},
		"header only":            {"k,v\n", keyed("k"), ""},
		"flat JSON": {`{"k":"a","n":1.50,"big":12345678901234567890,"t":true,"none":null,"e":"","o":{"x": [1, 2]},"u":"\u00e9"}`, keyed("k"),
			`a data:big=12345678901234567890 data:e= data:k=a data:n=1.50 data:o={"x":[1,2]} data:t=true data:u=é`},
		"rows as REST writes them": {`{"key":"a","cells":{"f":{"q":1}}}` + "\n" + `{"key":{"base64":"Yg=="},"cells":{"g":{"q":"2"}}}`, options{},
			"a f:q=1\nb g:q=2"},
	} {
		t.Run(name, func(t *testing.T) {
			table := newName()
			mustImport(t, store, table, c.file, c.options)
			expectTable(t, store, table, c.want)
		})
	}
}

func TestImportRefuses(t *testing.T) {
	store := nodetest.Open(t)
	mustImport(t, store, "t", "k,v\nold,1\n", keyed("k"))
	before, _ := store.DescribeTable(t.Context(), "t")
	whole := gzipped(demoFlights(t))
	for name, c := range map[string]struct {
		file    string
		options options
		want    []string
	}{
		"duplicate keys":                {"k,v\nz,\"1\n2\"\na,1\n\nz,3\na,4\n", keyed("k"), []string{"lines 2 and 6", `"z"`, "--duplicates"}},
		"duplicate columns":             {"k,c\na,1\na,1\n", options{Key: []string{"k"}, ColumnKey: []string{"c"}}, []string{"lines 2 and 3", "--column-key"}},
		"empty key":                     {"k,v\r\na,1\r\n,2\r\n", keyed("k"), []string{"line 3", "--skip-empty-keys"}},
		"empty _key":                    {"_key,v\na,1\n,2\n", options{}, []string{"line 3", "--skip-empty-keys"}},
		"long key":                      {"k\na\n" + strings.Repeat("x", 5000), keyed("k"), []string{"line 3", "limit of 4096"}},
		"unknown key":                   {"a,b\n1,2\n", keyed("k"), []string{`no column "k"`, `"a", "b"`}},
		"key in two cases":              {"Id,ID\n1,2\n", keyed("id"), []string{`"Id" or "ID"`}},
		"numbering":                     {"v\n1\n", options{}, []string{"has rows", "--key"}},
		"extra field":                   {"k,v\na,1\nb,1,5\n", keyed("k"), []string{"line 3", "3 fields", "--drop-extra"}},
		"all have extras":               {"k,v\na,1,5\nb,2,5\nc,3,5\n", options{}, []string{"line 2", "--drop-extra"}},
		"shifted, with a blank last":    {"k,v,w\na,1,2\nb,Smith, John,\n", keyed("k"), []string{"line 3", "4 fields"}},
		"short, with a final delimiter": {"k,v,w,\na,1,2,\nb,2,\n", keyed("k"), []string{"line 3", "3 of"}},
		"joined in another order":       {"k,v\na,1\nv,k\n2,b\n", keyed("k"), []string{"line 3", "another order"}},
		"mixed encodings":               {"k\ncafé \ufffd\ncaf\xe9\n", keyed("k"), []string{"line 3", "0xE9", "mixes encodings"}},
		"the wrong encoding":            {"k\na\nb\x81\n", options{Key: []string{"k"}, Encoding: "shift_jis"}, []string{"line 3", "not in the encoding"}},
		"arrays for records":            {"[[1,2],[3,4]]", options{}, []string{"want a JSON object"}},
		"ragged columns":                {`{"k":[1,2],"v":[3]}`, options{JSON: transfer.JSONShape{Orient: "columns"}}, []string{`"v" does not fit`}},
		"no such records":               {`{"data":{"k":1}}`, options{JSON: transfer.JSONShape{Records: "data"}}, []string{`no records at "data"`}},
		"short record":                  {"k,v,w\na,1,2\nb,1", keyed("k"), []string{"line 3", "--allow-short"}},
		"duplicate header":              {"k,v, v\na,1,2\n", keyed("k"), []string{"line 1", "columns 2 and 3", "--header"}},
		"empty header":                  {"k,,v\na,1,2\n", keyed("k"), []string{"line 2", "column 2", "--header"}},
		"no header":                     {"1,2\n3,4\n", options{}, []string{"line 1", "--no-header"}},
		"joined files":                  {"k,v\na,1\nk,v\nb,2\n", keyed("k"), []string{"line 3", "again"}},
		"decimal comma":                 {"k;v\na;1\nb;1,5\n", keyed("k"), []string{"line 3", `"1,5"`, "--decimal-comma", "--keep-commas"}},
		"two delimiters":                {"a;b,c\nx;y,z\n", options{}, []string{"line 1", "--delimiter"}},
		"open quote":                    {"k,v\na,\"1\nb,2\n", keyed("k"), []string{"line 2", "never closed"}},
		"text after a quote":            {"k,v\na,\"1\"x\n", keyed("k"), []string{"line 2", "--no-quotes"}},
		"another encoding":              {"k,v\na,1\nb,caf\xe9\n", keyed("k"), []string{"line 3", "--encoding"}},
		"unmarked UTF-16":               {"k\x00,\x00v\x00\n\x00", keyed("k"), []string{"--encoding utf-16le"}},
		"workbook":                      {"PK\x03\x04rest", keyed("k"), []string{"as CSV"}},
		"nothing":                       {"", keyed("k"), []string{"no header"}},
		"cut gzip":                      {whole[:len(whole)/2], keyed(flightKey...), []string{"unexpected EOF"}},
		"bad JSON":                      {"{\"k\":1}\n{\"k\":2,}\n", keyed("k"), []string{"line 2", "malformed"}},
		"cut JSON":                      {"{\"k\":1}\n{\"k\":2", keyed("k"), []string{"line 2", "never closed"}},
		"cut JSON array":                {"[{\"k\":1},\n{\"k\":2}", keyed("k"), []string{"line 2", "array"}},
		"repeated JSON field":           {`{"k":1,"v":2,"v":3}`, keyed("k"), []string{"line 1", `"v" is given twice`}},
		"JSON without key":              {`{"id":1}`, keyed("k"), []string{"line 1", `no column "k"`}},
		"repeated own row":              {strings.Repeat(`{"key":"a","cells":{"f":{"q":1}}}`+"\n", 2), options{}, []string{"lines 1 and 2"}},
		"bad family":                    {`{"key":"a","cells":{"a b":{"q":1}}}`, options{}, []string{`family name "a b"`}},
		"cut Parquet":                   {"PAR1 and no more", keyed("k"), []string{"not Parquet"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := transfer.Import(t.Context(), store, "t", strings.NewReader(c.file), c.options)
			for _, want := range c.want {
				if err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("got %v, want it to hold %q", err, want)
				}
			}
			expectTable(t, store, "t", "old data:k=old data:v=1")
			if after, _ := store.DescribeTable(t.Context(), "t"); after.Version != before.Version {
				t.Errorf("the schema changed to %+v", after)
			}
		})
	}
}

func TestImportChecksTheTablesOptionsFirst(t *testing.T) {
	store := nodetest.Open(t)
	if _, err := store.CreateTable(t.Context(), model.Table{Name: "t", Milliseconds: true, Families: []model.Family{{Name: "f"}}}, nil); err != nil {
		t.Fatal(err)
	}
	const row = `{"key":"%d","cells":{"f":{"q":[{"timestamp":%[1]d,"value":"v"}]}}}` + "\n"
	_, err := transfer.Import(t.Context(), store, "t", strings.NewReader(fmt.Sprintf(row, 1000)+fmt.Sprintf(row, 1001)), options{})
	if !errors.Is(err, model.ErrInvalid) || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("got %v", err)
	}
	expectTable(t, store, "t", "")
}

func TestImportFindsTheTablesColumnsInAnyCase(t *testing.T) {
	store := nodetest.Open(t)
	file := "id,Größe\n"
	for i := range 500 {
		file += fmt.Sprintf("%03d,\n", i)
	}
	mustImport(t, store, "t", file+"rare,1\n", options{Key: []string{"id"}, Families: []transfer.FamilyColumns{{Family: "f", Columns: []string{"größe"}}}})
	mustImport(t, store, "t", "ID,GRÖßE,New\nz,2,3\n", keyed("id"))
	if got, want := dump(t, store, "t"), "\nz data:New=3 data:id=z f:Größe=2"; !strings.HasSuffix(got, want) {
		t.Errorf("the table ends in %q, want %q", got[len(got)-len(want):], want)
	}
}

func TestImportLargerThanMemory(t *testing.T) {
	store := nodetest.Open(t)
	const records = 30_000
	var file strings.Builder
	file.WriteString("k,v\r\n")
	value := func(i int) string { return fmt.Sprintf("%d \"a\",\n%s", i, strings.Repeat("x", i%200)) }
	for i := range records {
		fmt.Fprintf(&file, "%05d,\"%s\"\r\n", i*7919%records, strings.ReplaceAll(value(i*7919%records), `"`, `""`))
	}
	o := options{Key: []string{"k"}, MemoryBytes: 1}
	_, err := transfer.Import(t.Context(), store, "t", strings.NewReader(file.String()+"00000,again\r\n"), o)
	if want := fmt.Sprintf("lines 2 and %d", 2*records+2); err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want %q", err, want)
	}
	if _, err := store.DescribeTable(t.Context(), "t"); !errors.Is(err, model.ErrNotFound) {
		t.Fatalf("a refused file left a table: %v", err)
	}
	result := mustImport(t, store, "t", file.String(), o)
	rows := readAll(t, store, "t", 1)
	if len(rows) != records || result.Records != records || result.Rows != records {
		t.Fatalf("got %d rows and %+v", len(rows), result)
	}
	for i, row := range rows {
		if got, _ := row.Value("data", "v"); got != value(i) {
			t.Fatalf("row %s holds %q", row.Key, got)
		}
	}
}

// failingStore stores the first block of a load, and then fails.
type failingStore struct{ model.Store }

func (s *failingStore) Ingest(ctx context.Context, table string, blocks []model.Block) error {
	return errors.Join(s.Store.Ingest(ctx, table, blocks[:1]), model.ErrDiskFull.Errorf("the disk is full"))
}

func TestInterruptedImportSaysWhatWasStored(t *testing.T) {
	store, flights := nodetest.Open(t), demoFlights(t)
	mustImport(t, store, "t", "k\n", keyed("k"))
	_, err := transfer.Import(t.Context(), &failingStore{Store: store}, "t", strings.NewReader(flights), keyed(flightKey...))
	want := "At least 0 of 6099 records were stored"
	if !errors.Is(err, model.ErrDiskFull) || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want %q", err, want)
	}
	mustImport(t, store, "t", flights, keyed(flightKey...))
	mustImport(t, store, "clean", flights, keyed(flightKey...))
	expectTable(t, store, "t", dump(t, store, "clean"))
}

func TestANewTableIsUnfinishedUntilAnImportEnds(t *testing.T) {
	store, flights := nodetest.Open(t), demoFlights(t)
	for table, o := range map[string]options{"keyed": keyed(flightKey...), "numbered": {}} {
		if _, err := transfer.Import(t.Context(), &failingStore{Store: store}, table, strings.NewReader(flights), o); !errors.Is(err, model.ErrDiskFull) {
			t.Fatalf("the import gave %v", err)
		}
		rows, err := reference.Collect(t.Context(), store, table, model.Read{})
		if !errors.Is(err, model.ErrFailedPrecondition) || !strings.Contains(err.Error(), "run the import again") {
			t.Fatalf("a read gave %d rows and %v", len(rows), err)
		}
		mustImport(t, store, table, "carrier,flight,time_hour\na,1,2\n", o)
		if rows := readAll(t, store, table, 1); len(rows) != 1 {
			t.Errorf("table %s has %d rows after the next import", table, len(rows))
		}
	}
}

// overtakenStore runs a function once, just before its first write.
type overtakenStore struct {
	model.Store
	overtake func()
}

func (s overtakenStore) Ingest(ctx context.Context, table string, blocks []model.Block) error {
	s.overtake()
	return s.Store.Ingest(ctx, table, blocks)
}

func TestImportsThatRaceToCreateATableLoseNothingThatSucceeded(t *testing.T) {
	store := nodetest.Open(t)
	// importFirst imports the row "a", and calls during when its table is there but unfinished.
	importFirst := func(table string, during func()) error {
		_, err := transfer.Import(t.Context(), overtakenStore{store, sync.OnceFunc(during)}, table, strings.NewReader("k\na\n"), keyed("k"))
		return err
	}
	// beginSecond returns once an import of the row "b" has looked at the table. Its result lets that import go on to its end.
	beginSecond := func(table string) (end func()) {
		file, feed := io.Pipe()
		ended := make(chan error)
		go func() {
			_, err := transfer.Import(t.Context(), store, table, file, keyed("k"))
			ended <- err
		}()
		_, _ = io.WriteString(feed, "k\nb\n") // the import reports a failure
		return func() {
			if err := errors.Join(feed.Close(), <-ended); err != nil {
				t.Errorf("the second import into %s: %v", table, err)
			}
		}
	}
	if err := importFirst("together", beginSecond("together")); err != nil {
		t.Error(err)
	}
	expectTable(t, store, "together", "a data:k=a\nb data:k=b")

	var end func()
	if err := importFirst("finished", func() { end = beginSecond("finished") }); err != nil {
		t.Error(err)
	}
	end()
	expectTable(t, store, "finished", "a data:k=a\nb data:k=b")

	if err := importFirst("replaced", func() { beginSecond("replaced")() }); !strings.Contains(fmt.Sprint(err), "another import") {
		t.Errorf("an import whose table was replaced gave %v", err)
	}
	expectTable(t, store, "replaced", "b data:k=b")
}

func TestImportSaysWhatItMayHaveLost(t *testing.T) {
	store := nodetest.Open(t)
	if _, err := store.CreateTable(t.Context(), model.Table{Name: "t", Families: []model.Family{{Name: "f", Rule: model.Rule{TTL: time.Hour}}}}, nil); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ table, file, want string }{
		{"t", `{"key":"a","cells":{"f":{"old":[{"timestamp":1000,"value":"v"}],"new":"v"}}}`, "1 of the cells are older"},
		{"words", "name,city\nbob,Lima\n", `took line 1, which starts with "name", as the header`},
		{"numbers", "name,age\nbob,3\n", ""},
	} {
		notes := ""
		mustImport(t, store, c.table, c.file, options{Notify: func(note string) { notes += note }})
		if !strings.Contains(notes, c.want) || (notes == "") != (c.want == "") {
			t.Errorf("%q gave the notes %q", c.file, notes)
		}
	}
}

func BenchmarkImport(b *testing.B) {
	header, week, _ := strings.Cut(demoFlights(b), "\n")
	file := header + "\n"
	for year := range 50 {
		file += strings.ReplaceAll(week, "2013-", fmt.Sprint(2013+year, "-"))
	}
	store := nodetest.Open(b)
	b.SetBytes(int64(len(file)))
	b.ReportAllocs()
	for b.Loop() {
		table := newName()
		mustImport(b, store, table, file, keyed(flightKey...))
		if err := store.Flush(b.Context(), table); err != nil {
			b.Fatal(err)
		}
	}
}
