package backup

import (
	"context"
	"math"
	"time"

	"github.com/tartandb/tartan/model"
)

// copyWithoutClone is for a full disk, which has no room for a clone and is a good reason to want a backup. It copies the table
// itself, and then reads it again. If nothing differs, the copy is the table as it was between the two reads, and so one cut. That
// is the usual outcome, since a full disk refuses writes.
func (c *copier) copyWithoutClone(ctx context.Context, schema model.Table, refusal error) (table Table, err error) {
	table = Table{Schema: schema.WithoutProposals()}
	if table.Stated, err = c.store.StatedTypes(ctx, schema.Name); err != nil {
		return table, err
	}
	if err := c.copyRows(ctx, &table, schema.Name); err != nil {
		return table, err
	}
	table.Time = time.Now().UnixMicro()
	changed := model.ErrDiskFull.Errorf("it changed during the backup, and there is no room for the clone that would hold it still: %w", refusal)
	err = c.eachFile(ctx, table.Files, copyingBytes, func(ctx context.Context, file *File) error {
		return differences(c.rowsOf(ctx, c.backup, *file), c.scanned(ctx, schema.Name, file.Range))(func(row model.Row) error {
			for _, cell := range row.Cells {
				family, err := schema.Family(cell.Family)
				if err != nil || cell.Label != deleted || !hasExpired(&family.Rule, cell.Timestamp) {
					return changed
				}
			}
			return nil
		})
	})
	if err != nil {
		return table, err
	}
	now, err := c.describeAgain(ctx, schema)
	if err == nil && !now.Equal(schema) {
		err = changed
	}
	return table, err
}

// hasExpired reports whether age alone can explain that a version is gone. A node's clock may be ahead of this machine's.
func hasExpired(rule *model.Rule, timestamp int64) bool {
	return rule.Expires() && rule.Hides(math.MaxInt, timestamp, time.Now().Add(model.MaxClockSkew).UnixMicro())
}
