package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer/internal/record"
)

// place is a column of a table.
type place struct{ family, qualifier string }

func (p place) String() string { return p.family + ":" + p.qualifier }

func ambiguousColumn(wanted, one, other string) error {
	return model.ErrInvalid.Errorf("%s could mean column %s or %s; write it in the exact letter case",
		model.Quote(wanted), model.Quote(one), model.Quote(other))
}

// findColumn returns the number of the file's column that a flag names.
func findColumn(names []string, wanted string) (int, error) {
	if exact := slices.Index(names, wanted); exact >= 0 {
		return exact, nil
	}
	matches := func(name string) bool { return strings.EqualFold(name, wanted) }
	first := slices.IndexFunc(names, matches)
	if first < 0 {
		const shown = 30
		var list []string
		for _, name := range names[:min(len(names), shown)] {
			list = append(list, model.Quote(name))
		}
		if len(names) > shown {
			list = append(list, "...")
		}
		return 0, model.ErrInvalid.Errorf("the file has no column %s; its columns are %s", model.Quote(wanted), strings.Join(list, ", "))
	}
	if second := slices.IndexFunc(names[first+1:], matches); second >= 0 {
		return 0, ambiguousColumn(wanted, names[first], names[first+1+second])
	}
	return first, nil
}

// checkPresent refuses a wanted column that the file has in no letter case.
func checkPresent(names, wanted []string) error {
	for _, column := range wanted {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, column) }) {
			_, err := findColumn(names, column)
			return err
		}
	}
	return nil
}

// namedFamilies returns the family that the options give to each column, by its number.
func namedFamilies(options *ImportOptions, names []string) (map[int]string, error) {
	families := map[int]string{}
	for _, family := range options.Families {
		for _, wanted := range family.Columns {
			number, err := findColumn(names, wanted)
			if err != nil {
				return nil, err
			}
			if other, found := families[number]; found && other != family.Family {
				return nil, model.ErrInvalid.Errorf("--family sends column %s to both %q and %q", model.Quote(wanted), other, family.Family)
			}
			families[number] = family.Family
		}
	}
	return families, nil
}

// placeColumns returns where each of the file's stored columns goes, by its number. The table is nil if it is new.
func placeColumns(ctx context.Context, store model.Store, table *model.Table, options *ImportOptions, names []string, stored map[int]bool) ([]place, error) {
	named, err := namedFamilies(options, names)
	if err != nil {
		return nil, err
	}
	places := make([]place, len(names))
	var qualifiers []string
	for number, name := range names {
		if stored[number] {
			places[number] = proposePlace(table, options, name, named[number], names[0] == record.KeyColumn)
			qualifiers = append(qualifiers, places[number].qualifier)
		}
	}
	existing := map[string][]place{}
	if table != nil {
		if existing, err = findExisting(ctx, store, table.Name, qualifiers); err != nil {
			return nil, err
		}
	}
	inFile := map[string]bool{}
	for _, qualifier := range qualifiers {
		inFile[qualifier] = true
	}
	taken := map[place]string{}
	for number, name := range names {
		if !stored[number] {
			continue
		}
		proposed := places[number]
		candidates := slices.DeleteFunc(slices.Clone(existing[fold(proposed.qualifier)]), func(p place) bool {
			return (proposed.family != "" && p.family != proposed.family) || (p.qualifier != proposed.qualifier && inFile[p.qualifier])
		})
		if places[number], err = choosePlace(proposed, candidates); err != nil {
			return nil, err
		}
		if other, found := taken[places[number]]; found {
			return nil, model.ErrInvalid.Errorf("columns %s and %s would both be stored as %s",
				model.Quote(other), model.Quote(name), model.Quote(places[number].String()))
		}
		taken[places[number]] = name
	}
	return places, nil
}

var notInFamilyName = regexp.MustCompile(`[^-_.a-zA-Z0-9]+`)

