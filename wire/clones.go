package wire

import "github.com/tartandb/tartan/model"

// FromClone returns a clone's message.
func FromClone(c model.Clone) *Clone { return &Clone{Table: FromTable(c.Table), Time: c.Time} }

// Model undoes FromClone. A nil message is the zero Clone.
func (c *Clone) Model() model.Clone {
	return model.Clone{Table: c.GetTable().Model(), Time: c.GetTime()}
}

// FromDroppedTable returns a dropped table's message.
func FromDroppedTable(t model.DroppedTable) *DroppedTable {
	return &DroppedTable{Name: t.Name, Dropped: t.Dropped, KeptUntil: t.KeptUntil}
}

// Model undoes FromDroppedTable.
func (t *DroppedTable) Model() model.DroppedTable {
	return model.DroppedTable{Name: t.Name, Dropped: t.Dropped, KeptUntil: t.KeptUntil}
}
