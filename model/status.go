package model

// FamilyUsage is the space that one replica of each region takes for a family.
type FamilyUsage struct {
	Name      string
	DiskBytes int64
	RawBytes  int64 // keys, qualifiers, timestamps and values in the SSTables, before encoding
	Files     int
	Columns   []ColumnUsage // the columns that are stored as chunks, by qualifier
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
}

// NodeState is what the cluster knows of a node's health.
type NodeState string

// The states of a node.
const (
	NodeAlive    NodeState = "alive"
	NodeDraining NodeState = "draining"
	NodeDead     NodeState = "dead"
)

// Node is one member of a cluster.
type Node struct {
	ID      string
	HTTP    string
	GRPC    string
	Gossip  string
	State   NodeState
	Regions int // replicas that it holds
	Leaders int // regions that it leads
	Bytes   int64
}
