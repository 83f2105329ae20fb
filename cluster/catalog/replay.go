package catalog

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/model"
)

const (
	// replayBatchBytes is how much of a replay goes to the clone's regions at once.
	replayBatchBytes = 4 << 20
	// maxRounding is the most that a clone may be earlier than it was asked to be. See cutAt.
	maxRounding = time.Minute
)

// cutAt makes the clone's regions as the source was at an instant, and returns the instant that they have.
//
// That is earlier only if the instant falls between a change of rules and the base that follows it, when the regions were not all
// under the same ones. The clone is then as the table was just before the change.
func (b *build) cutAt(ctx context.Context, source *Record, asked int64) (int64, error) {
	base, err := b.baseFor(ctx, &source.Schema, asked)
	if err != nil {
		return 0, err
	}
	b.heldClock = base.Stamp
	for at := asked; ; {
		if _, _, err := b.cut(ctx, base.Schema.Name); errors.Is(err, model.ErrNotFound) {
			return 0, model.ErrFailedPrecondition.Errorf("%s has just left the history of table %q", model.FormatTime(at), source.Schema.Name)
		} else if err != nil || at == base.Stamp {
			return at, err
		}
		r := replay{rows: b.tables.store.rows, regions: b.options.Regions, clone: &b.record.Schema}
		err := b.options.Changes.Watch(ctx, source.Schema.LoadName(), model.Watch{Since: base.Stamp + 1, Until: at}, func(changes []model.Change) error {
			return r.take(ctx, changes)
		})
		switch {
		case err != nil:
			return 0, err
		case r.altered == 0:
			return at, r.flush(ctx)
		case asked-r.altered > maxRounding.Microseconds():
			return 0, model.ErrFailedPrecondition.Errorf("table %q was altered at %s, and no copy of it could be taken between then and %s; "+
				"give an earlier or a later time", source.Schema.Name, model.FormatTime(r.altered), model.FormatTime(asked))
		}
		at = r.altered - 1
	}
}

// baseFor returns the last of a table's bases that is no later than an instant of its history.
func (s *Schemas) baseFor(ctx context.Context, table *model.Table, at int64) (*Record, error) {
	if err := table.CheckHistory(); err != nil {
		return nil, err
	}
	now := s.options.Now().UnixMicro()
	if at > now+model.MaxClockSkew.Microseconds() { // it may come from another node's clock
		return nil, model.ErrInvalid.Errorf("%s is in the future; it is now %s", model.FormatTime(at), model.FormatTime(now))
	}
	bases, err := s.tables.bases(ctx, table.ID)
	if err != nil {
		return nil, err
	}
	earliest := now
	if len(bases) > 0 {
		earliest = max(bases[0].Stamp, now-table.History.Microseconds())
	}
	if bases = slices.DeleteFunc(bases, func(base *Record) bool { return base.Stamp > at }); len(bases) == 0 || at < earliest {
		return nil, model.ErrFailedPrecondition.Errorf("the history of table %q reaches back only to %s, and not to %s",
			table.Name, model.FormatTime(earliest), model.FormatTime(at))
	}
	return bases[len(bases)-1], nil
}

// replay writes a table's changes to a clone of one of its bases.
type replay struct {
	rows    Rows
	regions Regions
	clone   *model.Table

	writes  []model.Write
	bytes   int
	altered int64 // the time of the first change of rules in any region, or 0; after one, nothing more is written
}

func (r *replay) take(ctx context.Context, changes []model.Change) (err error) {
	for i := 0; i < len(changes) && err == nil; i++ {
		switch change := &changes[i]; {
		case change.Kind == model.ChangeSchema && !sameRules(change.Schema, r.clone):
			if r.altered == 0 || change.Timestamp < r.altered {
				r.altered = change.Timestamp
			}
		case r.altered != 0:
		case change.Kind == model.ChangeRow:
			r.writes = append(r.writes, model.Write{Key: change.Key, Mutations: slices.Clone(change.Mutations)})
			if r.bytes += r.writes[len(r.writes)-1].Size(); r.bytes >= replayBatchBytes {
				err = r.flush(ctx)
			}
		case change.Kind == model.ChangeDeleteRange:
			if err = r.flush(ctx); err == nil {
				err = r.regions.Command(ctx, r.clone, peer.Command{Op: peer.OpDeleteRange, Range: change.Keys}, nil)
			}
		}
	}
	return err
}

func (r *replay) flush(ctx context.Context) error {
	results := make([]model.WriteResult, len(r.writes))
	r.rows.Write(ctx, r.clone, r.writes, results)
	r.writes, r.bytes = nil, 0
	for _, result := range results {
		if result.Err != nil {
			return result.Err
		}
	}
	return nil
}
