package rest

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/shape"
)

// sizesTimeout bounds the search for sizes, so that a region without a leader does not hide the schemas.
const sizesTimeout = 5 * time.Second

// describe adds their sizes to tables, where they can be found.
func (c *call) describe(tables ...model.Table) []shape.Table {
	ctx, cancel := context.WithTimeout(c.ctx, sizesTimeout)
	defer cancel()
	described := make([]shape.Table, len(tables))
	for i, table := range tables {
		usage, err := c.Store.Usage(ctx, table.Name)
		if described[i] = shape.NewTable(table, usage); err != nil {
			described[i].ForgetSizes()
		}
	}
	return described
}

func (c *call) replyWithTable(table model.Table, err error) error {
	if err != nil {
		return err
	}
	return replyWith(&c.reply, c.describe(table)[0])
}

func listTables(c *call) error {
	tables, err := c.Store.ListTables(c.ctx)
	if err != nil {
		return err
	}
	return replyWith(&c.reply, shape.Tables{Tables: c.describe(tables...)})
}

func getTable(c *call) error { return c.replyWithTable(c.Store.DescribeTable(c.ctx, c.table())) }

// readOptions reads a body in which every field is optional, as is the body itself.
func readOptions[T shape.Table | shape.Family | shape.ClusterSettings | shape.Clone | shape.Rename](c *call) (options T, err error) {
	body, err := c.readBody(maxDocumentBytes)
	if err != nil || len(body) == 0 {
		return options, err
	}
	return shape.Parse[T](body)
}

func (c *call) readTable() (shape.Table, error) {
	table, err := readOptions[shape.Table](c)
	if err == nil && table.Name != "" && table.Name != c.table() {
		err = model.ErrInvalid.Errorf("the body names the table %s, and the path %s", model.Quote(table.Name), model.Quote(c.table()))
	}
	return table, err
}

// createTable also succeeds if the table exists just as it is described, so that the call can be repeated.
func createTable(c *call) error {
	described, err := c.readTable()
	if err != nil {
		return err
	}
	wanted, splits, err := described.Schema(c.table(), c.encoding)
	if err != nil {
		return err
	}
	table, err := c.Store.CreateTable(c.ctx, wanted, splits)
	if !errors.Is(err, model.ErrAlreadyExists) {
		return c.replyWithTable(table, err)
	}
	if table, err = c.Store.DescribeTable(c.ctx, c.table()); err != nil {
		return err
	}
	for i, family := range wanted.Families { // a call that leaves the layout to the store is content with the one that it has
		if found, missing := table.Family(family.Name); missing == nil {
			wanted.Families[i].Layout = cmp.Or(family.Layout, found.Layout)
		}
	}
	if wanted, err = wanted.Created(0); err == nil && !table.Equal(wanted) {
		err = cmp.Or(table.CheckFinished(table.Name),
			model.ErrAlreadyExists.Errorf("table %q exists with other families or options; PATCH changes them", table.Name))
	}
	return c.replyWithTable(table, err)
}

func alterTable(c *call) error {
	described, err := c.readTable()
	if err != nil {
		return err
	}
	if described.Milliseconds || len(described.Splits) > 0 {
		return model.ErrInvalid.Errorf(`"milliseconds" and "splits" can only be given when a table is created`)
	}
	return c.alter(described.Alteration())
}

// alter replies with the changed table. It names the families that are new, since a misspelt name makes one.
func (c *call) alter(alteration model.Alteration) error {
	before, err := c.Store.DescribeTable(c.ctx, c.table())
	if err != nil {
		return err
	}
	table, err := c.Store.AlterTable(c.ctx, c.table(), alteration)
	if err != nil {
		return err
	}
	described := c.describe(table)[0]
	described.AddedFamilies = table.FamiliesAddedSince(before)
	return replyWith(&c.reply, described)
}

func putFamily(c *call) error {
	family, err := readOptions[shape.Family](c)
	if err != nil {
		return err
	}
	return c.changeFamily(family.Change(c.segment("family")))
}

func dropFamily(c *call) error {
	return c.changeFamily(model.FamilyChange{Name: c.segment("family"), Action: model.FamilyDrop})
}

func (c *call) changeFamily(change model.FamilyChange) error {
	return c.alter(model.Alteration{Families: []model.FamilyChange{change}})
}
