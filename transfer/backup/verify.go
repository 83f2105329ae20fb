package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer"
)

// Verify reads every backup at a location that is not incomplete. It checks each checksum, that every row decodes and fits its
// table, and that whatever a backup builds on is there. It returns the backups, oldest first, and names all that is damaged.
func Verify(ctx context.Context, location string, progress transfer.Progress) ([]*Backup, error) {
	s, err := openFinished(ctx, location)
	if err != nil {
		return nil, err
	}
	meter := &meter{progress: progress, phase: transfer.Reading}
	var parts []part
	for _, b := range s.backups {
		for i := range b.Tables {
			parts = append(parts, part{b, &b.Tables[i]})
			for _, file := range b.Tables[i].allFiles() {
				meter.total += file.Rows
			}
		}
	}
	faults := []error{s.damage()}
	for _, p := range parts {
		err := s.verify(ctx, p, meter)
		if err != nil && !errors.Is(err, model.ErrCorrupt) {
			return nil, err
		}
		if err != nil && !slices.ContainsFunc(faults, func(known error) bool { return known != nil && known.Error() == err.Error() }) {
			faults = append(faults, err)
		}
	}
	return s.backups, errors.Join(faults...)
}

func (s *series) verify(ctx context.Context, p part, meter *meter) error {
	if _, err := s.chainOf(p.backup, p.Schema.Name); err != nil {
		return err
	}
	schema, _ := undeclared(p.Schema)
	err := s.eachFile(ctx, p.Files, copyingBytes, func(ctx context.Context, file *File) error {
		tick := meter.ticker()
		check := asWrites(func(write model.Write) error {
			if err := write.Validate(&schema); err != nil {
				return errMalformed{fmt.Errorf("row %s: %w", model.Quote(write.Key), err)}
			}
			return nil
		})
		var live []model.Cell
		return s.rowsOf(ctx, p.backup, *file)(func(row model.Row) error {
			if tick(); p.Base != nil { // a deletion may be of a family that is gone
				live = slices.DeleteFunc(append(live[:0], row.Cells...), func(cell model.Cell) bool { return cell.Label == deleted })
				row.Cells = live
			}
			return check(row)
		})
	})
	if err != nil || p.Changes == nil {
		return err
	}
	tick := meter.ticker()
	return s.readChanges(ctx, p, func(*model.Change) error { tick(); return nil })
}
