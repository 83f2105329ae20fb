package node

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// router takes a request to the leader of each region that it touches, and retries what is definitely refused.
type router struct {
	ctx     context.Context // ends when the node closes
	host    *region.Host
	cluster *cluster
	local   *local
	// checkTable returns an error if a table, one of whose regions cannot be found, has been dropped.
	checkTable func(context.Context, *model.Table) error
}

// target is the node that is thought to lead a region.
type target struct {
	node    region.NodeID
	service peer.Service
	bounds  model.Range
}

func (r *router) service(node region.NodeID) (peer.Service, error) {
	if node == r.cluster.self {
		return r.local, nil
	}
	return r.cluster.network.Link(node)
}

// locate guesses from what this node knows. It prefers its own replica, which hears of a new leader first.
func (r *router) locate(table *model.Table, spot region.Spot) (target, error) {
	self := r.cluster.self
	hint, known := r.cluster.directory.Find(table.ID, spot)
	if replica := r.host.Find(table.ID, spot); replica != nil {
		d, leader := replica.Descriptor(), replica.Leader()
		if d.SoleVoter(self) {
			leader = self
		}
		if current := !known || (d.ID == hint.ID && d.Generation >= hint.Generation); leader == self || (current && leader != 0) {
			hint, known = region.Hint{Descriptor: *d, Leader: leader}, true
		} else if !known {
			hint, known = region.Hint{Descriptor: *d}, true
		}
	}
	if !known {
		return target{}, model.ErrUnavailable.Errorf("no node that can be reached holds the region of table %q at key %s",
			table.Name, model.Quote(spot.Key))
	}
	if service, err := r.service(hint.Leader); err == nil {
		return target{node: hint.Leader, service: service, bounds: hint.Range}, nil
	}
	return target{}, model.ErrUnavailable.Errorf("region %d of table %q has no leader that can be reached", hint.ID, table.Name)
}

// explain replaces the last refusal of a request with its cause, if that is a lost quorum.
func (r *router) explain(table *model.Table, spot region.Spot, refusal error) error {
	hint, _ := r.cluster.directory.Find(table.ID, spot)
	voters := hint.Voters()
	if up, reached := r.cluster.peers.Majority(voters); len(voters) > 0 && !reached && refused(refusal) {
		return model.ErrUnavailable.Errorf("region %d of table %q has no quorum: %d of its %d replicas can be reached", hint.ID, table.Name, up, len(voters))
	}
	return refusal
}

// inquire asks one node where a spot is: the one that just refused it, or else a random one that is likely to know.
func (r *router) inquire(ctx context.Context, table uint64, spot region.Spot, refuser region.NodeID) {
	nodes := r.cluster.upNodes()
	if hint, known := r.cluster.directory.Find(table, spot); known && rand.IntN(4) > 0 {
		nodes = hint.Voters()
	}
	if refuser != 0 && rand.IntN(2) > 0 {
		nodes = []region.NodeID{refuser}
	}
	if len(nodes) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, r.cluster.options.ElectionTimeout/2)
	defer cancel()
	_, _ = r.ask(ctx, nodes[rand.IntN(len(nodes))], peer.Command{Op: peer.OpLocate, Table: table, Spot: spot}) // the retry tells
}

// ask sends a command to one node, and learns from its reply.
func (r *router) ask(ctx context.Context, node region.NodeID, command peer.Command) (peer.Reply, error) {
	service, err := r.service(node)
	if err != nil {
		return peer.Reply{}, err
	}
	reply, err := service.Do(ctx, command)
	r.cluster.directory.Learn(reply.Hints...)
	return reply, err
}

// route calls try with the leader of the region at a spot, again and again while that is ErrUnavailable.
func (r *router) route(ctx context.Context, table *model.Table, spot region.Spot, try func(target) error) error {
	var retry retrier
	for {
		to, err := r.locate(table, spot)
		if err == nil {
			err = try(to)
		}
		if stop, isFinal := err.(final); isFinal { //nolint:errorlint // only try's own result counts, not what it wraps
			return stop.error
		}
		if !refused(err) {
			return err
		}
		if err := r.prepareRetry(ctx, &retry, table, spot, to.node, err); err != nil {
			return err
		}
	}
}

// final marks an error that route must return whatever its code.
type final struct{ error }

func refused(err error) bool { return err != nil && model.CodeOf(err) == model.ErrUnavailable }

