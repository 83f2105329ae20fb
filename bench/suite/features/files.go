package features

import (
	"context"
	"path/filepath"

	"github.com/tartandb/tartan/bench/workload"
	"github.com/tartandb/tartan/model"
)

func (t *trial) newPath(context.Context) error {
	dir, err := t.site.run.Scratch()
	t.made = filepath.Join(dir, "rows")
	return err
}

func (t *trial) export(ctx context.Context) error {
	return t.command(ctx, "export", t.name, t.made+".csv")
}

func (t *trial) exportOnce(ctx context.Context) error {
	if t.made != "" {
		return nil
	}
	if err := t.newPath(ctx); err != nil {
		return err
	}
	return t.export(ctx)
}

func (t *trial) importFile(ctx context.Context) error {
	table := t.site.uniqueName()
	if err := t.command(ctx, "import", table, t.made+".csv"); err != nil {
		return err
	}
	return t.expectLastRow(ctx, table)
}

func (t *trial) backUp(ctx context.Context) error { return t.command(ctx, "backup", t.made, t.name) }

func (t *trial) backUpOnce(ctx context.Context) error {
	if err := t.newPath(ctx); err != nil {
		return err
	}
	return t.backUp(ctx)
}

func (t *trial) backUpIncrement(ctx context.Context) error {
	return t.command(ctx, "backup", t.made, t.name, "--incremental")
}

func (t *trial) backUpAndDrop(ctx context.Context) error {
	if err := t.backUpOnce(ctx); err != nil {
		return err
	}
	return t.site.admin.DB.DropTable(ctx, t.name)
}

func (t *trial) restore(ctx context.Context) error {
	if err := t.command(ctx, "restore", t.made, t.name); err != nil {
		return err
	}
	return t.expectLastRow(ctx, t.name)
}

// expectLastRow is a check that is cheap enough to be timed with the call.
func (t *trial) expectLastRow(ctx context.Context, table string) error {
	return workload.Expect(ctx, t.site.admin.Table(table), model.Read{Reverse: true, Limit: 1}, t.rows.Hashed(t.size-1, 1))
}
