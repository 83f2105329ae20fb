package wire

import (
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
)

// FromColumnType returns a column's message.
func FromColumnType(c model.ColumnType) *ColumnType {
	return &ColumnType{Family: c.Family, Name: c.Name, Type: string(c.Type), Declared: c.Declared}
}

// Model undoes FromColumnType.
func (c *ColumnType) Model() model.ColumnType {
	return model.ColumnType{Family: c.Family, Name: c.Name, Type: datatype.Type(c.Type), Declared: c.Declared}
}

// Retyped converts between a type and its name.
func Retyped[To, From ~string](name From) To { return To(name) }

func retypedColumns[To, From ~string](columns map[string]From) map[string]To {
	if len(columns) == 0 {
		return nil
	}
	converted := make(map[string]To, len(columns))
	for qualifier, name := range columns {
		converted[qualifier] = To(name)
	}
	return converted
}