// prepareRetry waits and gathers news after a refusal. It returns an error when the request should give up.
func (r *router) prepareRetry(ctx context.Context, retry *retrier, table *model.Table, spot region.Spot, refuser region.NodeID, refusal error) error {
	if r.ctx.Err() != nil {
		return model.ErrUnavailable.Errorf("the node is closed")
	}
	if err := r.cluster.checkMember(); err != nil {
		return err
	}
	if err := retry.pause(ctx, refusal); err != nil {
		return r.explain(table, spot, err)
	}
	r.inquire(ctx, table.ID, spot, refuser)
	if retry.attempts%8 != 2 || table.ID == region.CatalogTable {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, r.cluster.options.ElectionTimeout/4)
	defer cancel()
	return r.checkTable(ctx, table)
}

// walk calls visit once for each region that holds some of keys, in key order, with that region's part of them.
func (r *router) walk(ctx context.Context, table *model.Table, keys model.Range, visit func(target, model.Range) error) error {
	for !keys.Empty() {
		var part model.Range
		err := r.route(ctx, table, region.Spot{Key: keys.Start}, func(to target) error {
			part = keys.Intersect(to.bounds)
			return visit(to, part)
		})
		if err != nil || part.End == "" {
			return err
		}
		keys.Start = part.End
	}
	return nil
}

// spans cuts keys at the boundaries of regions, as far as they are known.
func (r *router) spans(table uint64, keys model.Range) (spans []model.Range) {
	if keys.Single() {
		return []model.Range{keys}
	}
	hints, _ := r.cluster.directory.Table(table)
	for _, hint := range hints {
		if start := hint.Range.Start; start > keys.Start && keys.Contains(start) {
			spans = append(spans, model.Range{Start: keys.Start, End: start})
			keys.Start = start
		}
	}
	return append(spans, keys)
}

// command runs a command on the leader of each region that holds some of its Range, many at a time. It passes their
// replies to take, if that is not nil, one at a time and in no order.
func (r *router) command(ctx context.Context, table *model.Table, command peer.Command, take func(peer.Reply) error) error {
	command.Table = table.ID
	var taking sync.Mutex
	visit := func(to target, part model.Range) error {
		command := command
		command.Range = part
		reply, err := r.ask(ctx, to.node, command)
		if errors.Is(err, model.ErrOutcomeUnknown) && command.Op != peer.OpDeleteRange {
			return model.ErrUnavailable.Errorf("%s", err.Error()) // the others are harmless to repeat
		}
		if err != nil || take == nil {
			return err
		}
		taking.Lock()
		defer taking.Unlock()
		return take(reply)
	}
	walks, failed := errgroup.WithContext(context.WithoutCancel(ctx))
	walks.SetLimit(maxParallelRegions)
	if command.Op == peer.OpCheckpoint {
		walks.SetLimit(1) // a checkpoint is kept only briefly, and its digest takes long
	}
	for _, span := range r.spans(table.ID, command.Range) {
		if failed.Err() == nil {
			walks.Go(func() error { return r.walk(ctx, table, span, visit) })
		}
	}
	return walks.Wait()
}

// gather sends a command to all of some nodes at once, and returns each one's reply and error.
func (r *router) gather(ctx context.Context, nodes []region.NodeID, command peer.Command) ([]peer.Reply, []error) {
	replies, errs := make([]peer.Reply, len(nodes)), make([]error, len(nodes))
	var calls sync.WaitGroup
	for i, node := range nodes {
		calls.Go(func() { replies[i], errs[i] = r.ask(ctx, node, command) })
	}
	calls.Wait()
	return replies, errs
}

// broadcast sends a command to every node that is up, this one included.
func (r *router) broadcast(ctx context.Context, command peer.Command) error {
	_, errs := r.gather(ctx, r.cluster.upNodes(), command)
	return errors.Join(errs...)
}

// survey returns hints that cover a table exactly, fresh from every node that is up.
func (r *router) survey(ctx context.Context, table *model.Table) ([]region.Hint, error) {
	var retry retrier
	for {
		_ = r.broadcast(ctx, peer.Command{Op: peer.OpList, Table: table.ID}) // what matters is checked below
		if hints, whole := r.cluster.directory.Table(table.ID); whole {
			return hints, nil
		}
		refusal := model.ErrUnavailable.Errorf("some region of table %q is on no node that can be reached", table.Name)
		if err := r.prepareRetry(ctx, &retry, table, region.Spot{}, 0, refusal); err != nil {
			return nil, err
		}
	}
}
