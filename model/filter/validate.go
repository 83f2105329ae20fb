package filter

import (
	"regexp"
	"strings"

	"github.com/tartandb/tartan/model"
)

// Limits on one filter, beside model.MaxFilterDepth. Input past one is refused with model.ErrTooLarge.
const (
	MaxParts        = 10_240  // filters in the tree: as many as fit in Bigtable's 20 KiB
	MaxPatternBytes = 20_480  // in all regular expressions together
	MaxPatternSteps = 100_000 // in all regular expressions together, with counted repetitions written out
	MaxCopies       = 1024    // that interleaves may make of a cell
)

var labelSyntax = regexp.MustCompile(`^[-a-z0-9]{1,15}$`)

// Validate checks a filter without reference to any table. A family that a table lacks just matches nothing.
func Validate(f *model.Filter) error {
	var v validator
	return v.check(f, 0, false)
}

// ValidateCondition checks the filters in a condition that the model has found valid, under one set of limits. It may be nil.
func ValidateCondition(c *model.Condition) error {
	var v validator
	return v.checkCondition(c)
}

func (v *validator) checkCondition(c *model.Condition) error {
	if c == nil {
		return nil
	}
	switch c.Kind {
	case model.ConditionFilter:
		return v.check(&c.Filter, 0, false)
	case model.ConditionAll, model.ConditionAny:
		for i := range c.Parts {
			if err := v.checkCondition(&c.Parts[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// validator adds up what the limits count.
type validator struct {
	parts, patternBytes, patternSteps int
}

func (v *validator) check(f *model.Filter, depth int, inCondition bool) error {
	if depth > model.MaxFilterDepth {
		return model.ErrTooLarge.Errorf("filter is nested deeper than the limit of %d", model.MaxFilterDepth)
	}
	if v.parts++; v.parts > MaxParts {
		return model.ErrTooLarge.Errorf("filter is over the limit of %d parts", MaxParts)
	}
	switch f.Kind {
	case model.FilterChain, model.FilterInterleave, model.FilterCondition:
		for i := range f.Filters {
			if err := v.check(&f.Filters[i], depth+1, inCondition || f.Kind == model.FilterCondition); err != nil {
				return err
			}
		}
		return checkComposition(f)
	case model.FilterSink:
		if inCondition {
			return model.ErrInvalid.Errorf("a sink cannot be used inside a condition filter")
		}
	}
	if len(f.Filters) > 0 {
		return model.ErrInvalid.Errorf("only a chain, an interleave or a condition holds other filters")
	}
	return v.checkArguments(f)
}

func checkComposition(f *model.Filter) error {
	if f.Kind == model.FilterCondition && len(f.Filters) != 3 {
		return model.ErrInvalid.Errorf("a condition filter needs a predicate and two branches, not %d filters", len(f.Filters))
	}
	if f.Kind != model.FilterChain {
		return nil
	}
	labelled := 0
	for i := range f.Filters {
		if contains(&f.Filters[i], model.FilterLabel) {
			labelled++
		}
	}
	if labelled > 1 {
		return model.ErrInvalid.Errorf("a cell has one label, so only one filter of a chain may apply labels")
	}
	return nil
}

func (v *validator) checkArguments(f *model.Filter) error {
	switch f.Kind {
	case model.FilterPassAll, model.FilterBlockAll, model.FilterSink, model.FilterStripValue, model.FilterValueBitmask:
	case model.FilterFamilyRegex:
		if strings.Contains(f.Pattern, ":") {
			return model.ErrInvalid.Errorf("family pattern %s must not contain ':'", model.Quote(f.Pattern))
		}
		return v.checkPattern(f.Pattern)
	case model.FilterKeyRegex, model.FilterQualifierRegex, model.FilterValueRegex:
		return v.checkPattern(f.Pattern)
	case model.FilterSample:
		if inRange := f.Probability > 0 && f.Probability < 1; !inRange {
			return model.ErrInvalid.Errorf("sample probability %v must be above 0 and below 1", f.Probability)
		}
	case model.FilterColumns, model.FilterValueRange:
		if f.Range.Empty() && f.Range.Start != f.Range.End {
			return model.ErrInvalid.Errorf("filter range %s starts after its end", f.Range)
		}
	case model.FilterTimes:
		return (&model.Read{Times: f.Times}).Validate(nil)
	case model.FilterRowOffset:
		if f.Count < 0 {
			return model.ErrInvalid.Errorf("offset of %d cells is negative", f.Count)
		}
	case model.FilterRowLimit, model.FilterVersions:
		if f.Count <= 0 {
			return model.ErrInvalid.Errorf("limit of %d cells must be positive", f.Count)
		}
	case model.FilterLabel:
		if !labelSyntax.MatchString(f.Pattern) {
			return model.ErrInvalid.Errorf("label %s must be 1 to 15 lower-case letters, digits or '-'", model.Quote(f.Pattern))
		}
	default:
		return model.ErrInvalid.Errorf("unknown kind of filter %d", f.Kind)
	}
	return nil
}

func (v *validator) checkPattern(source string) error {
	if v.patternBytes += len(source); v.patternBytes > MaxPatternBytes {
		return model.ErrTooLarge.Errorf("the filter's patterns are over the limit of %d bytes", MaxPatternBytes)
	}
	p, err := parsePattern(source)
	if err != nil {
		return err
	}
	if v.patternSteps += p.steps(); v.patternSteps > MaxPatternSteps {
		return model.ErrTooLarge.Errorf("the filter's patterns repeat to over the limit of %d steps", MaxPatternSteps)
	}
	return nil
}

// contains reports whether f or any filter inside it is of this kind.
func contains(f *model.Filter, kind model.FilterKind) bool {
	for i := range f.Filters {
		if contains(&f.Filters[i], kind) {
			return true
		}
	}
	return f.Kind == kind
}
