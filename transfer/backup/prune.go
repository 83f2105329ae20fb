package backup

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tartandb/tartan/model"
)

// Retention says which backups are wanted. One is kept if either field asks for it, and at least one must be set.
type Retention struct {
	Last  int       // so many of the newest backups of each table
	Since time.Time // all that can restore an instant from then on
}

// Pruning is what Prune makes of each backup.
type Pruning struct {
	Removed []*Backup
	Needed  []*Backup // not wanted themselves, but kept because a wanted one builds on them
}

// Prune removes the backups that are neither wanted nor built on by one that is, and those that were cut short before a later one
// was finished. It keeps the newest backup of every table that still exists. With dryRun it only says what it would do.
func Prune(ctx context.Context, location string, keep Retention, dryRun bool) (Pruning, error) {
	if keep.Last < 0 || keep == (Retention{}) {
		return Pruning{}, model.ErrInvalid.Errorf("say which backups to keep: a positive number of them, or those since a time")
	}
	s, err := openFinished(ctx, location)
	if err != nil {
		return Pruning{}, err
	}
	pruning, err := s.planPruning(keep)
	if err != nil {
		return Pruning{}, fmt.Errorf("nothing was pruned: %w", err)
	}
	// The newest go first, so that wherever this stops, no backup is left without what it builds on.
	for i := len(pruning.Removed) - 1; i >= 0 && !dryRun; i-- {
		if err := s.remove(ctx, pruning.Removed[i]); err != nil {
			return Pruning{}, err
		}
	}
	return pruning, nil
}

func (s *series) planPruning(keep Retention) (pruning Pruning, err error) {
	if err := s.damage(); err != nil { // nobody knows what such a backup builds on
		return pruning, fmt.Errorf("%w\nMove that backup's files elsewhere first", err)
	}
	wanted, needed := s.wanted(keep), map[*Backup]bool{}
	for _, b := range slices.Backward(s.backups) {
		for i := 0; i < len(b.Tables) && (wanted[b] || needed[b]); i++ {
			c, err := s.chainOf(b, b.Tables[i].Schema.Name)
			if err != nil {
				return pruning, err
			}
			for _, p := range c.parts() {
				needed[p.backup] = true
			}
		}
	}
	for _, b := range s.backups {
		if !wanted[b] && needed[b] {
			pruning.Needed = append(pruning.Needed, b)
		} else if !wanted[b] {
			pruning.Removed = append(pruning.Removed, b)
		}
	}
	return pruning, nil
}

// wanted goes back from the newest backup, and counts those of each table apart, since they may have been made by name.
func (s *series) wanted(keep Retention) map[*Backup]bool {
	wanted, finished := map[*Backup]bool{}, 0
	current := currentTables(s.backups)
	newer, reachesBack := map[string]int{}, map[string]bool{}
	for _, b := range slices.Backward(s.backups) {
		if b.Incomplete {
			wanted[b] = finished == 0 // it may be running
			continue
		}
		finished++
		wanted[b] = finished <= max(keep.Last, 1) || (!keep.Since.IsZero() && !b.Started.Before(keep.Since))
		for _, table := range b.Tables {
			name := table.Schema.Name
			live := slices.Contains(current, name)
			// The last backup before the time is where an instant just after it starts from.
			if live && newer[name] < max(keep.Last, 1) || !keep.Since.IsZero() && !reachesBack[name] && (live || newer[name] > 0) {
				wanted[b] = true
			}
			if wanted[b] {
				newer[name]++
				reachesBack[name] = reachesBack[name] || table.Time <= keep.Since.UnixMicro()
			}
		}
	}
	return wanted
}

// remove marks a backup as incomplete first, so that what an interruption leaves is not taken for damage. One that was running may
// have written more since the series was opened, or even have finished.
func (s *series) remove(ctx context.Context, b *Backup) error {
	if err := s.keepIncomplete(ctx, b); err != nil {
		return err
	}
	if b.Incomplete {
		if err := s.objects.Abandon(ctx, b.folder()); err != nil {
			return err
		}
	}
	files, err := s.filesOf(ctx, b)
	if err != nil {
		return err
	}
	if files = slices.DeleteFunc(files, func(name string) bool { return name == incompleteName }); len(files) > 0 {
		if err := s.objects.Remove(ctx, b.folder(), files...); err != nil {
			return err
		}
	}
	return s.objects.Remove(ctx, b.folder(), incompleteName)
}
