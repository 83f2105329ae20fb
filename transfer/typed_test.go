package transfer_test

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/transfer"
)

var typedFormats = []transfer.Format{transfer.Parquet, transfer.Avro}

func parquetOf[T any](t testing.TB, rows ...T) string {
	t.Helper()
	var file bytes.Buffer
	if err := parquet.Write(&file, rows); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func openParquet(t testing.TB, file string) *parquet.File {
	t.Helper()
	opened, err := parquet.OpenFile(strings.NewReader(file), int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	return opened
}

func typesOf(columns []model.ColumnType) map[string]datatype.Type {
	types := map[string]datatype.Type{}
	for _, column := range columns {
		types[column.Name] = column.Type
	}
	return types
}

func expectStated(t testing.TB, store model.Store, table string, want map[string]datatype.Type) {
	t.Helper()
	stated, err := store.StatedTypes(t.Context(), table)
	if diff := cmp.Diff(want, typesOf(stated)); diff != "" || err != nil {
		t.Errorf("types, %v (-want +got):\n%s", err, diff)
	}
}

// Arrow refuses a page header over 16 MiB, and a footer with a string over 100 MB.
func TestLongValuesStayOutOfParquetStatistics(t *testing.T) {
	store := nodetest.Open(t)
	long := func(letter string) model.Mutation { return model.Set("f", "long", strings.Repeat(letter, 9<<20)) }
	table := newTable(t, store, row("a", long("x"), model.Set("f", "short", "1")), row("b", long("y"), model.Set("f", "short", "2")))
	file := mustExport(t, store, table, transfer.ExportOptions{Format: transfer.Parquet})
	if len(file) > 1<<20 {
		t.Errorf("values that compress to almost nothing took %d bytes", len(file))
	}
	columns := openParquet(t, file).Metadata().RowGroups[0].Columns
	if long := columns[1]; long.MetaData.Statistics.MaxValue != nil || long.ColumnIndexOffset != 0 {
		t.Error("the long column has bounds, which are either huge or false")
	}
	if short := columns[2]; short.MetaData.Statistics.MaxValue == nil {
		t.Error("the short column has lost its bounds")
	}
	if mustImport(t, store, "copy", file, options{Families: []transfer.FamilyColumns{{Family: "f"}}}); dump(t, store, "copy") != dump(t, store, table) {
		t.Error("the copy differs")
	}
}

func TestEmptyValuesAndEmptyRecordsSurvive(t *testing.T) {
	store := nodetest.Open(t)
	type record struct {
		S *string `parquet:"s"`
	}
	const want = "0000000001 data:s=\n0000000002 data:=\n0000000003 data:s=x"
	mustImport(t, store, "t", parquetOf(t, record{new("")}, record{}, record{new("x")}), options{})
	expectTable(t, store, "t", want)
	for _, format := range allFormats {
		copied := newName()
		mustImport(t, store, copied, mustExport(t, store, "t", transfer.ExportOptions{Format: format}), options{})
		expectTable(t, store, copied, want)
	}
	if got := mustExport(t, store, "t", transfer.ExportOptions{Format: transfer.CSV}); got != "_key,s\n0000000001,\"\"\n0000000002,\n0000000003,x\n" {
		t.Errorf("got %q", got)
	}
}

func TestImportStatesWhatTheFileSays(t *testing.T) {
	store := nodetest.Open(t)
	type record struct {
		Zip    string   `parquet:"zip"`
		Blob   []byte   `parquet:"blob"`
		Whole  float64  `parquet:"whole"`
		Low    float32  `parquet:"low"`
		Price  int64    `parquet:"price,decimal(0:9)"`
		Absent *int32   `parquet:"absent"`
		List   []string `parquet:"list,list"`
		Huge   uint64   `parquet:"huge"`
	}
	mustImport(t, store, "parquet", parquetOf(t, record{Zip: "10001", Blob: []byte("7"), Whole: 2, Low: float32(math.Inf(-1)), Huge: 1 << 63}), options{})
	expectTable(t, store, "parquet",
		"0000000001 data:blob=7 data:huge=9223372036854775808 data:list=[] data:low=-Infinity data:price=0 data:whole=2 data:zip=10001")
	expectStated(t, store, "parquet", map[string]datatype.Type{
		"zip": "text", "blob": "bytes", "whole": "float", "low": "float", "price": "decimal", "absent": "integer", "list": "json",
	})
	mustImport(t, store, "json", `{"zip":"10001","day":"2024-01-02","at":"2024-01-02","near":"2024-01-02","n":1,"mixed":"NA"}
		{"zip":"7","day":"2024-03-04","at":"2024-01-02 10:00:00","near":"soon","n":2,"mixed":3}`, options{})
	expectStated(t, store, "json", map[string]datatype.Type{"zip": "text", "day": "date", "at": "timestamp", "near": "text"})
	mustImport(t, store, "csv", "zip,name\n\"10001\",ann\n", options{})
	expectStated(t, store, "csv", map[string]datatype.Type{})
}

// Each column has two values, a type in SQL, and the type that Parquet then needs to give them back byte for byte.
var typedColumns = map[string]struct {
	first, second string
	sqlType       datatype.Type
	written       string
}{
	"integer": {"-9223372036854775808", "0", "integer", "INT(64,true)"},
	"digits":  {"10001", "7", "text", "STRING"},
	"zeros":   {"00501", "1", "integer", "STRING"},
	"misfit":  {"NA", "1", "integer", "STRING"},
	"money":   {"1.50", "-0.05", "decimal", "DECIMAL(18,2)"},
	"minus":   {"1.50", "-0.00", "decimal", "STRING"},
	"wide":    {"-12345678901234567890123456789012345.678", "0.001", "decimal", "DECIMAL(38,3)"},
	"wider":   {"1" + strings.Repeat("2", 38), "1", "decimal", "STRING"},
	"mixed":   {"1.5", "2", "decimal", "DOUBLE"},
	"padded":  {"1.50", "2", "decimal", "STRING"},
	"whole":   {"1", "-0", "float", "DOUBLE"},
	"extreme": {"NaN", "-Infinity", "float", "DOUBLE"},
	"flag":    {"true", "false", "boolean", "BOOLEAN"},
	"day":     {"2013-01-01", "1969-12-31", "date", "DATE"},
	"instant": {"9999-01-01T10:00:00Z", "1960-01-01T00:00:00.25Z", "timestamp", "TIMESTAMP(isAdjustedToUTC=true,unit=MICROS)"},
	"local":   {"2013-01-01T10:00:00", "1960-01-01T00:00:00.000000001", "timestamp", "TIMESTAMP(isAdjustedToUTC=false,unit=NANOS)"},
	"far":     {"9999-01-01T10:00:00Z", "1960-01-01T00:00:00.000000001Z", "timestamp", "STRING"},
	"zoned":   {"2013-01-01T10:00:00Z", "2013-01-01T10:00:00+01:00", "timestamp", "STRING"},
	"empty":   {"", "1", "text", "STRING"},
	"nested":  {`{"a":1}`, "[]", "json", "STRING"},
	"binary":  {"b", "a", "bytes", "BYTE_ARRAY"},
	"1 a-b":   {"x", "y", "text", "STRING"},
	"_1_a_b":  {"z", "y", "text", "STRING"},
}

func TestTypedExportsKeepValuesAndTypes(t *testing.T) {
	store := nodetest.Open(t)
	first, second, want := row("1"), row("2"), map[string]string{"_key": "STRING"}
	var columns []model.ColumnType
	for name, c := range typedColumns {
		first.Mutations = append(first.Mutations, model.Set("f", name, c.first))
		second.Mutations = append(second.Mutations, model.Set("f", name, c.second))
		want[name], columns = c.written, append(columns, model.ColumnType{Family: "f", Name: name, Type: c.sqlType})
	}
	table := newTable(t, store, first, second)
	if err := store.StateTypes(t.Context(), table, columns); err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, field := range openParquet(t, mustExport(t, store, table, transfer.ExportOptions{Format: transfer.Parquet})).Schema().Fields() {
		got[field.Name()] = field.Type().String()
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("types (-want +got):\n%s", diff)
	}
	for _, format := range typedFormats {
		copied := newName()
		mustImport(t, store, copied, mustExport(t, store, table, transfer.ExportOptions{Format: format}),
			options{Families: []transfer.FamilyColumns{{Family: "f"}}})
		expectTable(t, store, copied, dump(t, store, table))
		expectStated(t, store, copied, typesOf(columns))
	}
}

func TestResultsAreWrittenInTheirTypes(t *testing.T) {
	store := nodetest.Open(t)
	one := model.Value{Kind: model.KindText, Text: "1"}
	results := func(yield func(model.QueryBatch) error) error {
		return yield(model.QueryBatch{
			Columns: []string{"code", "n", "x", "none"}, Types: []datatype.Type{"text", "counter", "float", "date"},
			Rows: [][]model.Value{{one, one, one, {}}},
		})
	}
	for _, format := range typedFormats {
		var file strings.Builder
		if _, err := transfer.ExportResults(t.Context(), results, &file, transfer.ExportOptions{Format: format}); err != nil {
			t.Fatal(err)
		}
		if strings.Contains(file.String(), "tartan.type") {
			t.Errorf("%s has a column that is not written in its own type", format)
		}
		table := newName()
		mustImport(t, store, table, file.String(), options{})
		expectStated(t, store, table, map[string]datatype.Type{"code": "text", "n": "integer", "x": "float", "none": "date"})
	}
}

func TestBlanksThatMeetValues(t *testing.T) {
	store := nodetest.Open(t)
	type record struct {
		K string  `parquet:"k"`
		V *string `parquet:"v"`
	}
	filler := ""
	for i := range 4500 { // the row comes after several batches of checks
		filler += fmt.Sprintf("%04d,\n", i)
	}
	for name, file := range map[string]string{
		"CSV": "k,V\n" + filler + "a,\n", "--null": "k,v\na,NA\n", "JSON": `{"k":"a","v":null}`, "Parquet": parquetOf(t, record{K: "a"}),
	} {
		table := newTable(t, store, row("a", model.Set("f", "v", "old"), model.Set("g", "w", "other")))
		o := options{Key: []string{"k"}, Nulls: []string{"NA"}}
		if _, err := transfer.Import(t.Context(), store, table, strings.NewReader(file), o); err == nil || !strings.Contains(err.Error(), "--blanks") {
			t.Errorf("%s: got %v", name, err)
		}
		expectTable(t, store, table, "a f:v=old g:w=other")
		for _, step := range []struct {
			blanks transfer.Blanks
			want   string
		}{{transfer.KeepBlanks, " f:v=old"}, {transfer.ClearBlanks, ""}, {"", ""}} {
			o.Blanks = step.blanks
			if mustImport(t, store, table, file, o); !strings.HasSuffix(dump(t, store, table), "a data:k=a"+step.want+" g:w=other") {
				t.Errorf("%s with --blanks %q: the row is wrong", name, step.blanks)
			}
		}
	}
	table := newTable(t, store, row("a", model.Set("f", "v", "old")))
	mustImport(t, store, table, `{"k":"a"}`+"\n"+`{"k":"b","v":"new"}`, options{Key: []string{"k"}, Blanks: transfer.ClearBlanks})
	expectTable(t, store, table, "a data:k=a f:v=old\nb data:k=b f:v=new")
}
