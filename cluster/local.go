package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/retry"
	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/resume"
	"github.com/tartandb/tartan/query"
	"github.com/tartandb/tartan/region"
)

// local is the peer.Service of this node's own replicas. It never forwards a call.
type local struct {
	self      region.NodeID
	host      *region.Host
	directory *gossip.Directory
	queries   *query.Engine
	running   *runningQueries
	// admit returns an error if the disk has no room for this many bytes of rows.
	admit func(size int) error
	// forgetSchema takes a dropped table out of the cache of schemas.
	forgetSchema func(table uint64)
	// refreshMembers reads again what the catalog says of the nodes.
	refreshMembers func(context.Context) error
	// leaving reports whether a node's removal has begun.
	leaving func(region.NodeID) bool
	// newRegionID takes an id from the catalog.
	newRegionID func(context.Context) (uint64, error)
	// merge makes one attempt to remove a boundary between regions.
	merge func(ctx context.Context, table *model.Table, key string) error
}

func (l *local) replica(table uint64, seek region.SeekKey) (*region.Replica, error) {
	if replica := l.host.Find(table, seek); replica != nil {
		return replica, nil
	}
	return nil, model.ErrUnavailable.Errorf("node %s holds no replica for key %s", l.self, model.Quote(seek.Key))
}

// addressed is replica for a peer.Address.
func (l *local) addressed(ctx context.Context, address uint64, seek region.SeekKey) (*region.Replica, error) {
	table, renames := peer.ParseAddress(address)
	replica, err := l.replica(table, seek)
	if err != nil || table == region.CatalogTable {
		return replica, err
	}
	return replica, replica.CheckName(ctx, renames)
}

// Write implements peer.Service.
func (l *local) Write(ctx context.Context, table uint64, writes []model.Write, results []model.WriteResult) {
	if len(writes) == 0 {
		return
	}
	replica, err := l.addressed(ctx, table, region.SeekKey{Key: writes[0].Key})
	if err == nil && table != region.CatalogTable {
		size := 0
		for i := range writes {
			size += writes[i].Size()
		}
		if err = l.admit(size); err != nil {
			err = replica.DeferIfFull(err)
		}
	}
	if err == nil {
		replica.Write(ctx, writes, results)
		return
	}
	for i := range results {
		results[i] = model.WriteResult{Err: err}
	}
}

// Read implements peer.Service.
func (l *local) Read(ctx context.Context, table uint64, read model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	read, some := read.Normalized()
	if !some {
		return model.ReadStats{}, nil
	}
	key, before := resume.Start(&read)
	replica, err := l.addressed(ctx, table, region.SeekKey{Key: key, Before: before})
	if err != nil {
		return model.ReadStats{}, err
	}
	return replica.Read(ctx, read, yield)
}

func (l *local) view(ctx context.Context, table uint64, span model.Range) (*lsm.View, error) {
	replica, err := l.replica(table, region.SeekKey{Key: span.Start})
	if err != nil {
		return nil, err
	}
	return replica.View(ctx, span)
}

// Query implements peer.Service.
func (l *local) Query(ctx context.Context, table uint64, span model.Range, task []byte, send func([]byte) error) error {
	view, err := l.view(ctx, table, span)
	if err != nil {
		return err
	}
	defer view.Close()
	return l.queries.Serve(ctx, view, task, send)
}

// Watch implements peer.Service.
func (l *local) Watch(ctx context.Context, table uint64, request region.WatchRequest, send func(region.ChangeBatch) error) error {
	replica, err := l.addressed(ctx, table, region.SeekKey{Key: request.Keys.Start})
	if err != nil {
		return err
	}
	return replica.Watch(ctx, request, send)
}

// Do implements peer.Service.
func (l *local) Do(ctx context.Context, command peer.Command) (reply peer.Reply, err error) {
	if command.OnNode() {
		return l.doOnNode(ctx, command)
	}
	seek := region.SeekKey{Key: command.Range.Start}
	if command.Seek.Before {
		seek = command.Seek
	}
	replica, err := l.replica(command.Table, seek)
	if err != nil {
		return reply, err
	}
	// A command for keys that have since split off would miss them, and its sender would not know.
	covered := func() bool { return seek.Before || replica.Descriptor().Range.Covers(command.Range) }
	moved := model.ErrUnavailable.Errorf("region %d has split", replica.Descriptor().ID)
	if !covered() && command.Op != peer.OpDigest {
		return reply, moved
	}
	switch command.Op {
	case peer.OpDeleteRange:
		err = replica.DeleteRange(ctx, command.Range)
	case peer.OpIngest:
		err = l.ingest(ctx, replica, &command)
	case peer.OpSetSchema:
		if err = replica.SetSchema(ctx, command.Schema); err == nil && !covered() {
			err = moved
		}
	case peer.OpRewindClock:
		if err = replica.RewindClock(ctx); err == nil && !covered() {
			err = moved
		}
	case peer.OpCheckClock:
		err = replica.CheckClock(ctx)
	case peer.OpSplit:
		err = replica.Split(ctx, command.Range.Start, l.newRegionID)
	case peer.OpMerge:
		if err = replica.Sync(ctx); err == nil {
			err = l.merge(ctx, &command.Schema, command.Seek.Key)
		}
	case peer.OpMergeStep:
		err = replica.TakeMergeStep(ctx, command.MergeStep, command.Regions[0])
	case peer.OpChangeMembers:
		err = l.changeMembers(ctx, replica, command.Change)
	case peer.OpTransferLead:
		err = replica.TransferLead(ctx, command.Change.Node)
	case peer.OpCheckpoint:
		if reply.Index, err = replica.Checkpoint(ctx); err == nil && !covered() {
			err = moved
		}
	case peer.OpUsage:
		if err = replica.Sync(ctx); err == nil {
			reply.Usage, err = replica.Tree().Usage()
		}
	case peer.OpSync:
		err = replica.Sync(ctx)
	case peer.OpDigest:
		reply.Digest, err = replica.Digest(ctx, command.Index)
	default:
		err = unknownOp(command.Op)
	}
	if errors.Is(err, lsm.ErrMoved) {
		err = moved
	}
	reply.Hints = hintsOf(replica)
	return reply, err
}

