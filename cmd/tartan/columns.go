package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/model/shape"
)

const columnHelp = `A column needs no declaring, since SQL learns its type from its values. --column FAMILY:QUALIFIER=TYPE fixes the type,
and then a write that does not fit is refused. The types are text, bytes, integer, decimal, float, boolean, date,
timestamp, json and counter. The type auto removes a declaration.`

// parseDeclarations reads each FAMILY:QUALIFIER=TYPE, and returns one change for each family.
func parseDeclarations(specs []string) (changes []model.FamilyChange, err error) {
	declared := map[string]map[string]datatype.Type{}
	for _, spec := range specs {
		name, typeName, found := shape.Cut(spec, '=')
		family, qualifier, single := strings.Cut(shape.Unescape(name), ":")
		if !found || !single {
			return nil, fmt.Errorf("--column %s must be written family:qualifier=type", model.Quote(spec))
		}
		if _, repeated := declared[family][qualifier]; repeated {
			return nil, fmt.Errorf("--column names %s twice", model.Quote(name))
		}
		if declared[family] == nil {
			declared[family] = map[string]datatype.Type{}
			changes = append(changes, model.FamilyChange{Name: family, Action: model.FamilyUpdate, Columns: declared[family]})
		}
		declared[family][qualifier] = datatype.Type(typeName)
	}
	return changes, nil
}

// declareInNew gives the families of a table that is yet to be created the types that each FAMILY:QUALIFIER=TYPE declares.
func declareInNew(families []model.Family, specs []string) error {
	changes, err := parseDeclarations(specs)
	for _, change := range changes {
		i := slices.IndexFunc(families, func(f model.Family) bool { return f.Name == change.Name })
		if i < 0 {
			return fmt.Errorf("--column names the family %s, which no --family gives", model.Quote(change.Name))
		}
		families[i] = change.Applied(families[i])
	}
	return err
}

func (out *console) showColumns(ctx context.Context, store model.Store, table string) error {
	columns, err := store.Columns(ctx, table)
	if err != nil {
		return err
	}
	rows := newListing("column", "type", "declared")
	for _, column := range columns {
		rows.add(text(column.Family+":"+column.Name), text(string(column.Type)), truth(column.Declared))
	}
	return report(ctx, out, shape.ColumnTypes{Columns: columns}, rows)
}

func truth(value bool) model.Value {
	return model.Value{Kind: model.KindBool, Text: strconv.FormatBool(value)}
}

// addColumns lists each column of a family that has a type or a size. Its declared types need not be among types.
func (out *console) addColumns(rows *listing, family model.Family, types []model.ColumnType, sizes []model.ColumnUsage) {
	type facts struct {
		model.ColumnType
		size *model.ColumnUsage
	}
	columns := map[string]facts{}
	for _, column := range types {
		if column.Family == family.Name {
			columns[column.Name] = facts{ColumnType: column}
		}
	}
	for name, declared := range family.Columns {
		columns[name] = facts{ColumnType: model.ColumnType{Type: declared, Declared: true}}
	}
	for i, size := range sizes {
		columns[size.Qualifier] = facts{columns[size.Qualifier].ColumnType, &sizes[i]}
	}
	for _, name := range slices.Sorted(maps.Keys(columns)) {
		column := columns[name]
		var diskBytes, rawBytes, encodings model.Value
		if size := column.size; size != nil {
			diskBytes, rawBytes, encodings = out.size(size.DiskBytes), out.size(size.RawBytes), optional(strings.Join(size.Encodings, ","))
		}
		rows.add(text(family.Name+":"+name), optional(string(column.Type)), truth(column.Declared), diskBytes, rawBytes, encodings)
	}
}
