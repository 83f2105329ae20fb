package membership

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// EndpointOptions configure an Endpoint. See node.Options.
type EndpointOptions struct {
	Identity *IdentityStore

	Gossip, Advertise  string // Gossip is empty for a node on its own
	HTTPAddr, GRPCAddr string
	Zone               string
	Join               []string
	BootstrapExpect    int
	Secret             []byte
	Flags              model.ClusterSettings

	ElectionTimeout time.Duration
	Dial            peer.Dialer
	Now             func() time.Time
	Logger          *slog.Logger
	// Halt stops the node. It must not block.
	Halt func(error)
}

// Endpoint is a node's presence among the others: its gossip port, its links, and its gossip.
type Endpoint struct {
	Roster    *gossip.Roster
	Directory *gossip.Directory
	Network   *peer.Network

	options  EndpointOptions
	caller   peer.Caller
	rollback *rollbackDetector
	joiner   *joiner

	port        *gossip.Port
	stopServing func()
	started     atomic.Pointer[started]
	gossip      atomic.Pointer[gossip.Gossip]
	strangers   sync.Map // the other clusters that have been warned of
}

// Admit enters a node that asks to join in the catalog. See View.Admit.
type Admit func(context.Context, gossip.Member) (peer.Admission, error)

// started is what an Endpoint has once it is in a cluster.
type started struct {
	self    gossip.Member
	cluster string
	peers   *region.Peers
	admit   Admit
}

// NewEndpoint returns an endpoint that does not listen yet.
func NewEndpoint(o EndpointOptions) (*Endpoint, error) {
	keys, err := peer.DeriveKeys(o.Secret)
	if err != nil {
		return nil, err
	}
	self := o.Identity.Get().Node
	e := &Endpoint{
		options: o, Directory: gossip.NewDirectory(), caller: peer.Caller{Self: self, Keys: keys, Dial: o.Dial},
		rollback: newRollbackDetector(o.Identity, o.Logger),
	}
	e.Roster = gossip.NewRoster(e.memberChanged)
	e.Network = peer.NewNetwork(peer.Options{
		Caller: e.caller, Roster: e.Roster, Membership: handler{e}, Version: o.Identity.Gate(),
		Beat: o.ElectionTimeout / 10, Now: o.Now, Logger: o.Logger,
	})
	e.rollback.network = e.Network
	return e, nil
}

// Transport returns what the node's Host must send through.
func (e *Endpoint) Transport() region.Transport { return e.rollback }

// Deriving is for the node's Host to call. See region.Options.
func (e *Endpoint) Deriving(source uint64, derived *region.Descriptor) error {
	return e.rollback.deriving(source, derived)
}

// Addr returns the address at which other nodes reach this one, or "" without gossip. Call it after Start.
func (e *Endpoint) Addr() string { return e.started.Load().self.Addr }

// Announce spreads news of a region that this node leads.
func (e *Endpoint) Announce(hint region.Hint) {
	e.Directory.Learn(hint)
	if g := e.gossip.Load(); g != nil {
		g.Announce(hint)
	}
}

