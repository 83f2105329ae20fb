package wire

import (
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
)

// Each converts every element of a list.
func Each[From, To any](list []From, convert func(From) To) []To {
	if len(list) == 0 {
		return nil
	}
	converted := make([]To, len(list))
	for i, element := range list {
		converted[i] = convert(element)
	}
	return converted
}

// FromTable returns a schema's message.
func FromTable(t model.Table) *Table {
	return &Table{
		Name: t.Name, Families: Each(t.Families, fromFamily), Protected: t.Protected, Milliseconds: t.Milliseconds,
		Renames: uint32(t.Renames), ReadOnly: t.ReadOnly, HeldClock: t.HeldClock, HistoryFloor: t.HistoryFloor,
		Id: t.ID, Version: t.Version, LastFamilyId: t.LastFamilyID, Unfinished: t.Unfinished, HistoryNanos: int64(t.History),
	}
}

// Model undoes FromTable. A nil message is the zero Table.
func (t *Table) Model() model.Table {
	if t == nil {
		return model.Table{}
	}
	return model.Table{
		Name: t.Name, Families: Each(t.Families, (*Family).model), Protected: t.Protected, Milliseconds: t.Milliseconds,
		Renames: uint16(t.Renames), ReadOnly: t.ReadOnly, HeldClock: t.HeldClock, HistoryFloor: t.HistoryFloor,
		ID: t.Id, Version: t.Version, LastFamilyID: t.LastFamilyId, Unfinished: t.Unfinished, History: time.Duration(t.HistoryNanos),
	}
}

func fromFamily(f model.Family) *Family {
	return &Family{
		Name: f.Name, Id: f.ID, Layout: string(f.Layout), Compression: string(f.Compression), Rule: fromRule(f.Rule),
		Aggregate: string(f.Aggregate), BitmapIndexes: f.BitmapIndexes, Projections: Each(f.Projections, fromProjection),
		ValueType: f.ValueType, Columns: retypedColumns[string](f.Columns), Proposed: retypedColumns[string](f.Proposed),
	}
}

func (f *Family) model() model.Family {
	return model.Family{
		Name: f.Name, ID: f.Id, Layout: model.Layout(f.Layout), Compression: model.Compression(f.Compression),
		Rule: f.Rule.model(), Aggregate: model.Aggregate(f.Aggregate), BitmapIndexes: f.BitmapIndexes,
		Projections: Each(f.Projections, (*Projection).model), ValueType: f.ValueType, Columns: retypedColumns[datatype.Type](f.Columns),
		Proposed: retypedColumns[datatype.Type](f.Proposed),
	}
}

func fromRule(r model.Rule) *Rule {
	return &Rule{
		MaxVersions: int64(r.MaxVersions), TtlNanos: int64(r.TTL),
		AnyOf: Each(r.AnyOf, fromRule), AllOf: Each(r.AllOf, fromRule),
	}
}

func (r *Rule) model() model.Rule {
	return model.Rule{
		MaxVersions: int(r.GetMaxVersions()), TTL: time.Duration(r.GetTtlNanos()),
		AnyOf: Each(r.GetAnyOf(), (*Rule).model), AllOf: Each(r.GetAllOf(), (*Rule).model),
	}
}

func fromProjection(p model.Projection) *Projection {
	return &Projection{OrderBy: p.OrderBy, Columns: p.Columns}
}

func (p *Projection) model() model.Projection {
	return model.Projection{OrderBy: p.OrderBy, Columns: p.Columns}
}

// FromAlteration returns the request that alters a table.
func FromAlteration(table string, a model.Alteration) *AlterTableRequest {
	return &AlterTableRequest{
		Table: table, Families: Each(a.Families, fromFamilyChange), Protected: a.Protected, Finish: a.Finish, HistoryNanos: (*int64)(a.History),
	}
}

// Model undoes FromAlteration.
func (r *AlterTableRequest) Model() model.Alteration {
	return model.Alteration{
		Families: Each(r.Families, (*FamilyChange).model), Protected: r.Protected, Finish: r.Finish, History: (*time.Duration)(r.HistoryNanos),
	}
}

func fromFamilyChange(c model.FamilyChange) *FamilyChange {
	change := &FamilyChange{
		Name: c.Name, Action: string(c.Action), Layout: (*string)(c.Layout), Compression: (*string)(c.Compression),
		TtlNanos: (*int64)(c.TTL), Aggregate: (*string)(c.Aggregate), ValueType: c.ValueType, Columns: retypedColumns[string](c.Columns),
	}
	if c.Rule != nil {
		change.Rule = fromRule(*c.Rule)
	}
	if c.MaxVersions != nil {
		change.MaxVersions = new(int64(*c.MaxVersions))
	}
	if c.BitmapIndexes != nil {
		change.BitmapIndexes = &FamilyChange_Indexes{Qualifiers: *c.BitmapIndexes}
	}
	if c.Projections != nil {
		change.Projections = &FamilyChange_Projections{Projections: Each(*c.Projections, fromProjection)}
	}
	return change
}

func (c *FamilyChange) model() model.FamilyChange {
	change := model.FamilyChange{
		Name: c.Name, Action: model.FamilyAction(c.Action), Layout: (*model.Layout)(c.Layout),
		Compression: (*model.Compression)(c.Compression), TTL: (*time.Duration)(c.TtlNanos),
		Aggregate: (*model.Aggregate)(c.Aggregate), ValueType: c.ValueType, Columns: retypedColumns[datatype.Type](c.Columns),
	}
	if c.Rule != nil {
		change.Rule = new(c.Rule.model())
	}
	if c.MaxVersions != nil {
		change.MaxVersions = new(int(*c.MaxVersions))
	}
	if c.BitmapIndexes != nil {
		change.BitmapIndexes = &c.BitmapIndexes.Qualifiers
	}
	if c.Projections != nil {
		change.Projections = new(Each(c.Projections.Projections, (*Projection).model))
	}
	return change
}
