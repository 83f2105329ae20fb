package model

import (
	"slices"
	"strings"
)

// FamilyUsage is the space that one replica of each region takes for a family.
type FamilyUsage struct {
	Name      string
	DiskBytes int64
	RawBytes  int64 // keys, qualifiers, timestamps and values in the SSTables, before encoding
	Files     int
	Columns   []ColumnUsage // the columns that are stored as chunks, by qualifier

	Layouts     []LayoutChoice // if the family's layout is auto
	Suggestions []Suggestion
}

// Add folds in the usage of other files of the family.
func (u *FamilyUsage) Add(other FamilyUsage) {
	u.DiskBytes += other.DiskBytes
	u.RawBytes += other.RawBytes
	u.Files += other.Files
	u.addAdvice(other)
	for _, column := range other.Columns {
		i, found := slices.BinarySearchFunc(u.Columns, column.Qualifier, func(c ColumnUsage, qualifier string) int {
			return strings.Compare(c.Qualifier, qualifier)
		})
		if !found {
			u.Columns = slices.Insert(u.Columns, i, ColumnUsage{Qualifier: column.Qualifier})
		}
		sum := &u.Columns[i]
		sum.DiskBytes += column.DiskBytes
		sum.RawBytes += column.RawBytes
		sum.Encodings = slices.Compact(slices.Sorted(slices.Values(slices.Concat(sum.Encodings, column.Encodings))))
	}
}

// ColumnUsage is the space that a column's chunks take.
type ColumnUsage struct {
	Qualifier string
	DiskBytes int64
	RawBytes  int64
	Encodings []string // sorted and distinct
}

// Region is where one key range of a table lives.
type Region struct {
	ID       uint64
	Range    Range
	Leader   string   // a Node's ID; empty while there is none
	Replicas []string // the IDs of the voters
	Bytes    int64    // approximate, with the memtable
	State    RegionState
	Load
}

// RegionState says whether a region can serve, as far as the node that was asked can tell.
type RegionState string

// The states of a region.
const (
	RegionHealthy         RegionState = "healthy"
	RegionUnderReplicated RegionState = "under_replicated" // it serves, but fewer of its voters are up than the cluster wants
	RegionUnavailable     RegionState = "unavailable"      // no majority of its voters is up
)

// Load is a region's requests over the last five to ten seconds, estimated from a sample.
type Load struct {
	Reads   float64  // a second; each key of a get counts as one, and so does each scan or query
	Writes  float64  // rows a second
	HotKeys []HotKey // up to five that stand out, the hottest first
}

// Rate returns the reads and writes a second.
func (l *Load) Rate() float64 { return l.Reads + l.Writes }

// HotKey is a row with its reads and writes a second.
type HotKey struct {
	Key  string
	Rate float64
}

// NodeState is what the cluster knows of a node's health.
type NodeState string

// The states of a node.
const (
	NodeAlive    NodeState = "alive"
	NodeDiskFull NodeState = "disk_full" // it serves requests, but leads no region that another node can
	NodeDraining NodeState = "draining"
	NodeDead     NodeState = "dead"
)

// Node is one member of a cluster.
type Node struct {
	ID      string
	HTTP    string
	GRPC    string
	Gossip  string
	Zone    string // empty if it was given none
	State   NodeState
	Regions int // replicas that it holds
	Leaders int // regions that it leads
	Bytes   int64
	Version int    // the newest Cluster.Version that it supports
	Cluster string // the ID of its cluster
}