// Start founds, joins or returns to a cluster. It then starts host, and lets the other nodes reach that and service.
func (e *Endpoint) Start(ctx context.Context, host *region.Host, service peer.Service, admit Admit) error {
	o, identity := &e.options, e.options.Identity
	e.rollback.deliver = host.Receive
	e.rollback.replicas = func() (all []replica) {
		for _, r := range host.Replicas() {
			all = append(all, r)
		}
		return all
	}
	id := identity.Get()
	// The clock makes a directory that was restored from a snapshot start later than its peers remember.
	self := gossip.Member{
		ID: id.Node, Boot: max(id.Boot+1, uint64(max(o.Now().UnixMilli(), 0))), HTTP: o.HTTPAddr, GRPC: o.GRPCAddr,
		Zone: o.Zone, Version: identity.supports.Newest, Flags: o.Flags,
	}
	if o.Gossip == "" && !id.Alone() {
		return model.ErrFailedPrecondition.Errorf("this data directory belongs to a member of a cluster, so it opens only with `tartan serve --gossip`")
	}
	e.rollback.report()
	var met []gossip.Member
	if o.Gossip != "" {
		if err := e.findCluster(ctx, self); err != nil {
			return err
		}
		self, met = e.joiner.self, e.joiner.met
	}
	err := identity.Update(func(id *Identity) {
		if id.Cluster == "" {
			id.Cluster, id.Founding = newClusterID(), true
		}
		if id.Boot, id.Addr = self.Boot, self.Addr; id.Alone() && len(met) == 0 {
			id.Version = self.Version
		}
	})
	if err != nil {
		return err
	}
	host.Start()
	if err := e.awaitReplay(ctx); err != nil {
		return err
	}
	id = identity.Get()
	e.Network.Attach(peer.Attachment{Cluster: id.Cluster, Self: self, Host: host, Receive: e.rollback.receive, Service: service})
	e.Roster.Learn(self)
	e.started.Store(&started{self: self, cluster: id.Cluster, peers: host.Peers(), admit: admit})
	e.Roster.Remove(id.Removed...)
	e.Roster.Learn(slices.Concat(met, id.Members)...)
	if o.Gossip == "" {
		return nil
	}
	g, err := gossip.Start(gossip.Options{
		Port: e.port, Self: self, Cluster: id.Cluster, Key: e.caller.Keys.Gossip, Roster: e.Roster, Directory: e.Directory,
		Seeds: e.joiner.otherSeeds(), Logger: o.Logger,
	})
	e.gossip.Store(g)
	return err
}

// awaitReplay keeps a node from serving until it is known that no outdated replica would. It does not wait for ever on one
// that is damaged, since RecordProgress goes on checking.
func (e *Endpoint) awaitReplay(ctx context.Context) error {
	ctx, cancel := task.WithTimeout(ctx, joinPatience)
	defer cancel()
	for {
		if undecided, err := e.rollback.checkSoleVoters(); !undecided || task.Sleep(ctx, e.options.ElectionTimeout/50) != nil {
			return err
		}
	}
}

func (e *Endpoint) findCluster(ctx context.Context, self gossip.Member) error {
	o := &e.options
	bind, err := e.listen()
	if err != nil {
		return err
	}
	self.Addr = cmp.Or(o.Advertise, e.port.Addr().String())
	if (bind.IP == nil || bind.IP.IsUnspecified()) && o.Advertise == "" {
		ip := sourceIP(o.Join)
		if ip == nil {
			return model.ErrInvalid.Errorf("gossip address %s does not say where other nodes reach this one; give --advertise", o.Gossip)
		}
		self.Addr = (&net.TCPAddr{IP: ip, Port: e.port.Addr().(*net.TCPAddr).Port}).String()
	}
	e.joiner = &joiner{
		identity: o.Identity, caller: e.caller, logger: o.Logger, timeout: o.ElectionTimeout, self: self, process: rand.Uint64(),
		seeds: o.Join, expect: o.BootstrapExpect, anyPort: bind.Port == 0, checkProgress: e.rollback.check,
		ownAddr: func(addr string) bool { return addr == self.Addr || addr == o.Gossip },
	}
	e.stopServing = e.Network.Serve(e.port)
	return e.joiner.run(ctx)
}

func (e *Endpoint) listen() (*net.TCPAddr, error) {
	o := &e.options
	bind, err := net.ResolveTCPAddr("tcp", o.Gossip)
	if err != nil {
		return nil, model.ErrInvalid.Errorf("gossip address: %w", err)
	}
	if !bind.IP.IsLoopback() && len(o.Secret) == 0 {
		return nil, model.ErrInvalid.Errorf("gossip address %s is not loopback, so the cluster needs a secret (--secret-file)", o.Gossip)
	}
	if host, _, _ := net.SplitHostPort(o.Gossip); bind.IP.IsLoopback() && net.ParseIP(host) == nil && host != "localhost" {
		o.Logger.Warn("the gossip address is a loopback address on this machine, so no other machine can reach it; "+
			"bind 0.0.0.0 and give the name to --advertise", "gossip", o.Gossip, "resolved", bind.String())
	}
	e.port, err = gossip.Listen(bind.String())
	return bind, err
}

