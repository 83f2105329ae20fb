package filter_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/filter"
)

func of(kind model.FilterKind, parts ...model.Filter) model.Filter {
	return model.Filter{Kind: kind, Filters: parts}
}
func chain(links ...model.Filter) model.Filter { return of(model.FilterChain, links...) }
func interleave(branches ...model.Filter) model.Filter {
	return of(model.FilterInterleave, branches...)
}
func text(kind model.FilterKind, s string) model.Filter {
	return model.Filter{Kind: kind, Pattern: s}
}
func count(kind model.FilterKind, n int) model.Filter { return model.Filter{Kind: kind, Count: n} }

var (
	pass  = of(model.FilterPassAll)
	block = of(model.FilterBlockAll)
	sink  = of(model.FilterSink)
)

func compile(t testing.TB, f model.Filter) *filter.Program {
	t.Helper()
	program, err := filter.Compile(&f)
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func TestPatternsMatchWholeSubjectsAsBytes(t *testing.T) {
	for _, c := range []struct {
		pattern, subject string
		want             bool
	}{
		{`|a`, "x", false}, {`|a`, "", true}, {`a|ab`, "ab", true}, {`a+`, "aab", false}, {`a.`, "a\n", false},
		{"\x80", "\x80", true}, {"\x80+", "\x80\x80", true}, {`\x80`, "\xc2\x80", false}, {`.`, "é", false}, {`..`, "é", true},
		{`\C`, "\n", true}, {`\C`, "\xff", true}, {`\C`, "", false}, {`\\C`, `\C`, true}, {`\Q\C\E`, `\C`, true},
		{`.\Qa)`, "xa)", true}, {`[]]\C+`, "]\n", true}, {`[^a]`, "\xff", true}, {`a$`, "a\n", false}, {`\x{100}`, "\x00", false},
	} {
		got, _, err := run(compile(t, text(model.FilterValueRegex, c.pattern)), "k", []model.Cell{{Value: c.subject}})
		if err != nil || (len(got) == 1) != c.want {
			t.Errorf("%q on %q: %v, %v; want a match: %v", c.pattern, c.subject, got, err, c.want)
		}
	}
}

func nested(depth int, f model.Filter) model.Filter {
	for range depth {
		f = chain(f)
	}
	return f
}

func TestValidate(t *testing.T) {
	label := text(model.FilterLabel, "x")
	for name, c := range map[string]struct {
		filter model.Filter
		want   error
	}{
		"deepest":               {nested(model.MaxFilterDepth, pass), nil},
		"labels in interleave":  {interleave(label, label), nil},
		"too deep":              {nested(model.MaxFilterDepth+1, pass), model.ErrTooLarge},
		"too many parts":        {chain(make([]model.Filter, filter.MaxParts)...), model.ErrTooLarge},
		"long pattern":          {text(model.FilterKeyRegex, strings.Repeat("a", filter.MaxPatternBytes+1)), model.ErrTooLarge},
		"repetitive pattern":    {text(model.FilterKeyRegex, strings.Repeat("a{1000}", 101)), model.ErrTooLarge},
		"unbalanced pattern":    {text(model.FilterValueRegex, "a)(b"), model.ErrInvalid},
		"any byte in a class":   {text(model.FilterValueRegex, `[\C]`), model.ErrInvalid},
		"colon in family":       {text(model.FilterFamilyRegex, "(?:a)"), model.ErrInvalid},
		"two labels in a chain": {chain(label, interleave(pass, label)), model.ErrInvalid},
		"upper-case label":      {text(model.FilterLabel, "X"), model.ErrInvalid},
		"sink in a condition":   {of(model.FilterCondition, pass, chain(sink), pass), model.ErrInvalid},
		"short condition":       {of(model.FilterCondition, pass), model.ErrInvalid},
		"parts in a leaf":       {of(model.FilterPassAll, block), model.ErrInvalid},
		"limit of zero":         {count(model.FilterVersions, 0), model.ErrInvalid},
		"negative offset":       {count(model.FilterRowOffset, -1), model.ErrInvalid},
		"sample of NaN":         {model.Filter{Kind: model.FilterSample, Probability: math.NaN()}, model.ErrInvalid},
		"inverted values":       {model.Filter{Kind: model.FilterValueRange, Range: model.Range{Start: "b", End: "a"}}, model.ErrInvalid},
		"inverted times":        {model.Filter{Kind: model.FilterTimes, Times: model.TimeRange{Start: 2, End: 1}}, model.ErrInvalid},
		"unknown kind":          {of(200), model.ErrInvalid},
	} {
		if err := filter.Validate(&c.filter); !errors.Is(err, c.want) {
			t.Errorf("%s: %v, want %v", name, err, c.want)
		}
	}
}

func TestSinkBypassesLaterFilters(t *testing.T) {
	row := []model.Cell{{Family: "f", Qualifier: "a"}, {Family: "f", Qualifier: "b"}, {Family: "g", Qualifier: "b"}}
	got, _, err := run(compile(t, chain(
		text(model.FilterFamilyRegex, "f"),
		interleave(pass, chain(text(model.FilterLabel, "seen"), sink)),
		text(model.FilterQualifierRegex, "b"),
	)), "k", row)
	want := []model.Cell{{Family: "f", Qualifier: "a", Label: "seen"}, {Family: "f", Qualifier: "b", Label: "seen"}, row[1]}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func wideRow(columns int, value string) []model.Cell {
	row := make([]model.Cell, columns)
	for i := range row {
		row[i] = model.Cell{Family: "f", Qualifier: fmt.Sprintf("%06d", i), Value: value}
	}
	return row
}

func TestLimitsStopEarly(t *testing.T) {
	limit := func(n int) model.Filter { return count(model.FilterRowLimit, n) }
	for _, c := range []struct {
		filter model.Filter
		pushed int
	}{
		{chain(count(model.FilterRowOffset, 5), limit(2)), 7},
		{interleave(limit(2), limit(4), block), 4},
		{chain(limit(3), of(model.FilterCondition, pass, pass, block)), 3},
		{text(model.FilterKeyRegex, "other"), 0},
		{chain(interleave(sink, pass), limit(1)), 100},
	} {
		if _, pushed, err := run(compile(t, c.filter), "k", wideRow(100, "")); err != nil || pushed != c.pushed {
			t.Errorf("%+v took %d cells (%v), want %d", c.filter, pushed, err, c.pushed)
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	doubling := chain(slices.Repeat([]model.Filter{interleave(pass, pass)}, 60)...)
	if _, _, err := run(compile(t, doubling), "k", wideRow(1, "")); !errors.Is(err, model.ErrTooLarge) {
		t.Errorf("doubling a cell 60 times: %v", err)
	}
	huge, condition := wideRow(300, strings.Repeat("v", 1<<20)), of(model.FilterCondition, pass, pass, block)
	if _, _, err := run(compile(t, condition), "k", huge); !errors.Is(err, model.ErrFailedPrecondition) {
		t.Errorf("a condition on 300 MiB: %v", err)
	}
	if got, _, err := run(compile(t, chain(of(model.FilterStripValue), condition)), "k", huge); err != nil || len(got) != len(huge) {
		t.Errorf("a condition on 300 MiB without its values: %d cells, %v", len(got), err)
	}
}

func TestSamplesAreIndependentAndRepeatable(t *testing.T) {
	half := model.Filter{Kind: model.FilterSample, Probability: 0.5}
	kept := func(seed int64) (keys []int) {
		program := compile(t, chain(half, half))
		program.Seed(seed)
		for key := range 4000 {
			if program.StartRow(fmt.Sprint(key)) {
				keys = append(keys, key)
			}
		}
		return keys
	}
	first := kept(1)
	if len(first) < 900 || len(first) > 1100 || !slices.Equal(first, kept(1)) || slices.Equal(first, kept(2)) {
		t.Errorf("kept %d of 4000 rows; want about 1000, the same for one seed and others for another", len(first))
	}
}

func TestPushDown(t *testing.T) {
	const all = model.AllVersions
	table := model.Table{Families: []model.Family{{Name: "f"}, {Name: "g"}}}
	family, newest := text(model.FilterFamilyRegex, "f"), count(model.FilterVersions, 1)
	qualifiers := func(pattern string) model.Filter { return text(model.FilterQualifierRegex, pattern) }
	times := model.Filter{Kind: model.FilterTimes, Times: model.TimeRange{Start: 1, End: 5}}
	prefix := []model.Columns{{Family: "f", Qualifiers: model.Prefix("ab")}}
	keys, limit := text(model.FilterKeyRegex, "user#.*x"), count(model.FilterRowLimit, 3)
	condition := of(model.FilterCondition, chain(family, qualifiers("a")), chain(family, qualifiers("c")), block)
	for name, c := range map[string]struct {
		filter model.Filter
		want   model.Read
	}{
		"family":       {family, model.Read{Versions: all, Columns: []model.Columns{{Family: "f"}}}},
		"literal":      {chain(newest, qualifiers("q")), model.Read{Versions: 1, Columns: []model.Columns{model.Column("f", "q"), model.Column("g", "q")}}},
		"alternatives": {chain(family, qualifiers("ab|ad")), model.Read{Versions: all, Columns: []model.Columns{model.Column("f", "ab"), model.Column("f", "ad")}}},
		"interleave": {chain(interleave(qualifiers("a"), qualifiers("c")), family, newest),
			model.Read{Versions: 1, Columns: []model.Columns{model.Column("f", "a"), model.Column("f", "c")}}},
		"exact prefix":      {chain(family, qualifiers(`ab\C*`)), model.Read{Versions: all, Columns: prefix}},
		"loose prefix":      {chain(family, qualifiers(`ab.*`)), model.Read{Versions: all, Columns: prefix, Filter: qualifiers(`ab.*`)}},
		"times, then count": {chain(times, newest), model.Read{Versions: 1, Times: times.Times}},
		"count, then times": {chain(newest, times), model.Read{Versions: 1, Filter: times}},
		"key prefix":        {keys, model.Read{Versions: all, Ranges: []model.Range{model.Prefix("user#")}, Filter: keys}},
		"behind a limit":    {chain(limit, family), model.Read{Versions: 3, Filter: chain(limit, family)}},
		"condition":         {condition, model.Read{Versions: all, Columns: []model.Columns{model.Column("f", "a"), model.Column("f", "c")}, Filter: condition}},
	} {
		got, possible := filter.PushDown(&table, model.Read{Versions: all, Filter: c.filter})
		if diff := cmp.Diff(c.want, got); !possible || diff != "" {
			t.Errorf("%s: possible is %v (-want +got):\n%s", name, possible, diff)
		}
	}
	for _, nothing := range []model.Filter{block, text(model.FilterFamilyRegex, "h"), chain(qualifiers("a"), qualifiers("b"))} {
		if _, possible := filter.PushDown(&table, model.Read{Filter: nothing}); possible {
			t.Errorf("%+v can match nothing, but would be read", nothing)
		}
	}
}

func BenchmarkProgram(b *testing.B) {
	row := wideRow(10, strings.Repeat("v", 100))
	for name, f := range map[string]model.Filter{
		"strip":      of(model.FilterStripValue),
		"regex":      text(model.FilterQualifierRegex, `.*5`),
		"interleave": interleave(count(model.FilterVersions, 1), text(model.FilterValueRegex, "x")),
		"condition":  of(model.FilterCondition, text(model.FilterValueRegex, "x"), block, pass),
	} {
		b.Run(name, func(b *testing.B) {
			program := compile(b, f)
			b.ReportAllocs()
			var out []model.Cell
			for b.Loop() {
				program.StartRow("key")
				for i := range row {
					out, _, _ = program.Push(&row[i], out[:0])
				}
				out, _ = program.EndRow(out)
			}
		})
	}
}
