package model

import "time"

// The settings of a cluster that was told nothing.
const (
	DefaultReplicas  = 3
	DefaultDeadAfter = 5 * time.Minute
)

// ClusterSettings are the same on every node, because the catalog stores them. A zero field is one that is not given.
type ClusterSettings struct {
	Replicas  int           `json:"replicas,omitempty"`   // copies of each region, once there are that many nodes
	DeadAfter time.Duration `json:"dead_after,omitempty"` // how long a node is down before its replicas are rebuilt elsewhere
}

// Validate checks the fields that are given.
func (s ClusterSettings) Validate() error {
	switch {
	case s.Replicas < 0 || (s.Replicas > 0 && s.Replicas%2 == 0):
		return ErrInvalid.Errorf("replicas is %d; it must be odd, such as 1, 3 or 5", s.Replicas)
	case s.DeadAfter < 0:
		return ErrInvalid.Errorf("dead-after is %s; it must be positive", s.DeadAfter)
	}
	return nil
}

// Cluster is what all the nodes of a cluster share.
type Cluster struct {
	ID string
	// Version decides which formats and commands the nodes use. It rises when every member supports the next one.
	Version int
	ClusterSettings
}
