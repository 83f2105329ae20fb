package client

import (
	"context"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
)

// Type says how SQL reads a column's values: [TypeText] or one of the constants beside it. Other reads return the bytes as they
// were written.
type Type = datatype.Type

// The types of columns.
const (
	TypeText      = datatype.Text
	TypeBytes     = datatype.Bytes
	TypeInteger   = datatype.Integer
	TypeDecimal   = datatype.Decimal
	TypeFloat     = datatype.Float
	TypeBoolean   = datatype.Boolean
	TypeDate      = datatype.Date
	TypeTimestamp = datatype.Timestamp
	TypeJSON      = datatype.JSON
	TypeCounter   = datatype.Counter // 8 big-endian bytes, as in Bigtable

	TypeInterval Type = "interval"       // only in the result of a query
	TypeAuto          = model.Undeclared // only for Table.Declare and a FamilyChange
)

// Columns lists the table's columns with their types, by family and name. It reads the values of any whose type is not
// yet known.
func (t *Table) Columns(ctx context.Context) ([]ColumnType, error) {
	return t.store.Columns(ctx, t.name)
}

// Declare fixes the types of some of a family's columns, by qualifier, all or none. It is ErrFailedPrecondition if a
// row's value does not fit, and afterwards a write that does not fit is refused. TypeAuto removes a declaration.
func (t *Table) Declare(ctx context.Context, family string, columns map[string]Type) error {
	return t.Alter(ctx, FamilyChange{Name: family, Action: FamilyUpdate, Columns: columns})
}
