package filter_test

import (
	"flag"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tartandb/tartan/internal/reference"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/filter"
)

// TestMain seeds the property tests. For a long run, pass -rapid.seed=0 -rapid.checks=1000000.
func TestMain(m *testing.M) {
	os.Args = append([]string{os.Args[0], "-rapid.seed=1", "-rapid.checks=50000"}, os.Args[1:]...)
	flag.Parse()
	os.Exit(m.Run())
}

var words = reference.Vocabulary{
	Keys:       []string{"a", "ab", "b", "b\n", "\xff"},
	Families:   []string{"f", "fg", "g"},
	Qualifiers: []string{"a", "ab", "", "A", "b", "b\x00", "\x80", "\xff"},
	Values:     []string{"1", "3", "", "a\nb", "\x80"},
	Timestamps: []int64{0, 1, 2, 3, 4},
}

// populated returns a store with a table "t" in which about a third of all possible cells exist.
func populated(t testing.TB) (*reference.Store, model.Table) {
	store := reference.New(nil)
	schema := model.Table{Name: "t"}
	for _, family := range words.Families {
		schema.Families = append(schema.Families, model.Family{Name: family})
	}
	schema, err := store.CreateTable(t.Context(), schema, nil)
	if err != nil {
		t.Fatal(err)
	}
	mutation := rapid.Custom(func(t *rapid.T) model.Mutation {
		pick := func(from []string) string { return rapid.SampledFrom(from).Draw(t, "") }
		return model.Set(pick(words.Families), pick(words.Qualifiers), pick(words.Values)).At(rapid.Int64Range(0, 4).Draw(t, ""))
	})
	for i, key := range words.Keys {
		write := model.Write{Key: key, Mutations: rapid.SliceOfN(mutation, 1+10*i, 1+10*i).Example(i)}
		if results, err := store.Write(t.Context(), "t", []model.Write{write}); err != nil || results[0].Err != nil {
			t.Fatal(err, results)
		}
	}
	return store, schema
}

// run drives a program over one row as a store does, stopping as soon as it may.
func run(p *filter.Program, key string, cells []model.Cell) (out []model.Cell, pushed int, err error) {
	if p == nil {
		return cells, len(cells), nil
	}
	if !p.StartRow(key) {
		return nil, 0, nil
	}
	for more := true; more && pushed < len(cells); pushed++ {
		if out, more, err = p.Push(&cells[pushed], out); err != nil {
			return nil, pushed, err
		}
	}
	out, err = p.EndRow(out)
	return out, pushed, err
}

// streamed takes the read's choice of cells from the reference store, and runs its filter as a Program.
func streamed(t *rapid.T, store *reference.Store, read model.Read) []model.Row {
	program, err := filter.Compile(&read.Filter)
	if err != nil {
		t.Fatal(err)
	}
	unfiltered := read
	unfiltered.Filter, unfiltered.Limit = model.Filter{}, 0
	input, err := reference.Collect(t.Context(), store, "t", unfiltered)
	if err != nil {
		t.Fatal(err)
	}
	var rows []model.Row
	for _, row := range input {
		cells, _, err := run(program, row.Key, row.Cells)
		if err != nil {
			t.Fatal(err)
		}
		if len(cells) > 0 && (read.Limit == 0 || len(rows) < read.Limit) {
			rows = append(rows, model.Row{Key: row.Key, Cells: cells})
		}
	}
	return rows
}

func agreesWithReference(t testing.TB) func(*rapid.T) {
	store, schema := populated(t)
	return func(t *rapid.T) {
		read := words.Read(t, rapid.IntRange(1, 4).Draw(t, "depth"))
		want, err := reference.Collect(t.Context(), store, "t", read)
		if err != nil {
			t.Fatal(err)
		}
		var pushedRows []model.Row
		pushed, possible := filter.PushDown(&schema, read)
		if possible {
			pushedRows = streamed(t, store, pushed)
		}
		// This one runs second to show that PushDown left its argument alone.
		if rows := streamed(t, store, read); !equalRows(want, rows) {
			t.Fatalf("%+v without push-down (-want +got):\n%s", read, cmp.Diff(want, rows))
		}
		if !equalRows(want, pushedRows) {
			t.Fatalf("%+v\npushed down to %+v (-want +got):\n%s", read, pushed, cmp.Diff(want, pushedRows))
		}
	}
}

func equalRows(a, b []model.Row) bool {
	return slices.EqualFunc(a, b, func(a, b model.Row) bool { return a.Key == b.Key && slices.Equal(a.Cells, b.Cells) })
}

func TestRandomFiltersAgreeWithTheReference(t *testing.T) { rapid.Check(t, agreesWithReference(t)) }

func FuzzFilterTrees(f *testing.F) { f.Fuzz(rapid.MakeFuzz(agreesWithReference(f))) }

// FuzzPattern holds any pattern that is accepted against the standard library, as a test of cells and as a seek.
func FuzzPattern(f *testing.F) {
	for _, pattern := range []string{`a|ab`, `|a`, `a\C*`, `[\x80-\x82]b?`, `(?i)a`, `^a$`, `[]a]\C`, `[[:alpha:]]\C`, "\x80+", `(a|b){2}`} {
		f.Add(pattern, "ab")
	}
	schema := model.Table{Families: []model.Family{{Name: "f"}}}
	f.Fuzz(func(t *testing.T, pattern, qualifier string) {
		chosen := model.Filter{Kind: model.FilterQualifierRegex, Pattern: pattern}
		program, err := filter.Compile(&chosen)
		if (err == nil) != (filter.Validate(&chosen) == nil) {
			t.Fatalf("Compile says %v, and Validate does not agree", err)
		}
		if _, tooBig := regexp.Compile(strings.ToValidUTF8(strings.ReplaceAll(pattern, `\C`, "."), "?")); err != nil || tooBig != nil ||
			strings.Contains(pattern, `\Q`) {
			return
		}
		row := []model.Cell{{Family: "f", Qualifier: qualifier}}
		want := len(reference.Filter(chosen, "k", row, false))
		if got, _, _ := run(program, "k", row); len(got) != want {
			t.Fatalf("%q on %q passes %d cells, want %d", pattern, qualifier, len(got), want)
		}
		pushed, _ := filter.PushDown(&schema, model.Read{Filter: chosen})
		sought := slices.ContainsFunc(pushed.Columns, func(c model.Columns) bool { return c.Qualifiers.Contains(qualifier) })
		if sought != (want == 1) && (!sought || pushed.Filter.Kind == model.FilterPassAll) {
			t.Fatalf("%q on %q passes %d cells, but was pushed down to %+v", pattern, qualifier, want, pushed)
		}
	})
}
