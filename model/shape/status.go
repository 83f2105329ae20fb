package shape

import (
	"math"
	"time"

	"github.com/tartandb/tartan/model"
)

// Usage is the space that a table's families take.
type Usage struct {
	Families map[string]FamilyUsage `json:"families"`
}

// FamilyUsage is a model.FamilyUsage.
type FamilyUsage struct {
	DiskBytes int64         `json:"disk_bytes"`
	RawBytes  int64         `json:"raw_bytes"`
	Files     int           `json:"files"`
	Columns   []ColumnUsage `json:"columns"`
}

// ColumnUsage is a model.ColumnUsage.
type ColumnUsage struct {
	Name      Bytes    `json:"name"`
	DiskBytes int64    `json:"disk_bytes"`
	RawBytes  int64    `json:"raw_bytes"`
	Encodings []string `json:"encodings"`
}

// NewUsage describes the usage of a table.
func NewUsage(families []model.FamilyUsage, encoding Encoding) Usage {
	usage := Usage{Families: map[string]FamilyUsage{}}
	for _, family := range families {
		columns := convert(family.Columns, func(c model.ColumnUsage) ColumnUsage {
			return ColumnUsage{encoding.Bytes(c.Qualifier), c.DiskBytes, c.RawBytes, c.Encodings}
		})
		usage.Families[family.Name] = FamilyUsage{family.DiskBytes, family.RawBytes, family.Files, columns}
	}
	return usage
}

// Regions is a table's regions in key order.
type Regions struct {
	Regions []Region `json:"regions"`
}

// Region is a model.Region.
type Region struct {
	ID       uint64   `json:"id"`
	Start    Bytes    `json:"start"`
	End      Bytes    `json:"end"`
	Leader   string   `json:"leader"`
	Replicas []string `json:"replicas"`
	Bytes    int64    `json:"bytes"`

	State   model.RegionState `json:"state"`
	Reads   float64           `json:"reads_per_second"`
	Writes  float64           `json:"writes_per_second"`
	HotKeys []HotKey          `json:"hot_keys"`
}

// HotKey is a model.HotKey.
type HotKey struct {
	Key  Bytes   `json:"key"`
	Rate float64 `json:"per_second"`
}

func roundRate(rate float64) float64 { return math.Round(10*rate) / 10 }

// NewRegions describes a table's regions.
func NewRegions(regions []model.Region, encoding Encoding) Regions {
	return Regions{convert(regions, func(r model.Region) Region {
		return Region{
			ID: r.ID, Start: encoding.Bytes(r.Range.Start), End: encoding.Bytes(r.Range.End), Leader: r.Leader,
			Replicas: append([]string{}, r.Replicas...), Bytes: r.Bytes, State: r.State, Reads: roundRate(r.Reads), Writes: roundRate(r.Writes),
			HotKeys: convert(r.HotKeys, func(k model.HotKey) HotKey { return HotKey{encoding.Bytes(k.Key), roundRate(k.Rate)} }),
		}
	})}
}

// Cluster is the nodes of a cluster.
type Cluster struct {
	Nodes []Node `json:"nodes"`
}

// Node is a model.Node.
type Node struct {
	ID      string          `json:"id"`
	HTTP    string          `json:"http"`
	GRPC    string          `json:"grpc"`
	Gossip  string          `json:"gossip,omitempty"`
	Zone    string          `json:"zone"`
	State   model.NodeState `json:"state"`
	Regions int             `json:"regions"`
	Leaders int             `json:"leaders"`
	Bytes   int64           `json:"bytes"`
	Version int             `json:"version"`
	Cluster string          `json:"cluster"`
}

// NewCluster describes a cluster.
func NewCluster(nodes []model.Node) Cluster {
	return Cluster{convert(nodes, func(n model.Node) Node { return Node(n) })}
}

// ClusterSettings is a model.ClusterSettings. A setting that is absent is left as it is.
type ClusterSettings struct {
	Replicas  *int      `json:"replicas"`
	DeadAfter *Duration `json:"dead_after"`
}

// Model refuses a zero, which the model would take for a setting that is not given.
func (s ClusterSettings) Model() (settings model.ClusterSettings, _ error) {
	if s.Replicas != nil {
		settings.Replicas = *s.Replicas
	}
	if s.DeadAfter != nil {
		settings.DeadAfter = time.Duration(*s.DeadAfter)
	}
	if (s.Replicas != nil && settings.Replicas == 0) || (s.DeadAfter != nil && settings.DeadAfter == 0) {
		return settings, model.ErrInvalid.Errorf("a setting of the cluster cannot be zero")
	}
	return settings, settings.Validate()
}

// ClusterDescription is a model.Cluster.
type ClusterDescription struct {
	ID      string `json:"id"`
	Version int    `json:"version"`
	ClusterSettings
}

// NewClusterDescription describes what the nodes of a cluster share.
func NewClusterDescription(c model.Cluster) ClusterDescription {
	return ClusterDescription{c.ID, c.Version, ClusterSettings{&c.Replicas, new(Duration(c.DeadAfter))}}
}
