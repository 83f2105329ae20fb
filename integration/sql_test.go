package integration

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/internal/proctest"
	"github.com/tartandb/tartan/model"
)

// writtenColumns is the table "written", whose types are all learned. Its rows are 1 to 4, in two regions.
var writtenColumns = map[string][4]string{
	"dep_delay": {"7", "61", "100", "-3"},
	"time_hour": {"2013-07-03T23:00:00Z", "2013-07-04T00:00:00Z", "2013-07-04T23:00:00Z", "2013-07-05T00:00:00Z"},
	"instant":   {"2024-01-01T10:00:00.1Z", "2024-01-01T10:00:00Z", "2024-01-01T11:30:00+02:00", "2024-01-01T06:00:00-05:00"},
	"code":      {"0E0", "00M", "007", "0e12"},
	"other":     {"0", "00M", "7", "0e99"},
	"price":     {"1.50", "2", "1.5", "2.0"},
	"Director":  {"Varda", "Ozu", "Varda", "Ray"},
	"x":         {"5", "15", "17"},
	"n":         {"5", "NA", "700"},
	"day":       {"2015/03/01", "2015/10/2", "31 Dec 2014", "9999-01-01"},
	"american":  {"03/01/2015", "10/02/2015", "12/31/2014"},
	"oracle":    {"01-MAR-15", "02-OCT-15", "31-DEC-14"},
	"visits":    {"\x00\x00\x00\x00\x00\x00\x01\x00", "", "\xff\xff\xff\xff\xff\xff\xff\xfe"},
}

// parquetRecord is a row of the table "parquet", whose types come from its file.
type parquetRecord struct {
	At     *time.Time `parquet:"at,optional"`
	X      *float64   `parquet:"x,optional"`
	S      *string    `parquet:"s,optional"`
	Digits *string    `parquet:"digits,optional"`
}

var parquetRecords = []parquetRecord{
	{new(time.Date(2024, 1, 1, 10, 0, 0, 1e8, time.UTC)), new(1.5), new(""), new("9")},
	{new(time.Date(2024, 1, 1, 10, 0, 0, 0, time.UTC)), new(math.NaN()), new("a"), new("10")},
	{new(time.Date(2024, 1, 1, 15, 0, 0, 0, time.UTC)), new(math.Inf(-1)), nil, nil},
	{nil, new(-3.0), new(""), nil},
	{},
}

var textFiles = map[string]string{
	"csv":   "id,x,n\n1,\"9\",5\n2,\"10\",NA\n3,,700\n",
	"jsonl": "{\"s\":\"\"}\n{\"s\":null}\n{\"s\":\"a\"}\n",
}

// An answer is its types and then its rows, between " / ". One that starts with "!" is a part of an error.
var typedAnswers = []struct {
	sql, want string
	params    []any
}{
	{"SELECT count(*) FROM @written WHERE dep_delay > '60'", "integer / 2", nil},
	{"SELECT _key FROM @written WHERE dep_delay > $2 AND time_hour < $1", "text / 2", []any{time.Date(2013, 7, 4, 1, 0, 0, 0, time.UTC), "60"}},
	{"SELECT count(*) FROM @written WHERE dep_dealy > 60", `!did you mean "dep_delay"?`, nil},
	{"SELECT _key FROM @written WHERE time_hour BETWEEN '2013-07-04 00:00:00' AND '2013-07-04 23:59:59'", "text / 2 / 3", nil},
	{"SELECT _key FROM @written ORDER BY instant", "text / 3 / 2 / 1 / 4", nil},
	{"SELECT min(instant), max(instant) FROM @written", "timestamp timestamp / 2024-01-01T11:30:00+02:00 2024-01-01T06:00:00-05:00", nil},
	{"SELECT code FROM @written ORDER BY code", "text / 007 / 00M / 0E0 / 0e12", nil},
	{"SELECT _key FROM @written WHERE code = other", "text / 2", nil},
	{"SELECT price, count(*) FROM @written GROUP BY price", "decimal integer / 1.5 2 / 2 2", nil},
	{"SELECT count(DISTINCT price) FROM @written", "integer / 2", nil},
	{"SELECT count(*) FROM @written a JOIN @written b USING (price)", "integer / 8", nil},
	{"SELECT _key FROM @written WHERE director = 'Varda'", "text / 1 / 3", nil},
	{"SELECT floor(x/10)*10 AS x FROM @written WHERE x > 0 GROUP BY x", "decimal / 0 / 10 / 10", nil},
	{"SELECT DATE '2013-02-30'", `!"2013-02-30" is not a date`, nil},
	{"SELECT count(*) FROM @written WHERE day < CURRENT_DATE", "integer / 3", nil},
	{"SELECT CAST(12345.678 AS DECIMAL(4,2))", "!overflows", nil},
	{"SELECT max(n) FROM @written", `!row "2": n is "NA"`, nil},
	{"SELECT max(n) FROM @written WHERE n <> 'NA'", "integer / 700", nil},
	{"SELECT day FROM @written WHERE day BETWEEN '2015-06-01' AND '2015-12-31'", "date / 2015/10/2", nil},
	{"SELECT count(*) FROM @written WHERE american >= '2015-06-01'", "!to_date(american, ", nil},
	{"SELECT count(*) FROM @written WHERE oracle >= '2015-06-01'", "!to_date(oracle, ", nil},
	{"SELECT _key FROM @written WHERE to_date(american, 'MM/DD/YYYY') >= '2015-06-01'", "text / 2", nil},
	{"SELECT _key FROM @written WHERE to_date(oracle, 'DD-MON-YY') >= '2015-06-01'", "text / 2", nil},
	{"SELECT visits, total FROM @written WHERE visits < 1000", "counter counter / 256 256 / -2 -2", nil},
	{"SELECT sum(_value) FROM cells(@written, sums)", "decimal / 254", nil},
	{"SELECT max(_value) FROM versions(@written, data) WHERE _column = 'dep_delay'", "integer / 100", nil},

	{"SELECT count(*), count(*) FILTER (WHERE s = ''), count(s) FROM @parquet", "integer integer integer / 5 2 3", nil},
	{"SELECT x FROM @parquet WHERE at >= '2024-01-01 12:00:00'", "float / -Infinity", nil},
	{"SELECT digits FROM @parquet WHERE at < '2024-01-01 12:00' ORDER BY at", "text / 10 / 9", nil},
	{"SELECT min(x), max(x), max(digits) FROM @parquet", "float float text / -Infinity NaN 9", nil},
	{"SELECT x FROM @parquet WHERE x < 0", "float / -Infinity / -3", nil},
	{"SELECT id FROM @csv WHERE x > '9'", "integer / 2", nil},
	{"SELECT max(n) FROM @csv", "!--null NA", nil},
	{"SELECT s = '' FROM @jsonl", "boolean / true / NULL / false", nil},
}

