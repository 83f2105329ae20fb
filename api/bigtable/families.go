package bigtable

import (
	"context"
	"errors"

	"cloud.google.com/go/bigtable/admin/apiv2/adminpb"

	"github.com/tartandb/tartan/model"
)

func (s *tableService) ModifyColumnFamilies(ctx context.Context, request *adminpb.ModifyColumnFamiliesRequest) (*adminpb.Table, error) {
	name, err := parseTable(request.Name)
	if err != nil {
		return nil, err
	}
	if len(request.Modifications) == 0 {
		return nil, invalid("at least one modification is needed")
	}
	var changes []model.FamilyChange
	for _, modification := range request.Modifications {
		change, err := changeOf(modification)
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	table, err := s.store.AlterTable(ctx, name, model.Alteration{Families: changes})
	if errors.Is(err, model.ErrInvalid) && s.changesAggregate(ctx, name, changes) {
		// Bigtable's wording, which outside test suites match.
		return nil, invalid("Immutable fields 'value_type.aggregate_type' cannot be updated: %v", err)
	}
	if err != nil {
		return nil, statusError(err)
	}
	return tableMessage(&table, adminpb.Table_SCHEMA_VIEW), nil
}

func (s *tableService) changesAggregate(ctx context.Context, name string, changes []model.FamilyChange) bool {
	table, err := s.store.DescribeTable(ctx, name)
	if err != nil {
		return false
	}
	for _, change := range changes {
		family, err := table.Family(change.Name)
		if err == nil && change.Action == model.FamilyUpdate && change.Applied(*family).Aggregate != family.Aggregate {
			return true
		}
	}
	return false
}

func changeOf(modification *adminpb.ModifyColumnFamiliesRequest_Modification) (model.FamilyChange, error) {
	name := modification.GetId()
	switch {
	case modification.GetCreate() != nil:
		return creationOf(name, modification.GetCreate())
	case modification.GetUpdate() != nil:
		paths := modification.GetUpdateMask().GetPaths()
		if len(paths) == 0 {
			paths = []string{"gc_rule"}
		}
		return withFields(model.FamilyChange{Name: name, Action: model.FamilyUpdate}, modification.GetUpdate(), paths...)
	case modification.GetDrop():
		return model.FamilyChange{Name: name, Action: model.FamilyDrop}, nil
	}
	return model.FamilyChange{}, invalid("the modification of family %s must create, update or drop it", model.Quote(name))
}

func creationOf(name string, family *adminpb.ColumnFamily) (model.FamilyChange, error) {
	return withFields(model.FamilyChange{Name: name, Action: model.FamilyCreate}, family, "gc_rule", "value_type")
}

func withFields(change model.FamilyChange, family *adminpb.ColumnFamily, paths ...string) (model.FamilyChange, error) {
	for _, path := range paths {
		var err error
		switch path {
		case "gc_rule":
			change.Rule = new(model.Rule)
			*change.Rule, err = ruleOf(family.GetGcRule())
		case "value_type":
			change.Aggregate, change.ValueType = new(model.Aggregate), new(string)
			*change.Aggregate, *change.ValueType, err = valueTypeOf(family.GetValueType())
		default:
			err = invalid("update_mask has %s, which is neither gc_rule nor value_type", model.Quote(path))
		}
		if err != nil {
			return change, err
		}
	}
	return change, nil
}
