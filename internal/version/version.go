// Package version numbers what the nodes of a cluster send to each other and store.
//
// A cluster has one version, kept in its catalog. It never falls, and it rises only when every member supports the next
// one. Code that would write a new log command, peer call or file format first asks the node's Gate, so that nodes can be
// upgraded one at a time. Readers need no gate: a binary reads everything in the Range that it supports.
package version

import (
	"fmt"
	"sync/atomic"
)

// Cluster is the version of a cluster.
type Cluster uint32

// The versions. A release that adds a command or a format adds one here, and moves Newest.
const (
	// V1 has version 1 of the log, the manifest and the SSTable, and the log commands that came with them.
	V1 Cluster = 1
	// V2 adds version 2 of those formats, and the log commands that came with it.
	V2 Cluster = 2

	Oldest = V1
	Newest = V2
)

// Range is the versions that a binary can run at, both ends included.
type Range struct{ Oldest, Newest Cluster }

// Supported returns the range of this binary.
func Supported() Range { return Range{Oldest: Oldest, Newest: Newest} }

// Contains reports whether a binary with this range can run in a cluster at version v.
func (r Range) Contains(v Cluster) bool { return r.Oldest <= v && v <= r.Newest }

func (r Range) String() string { return fmt.Sprintf("%d to %d", r.Oldest, r.Newest) }

// Gate holds the cluster's version as one node knows it, which may be behind the catalog's but never ahead. The zero
// Gate is at Oldest. A nil Gate, as storage has when it runs outside a node, is at Newest.
type Gate struct{ current atomic.Uint32 }

// NewGate returns a gate at version v.
func NewGate(v Cluster) *Gate {
	g := &Gate{}
	g.Raise(v)
	return g
}

// Current returns the version.
func (g *Gate) Current() Cluster {
	if g == nil {
		return Newest
	}
	return max(Cluster(g.current.Load()), Oldest)
}

// Allows reports whether every member can read what version v introduced. Once true, it stays true.
func (g *Gate) Allows(v Cluster) bool { return g.Current() >= v }

// Raise moves the gate to v, unless it is already there or further.
func (g *Gate) Raise(v Cluster) {
	for {
		old := g.current.Load()
		if old >= uint32(v) || g.current.CompareAndSwap(old, uint32(v)) {
			return
		}
	}
}
