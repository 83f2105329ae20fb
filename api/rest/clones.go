package rest

import (
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/shape"
)

var errNoTarget = model.ErrInvalid.Errorf(`the body must give the new name, as in {"to":"users2"}`)

func cloneTable(c *call) error {
	request, err := readOptions[shape.Clone](c)
	if err != nil {
		return err
	} else if request.To == "" {
		return errNoTarget
	}
	var options model.CloneOptions
	if request.At != "" {
		if options.At, err = shape.ParseInstant(request.At, time.Now()); err != nil {
			return err
		}
	}
	clone, err := c.Store.CloneTable(c.ctx, c.table(), request.To, options)
	if err != nil {
		return err
	}
	return replyWith(&c.reply, shape.NewClone(clone))
}

func renameTable(c *call) error {
	request, err := readOptions[shape.Rename](c)
	if err != nil {
		return err
	} else if request.To == "" {
		return errNoTarget
	}
	return c.replyWithTable(c.Store.RenameTable(c.ctx, c.table(), request.To))
}

func dropTable(c *call) error {
	drop := c.Store.DropTable
	if c.params.boolean("purge") {
		drop = c.Store.PurgeTable
	}
	if c.params.err != nil {
		return c.params.err
	}
	return c.reply.done(drop(c.ctx, c.table()))
}

func undropTable(c *call) error { return c.replyWithTable(c.Store.UndropTable(c.ctx, c.table())) }

func listDroppedTables(c *call) error {
	tables, err := c.Store.DroppedTables(c.ctx)
	if err != nil {
		return err
	}
	return replyWith(&c.reply, shape.NewDroppedTables(tables))
}
