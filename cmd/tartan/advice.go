package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
)

// plainName matches a column that needs no quoting, either in a family's options or in a shell.
var plainName = regexp.MustCompile(`^[\pL\pN_.-]+$`)

// describeAdvice returns a sentence for each layout that an auto family's regions have chosen, and for each projection that its
// look-ups lack.
func describeAdvice(table string, family model.Family, used model.FamilyUsage) (sentences []string) {
	for _, choice := range used.Layouts {
		where := ""
		if len(used.Layouts) > 1 {
			where = fmt.Sprintf(" in %d of its regions", choice.Regions)
		}
		sentences = append(sentences, fmt.Sprintf("Family %s has chosen the layout %s%s: %s.", family.Name, choice.Layout, where, choice.Reason))
	}
	for _, s := range used.Suggestions {
		sentence := fmt.Sprintf("%d look-ups by %s have scanned %d rows of family %s. A projection ordered by that column would serve them",
			s.Lookups, model.Quote(s.Column), s.RowsScanned, family.Name)
		if options, plain := optionsWith(family, s.Projection()); plain {
			sentences = append(sentences, fmt.Sprintf("%s:\n  tartan table alter %s --family %s:%s", sentence, table, family.Name, options))
		} else {
			sentences = append(sentences, sentence+".")
		}
	}
	return sentences
}

// optionsWith returns the options that add a projection and keep the family's others, and whether they are safe to paste.
func optionsWith(family model.Family, added model.Projection) (_ string, plain bool) {
	var options, columns []string
	if family.Layout == model.LayoutRow {
		options = append(options, "layout=auto")
	}
	for _, projection := range append(slices.Clip(family.Projections), added) {
		options, columns = append(options, describeProjection(projection)), slices.Concat(columns, projection.OrderBy, projection.Columns)
	}
	return strings.Join(options, ","), !slices.ContainsFunc(columns, func(name string) bool { return !plainName.MatchString(name) })
}
