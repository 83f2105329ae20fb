package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tartandb/tartan/internal/localpath"
	"github.com/tartandb/tartan/model/shape"
	"github.com/tartandb/tartan/node"
)

func (a *app) salvageCommand() *cobra.Command {
	var to string
	command := &cobra.Command{
		Use: "salvage --data DIR --to NEWDIR", Short: "Copy what can be read of a damaged data directory, and list what cannot",
		Long: `Copy all that can be read of a stopped node's tables into a new database, and list the keys that cannot be.

DIR is not changed. The exit status is 0 once the copy is made, even if it lists losses.`,
		Args: takes(0, 1),
		RunE: a.onDirectory(func(ctx context.Context, dir string) error {
			if to == "" {
				return errors.New("give --to a new directory for the copy")
			}
			if err := localpath.Check(to); err != nil {
				return err
			}
			salvaged, err := node.Salvage(ctx, dir, to)
			if err != nil {
				return fmt.Errorf("the salvage did not finish: %w", err)
			}
			return a.console.printSalvaged(ctx, salvaged, to)
		}),
	}
	command.Flags().StringVar(&to, "to", "", "new `directory` for the copy")
	return command
}

type salvageReport struct {
	Tables []salvagedTable `json:"tables"`
	Losses []salvageLoss   `json:"losses"`
}

type salvagedTable struct {
	Name  string `json:"name"`
	Cells int64  `json:"cells"`
}

type salvageLoss struct {
	Table  string      `json:"table"`
	Family string      `json:"family"`
	Start  shape.Bytes `json:"start"`
	End    shape.Bytes `json:"end"`
	Reason string      `json:"reason"`
}

func (out *console) printSalvaged(ctx context.Context, salvaged node.Salvaged, to string) error {
	var document salvageReport
	for _, table := range salvaged.Tables {
		document.Tables = append(document.Tables, salvagedTable(table))
		out.say("Copied %d cells of %s.", table.Cells, table.Name)
	}
	rows := newListing("table", "family", "start", "end", "reason")
	for _, loss := range salvaged.Losses {
		document.Losses = append(document.Losses,
			salvageLoss{loss.Table, loss.Family, shape.Text.Bytes(loss.Keys.Start), shape.Text.Bytes(loss.Keys.End), loss.Reason})
		rows.add(optional(loss.Table), optional(loss.Family), optional(loss.Keys.Start), optional(loss.Keys.End), text(loss.Reason))
	}
	if len(salvaged.Losses) == 0 {
		out.say("Nothing was lost. The new database is in %s.", to)
	} else {
		out.say("The new database is in %s. It lacks these:", to)
	}
	return report(ctx, out, document, rows)
}
