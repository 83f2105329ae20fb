// A table with a history can be cloned as it was at any instant within that. Every half history it is cloned into a hidden,
// read-only table, a base. A past instant is a clone of the last base before it, with the changes since then replayed.
//
// With a history of 24 hours, at Wednesday 15:00:
//
//	bases    Tue 00:00   Tue 12:00   Wed 00:00   Wed 12:00
//	         deleted     serves Tue 15:00 to 24:00, so the table's HistoryFloor keeps the changes from Tue 12:00 on
//
// Bases are ordinary tables, so splits, moves, repairs and the clean-up at start need to know nothing of them. A change of
// families, rules or types also takes a base, so that no replay has to cross one.

package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

const baseMark = model.HiddenMark + "base-"

// basePrefix starts the names of a table's bases. It has the table's id, which a rename keeps.
func basePrefix(table uint64) string { return fmt.Sprint(baseMark, table, "-") }

// bases reads the records of a table's bases, oldest first. The Stamp of each is the time of its cut.
func (t *Tables) bases(ctx context.Context, table uint64) ([]*Record, error) {
	bases, err := t.existing(ctx, basePrefix(table))
	slices.SortFunc(bases, func(a, b *Record) int { return cmp.Compare(a.Stamp, b.Stamp) })
	return bases, err
}

// sameRules reports whether a write does the same under two versions of a schema.
func sameRules(a, b *model.Table) bool {
	return slices.EqualFunc(a.Families, b.Families, func(a, b model.Family) bool {
		return a.ID == b.ID && a.Rule.Equal(b.Rule) && maps.Equal(a.Columns, b.Columns)
	})
}

// keepHistory takes a base of a table if one is due, and deletes those that no instant of its history needs.
func (s *Schemas) keepHistory(ctx context.Context, loadName string) error {
	record, err := s.tables.Get(ctx, loadName)
	if err != nil {
		return err
	}
	table := &record.Schema
	bases, err := s.tables.bases(ctx, table.ID)
	if err != nil {
		return err
	}
	now, length := s.options.Now().UnixMicro(), table.History.Microseconds()
	var failure error // old bases are deleted even so, since the disk may be full
	if n := len(bases); length != 0 && (n == 0 || now-bases[n-1].Stamp > length/2 || !sameRules(&bases[n-1].Schema, table)) {
		var base *Record
		if base, failure = s.takeBase(ctx, table); failure == nil {
			bases = append(bases, base)
		}
	}
	for ; len(bases) > 0 && (length == 0 || (len(bases) > 1 && bases[1].Stamp <= now-length)); bases = bases[1:] {
		if err := s.discard(ctx, bases[0]); err != nil {
			return err
		}
	}
	var floor int64
	if len(bases) > 0 {
		floor = bases[0].Stamp
	}
	if floor == table.HistoryFloor {
		return failure
	}
	_, err = s.changeSchema(ctx, loadName, func(next *Record) error {
		next.Schema.HistoryFloor = floor
		next.Schema.Version++
		return nil
	})
	return cmp.Or(failure, err)
}

// followSchema is called once a table has been made or altered, so that its history is whole when the call returns.
func (s *Schemas) followSchema(ctx context.Context, table model.Table, err error) (model.Table, error) {
	if err != nil || (table.History == 0 && table.HistoryFloor == 0) {
		return table, err
	}
	_ = s.keepHistory(ctx, table.LoadName()) // the change itself has succeeded, and upkeep tries again
	if cached := s.tables.cached(table.LoadName()); cached != nil {
		return *cached, nil
	}
	return table, nil
}

func (s *Schemas) takeBase(ctx context.Context, table *model.Table) (*Record, error) {
	b := s.startBuild(basePrefix(table.ID) + strconv.Itoa(task.IntN(ctx, math.MaxInt)))
	defer b.close(ctx)
	b.readOnly = true
	_, at, err := b.cut(ctx, table.LoadName())
	if err == nil {
		err = b.publish(ctx, at)
	}
	return b.record, err
}

func (s *Schemas) discardBases(ctx context.Context, table uint64) error {
	bases, err := s.tables.bases(ctx, table)
	for _, base := range bases {
		err = errors.Join(err, s.discard(ctx, base))
	}
	return err
}

// RestartHistory replaces the bases of a table whose clock has been set back, which ends its history.
func (s *Schemas) RestartHistory(ctx context.Context, name string) error {
	record, err := s.tables.Get(ctx, name)
	if err != nil || record.Schema.History == 0 {
		return err
	}
	if err := s.discardBases(ctx, record.Schema.ID); err != nil {
		return err
	}
	return s.keepHistory(ctx, record.Schema.LoadName())
}

// KeepHistories takes the bases that are due, and deletes the bases and the dropped tables that have expired. The catalog's
// leader calls it now and then.
func (s *Schemas) KeepHistories(ctx context.Context) error {
	records, err := s.tables.All(ctx)
	if err != nil {
		return err
	}
	owners := map[string]bool{}
	var errs []error
	for _, record := range records {
		table := &record.Schema
		owners[basePrefix(table.ID)] = !record.Dropping
		switch {
		case !record.Exists() || len(record.Pending) > 0:
		case dropped(table.Name):
			if s.options.Now().UnixMicro() > record.keptUntil() {
				_, err := s.drop(ctx, record)
				errs = append(errs, err)
			}
		case table.History != 0 || table.HistoryFloor != 0:
			errs = append(errs, s.keepHistory(ctx, table.LoadName()))
		}
	}
	for _, record := range records {
		if name := record.Schema.Name; strings.HasPrefix(name, baseMark) && !owners[name[:strings.LastIndex(name, "-")+1]] {
			errs = append(errs, s.discard(ctx, record))
		}
	}
	return errors.Join(slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, model.ErrNotFound) })...)
}

// BaseBytes returns the space of the files that a table's bases keep and the table no longer uses, for one replica.
func (s *Schemas) BaseBytes(ctx context.Context, table *model.Table) (bytes int64, err error) {
	bases, err := s.tables.bases(ctx, table.ID)
	if err != nil {
		return 0, err
	}
	command := peer.Command{Op: peer.OpUnshared, Table: table.ID}
	for _, base := range bases {
		command.Clones = append(command.Clones, base.Schema.ID)
	}
	replies, _ := s.options.Regions.Gather(ctx, s.options.Nodes.UpNodes(), command) // an estimate can do without a node
	for _, reply := range replies {
		bytes += int64(reply.Index)
	}
	hint, _ := s.options.Directory.Find(table.ID, region.SeekKey{})
	return bytes / int64(max(1, len(hint.Voters()))), ctx.Err()
}