// changeMembers gives nothing to a node that is being removed, though the step may have been planned before that began.
func (l *local) changeMembers(ctx context.Context, replica *region.Replica, change region.Change) error {
	if change.Kind != region.Remove && l.leaving(change.Node) {
		return model.ErrFailedPrecondition.Errorf("node %s is being removed, and takes no replica", change.Node)
	}
	return replica.ChangeMembers(ctx, change)
}

func (l *local) doOnNode(ctx context.Context, command peer.Command) (reply peer.Reply, err error) {
	switch command.Op {
	case peer.OpLocate:
		if hint, known := l.directory.Find(command.Table, command.Seek); known {
			reply.Hints = append(reply.Hints, hint)
		}
		if replica := l.host.Find(command.Table, command.Seek); replica != nil {
			reply.Hints = append(reply.Hints, hintsOf(replica)...)
		}
	case peer.OpList:
		reply.Hints = hintsOf(l.host.ReplicasIn(command.Table, command.Range)...)
	case peer.OpListQueries:
		reply.Queries = l.running.list(l.self, task.Now(ctx))
	case peer.OpKillQuery:
		err = l.running.kill(command.Query)
	case peer.OpPrepareMerge:
		for i := 0; i < len(command.Regions) && err == nil; i++ {
			err = l.host.PrepareMerge(ctx, &command.Regions[i])
		}
	case peer.OpBootstrap:
		err = l.host.Bootstrap(command.Schema, command.Regions)
	case peer.OpFlush:
		err = l.eachTree(ctx, command.Table, (*lsm.Tree).Flush)
	case peer.OpCompact:
		err = l.eachTree(ctx, command.Table, (*lsm.Tree).Compact)
	case peer.OpFence:
		reply.Hints, err = l.fenceTable(command.Table)
	case peer.OpDrop:
		err = l.forgetTable(command.Table)
	case peer.OpPause:
		reply.Time, err = l.host.Pause(command.Clone, command.Regions, command.Limit)
	case peer.OpResume:
		l.host.Resume(command.Clone, command.Table)
	case peer.OpCut:
		err = l.host.Cut(ctx, region.Cut{
			Regions: command.Regions, SchemaVersion: command.Index, Time: command.Time, Clone: command.Schema, FirstRegion: command.NewRegion,
		})
	case peer.OpUnshared:
		reply.Index = uint64(unsharedBytes(l.host, command.Table, command.Clones))
	case peer.OpForgetSchema:
		l.forgetSchema(command.Table)
	case peer.OpRefreshMembers:
		err = l.refreshMembers(ctx)
	default:
		err = unknownOp(command.Op)
	}
	return reply, err
}

// eachTree works on the table's local replicas a few at a time. It starts again if one splits or closes meanwhile.
func (l *local) eachTree(ctx context.Context, table uint64, work func(*lsm.Tree, context.Context) error) error {
	var backoff retry.Backoff
	for {
		replicas := l.host.TableReplicas(table)
		errs := make([]error, len(replicas))
		task.Each(ctx, len(replicas), sched.Cores(), func(i int) { errs[i] = work(replicas[i].Tree(), ctx) })
		err := cmp.Or(errs...)
		if err == nil && !slices.Equal(replicas, l.host.TableReplicas(table)) {
			continue
		}
		if !errors.Is(err, lsm.ErrMoved) {
			return err
		}
		if err := backoff.Pause(ctx, err); err != nil {
			return err
		}
	}
}

func hintsOf(replicas ...*region.Replica) (hints []region.Hint) {
	for _, replica := range replicas {
		if hint, isMember := replica.Hint(); isMember {
			hints = append(hints, hint)
		}
	}
	return hints
}

func unknownOp(op peer.Op) error {
	return model.ErrInvalid.Errorf("this node does not know operation %d; it may be older than its peers", op)
}

// fenceTable ends this node's part in a table's regions for good, and returns what it knew of them.
func (l *local) fenceTable(id uint64) ([]region.Hint, error) {
	l.forgetSchema(id)
	l.directory.Learn(hintsOf(l.host.TableReplicas(id)...)...)
	hints, _ := l.directory.Table(id)
	return hints, l.host.DropTable(id)
}

// forgetTable deletes all that this node has of a table that is no longer in the catalog.
func (l *local) forgetTable(id uint64) error {
	l.forgetSchema(id)
	l.directory.Drop(id)
	return l.host.DropTable(id)
}
