package query

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/exec"
	"github.com/tartandb/tartan/query/plan"
)

var planHeader = model.QueryBatch{Columns: []string{"plan"}, Types: []datatype.Type{datatype.Text}}

// explain runs the query, drops its rows, and yields its plan and its costs. Each file has its own indexes and
// statistics, so only a run can tell which were used.
func (r *request) explain(ctx context.Context, run *exec.Run, q *plan.Query) error {
	run.Profiles = map[*plan.Node]*exec.Profile{}
	q.Root.Walk(func(n *plan.Node) { run.Profiles[n] = &exec.Profile{} })
	rows := 0
	err := r.execute(ctx, run, q, func(batch model.QueryBatch) error {
		rows += len(batch.Rows)
		return nil
	})
	if err != nil {
		return err
	}
	stats := run.Stats()
	batch := planHeader
	for _, line := range append(r.describe(run, q.Root, ""),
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
	return r.caller.give(batch)
}

// describe returns a line for each operator, under the one that it feeds. It indents with bars, since the command line
// quotes a value that starts with a space.
func (r *request) describe(run *exec.Run, n *plan.Node, indent string) []string {
	profile := run.Profiles[n]
	costs := fmt.Sprintf("%d rows in %v", profile.Rows, profile.Time.Round(time.Microsecond))
	if n.Estimate > 0 {
		costs += fmt.Sprintf(", %.0f expected", n.Estimate)
	}
	if profile.Spilled {
		costs += ", spilled to disk"
	}
	if profile.Reused {
		return []string{fmt.Sprintf("%s%s (%s, computed once for all its uses)", indent, n.Describe(r.statement.SQL), costs)}
	}
	lines := []string{fmt.Sprintf("%s%s (%s)", indent, n.Describe(r.statement.SQL), costs)}
	for _, input := range n.Inputs {
		lines = append(lines, r.describe(run, input, indent+"| ")...)
	}
	return lines
}
