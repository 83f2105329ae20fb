// A rename changes two rows, and the catalog can swap only one at a time. Renaming "a" to "b" takes four swaps:
//
//	   row a                   row b
//	1  the table               Arriving from a    holds the new name
//	2  the table, Leaving to b                    the rename has happened, and "a" is not found
//	3                          the table
//	4  deleted                                    once every region has the new name, and refuses requests by the old
//
// Any node can take the next step, and one that reads an Arriving row takes steps 2 and 3 before it answers. So nobody sees the
// table under both names or neither. If the table was dropped or sent elsewhere before step 2, row b is deleted instead.

package catalog

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/model"
)

// RenameTable implements model.Store.
func (s *Schemas) RenameTable(ctx context.Context, name, to string) (model.Table, error) {
	if err := cmp.Or(model.ValidateTableName(to), s.checkUpgraded("renamed")); err != nil {
		return model.Table{}, err
	}
	if model.Hidden(to) {
		return model.Table{}, model.ErrInvalid.Errorf("a table cannot be given the temporary name %s", model.Quote(to))
	}
	record, err := s.tables.GetFinished(ctx, name)
	if err == nil && !model.Temporary(name) {
		err = record.Schema.CheckUnprotected("renaming it")
	}
	if err != nil {
		return model.Table{}, err
	}
	return s.rename(ctx, record, to)
}

func (s *Schemas) rename(ctx context.Context, record *Record, to string) (model.Table, error) {
	table := &record.Schema
	if err := s.pushSchemaIfBehind(ctx, table); err != nil { // a region must see each version
		return model.Table{}, err
	}
	arriving := &Record{
		Schema: model.Table{Name: to, ID: table.ID, Renames: table.Renames + 1}, Arriving: table.Name, Rename: rand.Text(), Stamp: s.stamp(to),
	}
	if err := s.insert(ctx, arriving); err != nil {
		return model.Table{}, err
	}
	leaving, err := s.tables.arrive(ctx, arriving)
	if leaving != nil && err == nil {
		err = s.finishLeaving(ctx, leaving)
	}
	if err != nil {
		return model.Table{}, unfinished(table.Name, err)
	}
	if leaving != nil {
		return leaving.renamed().Schema, nil
	}
	// Another node has finished the rename, or has called it off.
	if record, err = s.tables.Get(ctx, to); err != nil || record.Schema.ID != table.ID {
		return model.Table{}, cmp.Or(err, noTable(table.Name))
	}
	return record.Schema, nil
}

// renamed returns what a Leaving record becomes.
func (r Record) renamed() *Record {
	r.Schema.Name, r.Schema.ReadOnly = r.Leaving, model.Hidden(r.Leaving)
	r.Leaving, r.Rename = "", ""
	r.Schema.Version++
	r.Schema.Renames++
	return &r
}

// arrive takes steps 2 and 3 for an Arriving record, and returns the Leaving one. That is nil if the rename is over or off.
func (t *Tables) arrive(ctx context.Context, arriving *Record) (*Record, error) {
	to := &arriving.Schema
	for {
		old, err := t.holder(ctx, arriving.Arriving)
		if err != nil && !errors.Is(err, model.ErrNotFound) {
			return nil, err
		}
		// None of these can ever be undone, so no slower node can still take step 2.
		if old == nil || old.Schema.ID != to.ID || old.Schema.Renames+1 != to.Renames || old.Dropping || (old.Leaving != "" && old.Rename != arriving.Rename) {
			_, err := t.Swap(ctx, to.Name, arriving, nil)
			return nil, err
		}
		if old.Leaving != "" {
			_, err := t.Swap(ctx, to.Name, arriving, old.renamed()) // if it has changed, another node has done this
			return old, err
		}
		leaving := *old
		leaving.Leaving, leaving.Rename, leaving.Stamp = to.Name, arriving.Rename, arriving.Stamp
		if _, err := t.Swap(ctx, old.Schema.Name, old, &leaving); err != nil {
			return nil, err
		}
	}
}

// finishLeaving takes the steps that are left for a Leaving record.
func (s *Schemas) finishLeaving(ctx context.Context, leaving *Record) error {
	s.tell(ctx, peer.Command{Op: peer.OpForgetSchema, Table: leaving.Schema.ID})
	record, err := s.tables.settled(ctx, leaving.Leaving)
	switch {
	case err != nil || record.Schema.ID != leaving.Schema.ID: // it has been dropped or renamed since, which the regions have heard
	case record.Dropping:
		err = s.finishDropping(ctx, record)
	default:
		err = s.pushSchema(ctx, &record.Schema)
	}
	if err == nil || errors.Is(err, model.ErrNotFound) {
		_, err = s.tables.Swap(ctx, leaving.Schema.Name, leaving, nil)
	}
	return err
}
