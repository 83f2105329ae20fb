package filter

import (
	"maps"
	"slices"

	"github.com/tartandb/tartan/model"
)

// maxPlannedRanges bounds the work of finding a filter's columns. Past it, the filter is given all of them.
const maxPlannedRanges = 1 << 16

// columnSet holds sorted, disjoint ranges of qualifiers for each family that has any. Nil is every column.
type columnSet map[string][]model.Range

func newColumnSet(columns []model.Columns) columnSet {
	if len(columns) == 0 {
		return nil
	}
	set := columnSet{}
	for _, c := range columns {
		if !c.Qualifiers.Empty() {
			set[c.Family] = append(set[c.Family], c.Qualifiers)
		}
	}
	return set.merged()
}

func (s columnSet) merged() columnSet {
	for family, ranges := range s {
		if len(ranges) > 1 {
			s[family] = model.MergeRanges(ranges)
		}
	}
	return s
}

func (s columnSet) intersect(other columnSet) columnSet {
	if s == nil {
		return other
	}
	if other == nil {
		return s
	}
	both := columnSet{}
	for family, ranges := range s {
		if ranges = intersectRanges(ranges, other[family]); len(ranges) > 0 {
			both[family] = ranges
		}
	}
	return both
}

func (s columnSet) list() []model.Columns {
	var columns []model.Columns
	for _, family := range slices.Sorted(maps.Keys(s)) {
		for _, qualifiers := range s[family] {
			columns = append(columns, model.Columns{Family: family, Qualifiers: qualifiers})
		}
	}
	return columns
}

// columnPlanner finds the columns of a table that a filter looks at.
type columnPlanner struct {
	table   *model.Table
	planned int
}

// needs returns a set outside which no cell affects f's result. It is exact if f does nothing but keep that set.
func (p *columnPlanner) needs(f *model.Filter) (set columnSet, exact bool) {
	if p.planned > maxPlannedRanges {
		return nil, false
	}
	switch f.Kind {
	case model.FilterPassAll:
		return nil, true
	case model.FilterBlockAll:
		return columnSet{}, true
	case model.FilterColumns:
		if _, err := p.table.Family(f.Family); err != nil || f.Range.Empty() {
			return columnSet{}, true
		}
		return columnSet{f.Family: {f.Range}}, true
	case model.FilterFamilyRegex:
		if matches, err := matcher(f.Pattern); err == nil {
			return p.across(matches, []model.Range{{}}, true)
		}
	case model.FilterQualifierRegex:
		if pattern, err := parsePattern(f.Pattern); err == nil {
			qualifiers, exact := pattern.subjects()
			return p.across(func(string) bool { return true }, qualifiers, exact)
		}
	case model.FilterChain:
		return p.chainNeeds(f.Filters)
	case model.FilterInterleave, model.FilterCondition:
		set, exact = p.branchNeeds(f.Filters)
		return set, exact && f.Kind == model.FilterInterleave
	}
	return nil, false
}

// across returns the same qualifiers in each chosen family.
func (p *columnPlanner) across(chosen func(family string) bool, qualifiers []model.Range, exact bool) (columnSet, bool) {
	set := columnSet{}
	for i := range p.table.Families {
		if name := p.table.Families[i].Name; len(qualifiers) > 0 && chosen(name) {
			set[name] = qualifiers
		}
	}
	if p.planned += len(set) * len(qualifiers); p.planned > maxPlannedRanges {
		return nil, false
	}
	return set, exact
}

func (p *columnPlanner) chainNeeds(links []model.Filter) (set columnSet, exact bool) {
	exact = true
	for i := range links {
		needed, linkExact := p.needs(&links[i])
		set, exact = set.intersect(needed), exact && linkExact
		if scopeOf(&links[i]) == scopeRow {
			return set, false
		}
	}
	return set, exact
}

// branchNeeds is exact only when no column is in two branches, since that column would come out twice.
func (p *columnPlanner) branchNeeds(branches []model.Filter) (set columnSet, exact bool) {
	set, exact = columnSet{}, true
	for i := range branches {
		needed, branchExact := p.needs(&branches[i])
		if needed == nil {
			return nil, false
		}
		exact = exact && branchExact
		for family, ranges := range needed {
			set[family] = append(set[family], ranges...)
		}
	}
	for _, ranges := range set {
		exact = exact && disjoint(ranges)
	}
	return set.merged(), exact
}
