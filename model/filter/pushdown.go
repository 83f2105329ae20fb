package filter

import (
	"math"
	"slices"

	"github.com/tartandb/tartan/model"
)

// PushDown returns a read with the same result that asks storage for less: narrower keys, Columns, Times and Versions,
// and a Filter without the parts that those now do. It reports false if nothing can match. The read must be valid. A
// Normalized read stays so, and the argument's slices are left unchanged.
func PushDown(table *model.Table, read model.Read) (model.Read, bool) {
	if read.Filter.Kind == model.FilterPassAll {
		return read, true
	}
	links := appendLinks(nil, &read.Filter)
	if !narrowKeys(&read, links) {
		return read, false
	}
	links, possible := narrowColumns(table, &read, links)
	if !possible {
		return read, false
	}
	links, possible = narrowTimes(&read, links)
	links = narrowVersions(&read, links)
	switch len(links) {
	case 0:
		read.Filter = model.Filter{}
	case 1:
		read.Filter = links[0]
	default:
		read.Filter = model.Filter{Kind: model.FilterChain, Filters: links}
	}
	return read, possible
}

// scope is how much of a row decides what a filter does with one cell. A choice of cells can move ahead of a filter
// if it keeps or drops the filter's scope as a whole.
type scope int

const (
	scopeName   scope = iota // the row key, family and qualifier: a column's versions all pass once, or none does
	scopeCell                // also the cell's timestamp and value
	scopeColumn              // also the newer versions
	scopeRow                 // also other columns; or a sink takes cells past the filters that follow
)

func scopeOf(f *model.Filter) scope {
	widest := scopeName
	switch f.Kind {
	case model.FilterTimes, model.FilterValueRegex, model.FilterValueRange, model.FilterValueBitmask, model.FilterInterleave:
		widest = scopeCell
	case model.FilterVersions:
		widest = scopeColumn
	case model.FilterRowOffset, model.FilterRowLimit, model.FilterCondition, model.FilterSink:
		widest = scopeRow
	}
	for i := range f.Filters {
		widest = max(widest, scopeOf(&f.Filters[i]))
	}
	return widest
}

// narrowKeys reports false if no row is left.
func narrowKeys(read *model.Read, links []model.Filter) bool {
	for i := range links {
		if contains(&links[i], model.FilterSink) {
			break
		}
		keys, bounded := keysOf(&links[i])
		if !bounded {
			continue
		}
		normal, _ := read.Normalized()
		read.Keys = slices.DeleteFunc(slices.Clone(normal.Keys), func(key string) bool { return !inRanges(keys, key) })
		read.Ranges = intersectRanges(normal.Ranges, keys)
		if len(read.Keys)+len(read.Ranges) == 0 {
			return false
		}
	}
	return true
}

// keysOf returns sorted, disjoint ranges outside which a filter with no sink passes nothing, if it knows of any.
func keysOf(f *model.Filter) (keys []model.Range, bounded bool) {
	switch f.Kind {
	case model.FilterBlockAll:
		return nil, true
	case model.FilterKeyRegex:
		if pattern, err := parsePattern(f.Pattern); err == nil {
			keys, _ = pattern.subjects()
			return keys, true
		}
	case model.FilterChain:
		for i := range f.Filters {
			if keys, bounded = keysOf(&f.Filters[i]); bounded {
				return keys, true
			}
		}
	case model.FilterInterleave:
		for i := range f.Filters {
			branch, bounded := keysOf(&f.Filters[i])
			if keys = append(keys, branch...); !bounded || len(keys) > maxPlannedRanges {
				return nil, false
			}
		}
		return model.MergeRanges(keys), true
	}
	return nil, false
}

// narrowColumns returns the links that are still needed, and false if no column is left.
func narrowColumns(table *model.Table, read *model.Read, links []model.Filter) ([]model.Filter, bool) {
	if read.ColumnLimit > 0 {
		return links, true
	}
	planner := columnPlanner{table: table}
	var set columnSet
	links = absorb(links, scopeColumn, func(link *model.Filter) bool {
		needed, exact := planner.needs(link)
		set = set.intersect(needed)
		return exact
	})
	if set == nil {
		return links, true
	}
	read.Columns = set.intersect(newColumnSet(read.Columns)).list()
	return links, len(read.Columns) > 0
}

// narrowTimes returns the links that are still needed, and false if no timestamp is left.
func narrowTimes(read *model.Read, links []model.Filter) ([]model.Filter, bool) {
	if read.ColumnLimit > 0 || read.Versions != model.AllVersions {
		return links, true
	}
	times := &read.Times
	links = absorb(links, scopeCell, func(link *model.Filter) bool {
		if link.Kind != model.FilterTimes {
			return false
		}
		times.Start = max(times.Start, link.Times.Start)
		if times.End == 0 || (link.Times.End != 0 && link.Times.End < times.End) {
			times.End = link.Times.End
		}
		return true
	})
	return links, times.End == 0 || times.Start < times.End
}

// narrowVersions returns the links that are still needed.
func narrowVersions(read *model.Read, links []model.Filter) []model.Filter {
	return absorb(links, scopeName, func(link *model.Filter) bool {
		needed := versionsOf(link)
		if needed < math.MaxInt && (read.Versions == model.AllVersions || needed < read.Versions) {
			read.Versions = needed
		}
		return link.Kind == model.FilterVersions && needed < math.MaxInt
	})
}

// versionsOf returns how many of each column's newest versions can affect a filter's result; math.MaxInt for all.
func versionsOf(f *model.Filter) int {
	switch f.Kind {
	case model.FilterBlockAll:
		return 1
	case model.FilterVersions, model.FilterRowLimit:
		return f.Count
	case model.FilterChain:
		for i := range f.Filters {
			if scopeOf(&f.Filters[i]) > scopeName {
				return versionsOf(&f.Filters[i])
			}
		}
	case model.FilterInterleave, model.FilterCondition:
		most := 1
		for i := range f.Filters {
			most = max(most, versionsOf(&f.Filters[i]))
		}
		return most
	}
	return math.MaxInt
}

// absorb offers take each link in turn, and removes in place those that it takes over. It stops after the first link
// that stays and has a scope wider than widest.
func absorb(links []model.Filter, widest scope, take func(*model.Filter) bool) []model.Filter {
	kept := links[:0]
	for i := range links {
		if take(&links[i]) {
			continue
		}
		if scopeOf(&links[i]) > widest {
			return append(kept, links[i:]...)
		}
		kept = append(kept, links[i])
	}
	return kept
}
