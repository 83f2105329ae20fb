package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/model"
)

// staleLease is the age of a renewal at which a temporary table goes at once. It serves a process that never runs for a whole lease.
const staleLease = 24 * time.Hour

// stamp returns the Stamp for a record that takes a name now.
func (s *Schemas) stamp(name string) int64 {
	if !model.Hidden(name) {
		return 0
	}
	return s.options.Now().UnixMicro()
}

// RenewTable implements model.Store.
func (s *Schemas) RenewTable(ctx context.Context, name string) error {
	if err := model.CheckTemporary(name); err != nil {
		return err
	}
	for {
		record, err := s.tables.Get(ctx, name)
		if err != nil {
			return err
		}
		renewed := *record
		renewed.Stamp = max(s.stamp(name), record.Stamp+1)
		if swapped, err := s.tables.Swap(ctx, name, record, &renewed); swapped || err != nil {
			return err
		}
	}
}

// leases notices the temporary tables that are no longer renewed. It goes by how long it has seen no change, so neither a wrong
// clock nor an outage ends a lease. One goroutine uses it.
type leases struct {
	seen   map[uint64]renewal // by table
	looked time.Time
}

type renewal struct {
	stamp int64
	since time.Time
}

// expired takes all the records, and returns those whose leases have run out.
func (l *leases) expired(records []*Record, now, wall time.Time) (expired []*Record) {
	before := l.seen
	if now.Sub(l.looked) > model.TemporaryLease/2 { // renewals may have been failing too
		before = nil
	}
	l.seen, l.looked = map[uint64]renewal{}, now
	for _, record := range records {
		if !model.Temporary(record.Schema.Name) || !record.Exists() {
			continue
		}
		last, found := before[record.Schema.ID]
		if !found || last.stamp != record.Stamp {
			last = renewal{record.Stamp, now}
		}
		l.seen[record.Schema.ID] = last
		if now.Sub(last.since) > model.TemporaryLease || wall.Sub(time.UnixMicro(record.Stamp)) > staleLease {
			expired = append(expired, record)
		}
	}
	return expired
}

// DropExpired drops the temporary tables whose users have gone. The catalog's leader calls it now and then with every record.
func (s *Schemas) DropExpired(ctx context.Context, records []*Record) error {
	var errs []error
	for _, record := range s.leases.expired(records, task.Now(ctx), s.options.Now()) {
		_, err := s.drop(ctx, record)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
