// A clone's record is written first, marked as Building. That holds the name and keeps the nodes from deleting the clone's
// replicas as strays, but no request can find the table. Once its regions all serve, one swap takes the mark away. So a clone
// is whole or absent. If its maker stops before that, the record is deleted, and the replicas and their files follow.

package catalog

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/internal/retry"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
)

// firstPauseLimit is the longest that writes wait if a clone's maker dies. Each attempt that fails doubles it, up to the
// election timeout, so that a slow network still gets its cut.
const firstPauseLimit = 50 * time.Millisecond

// CloneTable implements model.Store.
func (s *Schemas) CloneTable(ctx context.Context, source, target string, options model.CloneOptions) (model.Clone, error) {
	if err := cmp.Or(model.ValidateTableName(target), s.checkUpgraded("cloned or backed up")); err != nil {
		return model.Clone{}, err
	}
	if options.ReadOnly && (!model.Temporary(target) || model.Owner(target) != model.Owner(source)) {
		return model.Clone{}, model.ErrInvalid.Errorf("a read-only clone must be a temporary table of its source")
	}
	b := s.startBuild(target)
	defer b.close(ctx)
	at, err := b.clone(ctx, source, options)
	if err == nil {
		err = b.publish(ctx, s.stamp(target))
	}
	if errors.Is(err, model.ErrOutcomeUnknown) && !b.publishing { // whatever was done is discarded
		err = model.ErrUnavailable.Errorf("table %q could not be cloned: %s", source, err.Error())
	}
	if err != nil {
		return model.Clone{}, err
	}
	table, _ := s.followSchema(ctx, b.record.Schema, nil)
	return model.Clone{Table: table, Time: at}, nil
}

func (s *Schemas) checkUpgraded(done string) error {
	if s.options.Version.Allows(version.V2) {
		return nil
	}
	return model.ErrFailedPrecondition.Errorf("a table can be %s only once every node of the cluster has been upgraded", done)
}

// build is a clone that this node is making.
type build struct {
	*Schemas
	name  string
	claim claim
	// These are for the clone's first schema.
	readOnly  bool
	heldClock int64

	record     *Record // as it was last written, or nil
	publishing bool
}

func (s *Schemas) startBuild(name string) *build {
	return &build{Schemas: s, name: name, claim: s.claims.start()}
}

// close deletes a clone that was not published.
func (b *build) close(ctx context.Context) {
	if b.record != nil && b.record.Building == b.claim {
		ctx, cancel := task.WithTimeout(context.WithoutCancel(ctx), 5*b.options.ElectionTimeout)
		defer cancel()
		_ = b.discard(ctx, b.record) // upkeep tries again
	}
	b.claims.end(b.claim)
}

// clone makes the clone's regions, gives them their lasting schema, and returns the instant that they have.
func (b *build) clone(ctx context.Context, name string, options model.CloneOptions) (at int64, err error) {
	var source *Record
	if options.At == 0 {
		b.readOnly = options.ReadOnly
		source, at, err = b.cut(ctx, name)
	} else if source, err = b.tables.GetFinished(ctx, name); err == nil {
		at, err = b.cutAt(ctx, source, options.At)
	}
	if err != nil {
		return 0, err
	}
	next := *b.record
	if next.Schema.ReadOnly, next.Schema.HeldClock = options.ReadOnly, 0; !options.ReadOnly {
		next.Schema.History = source.Schema.History
	}
	if b.heldClock == 0 && next.Schema.History == 0 {
		return at, nil
	}
	next.Learned = source.Learned.Within(&next.Schema)
	next.Schema.Version++
	if err := b.replace(ctx, &next); err != nil {
		return 0, err
	}
	return at, b.pushSchema(ctx, &next.Schema)
}

// cut makes the clone's regions, and returns the source's record as of the cut, and its time. It outlasts
// splits, moves and elections.
func (b *build) cut(ctx context.Context, name string) (source *Record, at int64, err error) {
	if err := b.options.CheckRoom(); err != nil {
		return nil, 0, err
	}
	var backoff retry.Backoff
	for limit := firstPauseLimit; ; limit = min(2*limit, max(limit, b.options.ElectionTimeout)) {
		if source, err = b.tables.GetFinished(ctx, name); err != nil {
			return nil, 0, err
		}
		if at, err = b.tryCut(ctx, source, limit); err == nil {
			return source, at, nil
		}
		if !peer.Refused(err) && !errors.Is(err, model.ErrOutcomeUnknown) {
			return nil, 0, err
		}
		if err := backoff.Pause(ctx, err); err != nil {
			return nil, 0, err
		}
	}
}

// tryCut uses new ids, so that nothing of an earlier attempt can be taken for part of this one.
func (b *build) tryCut(ctx context.Context, source *Record, limit time.Duration) (int64, error) {
	if err := b.pushSchemaIfBehind(ctx, &source.Schema); err != nil {
		return 0, err
	}
	c, err := planCut(ctx, b.options.Regions, &source.Schema)
	if err != nil {
		return 0, err
	}
	id, err := b.tables.store.Allocate(ctx, 1+c.count(len(c.leaders)))
	if err != nil {
		return 0, err
	}
	record := &Record{Schema: source.Schema.Cloned(b.name, id), Learned: source.Learned, Building: b.claim}
	record.Schema.ReadOnly, record.Schema.HeldClock = b.readOnly, b.heldClock
	if earlier := b.record; earlier == nil {
		err = b.insert(ctx, record)
	} else if err = b.replace(ctx, record); err == nil {
		b.forget(ctx, earlier)
	}
	if err != nil {
		return 0, err
	}
	b.record = record
	at, err := c.take(ctx, &record.Schema, limit)
	if err != nil {
		return 0, err
	}
	b.options.Directory.Learn(c.hints(&record.Schema)...)
	return at, b.options.Regions.Command(ctx, &record.Schema, peer.Command{Op: peer.OpSync}, nil)
}

func (b *build) replace(ctx context.Context, next *Record) error {
	swapped, err := b.tables.Swap(ctx, b.name, b.record, next)
	if swapped {
		b.record = next
	} else if err == nil {
		b.record, err = nil, model.ErrUnavailable.Errorf("the clone was discarded, since this node seemed to be down")
	}
	return err
}

// publish lets requests find the clone.
func (b *build) publish(ctx context.Context, stamp int64) error {
	whole := *b.record
	whole.Building, whole.Stamp, b.publishing = claim{}, stamp, true
	return b.replace(ctx, &whole)
}

// discard deletes a table that no request has ever found, and which therefore needs no fence.
func (s *Schemas) discard(ctx context.Context, record *Record) error {
	swapped, err := s.tables.Swap(ctx, record.Schema.Name, record, nil)
	if swapped {
		s.forget(ctx, record)
	}
	return err
}

// forget has the nodes delete a table that is no longer in the catalog. One that misses this finds out from there.
func (s *Schemas) forget(ctx context.Context, record *Record) {
	s.tell(ctx, peer.Command{Op: peer.OpDrop, Table: record.Schema.ID})
}

// tell sends every node a command that it can do without.
func (s *Schemas) tell(ctx context.Context, command peer.Command) {
	ctx, cancel := task.WithTimeout(ctx, 2*s.options.ElectionTimeout)
	defer cancel()
	_ = s.options.Regions.Broadcast(ctx, command)
}
