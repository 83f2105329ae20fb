package model

import (
	"slices"
	"time"

	"github.com/tartandb/tartan/model/datatype"
)

// Alteration changes a table's schema, all or none.
type Alteration struct {
	Families  []FamilyChange `json:"families,omitempty"` // applied in order
	Protected *bool          `json:"protected,omitempty"`
	History   *time.Duration `json:"history,omitempty"`
	Finish    bool           `json:"finish,omitempty"` // clears Table.Unfinished
}

// FamilyAction says what a FamilyChange does.
type FamilyAction string

// The actions. The zero action creates the family or, if it exists, updates it.
const (
	FamilyPut    FamilyAction = ""
	FamilyCreate FamilyAction = "create" // ErrAlreadyExists if it exists
	FamilyUpdate FamilyAction = "update" // ErrNotFound if it does not
	FamilyDrop   FamilyAction = "drop"   // ErrNotFound if it does not
)

// FamilyChange creates, updates or drops one family. An option that is nil keeps its value, or takes the default.
type FamilyChange struct {
	Name   string       `json:"name"`
	Action FamilyAction `json:"action,omitempty"`

	Layout      *Layout      `json:"layout,omitempty"`
	Compression *Compression `json:"compression,omitempty"`
	Rule        *Rule        `json:"rule,omitempty"` // replaces the whole rule
	// MaxVersions and TTL go at the top of Rule. Without one, they replace their like throughout the family's rule.
	MaxVersions   *int           `json:"max_versions,omitempty"`
	TTL           *time.Duration `json:"ttl,omitempty"`
	Aggregate     *Aggregate     `json:"aggregate,omitempty"`
	ValueType     *string        `json:"value_type,omitempty"`
	BitmapIndexes *[]string      `json:"bitmap_indexes,omitempty"`
	Projections   *[]Projection  `json:"projections,omitempty"`
	// Columns declares types, by qualifier, or removes those given as Undeclared. The columns that it leaves out keep theirs.
	Columns map[string]datatype.Type `json:"columns,omitempty"`
}

// Applied returns family with the change's name and options.
func (c FamilyChange) Applied(family Family) Family {
	family.Name = c.Name
	assign(&family.Layout, c.Layout)
	assign(&family.Compression, c.Compression)
	if c.Rule != nil {
		family.Rule = *c.Rule
		assign(&family.Rule.MaxVersions, c.MaxVersions)
		assign(&family.Rule.TTL, c.TTL)
	} else {
		family.Rule = withLimit(family.Rule, c.MaxVersions, func(r *Rule) *int { return &r.MaxVersions })
		family.Rule = withLimit(family.Rule, c.TTL, func(r *Rule) *time.Duration { return &r.TTL })
	}
	assign(&family.Aggregate, c.Aggregate)
	assign(&family.ValueType, c.ValueType)
	assign(&family.BitmapIndexes, c.BitmapIndexes)
	assign(&family.Projections, c.Projections)
	family.Columns = withColumns(family.Columns, c.Columns)
	return family
}

func assign[T any](option, value *T) {
	if value != nil {
		*option = *value
	}
}

// Altered returns the table's next version.
func (t Table) Altered(alteration Alteration) (Table, error) {
	if err := t.CheckWritable(); err != nil {
		return Table{}, err
	}
	next := t
	next.Version++
	next.Families = slices.Clone(t.Families)
	assign(&next.Protected, alteration.Protected)
	assign(&next.History, alteration.History)
	if err := validateHistory(next.History); err != nil {
		return Table{}, err
	}
	if alteration.Finish {
		next.Unfinished = ""
	}
	for _, change := range alteration.Families {
		if err := next.changeFamily(change); err != nil {
			return Table{}, err
		}
	}
	if err := t.checkKeepsCells(&next); err != nil {
		return Table{}, err
	}
	return next, nil
}

// FamiliesAddedSince names the families that an earlier version of the table did not have.
func (t Table) FamiliesAddedSince(earlier Table) (names []string) {
	for _, family := range t.Families {
		if family.ID > earlier.LastFamilyID {
			names = append(names, family.Name)
		}
	}
	return names
}

func (t *Table) changeFamily(change FamilyChange) error {
	family, missing := t.Family(change.Name)
	switch change.Action {
	case FamilyPut, FamilyCreate:
		if missing != nil {
			return t.addFamily(change.Applied(Family{}))
		}
		if change.Action == FamilyCreate {
			return ErrAlreadyExists.Errorf("table %q already has a family %q", t.Name, change.Name)
		}
	case FamilyUpdate, FamilyDrop:
		if missing != nil {
			return missing
		}
	default:
		return ErrInvalid.Errorf("unknown action %s on family %s", Quote(string(change.Action)), Quote(change.Name))
	}
	if change.Action == FamilyDrop {
		t.Families = slices.DeleteFunc(t.Families, func(f Family) bool { return f.Name == change.Name })
		return nil
	}
	changed := change.Applied(*family)
	if changed.Aggregate != family.Aggregate {
		return ErrInvalid.Errorf("the aggregate of family %q is immutable", change.Name)
	}
	*family = changed
	return family.normalize()
}
