package modeltest

import (
	"errors"
	"slices"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tartandb/tartan/internal/reference"
	"github.com/tartandb/tartan/model"
)

// mirror is a copy of the table that only its stream of changes writes to.
type mirror struct {
	reference.Consumer
	first model.Watch
	stale bool // the clock may have been set back, which ends a history
}

// startMirror gives half of the tables a history, if the store can stream it.
func (h *history) startMirror(table *model.Table) {
	if _, can := h.store.(model.Changes); !can || !rapid.Bool().Draw(h.t, "history") {
		return
	}
	table.History = 30 * 24 * time.Hour
	h.mirror = &mirror{Consumer: reference.Consumer{Store: reference.New(nil), Table: tableName}}
	h.mirror.first = pick(h.t, []model.Watch{{Since: 1, Until: model.ServerTime}, {Copy: true, Until: model.ServerTime}})
	_, err := h.mirror.Store.CreateTable(h.t.Context(), *table, nil)
	h.must(err)
}

// alterMirror is called before the table is altered.
func (h *history) alterMirror(alteration model.Alteration) {
	if h.watch(); h.mirror != nil {
		_, err := h.mirror.Store.AlterTable(h.t.Context(), tableName, alteration)
		h.must(err)
	}
}

var errRestart = errors.New("the consumer restarts")

// watch brings the mirror up to date, with a restart on the way, and compares it with the oracle. It must be the first in its tick.
func (h *history) watch() {
	m, ctx := h.mirror, h.t.Context()
	if m == nil {
		return
	}
	untilRestart := uniform(h.t, 20)
	h.t.Logf("watch at %d, and restart after %d changes", h.now.Load(), untilRestart)
	var taken []model.Change
	for err := errRestart; err != nil; {
		err = h.store.(model.Changes).Watch(ctx, tableName, m.Next(m.first), func(changes []model.Change) error {
			for _, change := range changes {
				if untilRestart--; untilRestart == -1 {
					return errRestart
				}
				taken, m.Cursor = append(taken, change), change.Cursor
			}
			return nil
		})
		if m.stale && errors.Is(err, model.ErrFailedPrecondition) {
			m.Consumer, m.stale = reference.Consumer{Store: m.Store, Table: tableName}, false
			m.first = model.Watch{Copy: true, Until: model.ServerTime}
			h.must(m.Store.DeleteRange(ctx, tableName, model.Range{}))
		} else if !errors.Is(err, errRestart) {
			h.must(err)
		}
	}
	// The mirror has one clock for its rules, so it takes the changes of all regions in order of time.
	cursor := m.Cursor
	slices.SortStableFunc(taken, func(a, b model.Change) int { return int(a.Timestamp - b.Timestamp) })
	for i := range taken {
		h.must(m.Take(ctx, &taken[i]))
	}
	m.Cursor, m.stale = cursor, false
	m.Store.Pin(h.now.Load())
	want, err := reference.Collect(ctx, h.oracle, tableName, model.Read{Versions: model.AllVersions})
	h.must(err)
	got, err := reference.Collect(ctx, m.Store, tableName, model.Read{Versions: model.AllVersions})
	if h.must(err); !equalRows(want, got) || m.Repeats > 0 {
		h.t.Fatalf("with %d changes repeated, the mirror differs (-want +got):\n%s", m.Repeats, cmp.Diff(want, got))
	}
}
