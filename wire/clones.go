package wire

import "github.com/tartandb/tartan/model"

// FromClone returns a clone's message.
func FromClone(c model.Clone) *Clone { return &Clone{Table: FromTable(c.Table), Time: c.Time} }

// Model undoes FromClone. A nil message is the zero Clone.
func (c *Clone) Model() model.Clone {
	return model.Clone{Table: c.GetTable().Model(), Time: c.GetTime()}
}
