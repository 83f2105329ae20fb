package route

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/internal/retry"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// Ask sends a command to one node, and learns from its reply.
func (r *Router) Ask(ctx context.Context, node region.NodeID, command peer.Command) (peer.Reply, error) {
	service, err := r.service(node)
	if err != nil {
		return peer.Reply{}, err
	}
	reply, err := service.Do(ctx, command)
	r.options.Directory.Learn(reply.Hints...)
	return reply, err
}

// Gather sends a command to all of some nodes at once, and returns each one's reply and error.
func (r *Router) Gather(ctx context.Context, nodes []region.NodeID, command peer.Command) ([]peer.Reply, []error) {
	replies, errs := make([]peer.Reply, len(nodes)), make([]error, len(nodes))
	task.Each(ctx, len(nodes), len(nodes), func(i int) { replies[i], errs[i] = r.Ask(ctx, nodes[i], command) })
	return replies, errs
}

// Broadcast sends a command to every node that is up, this one included.
func (r *Router) Broadcast(ctx context.Context, command peer.Command) error {
	_, errs := r.Gather(ctx, r.options.Nodes.UpNodes(), command)
	return errors.Join(errs...)
}

// Command runs a command on the leader of each region that holds some of its Range, many at a time. It passes their
// replies to take, if that is not nil, one at a time and in no order.
func (r *Router) Command(ctx context.Context, table *model.Table, command peer.Command, take func(peer.Reply) error) error {
	command.Table = table.ID
	taking := task.NewSemaphore(1) // take may block
	visit := func(to Target, part model.Range) error {
		command := command.Within(part)
		reply, err := r.Ask(ctx, to.Node, command)
		if err = repeatIfHarmless(&command, err); err != nil || take == nil {
			return err
		}
		_ = taking.Acquire(context.WithoutCancel(ctx)) // fails only when its context ends
		defer taking.Release()
		return take(reply)
	}
	limit := maxParallelRegions
	switch command.Op {
	case peer.OpCheckpoint:
		limit = 1 // a checkpoint is kept only briefly, and its digest takes long
	case peer.OpIngest:
		limit = 8 // each has its own copy of some blocks
	}
	var failure atomic.Pointer[error] // the first
	spans := r.Spans(table.ID, command.Range)
	task.Each(ctx, len(spans), limit, func(i int) {
		if failure.Load() != nil {
			return
		}
		if err := r.Walk(ctx, table, spans[i], visit); err != nil {
			failure.CompareAndSwap(nil, &err)
		}
	})
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

// CommandAt runs a command on the leader of the region at a key, and returns that region as it is afterwards.
func (r *Router) CommandAt(ctx context.Context, table *model.Table, seek region.SeekKey, command peer.Command) (hint region.Hint, err error) {
	command.Table, command.Range, command.Seek = table.ID, model.Only(seek.Key), seek
	err = r.route(ctx, table, seek, func(to Target) error {
		reply, err := r.Ask(ctx, to.Node, command)
		if err != nil {
			return repeatIfHarmless(&command, err)
		}
		if len(reply.Hints) == 0 {
			return model.ErrUnavailable.Errorf("the region has left node %s", to.Node)
		}
		hint = reply.Hints[0]
		return nil
	})
	return hint, err
}

// repeatIfHarmless turns an unknown outcome into a refusal, unless the command must not be repeated.
func repeatIfHarmless(command *peer.Command, err error) error {
	if errors.Is(err, model.ErrOutcomeUnknown) && command.Op != peer.OpDeleteRange {
		return model.ErrUnavailable.Errorf("%s", err.Error())
	}
	return err
}

// Regions returns hints that cover a table exactly, fresh from the nodes that hold it.
func (r *Router) Regions(ctx context.Context, table *model.Table) ([]region.Hint, error) {
	return r.gatherHints(ctx, table, retry.Backoff{})
}

// Survey is Regions, but soon settles for hints that leave gaps.
func (r *Router) Survey(ctx context.Context, table *model.Table) ([]region.Hint, error) {
	hints, err := r.gatherHints(ctx, table, retry.Backoff{Patience: r.options.ElectionTimeout})
	if errors.Is(err, errGaps) && r.options.Nodes.CheckMember() == nil {
		err = nil
	}
	return hints, err
}

var errGaps = model.ErrUnavailable.Errorf("is on no node that can be reached")

func (r *Router) gatherHints(ctx context.Context, table *model.Table, backoff retry.Backoff) ([]region.Hint, error) {
	for {
		// A node that has just died must not hold up the answer. What matters is checked below.
		asking, cancel := task.WithTimeout(ctx, r.options.ElectionTimeout)
		r.Gather(asking, r.holders(table.ID), peer.Command{Op: peer.OpList, Table: table.ID})
		hints, whole := r.options.Directory.Table(table.ID)
		var err error
		if !whole && table.ID != region.CatalogTable {
			err = r.options.CheckTable(asking, table)
		}
		if cancel(); whole || err != nil {
			return hints, err
		}
		refusal := fmt.Errorf("some region of table %q %w", table.Name, errGaps)
		if err := backoff.Pause(ctx, refusal); err != nil {
			return hints, err
		}
	}
}

// holders lists the nodes that are up and hold some of a table, or all that are up if that is not known.
func (r *Router) holders(table uint64) []region.NodeID {
	hints, whole := r.options.Directory.Table(table)
	holds, up := map[region.NodeID]bool{}, r.options.Nodes.UpNodes()
	for _, hint := range hints {
		whole = whole && slices.Contains(up, hint.Leader) // or else the region may have moved to any node
		for _, member := range hint.Members {
			holds[member.Node] = true
		}
	}
	return slices.DeleteFunc(up, func(node region.NodeID) bool { return whole && !holds[node] })
}
