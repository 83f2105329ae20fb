package membership

import (
	"context"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// handler is an Endpoint as the network sees it: a peer.Membership.
type handler struct{ endpoint *Endpoint }

func (h handler) Greet(caller region.NodeID) peer.Greeting {
	e := h.endpoint
	id := e.options.Identity.Get()
	greeting := peer.Greeting{
		Node: id.Node, Process: e.joiner.process, Cluster: id.Cluster, Version: id.Version,
		ElectionTimeout: e.options.ElectionTimeout, CallerProgress: e.rollback.heardOf(caller),
	}
	if id.Cluster == "" {
		greeting.Founder = region.NodeID(e.joiner.founder.Load())
	}
	if s := e.started.Load(); s != nil {
		known, _ := e.Roster.Member(caller)
		greeting.Member, greeting.CallerUp, greeting.CallerBoot = s.self, s.peers.Up(caller), known.Boot
	}
	return greeting
}

func (h handler) Admit(ctx context.Context, cluster string, member gossip.Member) (peer.Admission, error) {
	s := h.endpoint.started.Load()
	if s == nil || s.cluster != cluster {
		return peer.Admission{}, model.ErrUnavailable.Errorf("the node is not serving cluster %s", cluster)
	}
	if err := checkAdvertised(ctx, h.endpoint.caller, member); err != nil {
		return peer.Admission{}, err
	}
	return s.admit(ctx, member)
}

func (h handler) Claimed(cluster, caller string) {
	e := h.endpoint
	s, c := e.started.Load(), claim{cluster: cluster, caller: caller}
	switch {
	case s == nil:
		e.joiner.claim.Store(&c)
	case cluster == s.cluster:
	case e.options.Identity.Get().Alone() && !e.joiner.anyPort:
		e.options.Halt(claimedError(s.cluster, c))
	default:
		if _, warned := e.strangers.LoadOrStore(cluster, true); !warned {
			e.options.Logger.Warn("nodes of another cluster take this address for one of theirs; make sure that no client is given both clusters",
				"cluster", s.cluster, "other", cluster, "caller", caller)
		}
	}
}

func (h handler) Beat(to region.NodeID) peer.Beat {
	d, s := h.endpoint.rollback, h.endpoint.started.Load()
	beat := peer.Beat{Progress: d.own.Load(), ReceiverProgress: d.heardOf(to)}
	if s != nil {
		beat.DiskFull, beat.Disk = s.peers.DiskFull(s.self.ID), s.peers.DiskSpace(s.self.ID)
	}
	return beat
}

func (h handler) HearBeat(from region.NodeID, beat peer.Beat) error {
	if s := h.endpoint.started.Load(); s != nil {
		s.peers.SetDiskFull(from, beat.DiskFull)
		s.peers.SetDiskSpace(from, beat.Disk)
	}
	d := h.endpoint.rollback
	d.hear(from, beat.Progress)
	return d.check(beat.ReceiverProgress)
}

func (h handler) RaiseVersion(v version.Cluster) error { return h.endpoint.RaiseVersion(v) }
func (h handler) Halt(cause error)                     { h.endpoint.options.Halt(cause) }