// sourceIP returns the address from which this machine reaches the seeds, or nil. One of them may be this machine under a
// name that means loopback here, so any other answer is preferred.
func sourceIP(seeds []string) (ip net.IP) {
	for _, seed := range seeds {
		if conn, err := net.Dial("udp", seed); err == nil { // it sends nothing
			if ip == nil || ip.IsLoopback() {
				ip = conn.LocalAddr().(*net.UDPAddr).IP
			}
			_ = conn.Close()
		}
	}
	return ip
}

// AwaitPeers gives the other first nodes of a cluster time to join, so that the first table has all its replicas.
func (e *Endpoint) AwaitPeers(ctx context.Context, view *View) {
	ctx, cancel := task.WithTimeout(ctx, joinPatience)
	defer cancel()
	for len(view.Members()) < e.options.BootstrapExpect && task.Sleep(ctx, e.options.ElectionTimeout/50) == nil {
	}
}

// RecordProgress is a chore for every election timeout. It takes the bytes of log that the Host has written.
func (e *Endpoint) RecordProgress(logBytes int64) error {
	if _, err := e.rollback.checkSoleVoters(); err != nil {
		e.options.Halt(err)
		return nil
	}
	return e.rollback.record(logBytes)
}

// RaiseVersion stores news of the cluster's version. It stops a node that is too old for it.
func (e *Endpoint) RaiseVersion(v version.Cluster) error {
	identity := e.options.Identity
	if identity.Gate().Allows(v) {
		return nil
	}
	if err := identity.CheckVersion(v); err != nil {
		e.options.Halt(err)
		return err
	}
	return identity.Update(func(id *Identity) {
		if v > id.Version {
			e.options.Logger.Info("the cluster's version has risen", "version", v)
			id.Version = v
		}
	})
}

// memberChanged connects to a node and remembers it, so that a restart needs no address to join.
func (e *Endpoint) memberChanged(member gossip.Member) {
	o, s := &e.options, e.started.Load()
	if s == nil {
		return
	}
	var err error
	stored := o.Identity.Get()
	switch removed := e.Roster.Removed(member.ID); {
	case removed:
		if e.Network.Disconnect(member.ID); member.ID == s.self.ID {
			o.Logger.Error(peer.Removed(member.ID).Error())
		}
		if slices.Contains(stored.Removed, member.ID) {
			return
		}
	case member.ID == s.self.ID:
		o.Halt(peer.Superseded(member))
		return
	default:
		if err = e.Network.Connect(member); err == nil && slices.Contains(stored.Members, member) {
			return
		}
		o.Logger.Info("a node has started", "node", member.ID, "gossip", member.Addr)
	}
	// The roster may not have been told yet of all that is stored, so this adds to it and does not replace it.
	err = errors.Join(err, o.Identity.Update(func(id *Identity) { id.note(member, e.Roster.Removed(member.ID)) }))
	if err != nil && !errors.Is(err, errClosed) {
		o.Logger.Error("cannot take note of a node", "node", member.ID, "error", err)
	}
}

// Close ends all calls and gossip. The identity is not updated after it.
func (e *Endpoint) Close() (err error) {
	e.options.Identity.Close()
	if g := e.gossip.Load(); g != nil {
		err = g.Close()
	}
	e.Network.Close()
	if e.stopServing != nil {
		e.stopServing()
	}
	if e.port != nil {
		err = errors.Join(err, e.port.Close())
	}
	return err
}
