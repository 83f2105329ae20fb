package filter

import (
	"math"

	"github.com/tartandb/tartan/model"
)

// compiler turns a valid filter into the stages of a Program.
type compiler struct {
	program  *Program
	samplers uint64 // numbers them, so that each draws on its own
	err      error
}

func (c *compiler) stage(f *model.Filter) stage {
	p := c.program
	switch f.Kind {
	case model.FilterPassAll, model.FilterChain:
		links := c.chain(f.Filters)
		return &links
	case model.FilterInterleave:
		return &interleave{program: p, branches: c.stages(f.Filters)}
	case model.FilterCondition:
		parts := c.stages(f.Filters)
		return &condition{predicate: parts[0], then: parts[1], otherwise: parts[2]}
	case model.FilterSink:
		return &sink{program: p}
	case model.FilterBlockAll:
		return &gate{opens: func() bool { return false }}
	case model.FilterKeyRegex:
		matches := c.matcher(f.Pattern)
		return &gate{opens: func() bool { return matches(p.key) }}
	case model.FilterSample:
		c.samplers++
		sampler := c.samplers
		return &gate{opens: func() bool { return draw(p.seed, sampler, p.key) < f.Probability }}
	case model.FilterRowOffset:
		return &window{first: f.Count, end: math.MaxInt}
	case model.FilterRowLimit:
		return &window{end: f.Count}
	case model.FilterVersions:
		return &versions{limit: f.Count}
	case model.FilterStripValue:
		return &transform{change: func(cell *model.Cell) { cell.Value = "" }}
	case model.FilterLabel:
		return &transform{change: func(cell *model.Cell) { cell.Label = f.Pattern }}
	}
	return &selection{keeps: c.test(f)}
}

func (c *compiler) stages(filters []model.Filter) []stage {
	stages := make([]stage, len(filters))
	for i := range filters {
		stages[i] = c.stage(&filters[i])
	}
	return stages
}

func (c *compiler) chain(links []model.Filter) chain {
	for i := range links {
		if contains(&links[i], model.FilterSink) {
			return chain{links: c.stages(links), sinks: true, decisive: i + 1}
		}
	}
	return chain{links: c.stages(links), decisive: len(links)}
}

func (c *compiler) test(f *model.Filter) func(*model.Cell) bool {
	switch f.Kind {
	case model.FilterFamilyRegex:
		matches := c.matcher(f.Pattern)
		return func(cell *model.Cell) bool { return matches(cell.Family) }
	case model.FilterQualifierRegex:
		matches := c.matcher(f.Pattern)
		return func(cell *model.Cell) bool { return matches(cell.Qualifier) }
	case model.FilterValueRegex:
		matches := c.matcher(f.Pattern)
		return func(cell *model.Cell) bool { return matches(cell.Value) }
	case model.FilterColumns:
		return func(cell *model.Cell) bool { return cell.Family == f.Family && f.Range.Contains(cell.Qualifier) }
	case model.FilterTimes:
		return func(cell *model.Cell) bool { return f.Times.Contains(cell.Timestamp) }
	case model.FilterValueRange:
		return func(cell *model.Cell) bool { return f.Range.Contains(cell.Value) }
	case model.FilterValueBitmask:
		return func(cell *model.Cell) bool { return hasBits(cell.Value, f.Pattern) }
	}
	panic("filter: a kind passed validation but has no stage")
}

func (c *compiler) matcher(source string) func(string) bool {
	matches, err := matcher(source)
	if err != nil {
		c.err = err
	}
	return matches
}

func hasBits(value, mask string) bool {
	if len(value) != len(mask) {
		return false
	}
	for i := range len(mask) {
		if value[i]&mask[i] != mask[i] {
			return false
		}
	}
	return true
}
