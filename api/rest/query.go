package rest

import (
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/shape"
)

func runQuery(c *call) error {
	if c.reply.inlineErrors = c.params.boolean("inline_errors"); c.params.err != nil {
		return c.params.err
	}
	body, err := c.readBody(maxDocumentBytes)
	if err != nil {
		return err
	}
	query, err := c.decoder.Query(body)
	if err != nil {
		return err
	}
	c.room.Release() // a slow query must not hold up writers
	encoder := shape.ResultEncoder{Encoding: c.encoding}
	return c.withinTimeLimit(func() error {
		stats, err := c.Store.Query(c.ctx, query, func(batch model.QueryBatch) error {
			c.reply.buffer = encoder.Append(c.reply.buffer, batch)
			return c.reply.spill()
		})
		if err != nil {
			return err
		}
		c.reply.buffer = encoder.Finish(c.reply.buffer, stats)
		return c.reply.finish()
	})
}

// listColumns is limited in time as a query is, since it may have to read the table.
func listColumns(c *call) error {
	return c.withinTimeLimit(func() error {
		columns, err := c.Store.Columns(c.ctx, c.table())
		if err != nil {
			return err
		}
		return replyWith(&c.reply, shape.ColumnTypes{Columns: columns})
	})
}
