// Package route takes a request to the leader of each region that it touches, on this node or another.
//
// Where a region is led is only ever a guess, from gossip or from a local replica. A node that is guessed wrongly refuses
// with ErrUnavailable, which promises that it did nothing. The router then pauses, asks another node what it knows, and
// tries again. Say a put for key "k" goes to node B, which handed that region to C a moment ago. B refuses, B's answer to
// OpLocate names C, and the second attempt succeeds. Any other error is final, so a write is applied at most once.
package route

import (
	"context"
	"time"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/retry"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// maxParallelRegions is how many regions one request works on at once.
const maxParallelRegions = 256

// Nodes is what a Router knows of the cluster's nodes.
type Nodes interface {
	// Remote returns the service of another node, or ErrUnavailable if that is down.
	Remote(region.NodeID) (peer.Service, error)
	UpNodes() []region.NodeID
	Majority(voters []region.NodeID) (up int, reached bool)
	// CheckMember returns an error if this node must no longer serve.
	CheckMember() error
}

// Options configure a Router.
type Options struct {
	Self      region.NodeID
	Local     peer.Service
	Nodes     Nodes
	Directory *gossip.Directory
	// Replica returns this node's replica at a key, or nil.
	Replica func(table uint64, seek region.SeekKey) *region.Replica
	// CheckTable returns an error if a table, one of whose regions cannot be found, has been dropped.
	CheckTable      func(context.Context, *model.Table) error
	ElectionTimeout time.Duration
}

// Router is safe for concurrent use.
type Router struct{ options Options }

// New returns a router.
func New(options Options) *Router { return &Router{options} }

// Target is the node that is thought to lead a region.
type Target struct {
	Node    region.NodeID
	Service peer.Service
	Bounds  model.Range // of the region
}

// Final marks an error that the router must return whatever its code, because the attempt did something.
func Final(err error) error { return final{err} }

type final struct{ error }

func (r *Router) service(node region.NodeID) (peer.Service, error) {
	if node == r.options.Self {
		return r.options.Local, nil
	}
	return r.options.Nodes.Remote(node)
}

// Locate guesses from what this node knows. It prefers its own replica, which hears of a new leader first.
func (r *Router) Locate(table *model.Table, seek region.SeekKey) (Target, error) {
	self := r.options.Self
	hint, known := r.options.Directory.Find(table.ID, seek)
	if replica := r.options.Replica(table.ID, seek); replica != nil && !hint.Supersedes(replica.Descriptor()) {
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
		return Target{}, model.ErrUnavailable.Errorf("no node that can be reached holds the region of table %q at key %s",
			table.Name, model.Quote(seek.Key))
	}
	if service, err := r.service(hint.Leader); err == nil {
		return Target{Node: hint.Leader, Service: service, Bounds: hint.Range}, nil
	}
	return Target{}, model.ErrUnavailable.Errorf("region %d of table %q has no leader that can be reached", hint.ID, table.Name)
}

// Inquire asks one node where a key is: the one that just refused it, or else a random one that is likely to know.
func (r *Router) Inquire(ctx context.Context, table uint64, seek region.SeekKey, refuser region.NodeID) {
	nodes := r.options.Nodes.UpNodes()
	if hint, known := r.options.Directory.Find(table, seek); known && task.IntN(ctx, 4) > 0 {
		nodes = hint.Voters()
	}
	if refuser != 0 && task.IntN(ctx, 2) > 0 {
		nodes = []region.NodeID{refuser}
	}
	if len(nodes) == 0 {
		return
	}
	ctx, cancel := task.WithTimeout(ctx, r.options.ElectionTimeout/2)
	defer cancel()
	_, _ = r.Ask(ctx, nodes[task.IntN(ctx, len(nodes))], peer.Command{Op: peer.OpLocate, Table: table, Seek: seek}) // the retry tells
}

// route calls try with the leader of the region at a key, again and again while that is refused.
func (r *Router) route(ctx context.Context, table *model.Table, seek region.SeekKey, try func(Target) error) error {
	var backoff retry.Backoff
	for {
		to, err := r.Locate(table, seek)
		if err == nil {
			err = try(to)
		}
		if stop, isFinal := err.(final); isFinal { //nolint:errorlint // only try's own result counts, not what it wraps
			return stop.error
		}
		if !peer.Refused(err) {
			return err
		}
		if err := r.prepareRetry(ctx, &backoff, table, seek, to.Node, err); err != nil {
			return err
		}
	}
}

// prepareRetry waits and gathers news after a refusal. It returns an error when the request should give up.
func (r *Router) prepareRetry(ctx context.Context, backoff *retry.Backoff, table *model.Table, seek region.SeekKey, refuser region.NodeID, refusal error) error {
	if err := r.options.Nodes.CheckMember(); err != nil {
		return err
	}
	if err := backoff.Pause(ctx, refusal); err != nil {
		return r.explain(table, seek, err)
	}
	r.Inquire(ctx, table.ID, seek, refuser)
	if backoff.Pauses()%8 != 2 || table.ID == region.CatalogTable {
		return nil
	}
	ctx, cancel := task.WithTimeout(ctx, r.options.ElectionTimeout/4)
	defer cancel()
	return r.options.CheckTable(ctx, table)
}

// explain replaces the last refusal of a request with its cause, if that is a lost quorum.
func (r *Router) explain(table *model.Table, seek region.SeekKey, refusal error) error {
	hint, _ := r.options.Directory.Find(table.ID, seek)
	voters := hint.Voters()
	if up, reached := r.options.Nodes.Majority(voters); len(voters) > 0 && !reached && peer.Refused(refusal) {
		return model.ErrUnavailable.Errorf("region %d of table %q has no quorum: %d of its %d replicas can be reached", hint.ID, table.Name, up, len(voters))
	}
	return refusal
}

// Walk calls visit once for each region that holds some of keys, in key order, with that region's part of them.
func (r *Router) Walk(ctx context.Context, table *model.Table, keys model.Range, visit func(Target, model.Range) error) error {
	for !keys.Empty() {
		var part model.Range
		err := r.route(ctx, table, region.SeekKey{Key: keys.Start}, func(to Target) error {
			part = keys.Intersect(to.Bounds)
			return visit(to, part)
		})
		if err != nil || part.End == "" {
			return err
		}
		keys.Start = part.End
	}
	return nil
}

// Known returns the hints that this node has of a table, in key order.
func (r *Router) Known(table uint64) []region.Hint {
	hints, _ := r.options.Directory.Table(table)
	return hints
}

// Spans cuts keys at the boundaries of regions, as far as they are known.
func (r *Router) Spans(table uint64, keys model.Range) (spans []model.Range) {
	if keys.Single() {
		return []model.Range{keys}
	}
	for _, hint := range r.Known(table) {
		if start := hint.Range.Start; start > keys.Start && keys.Contains(start) {
			spans = append(spans, model.Range{Start: keys.Start, End: start})
			keys.Start = start
		}
	}
	return append(spans, keys)
}
