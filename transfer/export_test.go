package transfer_test

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer"
)

var allFormats = []transfer.Format{transfer.CSV, transfer.TSV, transfer.JSONLines, transfer.Parquet, transfer.Avro}

func mustExport(t testing.TB, store model.Store, table string, o transfer.ExportOptions) string {
	t.Helper()
	var file strings.Builder
	if _, err := transfer.Export(t.Context(), store, table, model.Read{}, &file, o); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

// newTable creates a table with the families f and g, and makes the writes.
func newTable(t testing.TB, store model.Store, writes ...model.Write) string {
	t.Helper()
	name := newName()
	if _, err := store.CreateTable(t.Context(), model.Table{Name: name, Families: []model.Family{{Name: "f"}, {Name: "g"}}}, nil); err != nil {
		t.Fatal(err)
	}
	for _, write := range writes {
		if results, err := store.Write(t.Context(), name, []model.Write{write}); err != nil || results[0].Err != nil {
			t.Fatal(err, results)
		}
	}
	return name
}

func row(key string, mutations ...model.Mutation) model.Write {
	return model.Write{Key: key, Mutations: mutations}
}

func TestFlightsRoundTrip(t *testing.T) {
	store := nodetest.Open(t)
	mustImport(t, store, "flights", demoFlights(t), keyed(flightKey...))
	want := dump(t, store, "flights")
	for _, format := range allFormats {
		file := mustExport(t, store, "flights", transfer.ExportOptions{Format: format})
		ways := []options{{}, keyed(flightKey...)}
		if format == transfer.JSONLines {
			ways = ways[:1]
		}
		for _, o := range ways {
			copied := newName()
			if mustImport(t, store, copied, file, o); dump(t, store, copied) != want {
				t.Errorf("%s with key %v came back changed", format, o.Key)
			}
		}
	}
}

func TestAwkwardTextRoundTrips(t *testing.T) {
	store := nodetest.Open(t)
	var writes []model.Write
	for i, text := range []string{
		"=1+1", "'=1+1", "''@x", "'plain", "-5", "'-5", "- x", " padded ", "a\r\nb\rc\nd", `"`, "1,5", "a;b\tc", "007", "\x00\x1b[2J", "_key", "é", " ",
	} {
		writes = append(writes, row(text, model.Set("f", text, text), model.Set("g", "shared", fmt.Sprint(i)), model.Set("f", "shared", text)))
	}
	table := newTable(t, store, writes...)
	for _, format := range allFormats {
		copied := newName()
		mustImport(t, store, copied, mustExport(t, store, table, transfer.ExportOptions{Format: format, Qualified: true}), options{})
		expectTable(t, store, copied, dump(t, store, table))
	}
}

func TestJSONLinesKeepEveryByteAndVersion(t *testing.T) {
	store := nodetest.Open(t)
	writes := []model.Write{
		row("\xff\x00", model.Set("f", "\xfe", "\x80").At(0), model.Set("g", "", "").At(model.MaxTimestamp)),
		row("versions", model.Set("f", "q", "1").At(1), model.Set("f", "q", "\xff").At(2), model.Set("f", "q", "3")),
	}
	for part := range 2 { // wider than one write may be
		wide := row("wide")
		for i := range model.MaxMutations/2 + 1 {
			wide.Mutations = append(wide.Mutations, model.Set("f", fmt.Sprintf("%d-%06d", part, i), "v"))
		}
		writes = append(writes, wide)
	}
	table := newTable(t, store, writes...)
	result := mustImport(t, store, "copy", mustExport(t, store, table, transfer.ExportOptions{Format: transfer.JSONLines}), options{})
	if !reflect.DeepEqual(readAll(t, store, table, model.AllVersions), readAll(t, store, "copy", model.AllVersions)) || result.Rows != 3 {
		t.Errorf("the copy differs: %+v", result)
	}
	_, err := transfer.Export(t.Context(), store, table, model.Read{}, io.Discard, transfer.ExportOptions{Format: transfer.CSV})
	if !errors.Is(err, model.ErrTooLarge) {
		t.Errorf("a wide row as CSV: %v", err)
	}
}

func TestCSVGuardsFormulas(t *testing.T) {
	store := nodetest.Open(t)
	table := newTable(t, store, row("=key", model.Set("f", "@name", "+cmd|x"), model.Set("f", "n", "-1.5e3"), model.Set("g", "n", "\t=2")))
	for verbatim, want := range map[bool]string{
		false: "_key,'@name,f:n,g:n\n'=key,'+cmd|x,-1.5e3,\"'\t=2\"\n",
		true:  "_key,@name,f:n,g:n\n=key,+cmd|x,-1.5e3,\"\t=2\"\n",
	} {
		if got := mustExport(t, store, table, transfer.ExportOptions{Format: transfer.CSV, Verbatim: verbatim}); got != want {
			t.Errorf("verbatim %t: got %q, want %q", verbatim, got, want)
		}
	}
}

func TestCSVRefusesBinary(t *testing.T) {
	store := nodetest.Open(t)
	table := newTable(t, store, row("k", model.Set("f", "q", "\xff")))
	_, err := transfer.Export(t.Context(), store, table, model.Read{}, io.Discard, transfer.ExportOptions{Format: transfer.CSV})
	if err == nil || !strings.Contains(err.Error(), `row "k": "\xff" is not UTF-8`) {
		t.Errorf("got %v", err)
	}
}

func TestExportResults(t *testing.T) {
	store := nodetest.Open(t)
	results := func(yield func(model.QueryBatch) error) error {
		columns := []string{"dest", "n"}
		return errors.Join(
			yield(model.QueryBatch{Columns: columns, Rows: [][]model.Value{{{Kind: model.KindText, Text: "ORD"}, {Kind: model.KindNumber, Text: "2.5"}}}}),
			yield(model.QueryBatch{Columns: columns, Rows: [][]model.Value{{{Kind: model.KindText, Text: "ATL"}, {}}}}))
	}
	for _, format := range allFormats {
		var file strings.Builder
		if rows, err := transfer.ExportResults(t.Context(), results, &file, transfer.ExportOptions{Format: format}); rows != 2 || err != nil {
			t.Fatal(format, rows, err)
		}
		table := newName()
		mustImport(t, store, table, file.String(), keyed("dest"))
		expectTable(t, store, table, "ATL data:dest=ATL\nORD data:dest=ORD data:n=2.5")
	}
}
