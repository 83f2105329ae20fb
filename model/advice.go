package model

import (
	"cmp"
	"slices"
)

// LayoutChoice is the layout that some of an auto family's regions have chosen.
type LayoutChoice struct {
	Layout  Layout `json:"layout"`
	Reason  string `json:"reason"`
	Regions int    `json:"regions"`
}

// Suggestion is a projection that would serve look-ups which now scan a family.
type Suggestion struct {
	Column      string   `json:"column"`            // that they test
	Carried     []string `json:"carried,omitempty"` // the others that they read, if those are few
	Lookups     int64    `json:"lookups"`           // in the region that has had the most, since it was opened
	RowsScanned int64    `json:"rows_scanned"`      // by all of them
}

// Projection returns the one to add to the family.
func (s Suggestion) Projection() Projection {
	return Projection{OrderBy: []string{s.Column}, Columns: s.Carried}
}

// addAdvice folds in the choices and suggestions of other regions. The commonest choice comes first.
func (u *FamilyUsage) addAdvice(other FamilyUsage) {
	for _, choice := range other.Layouts {
		if i := slices.IndexFunc(u.Layouts, func(c LayoutChoice) bool { return c.Layout == choice.Layout && c.Reason == choice.Reason }); i >= 0 {
			u.Layouts[i].Regions += choice.Regions
		} else {
			u.Layouts = append(u.Layouts, choice)
		}
	}
	slices.SortFunc(u.Layouts, func(a, b LayoutChoice) int { return cmp.Or(b.Regions-a.Regions, cmp.Compare(a.Reason, b.Reason)) })
	for _, added := range other.Suggestions {
		if i := slices.IndexFunc(u.Suggestions, func(s Suggestion) bool { return s.Column == added.Column }); i >= 0 {
			s := &u.Suggestions[i]
			s.Lookups, s.RowsScanned = max(s.Lookups, added.Lookups), s.RowsScanned+added.RowsScanned
		} else {
			u.Suggestions = append(u.Suggestions, added)
		}
	}
}
