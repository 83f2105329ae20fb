package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model/shape"
	"github.com/tartandb/tartan/node"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{Use: "status", Short: "Show the nodes and what they hold", Args: takes(0, 0), RunE: a.onDatabase(a.showStatus)}
}

func (a *app) showStatus(ctx context.Context, db *client.DB, _ []string) error {
	nodes, err := db.Store().Nodes(ctx)
	if err != nil {
		return err
	}
	rows := newListing("id", "state", "regions", "leaders", "bytes", "http", "grpc", "gossip")
	for _, n := range nodes {
		rows.add(text(n.ID), text(string(n.State)), number(n.Regions), number(n.Leaders), a.size(n.Bytes),
			optional(n.HTTP), optional(n.GRPC), optional(n.Gossip))
	}
	return report(ctx, a, shape.NewCluster(nodes), rows)
}

func (a *app) nodeCommand() *cobra.Command {
	return parentCommand("node", "Remove or recover members of a cluster", &cobra.Command{
		Use: "remove ID", Short: "Move every replica off a node and bar it from the cluster",
		Long: `Move every replica off a node, alive or dead, and then bar it from the cluster. "tartan status" shows the IDs.`,
		Args: takes(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.onDatabase(func(ctx context.Context, db *client.DB, args []string) error {
			if err := db.Store().RemoveNode(ctx, args[0]); err != nil {
				return err
			}
			a.say("Node %s holds nothing now, and can be shut down.", args[0])
			return nil
		}),
	}, &cobra.Command{
		Use: "recover DIR", Short: "After losing a majority, make a stopped node the only voter of what it holds",
		Long: `After a majority of nodes is lost for good, make a stopped survivor the only voter of what it holds.

Writes that had not reached this node are lost. Copy the directory first, and never start the other old members again.`,
		Args: takes(0, 1),
		RunE: a.onDirectory(func(_ context.Context, dir string) error {
			if err := node.Recover(dir); err != nil {
				return err
			}
			a.say("The node in %s is now the only voter of what it holds. Start it, then join new, empty nodes to it.", dir)
			return nil
		}),
	})
}