// proposePlace applies the options to a column. It leaves the family empty if they do not choose one.
func proposePlace(table *model.Table, options *ImportOptions, name, namedFamily string, exported bool) place {
	if namedFamily != "" {
		return place{namedFamily, name}
	}
	if family, qualifier, found := strings.Cut(name, ":"); found && family != "" && !notInFamilyName.MatchString(family) {
		if exported || (table != nil && hasFamily(table, family)) {
			return place{family, qualifier}
		}
	}
	if !options.FamilyPerColumn {
		return place{options.restFamily(), name}
	}
	family := cmp.Or(notInFamilyName.ReplaceAllString(name, "_"), "_")
	family = family[:min(len(family), model.MaxFamilyNameBytes)]
	if table != nil && !hasFamily(table, family) {
		if i := slices.IndexFunc(table.Families, func(f model.Family) bool { return strings.EqualFold(f.Name, family) }); i >= 0 {
			family = table.Families[i].Name
		}
	}
	return place{family, name}
}

func hasFamily(table *model.Table, name string) bool {
	_, err := table.Family(name)
	return err == nil
}

// choosePlace prefers a column that the table already has to a new one.
func choosePlace(proposed place, candidates []place) (place, error) {
	fresh := place{cmp.Or(proposed.family, DefaultFamily), proposed.qualifier}
	exact := slices.DeleteFunc(slices.Clone(candidates), func(p place) bool { return p.qualifier != proposed.qualifier })
	switch {
	case len(candidates) == 0 || slices.Contains(candidates, fresh):
		return fresh, nil
	case len(exact) == 1:
		return exact[0], nil
	case len(candidates) == 1:
		return candidates[0], nil
	}
	return place{}, model.ErrInvalid.Errorf("column %s could be the table's %s or %s; choose with --family FAMILY=COLUMN or --header",
		model.Quote(proposed.qualifier), model.Quote(candidates[0].String()), model.Quote(candidates[1].String()))
}

// fold maps every letter case of a name to one string.
func fold(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// findExisting finds the table's columns that have the given qualifiers in any letter case, by fold. It reads on until
// it has met each, so it takes a moment for a file with the table's columns and one scan for a file with a new one.
func findExisting(ctx context.Context, store model.Store, table string, qualifiers []string) (map[string][]place, error) {
	const namesPerRead, rowsPerRead = 200, 100
	found := map[string][]place{}
	for missing := range slices.Chunk(slices.Clone(qualifiers), namesPerRead) {
		for from := ""; len(missing) > 0; {
			rows := 0
			read := model.Read{Ranges: []model.Range{{Start: from}}, Limit: rowsPerRead, Filter: anyCaseFilter(missing)}
			_, err := store.Read(ctx, table, read, func(row model.Row) error {
				for _, cell := range row.Cells {
					if p, name := (place{cell.Family, cell.Qualifier}), fold(cell.Qualifier); !slices.Contains(found[name], p) {
						found[name] = append(found[name], p)
					}
				}
				rows, from = rows+1, model.After(row.Key)
				return nil
			})
			if errors.Is(err, model.ErrNotFound) || (err == nil && rows < rowsPerRead) {
				break
			} else if err != nil {
				return nil, fmt.Errorf("cannot read the table's columns: %w", err)
			}
			missing = slices.DeleteFunc(missing, func(name string) bool { return found[fold(name)] != nil })
		}
	}
	return found, nil
}

// anyCaseFilter passes the cells with these qualifiers in any letter case. A pattern matches bytes, so (?i) will not do.
func anyCaseFilter(qualifiers []string) model.Filter {
	var pattern strings.Builder
	for i, qualifier := range qualifiers {
		if i > 0 {
			pattern.WriteByte('|')
		}
		for _, letter := range qualifier {
			pattern.WriteString("(?:")
			for variant := unicode.SimpleFold(letter); ; variant = unicode.SimpleFold(variant) {
				for _, b := range []byte(string(variant)) {
					fmt.Fprintf(&pattern, `\x%02x`, b)
				}
				if variant == letter {
					break
				}
				pattern.WriteByte('|')
			}
			pattern.WriteByte(')')
		}
	}
	return model.Filter{Kind: model.FilterChain, Filters: []model.Filter{
		{Kind: model.FilterQualifierRegex, Pattern: pattern.String()},
		{Kind: model.FilterStripValue},
	}}
}
