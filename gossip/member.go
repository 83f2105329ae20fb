package gossip

import (
	"time"

	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
	"github.com/tartandb/tartan/wire/peerpb"
)

// Member is one start of a node.
type Member struct {
	ID   region.NodeID `json:"id"`
	Boot uint64        `json:"boot"` // rises at each start, so that a new address replaces the old
	Addr string        `json:"addr"` // the gossip port
	HTTP string        `json:"http"`
	GRPC string        `json:"grpc"`
	Zone string        `json:"zone,omitempty"`
	// Version is the newest cluster version that its binary supports. A start of the first release has none.
	Version version.Cluster `json:"version,omitempty"`
	// Flags are the settings that it would give a cluster that has none yet.
	Flags model.ClusterSettings `json:"flags,omitzero"`
}

// Supports returns the newest cluster version at which the node can run.
func (m Member) Supports() version.Cluster { return max(m.Version, version.V1) }

// Message returns the member as it travels.
func (m Member) Message() *peerpb.Member {
	return &peerpb.Member{
		Id: uint64(m.ID), Boot: m.Boot, Addr: m.Addr, Http: m.HTTP, Grpc: m.GRPC, Zone: m.Zone, Version: uint32(m.Version),
		Replicas: int64(m.Flags.Replicas), DeadAfterNanos: int64(m.Flags.DeadAfter),
	}
}

// MemberOf undoes Message. A nil message is the zero Member.
func MemberOf(m *peerpb.Member) Member {
	return Member{
		ID: region.NodeID(m.GetId()), Boot: m.GetBoot(), Addr: m.GetAddr(), HTTP: m.GetHttp(), GRPC: m.GetGrpc(), Zone: m.GetZone(),
		Version: version.Cluster(m.GetVersion()),
		Flags:   model.ClusterSettings{Replicas: int(m.GetReplicas()), DeadAfter: time.Duration(m.GetDeadAfterNanos())},
	}
}
