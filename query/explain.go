package query

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tartandb/tartan/model"
)

// explain runs the query, drops its rows, and yields its plan and its costs. Each file has its own indexes and
// statistics, so only a run can tell which were used.
func (c *coordinator) explain(ctx context.Context, yield func(model.QueryBatch) error) error {
	rows := 0
	err := c.execute(ctx, func(batch model.QueryBatch) error {
		rows += len(batch.Rows)
		return nil
	})
	if err != nil {
		return err
	}
	stats := &c.report.stats
	batch := model.QueryBatch{Columns: []string{"plan"}}
	for _, line := range append(c.plan.Describe(),
		"index used: "+cmp.Or(strings.Join(stats.Indexes, ", "), "none"),
		fmt.Sprint("bytes read: ", stats.BytesRead),
		fmt.Sprint("blocks read: ", stats.BlocksRead),
		fmt.Sprint("blocks skipped: ", stats.BlocksSkipped),
		fmt.Sprint("rows scanned: ", stats.RowsScanned),
		fmt.Sprint("rows merged: ", stats.RowsMerged),
		fmt.Sprint("rows returned: ", rows),
	) {
		batch.Rows = append(batch.Rows, []model.Value{{Kind: model.KindText, Text: line}})
	}
	return yield(batch)
}
