package shape

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
)

// Tables is a list of tables.
type Tables struct {
	Tables []Table `json:"tables"`
}

// Table is a table's schema, in a reply or a request. A reply can be sent back as a request.
type Table struct {
	Name         string            `json:"name"`
	Families     map[string]Family `json:"families"`
	Protected    *bool             `json:"protected,omitzero"`
	Milliseconds bool              `json:"milliseconds,omitzero"`
	History      *Duration         `json:"history,omitzero"`
	Splits       []Bytes           `json:"splits,omitempty"` // only in a request to create it

	// These are only in a reply, and are ignored in a request.
	HistoryBytes  *int64    `json:"history_bytes,omitzero"` // on disk; nil if it is not known
	Unfinished    string    `json:"unfinished,omitzero"`
	ClonedAt      time.Time `json:"cloned_at,omitzero"`       // the instant of the clone that this answers
	AddedFamilies []string  `json:"added_families,omitempty"` // by the change that this answers
}

// Family is a family's options. In a request, one that is nil keeps its value or takes the default.
type Family struct {
	Layout        *model.Layout            `json:"layout,omitzero"`
	Compression   *model.Compression       `json:"compression,omitzero"`
	MaxVersions   *int                     `json:"max_versions,omitzero"`
	TTL           *Duration                `json:"ttl,omitzero"`
	Rule          *Rule                    `json:"rule,omitzero"` // in a reply, only when the two above cannot express it
	Aggregate     *model.Aggregate         `json:"aggregate,omitzero"`
	BitmapIndexes *[]string                `json:"bitmap_indexes,omitzero"`
	Projections   *[]model.Projection      `json:"projections,omitzero"`
	Columns       map[string]datatype.Type `json:"columns,omitempty"` // the declared types; a request changes only those that it names

	// These are ignored in a request.
	DiskBytes     *int64               `json:"disk_bytes,omitzero"` // nil if it is not known
	ChosenLayouts []model.LayoutChoice `json:"chosen_layouts,omitempty"`
	Suggestions   []model.Suggestion   `json:"suggestions,omitempty"`
}

// Rule is a model.Rule with readable durations.
type Rule struct {
	MaxVersions int      `json:"max_versions,omitzero"`
	TTL         Duration `json:"ttl,omitzero"`
	AnyOf       []Rule   `json:"any_of,omitempty"`
	AllOf       []Rule   `json:"all_of,omitempty"`
}

// NewTable describes a table. Without usage, its sizes are zero.
func NewTable(table model.Table, usage []model.FamilyUsage) Table {
	used := make(map[string]model.FamilyUsage, len(usage))
	for _, family := range usage {
		used[family.Name] = family
	}
	described := Table{
		Name: table.Name, Families: map[string]Family{}, Protected: unlessZero(table.Protected), Milliseconds: table.Milliseconds,
		Unfinished: table.Unfinished, History: unlessZero(Duration(table.History)),
	}
	if table.History != 0 {
		described.HistoryBytes = new(used[model.HistoryUsage].DiskBytes)
	}
	for _, family := range table.Families {
		described.Families[family.Name] = newFamily(family, used[family.Name])
	}
	return described
}

// ForgetSizes leaves out the sizes, for when they could not be found.
func (t *Table) ForgetSizes() {
	t.HistoryBytes = nil
	for name, family := range t.Families {
		family.DiskBytes = nil
		t.Families[name] = family
	}
}

func newFamily(family model.Family, used model.FamilyUsage) Family {
	described := Family{
		Layout:        &family.Layout,
		Compression:   &family.Compression,
		MaxVersions:   unlessZero(family.Rule.MaxVersions),
		TTL:           unlessZero(Duration(family.Rule.TTL)),
		Aggregate:     unlessZero(family.Aggregate),
		Columns:       family.Columns,
		DiskBytes:     &used.DiskBytes,
		ChosenLayouts: used.Layouts,
		Suggestions:   used.Suggestions,
	}
	if len(family.Rule.AnyOf)+len(family.Rule.AllOf) > 0 {
		described.Rule = new(newRule(family.Rule))
	}
	if len(family.BitmapIndexes) > 0 {
		described.BitmapIndexes = &family.BitmapIndexes
	}
	if len(family.Projections) > 0 {
		described.Projections = &family.Projections
	}
	return described
}

// Schema returns the table that a request describes, with the keys at which it starts out split.
func (t Table) Schema(name string, encoding Encoding) (table model.Table, splits []string, err error) {
	table = model.Table{Name: name, Protected: t.Protected != nil && *t.Protected, Milliseconds: t.Milliseconds}
	if t.History != nil {
		table.History = time.Duration(*t.History)
	}
	for _, change := range t.Alteration().Families {
		table.Families = append(table.Families, change.Applied(model.Family{}))
	}
	decoder := Decoder{Encoding: encoding}
	for _, split := range t.Splits {
		err := decoder.document(split.json, func() error {
			key, err := decoder.bytes()
			splits = append(splits, key)
			return err
		})
		if err != nil {
			return model.Table{}, nil, model.ErrInvalid.Errorf("splits: %w", err)
		}
	}
	return table, splits, nil
}

// Alteration returns the request as a change to a table that exists. Families that it leaves out stay.
func (t Table) Alteration() model.Alteration {
	alteration := model.Alteration{Protected: t.Protected, History: (*time.Duration)(t.History)}
	for _, name := range slices.Sorted(maps.Keys(t.Families)) {
		alteration.Families = append(alteration.Families, t.Families[name].Change(name))
	}
	return alteration
}

// Change returns the request as a change that creates or updates a family.
func (f Family) Change(name string) model.FamilyChange {
	change := model.FamilyChange{
		Name: name, Layout: f.Layout, Compression: f.Compression, MaxVersions: f.MaxVersions, TTL: (*time.Duration)(f.TTL),
		Aggregate: f.Aggregate, BitmapIndexes: f.BitmapIndexes, Projections: f.Projections, Columns: f.Columns,
	}
	if f.Rule != nil {
		change.Rule = new(f.Rule.model())
	}
	return change
}

func newRule(rule model.Rule) Rule {
	return Rule{rule.MaxVersions, Duration(rule.TTL), convert(rule.AnyOf, newRule), convert(rule.AllOf, newRule)}
}

func (r Rule) model() model.Rule {
	return model.Rule{
		MaxVersions: r.MaxVersions, TTL: time.Duration(r.TTL), AnyOf: convert(r.AnyOf, Rule.model), AllOf: convert(r.AllOf, Rule.model),
	}
}

// Duration is written like "720h" or "1m30s", and also read from "30d".
type Duration time.Duration

func (d Duration) String() string {
	text := time.Duration(d).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func convert[From, To any](items []From, conversion func(From) To) (converted []To) {
	for _, item := range items {
		converted = append(converted, conversion(item))
	}
	return converted
}
