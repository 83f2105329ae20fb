package rest

import "github.com/tartandb/tartan/model/shape"

func listQueries(c *call) error {
	queries, err := c.Store.Queries(c.ctx)
	if err != nil {
		return err
	}
	return replyWith(&c.reply, shape.NewRunningQueries(queries))
}

func killQuery(c *call) error { return c.reply.done(c.Store.KillQuery(c.ctx, c.segment("id"))) }

func getClusterHealth(c *call) error {
	health, err := c.Store.Health(c.ctx)
	if err != nil {
		return err
	}
	return replyWith(&c.reply, shape.NewHealth(health))
}
