package reference

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
)

// Filter runs a valid filter on a whole row. A model.FilterSample is really random, so a test that compares results
// gives it a probability next to 0 or 1.
func Filter(f model.Filter, key string, cells []model.Cell, reverseColumns bool) []model.Cell {
	e := evaluator{key: key, order: order}
	if reverseColumns {
		e.order = orderReversed
	}
	passed := e.run(f, cells)
	return e.sorted(append(e.sunk, passed...))
}

type evaluator struct {
	key   string
	order func(a, b model.Cell) int
	sunk  []model.Cell
}

func (e *evaluator) sorted(cells []model.Cell) []model.Cell {
	slices.SortStableFunc(cells, e.order)
	return cells
}

// run never writes into cells.
func (e *evaluator) run(f model.Filter, cells []model.Cell) []model.Cell {
	switch f.Kind {
	case model.FilterChain:
		for _, link := range f.Filters {
			cells = e.run(link, cells)
		}
		return cells
	case model.FilterInterleave:
		var pooled []model.Cell
		for _, branch := range f.Filters {
			pooled = append(pooled, e.run(branch, cells)...)
		}
		return e.sorted(pooled)
	case model.FilterCondition:
		if len(e.run(f.Filters[0], cells)) > 0 {
			return e.run(f.Filters[1], cells)
		}
		return e.run(f.Filters[2], cells)
	case model.FilterSink:
		e.sunk = append(e.sunk, cells...)
		return nil
	case model.FilterSample:
		if rand.Float64() < f.Probability {
			return cells
		}
		return nil
	case model.FilterRowOffset:
		return cells[min(f.Count, len(cells)):]
	case model.FilterRowLimit:
		return cells[:min(f.Count, len(cells))]
	case model.FilterVersions:
		return firstVersions(cells, f.Count)
	case model.FilterStripValue:
		return changed(cells, func(c *model.Cell) { c.Value = "" })
	case model.FilterLabel:
		return changed(cells, func(c *model.Cell) { c.Label = f.Pattern })
	}
	return where(cells, e.test(f))
}

func changed(cells []model.Cell, change func(*model.Cell)) []model.Cell {
	cells = slices.Clone(cells)
	for i := range cells {
		change(&cells[i])
	}
	return cells
}

func (e *evaluator) test(f model.Filter) func(model.Cell) bool {
	var compiled *regexp.Regexp
	matches := func(subject string) bool {
		if compiled == nil {
			compiled = compile(f.Pattern)
		}
		text := latin1(subject)
		return slices.Equal(compiled.FindStringIndex(text), []int{0, len(text)})
	}
	return func(c model.Cell) bool {
		switch f.Kind {
		case model.FilterKeyRegex:
			return matches(e.key)
		case model.FilterFamilyRegex:
			return matches(c.Family)
		case model.FilterQualifierRegex:
			return matches(c.Qualifier)
		case model.FilterValueRegex:
			return matches(c.Value)
		case model.FilterColumns:
			return c.Family == f.Family && f.Range.Contains(c.Qualifier)
		case model.FilterTimes:
			return f.Times.Contains(c.Timestamp)
		case model.FilterValueRange:
			return f.Range.Contains(c.Value)
		case model.FilterValueBitmask:
			return slices.EqualFunc([]byte(c.Value), []byte(f.Pattern), func(b, mask byte) bool { return b&mask == mask })
		}
		return f.Kind == model.FilterPassAll
	}
}

// compile uses the standard library, on text with a character for each byte. A subject matches as a whole exactly when
// its leftmost-longest match covers it. A \C inside \Q...\E is not understood.
func compile(pattern string) *regexp.Regexp {
	compiled := regexp.MustCompile(strings.NewReplacer(`\\`, `\\`, `\C`, `[\x00-\xff]`).Replace(latin1(pattern)))
	compiled.Longest()
	return compiled
}

func latin1(bytes string) string {
	runes := make([]rune, len(bytes))
	for i := range len(bytes) {
		runes[i] = rune(bytes[i])
	}
	return string(runes)
}
