// Package peer carries what nodes ask of each other: Raft's messages, snapshots, and requests for a region's leader.
package peer

import (
	"context"

	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/disk"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// Service is one node's own replicas. A node implements it for itself, and a Link for another node, so that routing does
// not care which it has. A call names a table by id, or in Write and Read by its Address. Its keys
// must all be in one region that the node leads; if not,
// it is ErrUnavailable and has done nothing.
type Service interface {
	// Write fills in a result for each write. See region.Replica.Write.
	Write(ctx context.Context, table uint64, writes []model.Write, results []model.WriteResult)
	// Read takes a Normalized read.
	Read(ctx context.Context, table uint64, read model.Read, yield func(model.Row) error) (model.ReadStats, error)
	// Query runs a region's part of a query.
	Query(ctx context.Context, table uint64, span model.Range, task []byte, send func(part []byte) error) error
	// Watch serves a region's part of a stream of changes. It can be ErrUnavailable at any point; see region.Replica.Watch.
	Watch(ctx context.Context, table uint64, request region.WatchRequest, send func(region.ChangeBatch) error) error
	Do(ctx context.Context, command Command) (Reply, error)
}

// Membership answers for a node's place in its cluster.
type Membership interface {
	Greet(caller region.NodeID) Greeting
	Admit(ctx context.Context, cluster string, member gossip.Member) (Admission, error)
	// Claimed reports a call that was meant for a member of some cluster, and that this node cannot answer as that member.
	Claimed(cluster, callerAddr string)
	// Beat returns what to tell a node. HearBeat takes it there, before any message that was sent after it.
	Beat(to region.NodeID) Beat
	HearBeat(from region.NodeID, beat Beat) error
	// RaiseVersion takes a peer's word that the cluster is at a later version, before anything of that version arrives.
	RaiseVersion(version.Cluster) error
	// Halt stops this node, which the others no longer accept.
	Halt(cause error)
}

// Beat is what a node tells each of its peers several times in an election timeout. See peer.proto.
type Beat struct {
	Progress, ReceiverProgress uint64
	DiskFull                   bool
	Disk                       disk.Space
}

// Removed is the error about a node that has been removed.
func Removed(node region.NodeID) error {
	return model.ErrFailedPrecondition.Errorf("node %s has been removed from the cluster; stop it, and to join again give --data a new directory", node)
}

// Superseded is the error for a process whose node has started again elsewhere, as later.
func Superseded(later gossip.Member) error {
	return model.ErrAlreadyExists.Errorf(
		"another process has started as node %s, at %s, from a copy of this data directory; run only one of the two", later.ID, later.Addr)
}

// Refused reports whether err is a definite refusal: nothing was done, and the call may go elsewhere or be repeated.
func Refused(err error) bool { return err != nil && model.CodeOf(err) == model.ErrUnavailable }
