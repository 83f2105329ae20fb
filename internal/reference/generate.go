package reference

import (
	"math"
	"regexp"
	"strings"

	"pgregory.net/rapid"

	"github.com/tartandb/tartan/model"
)

// Vocabulary is what a test's rows are made of, so that random filters and reads often match them.
type Vocabulary struct {
	Keys, Families, Qualifiers, Values []string
	Timestamps                         []int64
}

// Filter draws a valid filter of any kind, nested at most depth deep, whose result is not left to chance.
func (v Vocabulary) Filter(t *rapid.T, depth int) model.Filter {
	g := filterGenerator{Vocabulary: v, t: t}
	return g.filter(depth, true, true)
}

// Read draws a valid read that uses every option, with a filter nested at most depth deep.
func (v Vocabulary) Read(t *rapid.T, depth int) model.Read {
	sometimes := func(option string) bool { return rapid.IntRange(0, 4).Draw(t, option) == 4 }
	read := model.Read{
		Reverse:        sometimes("reverse"),
		ReverseColumns: sometimes("reverse columns"),
		Versions:       pick(t, []int{model.AllVersions, model.AllVersions, model.AllVersions, 0, 1, 2}),
		Filter:         v.Filter(t, depth),
	}
	for sometimes("key") {
		read.Keys = append(read.Keys, pick(t, v.Keys))
	}
	for sometimes("range") {
		read.Ranges = append(read.Ranges, drawRange(t, v.Keys))
	}
	for sometimes("columns") {
		read.Columns = append(read.Columns, model.Columns{Family: pick(t, v.Families), Qualifiers: drawRange(t, v.Qualifiers)})
	}
	if sometimes("times") {
		read.Times = v.times(t)
	}
	if sometimes("limit") {
		read.Limit = rapid.IntRange(1, 3).Draw(t, "rows")
	}
	if sometimes("column limit") {
		read.ColumnLimit = rapid.IntRange(1, 3).Draw(t, "columns")
	}
	return read
}

func pick[T any](t *rapid.T, choices []T) T { return rapid.SampledFrom(choices).Draw(t, "choice") }

func drawRange(t *rapid.T, words []string) model.Range {
	a, b := pick(t, words), pick(t, words)
	return pick(t, []model.Range{{Start: min(a, b), End: max(a, b)}, {Start: a}, {End: a}, model.Only(a), model.Prefix(a), {}})
}

func (v Vocabulary) times(t *rapid.T) model.TimeRange {
	a, b := pick(t, v.Timestamps), pick(t, v.Timestamps)
	return pick(t, []model.TimeRange{{Start: min(a, b), End: max(a, b)}, {Start: a}, {End: a}})
}

type filterGenerator struct {
	Vocabulary
	t *rapid.T
}

func (g filterGenerator) filter(depth int, sinks, labels bool) model.Filter {
	if depth == 0 || rapid.IntRange(0, 2).Draw(g.t, "leaf") == 2 {
		return g.leaf(sinks, labels)
	}
	f := model.Filter{Kind: pick(g.t, []model.FilterKind{model.FilterChain, model.FilterInterleave, model.FilterCondition})}
	parts := 3
	if f.Kind != model.FilterCondition {
		parts = pick(g.t, []int{2, 3, 2, 1, 0})
	}
	labelled := rapid.IntRange(0, 2).Draw(g.t, "labelled link")
	for i := range parts {
		f.Filters = append(f.Filters,
			g.filter(depth-1, sinks && f.Kind != model.FilterCondition, labels && (f.Kind != model.FilterChain || i == labelled)))
	}
	return f
}

func (g filterGenerator) leaf(sinks, labels bool) model.Filter {
	t := g.t
	f := model.Filter{Kind: pick(t, []model.FilterKind{
		model.FilterVersions, model.FilterQualifierRegex, model.FilterColumns, model.FilterTimes, model.FilterRowLimit,
		model.FilterFamilyRegex, model.FilterSink, model.FilterRowOffset, model.FilterLabel, model.FilterKeyRegex,
		model.FilterValueRegex, model.FilterValueRange, model.FilterStripValue, model.FilterPassAll,
		model.FilterValueBitmask, model.FilterSample, model.FilterBlockAll,
	})}
	switch f.Kind {
	case model.FilterKeyRegex:
		f.Pattern = g.pattern(g.Keys)
	case model.FilterFamilyRegex:
		f.Pattern = g.pattern(g.Families)
	case model.FilterQualifierRegex:
		f.Pattern = g.pattern(g.Qualifiers)
	case model.FilterValueRegex:
		f.Pattern = g.pattern(g.Values)
	case model.FilterColumns:
		f.Family, f.Range = pick(t, g.Families), drawRange(t, g.Qualifiers)
	case model.FilterValueRange:
		f.Range = drawRange(t, g.Values)
	case model.FilterValueBitmask:
		f.Pattern = pick(t, g.Values)
	case model.FilterTimes:
		f.Times = g.times(t)
	case model.FilterSample:
		f.Probability = pick(t, []float64{math.Nextafter(1, 0), math.Nextafter(0, 1)})
	case model.FilterRowOffset, model.FilterRowLimit, model.FilterVersions:
		f.Count = rapid.IntRange(1, 4).Draw(t, "count")
	case model.FilterLabel:
		f.Pattern = pick(t, []string{"x", "y"})
	}
	if (f.Kind == model.FilterSink && !sinks) || (f.Kind == model.FilterLabel && !labels) {
		return model.Filter{}
	}
	return f
}

// pattern fills one of the shapes that push-down treats differently with two words.
func (g filterGenerator) pattern(words []string) string {
	shape := pick(g.t, []string{
		`A`, `A|B`, `A\C*`, `A.*`, `(A|B)\C*`, `\C*A`, `.+`, `^A$`, `(A)?(B)?`, `(?i)A`, `|A`, `A[a-c0-2]`, `[^a]\C*`, `(A)+B`,
	})
	return strings.NewReplacer("A", regexp.QuoteMeta(pick(g.t, words)), "B", regexp.QuoteMeta(pick(g.t, words))).Replace(shape)
}
