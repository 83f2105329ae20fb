package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/shape"
	"github.com/tartandb/tartan/node"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{Use: "status", Short: "Show the nodes and what they hold", Args: takes(0, 0), RunE: a.onDatabase(a.console.showStatus)}
}

func (out *console) showStatus(ctx context.Context, db *client.DB, _ []string) error {
	nodes, err := db.Store().Nodes(ctx)
	if err != nil {
		return err
	}
	rows := newListing("id", "state", "regions", "leaders", "bytes", "http", "grpc", "gossip", "version", "zone")
	for _, n := range nodes {
		rows.add(text(n.ID), text(string(n.State)), number(n.Regions), number(n.Leaders), out.size(n.Bytes),
			optional(n.HTTP), optional(n.GRPC), optional(n.Gossip), number(n.Version), optional(n.Zone))
	}
	if err := report(ctx, out, shape.NewCluster(nodes), rows); err != nil {
		return err
	}
	health, err := db.Store().Health(ctx)
	if err == nil {
		out.sayTroubles(health)
	}
	return err
}

// sayTroubles names what is not healthy, and says nothing if all is well.
func (out *console) sayTroubles(health model.Health) {
	switch health.Catalog {
	case model.RegionUnavailable:
		out.say("The catalog has lost its majority, so SQL and changes of schema fail.")
	case model.RegionUnderReplicated:
		out.say("The catalog is under-replicated.")
	}
	for _, table := range health.Tables {
		if table.State() != model.RegionHealthy {
			out.say("Table %s: %s unavailable, %d under-replicated, %d healthy.",
				table.Name, count(int64(table.Unavailable), "region"), table.UnderReplicated, table.Healthy)
		}
	}
}

func (a *app) clusterCommand() *cobra.Command {
	return parentCommand("cluster", "Show or change the settings that all nodes share", &cobra.Command{
		Use: "show", Short: "Show the cluster's id, version and settings", Args: takes(0, 0),
		RunE: a.onDatabase(func(ctx context.Context, db *client.DB, _ []string) error {
			cluster, err := db.Store().DescribeCluster(ctx)
			if err != nil {
				return err
			}
			return a.console.printCluster(ctx, cluster)
		}),
	}, &cobra.Command{
		Use: "set NAME=VALUE...", Short: "Change replicas or dead-after for the whole cluster",
		Example: "  tartan cluster set replicas=3 dead-after=5m",
		Args:    cobra.MinimumNArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.onDatabase(func(ctx context.Context, db *client.DB, args []string) error {
			settings, err := parseClusterSettings(args)
			if err != nil {
				return err
			}
			cluster, err := db.Store().AlterCluster(ctx, settings)
			if err != nil {
				return err
			}
			return a.console.printCluster(ctx, cluster)
		}),
	})
}

func parseClusterSettings(args []string) (model.ClusterSettings, error) {
	var given shape.ClusterSettings
	for _, arg := range args {
		valid := false
		switch name, value, _ := strings.Cut(arg, "="); name {
		case "replicas":
			count, err := strconv.Atoi(value)
			given.Replicas, valid = &count, err == nil
		case "dead-after":
			given.DeadAfter = new(shape.Duration)
			valid = given.DeadAfter.UnmarshalText([]byte(value)) == nil
		}
		if !valid {
			return model.ClusterSettings{}, fmt.Errorf("%s is not a setting; they are replicas=N and dead-after=DURATION, such as 5m", model.Quote(arg))
		}
	}
	return given.Model()
}

func (out *console) printCluster(ctx context.Context, c model.Cluster) error {
	rows := newListing("id", "version", "replicas", "dead-after")
	rows.add(text(c.ID), number(c.Version), number(c.Replicas), text(shape.Duration(c.DeadAfter).String()))
	return report(ctx, out, shape.NewClusterDescription(c), rows)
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
			a.console.say("Node %s holds nothing now, and can be shut down.", args[0])
			return nil
		}),
	}, a.recoverCommand(), &cobra.Command{
		Use: "trust DIR", Short: "Let a stopped node vote again after it found its directory outdated",
		Long: `A node whose directory was restored from a snapshot does not vote until its replicas have been rebuilt from other nodes.
If too few other nodes are left for that, this lets it vote with the data that it has. Later writes may be lost.`,
		Args: takes(0, 1),
		RunE: a.onDirectory(func(_ context.Context, dir string) error {
			if err := node.Trust(dir); err != nil {
				return err
			}
			a.console.say("The replicas in %s will vote again. Start the node.", dir)
			return nil
		}),
	})
}

func (a *app) recoverCommand() *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use: "recover DIR", Short: "After losing a majority, make a stopped node the only voter of what it holds",
		Long: `After a majority of nodes is lost for good, make a stopped survivor the only voter of what it holds.

Writes that had not reached this node are lost. Stop every node and copy the directory first, and never start the other old
members again. It is refused while one of them is running.`,
		Args: takes(0, 1),
		RunE: a.onDirectory(func(_ context.Context, dir string) error {
			secede := node.Recover
			if force {
				secede = node.ForceRecover
			}
			if err := secede(dir); err != nil {
				return err
			}
			a.console.say("The node in %s is now the only voter of what it holds. Start it, then join new, empty nodes to it.", dir)
			a.console.say("Once it runs, `tartan table regions TABLE` lists any keys that it lacks as unavailable.")
			return nil
		}),
	}
	command.Flags().BoolVar(&force, "force", false, "recover although something listens at a former member's address")
	return command
}
