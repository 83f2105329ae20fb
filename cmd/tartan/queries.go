package main

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/shape"
)

func (a *app) queriesCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "queries", Short: "List the SQL queries that are running on any node, or kill one",
		Long: `List the SQL queries that are running on any node, the oldest first.

An admin token with no limit on its tables sees them all. Any other sees those of the tokens with its own name.`,
		Args: cobra.NoArgs, RunE: a.onDatabase(a.console.listQueries),
	}
	command.AddCommand(&cobra.Command{
		Use: "kill ID", Short: "Make a running query fail", Args: takes(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.onDatabase(func(ctx context.Context, db *client.DB, args []string) error {
			return db.Store().KillQuery(ctx, args[0])
		}),
	})
	return command
}

func (out *console) listQueries(ctx context.Context, db *client.DB, _ []string) error {
	queries, err := db.Store().Queries(ctx)
	if err != nil {
		return err
	}
	rows := newListing("id", "seconds", "rows", "node", "token", "from", "api", "sql")
	for _, q := range queries {
		if out.format == formatTable {
			q.SQL = strings.Join(strings.Fields(q.SQL), " ")
		}
		rows.add(text(q.ID), tenths(q.Elapsed.Seconds()), number(q.Rows), text(q.Node), optional(q.Token), optional(q.Address), optional(q.API), text(q.SQL))
	}
	return report(ctx, out, shape.NewRunningQueries(queries), rows)
}

func tenths(value float64) model.Value {
	return model.Value{Kind: model.KindNumber, Text: strconv.FormatFloat(value, 'f', 1, 64)}
}
