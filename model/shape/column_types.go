package shape

import "github.com/tartandb/tartan/model"

// ColumnTypes is a list of a table's columns.
type ColumnTypes struct {
	Columns []model.ColumnType `json:"columns"`
}
