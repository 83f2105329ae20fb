package rest

import (
	"context"

	"github.com/tartandb/tartan/model/shape"
)

// onTable serves an operation that needs only a table's name.
func onTable(operation func(ctx context.Context, table string) error) func(*call) error {
	return func(c *call) error { return c.reply.done(operation(c.ctx, c.table())) }
}

// atKey serves an operation on a table and the key in the request's body.
func atKey(operation func(ctx context.Context, table, key string) error) func(*call) error {
	return func(c *call) error {
		body, err := c.readBody(maxDocumentBytes)
		if err != nil {
			return err
		}
		key, err := c.decoder.Key(body)
		if err != nil {
			return err
		}
		return c.reply.done(operation(c.ctx, c.table(), key))
	}
}

func getUsage(c *call) error {
	usage, err := c.Store.Usage(c.ctx, c.table())
	if err != nil {
		return err
	}
	return replyWith(&c.reply, shape.NewUsage(usage, c.encoding))
}

func listRegions(c *call) error {
	regions, err := c.Store.Regions(c.ctx, c.table())
	if err != nil {
		return err
	}
	return replyWith(&c.reply, shape.NewRegions(regions, c.encoding))
}

func getCluster(c *call) error {
	nodes, err := c.Store.Nodes(c.ctx)
	if err != nil {
		return err
	}
	return replyWith(&c.reply, shape.NewCluster(nodes))
}

func getClusterSettings(c *call) error {
	cluster, err := c.Store.DescribeCluster(c.ctx)
	if err != nil {
		return err
	}
	return replyWith(&c.reply, shape.NewClusterDescription(cluster))
}

func alterClusterSettings(c *call) error {
	given, err := readOptions[shape.ClusterSettings](c)
	if err != nil {
		return err
	}
	settings, err := given.Model()
	if err != nil {
		return err
	}
	cluster, err := c.Store.AlterCluster(c.ctx, settings)
	if err != nil {
		return err
	}
	return replyWith(&c.reply, shape.NewClusterDescription(cluster))
}

func removeNode(c *call) error { return c.reply.done(c.Store.RemoveNode(c.ctx, c.segment("node"))) }
