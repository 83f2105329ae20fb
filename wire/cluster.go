package wire

import (
	"time"

	"github.com/tartandb/tartan/model"
)

// ClusterHeader is the metadata in which a client may name the cluster that it means. A node of another refuses the call.
const ClusterHeader = "tartan-cluster"

// FromCluster returns a cluster's message.
func FromCluster(c model.Cluster) *Cluster {
	return &Cluster{Id: c.ID, Version: int64(c.Version), Settings: FromClusterSettings(c.ClusterSettings)}
}

// Model undoes FromCluster. A nil message is the zero Cluster.
func (c *Cluster) Model() model.Cluster {
	return model.Cluster{ID: c.GetId(), Version: int(c.GetVersion()), ClusterSettings: c.GetSettings().Model()}
}

// FromClusterSettings returns the message for a cluster's settings.
func FromClusterSettings(s model.ClusterSettings) *ClusterSettings {
	return &ClusterSettings{Replicas: int64(s.Replicas), DeadAfterNanos: int64(s.DeadAfter)}
}

// Model undoes FromClusterSettings.
func (s *ClusterSettings) Model() model.ClusterSettings {
	return model.ClusterSettings{Replicas: int(s.GetReplicas()), DeadAfter: time.Duration(s.GetDeadAfterNanos())}
}
