package node

import "github.com/tartandb/tartan/region"

// RegionHost returns the host of this node's replicas.
func (n *Node) RegionHost() *region.Host { return n.host }

// Hears reports whether this node has lately had a beat, and so the time, from another.
func (n *Node) Hears(other *Node) bool { return n.host.Peers().Up(other.members.Self()) }