func TestSQLReadsEachColumnByItsType(t *testing.T) {
	dir := t.TempDir()
	must := func(t *testing.T, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(t, parquet.WriteFile(filepath.Join(dir, "t.parquet"), parquetRecords))
	for format, text := range textFiles {
		must(t, os.WriteFile(filepath.Join(dir, "t."+format), []byte(text), 0o600))
	}
	for name, start := range map[string]func(*testing.T) []*proctest.Server{
		"one node":    func(t *testing.T) []*proctest.Server { return []*proctest.Server{proctest.Start(t)} },
		"three nodes": func(t *testing.T) []*proctest.Server { return proctest.StartCluster(t, 3) },
	} {
		t.Run(name, func(t *testing.T) {
			servers := start(t)
			db := servers[0].Dial()
			for _, layout := range []model.Layout{model.LayoutRow, model.LayoutColumn, model.LayoutBoth} {
				prefix, data := string(layout)+"_", model.Family{Name: "data", Layout: layout}
				sums := model.Family{Name: "sums", Layout: layout, Aggregate: model.AggregateSum}
				written, err := db.CreateTableFrom(t.Context(), model.Table{Name: prefix + "written", Families: []model.Family{data, sums}}, "3")
				must(t, err)
				for row := range 4 {
					must(t, written.Apply(t.Context(), fmt.Sprint(row+1), writtenRow(row)...))
				}
				for _, format := range []string{"parquet", "csv", "jsonl"} {
					_, err := db.CreateTable(t.Context(), prefix+format, data)
					must(t, err)
					servers[0].Run("import", prefix+format, filepath.Join(dir, "t."+format))
				}
				checkTypedAnswers(t, servers, prefix, "as written")
				for _, table := range []string{"written", "parquet", "csv", "jsonl"} {
					must(t, db.Store().Flush(t.Context(), prefix+table))
				}
				checkTypedAnswers(t, servers, prefix, "flushed")
			}
		})
	}
}

func writtenRow(row int) (mutations []model.Mutation) {
	for name, values := range writtenColumns {
		if values[row] != "" {
			mutations = append(mutations, model.Set("data", name, values[row]))
		}
	}
	if visits := writtenColumns["visits"][row]; visits != "" {
		mutations = append(mutations, model.Set("sums", "total", visits))
	}
	return mutations
}

// checkTypedAnswers asks every node. Those that do not lead a region must fetch its rows from another.
func checkTypedAnswers(t *testing.T, servers []*proctest.Server, prefix, state string) {
	for i, server := range servers {
		db := server.Dial()
		for _, c := range typedAnswers {
			sql := strings.ReplaceAll(c.sql, "@", prefix)
			result, err := db.QueryAll(t.Context(), sql, c.params...)
			for tries := 0; tries < 5 && errors.Is(err, client.ErrFailedPrecondition); tries++ { // a leader moved under a self-join
				result, err = db.QueryAll(t.Context(), sql, c.params...)
			}
			got := describeResult(result)
			if problem, fails := strings.CutPrefix(c.want, "!"); (fails && !strings.Contains(fmt.Sprint(err), problem)) || (!fails && got != c.want) {
				t.Errorf("%s, on node %d: %s\ngot  %s (error: %v)\nwant %s", state, i+1, sql, got, err, c.want)
			}
		}
	}
}

func describeResult(result client.Result) string {
	lines := []string{strings.Trim(fmt.Sprint(result.Types), "[]")}
	for _, record := range result.Records {
		var fields []string
		for _, value := range record.Values {
			fields = append(fields, cmp.Or(value.Text, "NULL"))
		}
		lines = append(lines, strings.Join(fields, " "))
	}
	return strings.Join(lines, " / ")
}
