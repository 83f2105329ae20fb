package backup

import (
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
)

// chain is what a table is restored from, as it was at one instant.
//
// Say that a series has a full backup F, then changes C1, then differences D, and then changes C2 and C3. D is taken against F, so
// the chain of an instant within C3 has the layers F and D, and the logs C2 and C3. That of an instant within C1 has F and C1.
type chain struct {
	schema model.Table
	stated []model.ColumnType
	time   int64  // later changes in the last log are left out
	layers []part // a full backup, and the differences over it
	logs   []part
}

// part is one table of one backup.
type part struct {
	backup *Backup
	*Table
}

func (c *chain) parts() []part { return slices.Concat(c.layers, c.logs) }

// chainOf returns the chain of a table at a backup's own cut.
func (s *series) chainOf(b *Backup, name string) (c chain, err error) {
	table := b.table(name)
	switch table.Kind() {
	case KindChanges:
		c, err = s.chainBefore(b, table.Changes.Since, name)
		c.logs = append(c.logs, part{b, table})
	case KindDifferences:
		if c, err = s.chainBefore(b, *table.Base, name); err == nil && !fitsOver(table, c) {
			err = model.ErrCorrupt.Errorf("table %q in %s does not fit the backup that it builds on", name, s.objects.Path(b.folder()))
		}
		fallthrough
	default:
		c.layers = append(c.layers, part{b, table})
	}
	c.schema, c.stated, c.time = table.Schema, table.Stated, table.Time
	return c, err
}

func (s *series) chainBefore(b *Backup, link Link, name string) (chain, error) {
	earlier, err := s.follow(b, link, name)
	if err != nil {
		return chain{}, err
	}
	return s.chainOf(earlier, name)
}

// fitsOver reports whether differences go right over a chain's layers, with the same ranges.
func fitsOver(differences *Table, under chain) bool {
	return len(under.logs) == 0 &&
		!slices.ContainsFunc(differences.Files, func(file File) bool { return under.layers[0].fileOf(file.Range) == nil })
}

// fileOf returns the file of exactly this range, or nil.
func (t *Table) fileOf(keys model.Range) *File {
	i, found := slices.BinarySearchFunc(t.Files, keys.Start, func(file File, start string) int { return strings.Compare(file.Range.Start, start) })
	if !found || t.Files[i].Range != keys {
		return nil
	}
	return &t.Files[i]
}

// newestChain returns the chain of a table's last backup. A damaged backup might be that one, so it is an error.
func (s *series) newestChain(name string) (chain, error) {
	for _, b := range slices.Backward(s.backups) {
		if b.Damaged != nil {
			return chain{}, b.Damaged
		} else if b.table(name) != nil {
			return s.chainOf(b, name)
		}
	}
	return chain{}, model.ErrNotFound.Errorf("there is no table %s in the backup", model.Quote(name))
}

// chainAt returns the chain of the latest instant that the series has of a table, up to a time.
func (s *series) chainAt(name string, at int64) (chain, error) {
	missing := model.ErrNotFound.Errorf("there is no table %s in the backup", model.Quote(name))
	for _, b := range slices.Backward(s.backups) {
		table := b.table(name)
		switch {
		case table == nil:
			continue
		case table.Time <= at:
			return s.chainOf(b, name)
		case table.Changes != nil && table.Changes.From <= at:
			c, err := s.chainBefore(b, table.Changes.Since, name)
			if err == nil || table.Kind() == KindChanges { // any other kind outlives the pruning of the backup before it
				return c.replaying(part{b, table}, at), err
			}
		}
		missing = model.ErrNotFound.Errorf("the oldest backup of table %q is of %s, which is after %s", name, model.FormatTime(table.Time), model.FormatTime(at))
	}
	return chain{}, missing
}

// replaying returns the chain with a log added, as far as a time.
func (c chain) replaying(log part, at int64) chain {
	c.logs, c.time = append(c.logs, log), min(at, log.Changes.Through)
	for _, change := range log.Changes.Schemas {
		if change.Time <= c.time {
			c.schema = change.Schema
			c.schema.Name = log.Schema.Name // it may have had another for a while
		}
	}
	return c
}
