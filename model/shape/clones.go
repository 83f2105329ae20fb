package shape

import (
	"time"

	"github.com/tartandb/tartan/model"
)

// Rename is a request to rename a table.
type Rename struct {
	To string `json:"to"`
}

// Clone is a request to clone a table.
type Clone struct {
	To string `json:"to"`
	At string `json:"at"` // for ParseInstant; empty is now
}

// NewClone describes a clone, with no sizes.
func NewClone(clone model.Clone) Table {
	described := NewTable(clone.Table, nil)
	described.ForgetSizes()
	described.ClonedAt = timeOf(clone.Time)
	return described
}

// DroppedTables is a list of the tables that can be undropped.
type DroppedTables struct {
	Tables []DroppedTable `json:"tables"`
}

// DroppedTable is a model.DroppedTable.
type DroppedTable struct {
	Name      string    `json:"name"`
	KeptAs    string    `json:"kept_as"`
	DroppedAt time.Time `json:"dropped_at"`
	KeptUntil time.Time `json:"kept_until"`
}

// NewDroppedTables describes dropped tables.
func NewDroppedTables(tables []model.DroppedTable) DroppedTables {
	return DroppedTables{convert(tables, func(t model.DroppedTable) DroppedTable {
		return DroppedTable{Name: model.Owner(t.Name), KeptAs: t.Name, DroppedAt: timeOf(t.Dropped), KeptUntil: timeOf(t.KeptUntil)}
	})}
}

func timeOf(micros int64) time.Time { return time.UnixMicro(micros).UTC() }
