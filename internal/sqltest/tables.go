// Package sqltest makes awkward tables and random queries from a seed, and compares the answers that they get.
//
// A query is written twice, for Tartan and for PostgreSQL. The two texts are the same but for the functions that PostgreSQL
// spells otherwise (forms.go), and the rules in which Tartan differs on purpose (differences.go).
package sqltest

import (
	"encoding/binary"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
)

var (
	firstSeed = flag.Uint64("sql.seed", 4, "the first seed of the random SQL tests, or 0 for a fresh one")
	seedCount = flag.Int("sql.seeds", 0, "how many seeds each random SQL test runs, if not its usual few")
	largeRows = flag.Int("sql.rows", 0, "the rows of the largest table in the random SQL tests, if not a few hundred")
)

// EachSeed runs a subtest for each seed. One that fails is run again by -sql.seed=N -sql.seeds=1.
func EachSeed(t *testing.T, usual int, test func(t *testing.T, g *Generator)) {
	first := *firstSeed
	if first == 0 {
		first = rand.Uint64N(1e9)
	}
	if *seedCount > 0 {
		usual = *seedCount
	}
	for seed := first; seed < first+uint64(usual); seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { test(t, New(seed)) })
	}
}

// Pick returns one of some choices.
func Pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// style makes the value of a column in row i.
type style func(r *rand.Rand, i int) string

func among(values ...string) style {
	return func(r *rand.Rand, _ int) string { return Pick(r, values...) }
}

func between(least, most int64) style {
	return func(r *rand.Rand, _ int) string { return fmt.Sprint(least + r.Int64N(most-least+1)) }
}

// times gives one of so many steps from the eve of a change of America's clocks, in one of some layouts.
func times(step time.Duration, steps int64, layouts ...string) style {
	return func(r *rand.Rand, _ int) string {
		t, layout := time.Date(2013, 11, 2, 0, 0, 0, 0, time.UTC).Add(step*time.Duration(r.Int64N(steps))), Pick(r, layouts...)
		if strings.Contains(layout, "-07") {
			t = t.In(time.FixedZone("", Pick(r, -5*3600, 3600, 19800)))
		}
		return t.Format(layout)
	}
}

const day = 24 * time.Hour

// field is a column that every table has.
type field struct {
	family, name string
	stored       datatype.Type
	kind         kind
	witness      string  // the first row always has this, so that the type is learned whatever else is drawn
	styles       []style // each table takes one
	ifDeclared   style   // spellings from which the type would not be learned
}

var fields = []field{
	{"f", "id", datatype.Integer, integer, "0", []style{
		func(_ *rand.Rand, i int) string { return fmt.Sprint(i) }, func(_ *rand.Rand, i int) string { return fmt.Sprint(i / 20) },
	}, nil},
	{"f", "n", datatype.Integer, integer, "1", []style{between(0, 3), between(-4, 9), among("7")}, among("007", "7", "+3", "3", "-0", "0", "10")},
	{"g", "Qty", datatype.Integer, integer, "60", []style{between(-50, 150), between(-1e6, 1e6), among("5", "15", "17", "100", "9")}, nil},
	{"g", "big", datatype.Integer, long, "1", []style{
		between(1700000000000000000, 1700000000000000020), between(-4e18, 4e18),
		among("9223372036854775807", "9223372036854775806", "-9223372036854775808", "9007199254740993", "9007199254740992", "0", "-1"),
	}, nil},
	{"h", "hits", datatype.Counter, integer, "5", []style{between(-3, 12), between(0, 70000)}, nil},
	{"f", "price", datatype.Decimal, decimal, "1.5", []style{
		among("1.5", "1.50", "2", "2.0", "-0.125", "0", "0.00", "2.5", "-2.5"),
		func(r *rand.Rand, _ int) string { return fmt.Sprint(float64(r.IntN(80)-40) / 8) },
	}, among("1.5", "15e-1", "+.5", "0.5", "1e1", "10", "007", "2.")},
	{"g", "Amount", datatype.Decimal, decimal, "0.25", []style{
		func(r *rand.Rand, _ int) string { return fmt.Sprintf("%d.%02d", r.IntN(30), r.IntN(4)*25) },
		func(r *rand.Rand, _ int) string { return fmt.Sprintf("%d.%03d", r.IntN(40000)-20000, r.IntN(1000)) },
		among("12345.678", "99.995", "0.000000000000000000001", "123456789012345678901234.5", "92233720368547758.07", "-1", "3"),
	}, nil},
	{"f", "ratio", datatype.Float, float, "1e-07", []style{
		among("NaN", "Infinity", "-Infinity", "inf", "0", "-0.0", "1.5", "1.50", "0.1", "2.5", "-3", "1e+15"),
		among("0.1", "0.2", "-0.3", "0.30000000000000004", "2", "2.0", "0.5", "-1.5"),
		func(r *rand.Rand, _ int) string { return strconv.FormatFloat(r.NormFloat64()*100, 'g', -1, 64) },
	}, nil},
	{"f", "Director", datatype.Text, text, "Lee", []style{
		among("Lee", "lee", "LEE ", "", "Ünï", "it's", "a_b", "50%", "a,b,,c", " x ", "日本", "NA"), among("AIR", "MAIL", "ship", ""),
	}, nil},
	{"g", "code", datatype.Text, text, "007", []style{among("00M", "0E0", "0E8", "007", "7", "10", "9", "1e1"), between(1, 12)}, among("7", "10", "9", "7.0")},
	{"g", "note", datatype.Text, text, "007", []style{
		func(r *rand.Rand, _ int) string { return fmt.Sprintf("note %d of %d", r.IntN(1e4), r.IntN(30)) },
		func(r *rand.Rand, i int) string {
			return fmt.Sprintf("http://%s.example/a/%d?é", Pick(r, "www", "b"), i/3)
		},
	}, nil},
	{"h", "parent", datatype.Text, text, "k00000", []style{func(r *rand.Rand, _ int) string { return keyOf(r.IntN(Pick(r, 8, 60, 400))) }}, nil},
	{"f", "flag", datatype.Boolean, boolean, "true", []style{among("true", "false"), among("true", "TRUE", "False", "false")}, among("t", "no", "1", "0", "on")},
	{"g", "born", datatype.Date, date, "2013-11-03", []style{
		times(day, 6, time.DateOnly), times(day, 900, time.DateOnly), times(day, 70, time.DateOnly, "2006/01/02", "2006-1-2", "2 Jan 2006"),
		among("2016-02-29", "2015-01-31", "1969-12-31", "2000-01-01", "2012-12-31", "1900-03-01", "2999-01-01"),
	}, nil},
	{"f", "seen", datatype.Timestamp, timestamp, "2013-11-03T06:00:00Z", []style{
		times(time.Hour, 60, time.RFC3339), times(7*time.Hour+time.Second, 3000, time.DateTime), times(1234567*time.Microsecond, 1e6, time.RFC3339Nano),
		times(100*time.Millisecond, 15, time.RFC3339Nano, "2006-01-02 15:04:05.000", "2006-01-02T15:04:05.999-07:00"),
		times(30*time.Minute, 100, time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02 15:04:05-0700", time.DateOnly),
		among("1969-12-31 23:59:59.5", "2016-02-29T12:00:00Z", "2014-03-09 02:30:00", "2000-12-31 23:59:59.999999", "2999-01-01 00:00:00"),
	}, nil},
	{"h", "doc", datatype.JSON, json, "{}", []style{
		among(`{"a":1,"b":"x"}`, `{"a": {"b": [1, 2.50]}, "b": null}`, `[1,"two",{"a":true}]`, `[]`, `{"a":"é\n\u00e9","a":"last"}`, `[[0],null]`),
	}, nil},
	{"h", "raw", datatype.Bytes, bytes, "\xfe", []style{among("\xfe", "\xfe\x00", "a\x00b", "\x00", "\x80\x81", "\xc3")}, nil},
}

// hasSpelling reports whether the stored text is something other than the value, and is what a cast to text gives.
func (f *field) hasSpelling() bool {
	return f.stored != datatype.Text && f.stored != datatype.Bytes && f.stored != datatype.Counter
}

func keyOf(i int) string { return fmt.Sprintf("k%05d", i) }

// Table is a schema and the rows that it should have now.
type Table struct {
	Schema  model.Table
	size    int
	columns []tableColumn             // one for each field
	rows    map[string]map[int]string // by key and field
}

type tableColumn struct {
	style  style
	absent int // percent
}

func newTable(r *rand.Rand, name string, size int) *Table {
	t := &Table{Schema: model.Table{Name: name}, size: size, rows: map[string]map[int]string{}}
	declared := map[string]map[string]datatype.Type{"f": {}, "g": {}, "h": {}}
	for _, f := range fields {
		styles := f.styles
		if size == 0 || r.IntN(3) == 0 {
			if declared[f.family][f.name] = f.stored; f.ifDeclared != nil {
				styles = append(slices.Clip(styles), f.ifDeclared)
			}
		}
		t.columns = append(t.columns, tableColumn{Pick(r, styles...), Pick(r, 0, 0, 5, 20, 80)})
	}
	for _, name := range []string{"f", "g", "h"} {
		family := RandomLayout(r, name)
		family.Columns = declared[name]
		t.Schema.Families = append(t.Schema.Families, family)
	}
	for i := range size {
		t.fill(r, i, 1)
	}
	return t
}

// RandomLayout returns a family with some layout, and perhaps bitmap indexes and a projection.
func RandomLayout(r *rand.Rand, name string) model.Family {
	family := model.Family{Name: name, Layout: Pick(r, model.LayoutColumn, model.LayoutColumn, model.LayoutBoth, model.LayoutRow, model.LayoutAuto)}
	var names []string
	for _, i := range r.Perm(len(fields)) {
		if fields[i].family == name {
			names = append(names, fields[i].name)
		}
	}
	if family.Layout != model.LayoutRow && r.IntN(2) == 0 {
		family.BitmapIndexes = names[r.IntN(len(names)):]
	}
	if family.Layout != model.LayoutRow && r.IntN(2) == 0 {
		family.Projections = []model.Projection{{OrderBy: names[:1], Columns: names[1:]}}
	}
	return family
}

func (f *field) set(value string) model.Mutation {
	if f.stored == datatype.Counter {
		n, _ := strconv.ParseInt(value, 10, 64)
		value = string(binary.BigEndian.AppendUint64(nil, uint64(n)))
	}
	return model.Set(f.family, f.name, value)
}

// fill gives new values to about one in so many of a row's cells.
func (t *Table) fill(r *rand.Rand, i, oneIn int) (mutations []model.Mutation) {
	for c, column := range t.columns {
		value := fields[c].witness
		if i > 0 {
			if value = column.style(r, i); r.IntN(100) < column.absent || r.IntN(oneIn) > 0 {
				continue
			}
		}
		if t.rows[keyOf(i)] == nil {
			t.rows[keyOf(i)] = map[int]string{}
		}
		t.rows[keyOf(i)][c], mutations = value, append(mutations, fields[c].set(value))
	}
	return mutations
}

// Change overwrites or deletes some or all of about one row in so many, and returns the writes that do the same.
func (t *Table) Change(r *rand.Rand, oneIn int) (writes []model.Write) {
	for i := 1 + r.IntN(oneIn); i < t.size; i += 1 + r.IntN(2*oneIn-1) {
		w, f := model.Write{Key: keyOf(i)}, Pick(r, fields...)
		switch row := t.rows[w.Key]; r.IntN(8) {
		case 0:
			w.Mutations = append(w.Mutations, model.DeleteRow())
			clear(row)
		case 1:
			w.Mutations = append(w.Mutations, model.DeleteFamily(f.family))
			maps.DeleteFunc(row, func(c int, _ string) bool { return fields[c].family == f.family })
		case 2, 3:
			w.Mutations = append(w.Mutations, model.DeleteColumn(f.family, f.name))
			maps.DeleteFunc(row, func(c int, _ string) bool { return fields[c].name == f.name })
		default:
			w.Mutations = t.fill(r, i, Pick(r, 1, 4))
		}
		if len(t.rows[w.Key]) == 0 {
			delete(t.rows, w.Key)
		}
		if w.Mutations != nil {
			writes = append(writes, w)
		}
	}
	return writes
}

// DeleteRange deletes some neighbouring rows, and returns their range.
func (t *Table) DeleteRange(r *rand.Rand) model.Range {
	start := 1 + r.IntN(t.size+1)
	keys := model.Range{Start: keyOf(start), End: keyOf(start + 1 + r.IntN(t.size/4+1))}
	maps.DeleteFunc(t.rows, func(key string, _ map[int]string) bool { return key >= keys.Start && key < keys.End })
	return keys
}

// Splits returns up to so many keys, in order, that lie among the table's rows.
func (t *Table) Splits(r *rand.Rand, most int) (keys []string) {
	for range most {
		keys = append(keys, keyOf(1+r.IntN(t.size+1)))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Create makes the table in a store, with the rows that it has now.
func (t *Table) Create(tb testing.TB, store model.Store, splits []string) {
	tb.Helper()
	if _, err := store.CreateTable(tb.Context(), t.Schema, splits); err != nil {
		tb.Fatal(err)
	}
	var writes []model.Write
	for _, key := range slices.Sorted(maps.Keys(t.rows)) {
		w := model.Write{Key: key}
		for c, value := range t.rows[key] {
			w.Mutations = append(w.Mutations, fields[c].set(value))
		}
		writes = append(writes, w)
	}
	t.Write(tb, store, writes)
}

// Write applies writes that must succeed.
func (t *Table) Write(tb testing.TB, store model.Store, writes []model.Write) {
	tb.Helper()
	for batch := range slices.Chunk(writes, 1000) {
		results, err := store.Write(tb.Context(), t.Schema.Name, batch)
		for _, result := range results {
			if result.Err != nil {
				err = result.Err
			}
		}
		if err != nil {
			tb.Fatal(err)
		}
	}
}

// CheckTypes fails the test unless a store lists every column with the type that it was made for.
func (t *Table) CheckTypes(tb testing.TB, store model.Store) {
	tb.Helper()
	listed, err := store.Columns(tb.Context(), t.Schema.Name)
	if err != nil || len(listed) != len(fields) {
		tb.Fatalf("the columns of %s are %v, %v", t.Schema.Name, listed, err)
	}
	for _, f := range fields {
		_, declared := t.Schema.Families[f.family[0]-'f'].Columns[f.name]
		if want := (model.ColumnType{Family: f.family, Name: f.name, Type: f.stored, Declared: declared}); !slices.Contains(listed, want) {
			tb.Fatalf("the columns of %s lack %v: %v", t.Schema.Name, want, listed)
		}
	}
}
