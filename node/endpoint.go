package node

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// joinPatience lets the nodes of a new cluster be started in any order.
const joinPatience = 20 * time.Second

// endpoint is a node's gossip port and its connections to the other nodes.
type endpoint struct {
	options   *Options
	dir       *dataDir
	self      region.NodeID
	addr      string // advertised
	keys      peer.Keys
	roster    *gossip.Roster
	directory *gossip.Directory
	network   *peer.Network

	port        *gossip.Port
	gossip      atomic.Pointer[gossip.Gossip]
	stopServing func()

	mu     sync.Mutex
	closed bool
}

func newEndpoint(options *Options, dir *dataDir) (*endpoint, error) {
	keys, err := peer.DeriveKeys(options.Secret)
	if err != nil {
		return nil, err
	}
	c := &endpoint{options: options, dir: dir, self: dir.identity.Node, keys: keys, directory: gossip.NewDirectory()}
	c.roster = gossip.NewRoster(c.memberChanged)
	c.network = peer.NewNetwork(peer.Options{
		Self: c.self, Roster: c.roster, Keys: keys, Dial: options.Dial, Beat: options.ElectionTimeout / 10, Now: options.Now, Logger: options.Logger,
	})
	return c, nil
}

// foundOrJoin founds a cluster, or learns the id of the one to join, and refuses to mix two.
func (c *endpoint) foundOrJoin() error {
	identity := &c.dir.identity
	if c.options.Gossip == "" && (len(c.dir.members) > 0 || identity.Joined) {
		return model.ErrFailedPrecondition.Errorf(
			"data directory %s belongs to a member of a cluster, so it opens only with `tartan serve --gossip`", c.dir.path)
	}
	if c.options.Gossip != "" {
		if err := c.listen(); err != nil {
			return err
		}
	}
	if seeds := c.seeds(); len(seeds) > 0 {
		// A member starts even if the nodes that it once joined are down.
		switch found, err := c.askSeeds(seeds, identity.Joined || len(c.dir.members) > 0); {
		case err != nil:
			return err
		case identity.Cluster == "":
			identity.Cluster, identity.Joined = found, true
		case found != "" && found != identity.Cluster:
			return model.ErrFailedPrecondition.Errorf(
				"data directory %s belongs to cluster %s, not to cluster %s at %s; a node joins with an empty directory",
				c.dir.path, identity.Cluster, found, strings.Join(seeds, ","))
		}
	}
	if identity.Cluster == "" {
		identity.Cluster, identity.Founding = newClusterID(), true
	}
	identity.Boot++
	return saveValue(c.dir.store, identityValue, *identity)
}

func (c *endpoint) listen() (err error) {
	bind, err := net.ResolveTCPAddr("tcp", c.options.Gossip)
	if err != nil {
		return model.ErrInvalid.Errorf("gossip address: %w", err)
	}
	if !bind.IP.IsLoopback() && len(c.options.Secret) == 0 {
		return model.ErrInvalid.Errorf("gossip address %s is not loopback, so the cluster needs a secret (--secret-file)", c.options.Gossip)
	}
	if (bind.IP == nil || bind.IP.IsUnspecified()) && c.options.Advertise == "" {
		return model.ErrInvalid.Errorf("gossip address %s does not say where other nodes reach this one; give --advertise", c.options.Gossip)
	}
	if c.port, err = gossip.Listen(bind.String()); err != nil {
		return err
	}
	c.addr = cmp.Or(c.options.Advertise, c.port.Addr().String())
	return nil
}

func (c *endpoint) seeds() []string {
	return slices.DeleteFunc(slices.Clone(c.options.Join), func(addr string) bool { return addr == c.addr || addr == c.options.Gossip })
}

// askSeeds returns the cluster of the first seed to answer. When optional, it tries each once and may return "".
func (c *endpoint) askSeeds(seeds []string, optional bool) (string, error) {
	rebuffs := map[string]int{}
	for deadline := time.Now().Add(joinPatience); ; time.Sleep(c.options.ElectionTimeout / 10) {
		var failure error
		for _, addr := range seeds {
			ctx, cancel := context.WithTimeout(context.Background(), c.options.ElectionTimeout)
			found, err := peer.Hello(ctx, addr, c.keys, c.options.Dial)
			cancel()
			if err == nil {
				return found, nil
			}
			if failure = err; errors.Is(err, model.ErrUnauthenticated) {
				// A seed that is shutting down also breaks off a connection, but not several.
				if rebuffs[addr]++; rebuffs[addr] == 3 {
					return "", err
				}
			}
		}
		if optional {
			c.options.Logger.Warn("no address to join answers; calling the nodes known from before", "error", failure)
			return "", nil
		}
		if time.Now().After(deadline) {
			return "", model.ErrUnavailable.Errorf("cannot join %s: %w", strings.Join(seeds, ","), failure)
		}
	}
}

func (c *endpoint) start(host *region.Host, service peer.Service) error {
	identity, o := &c.dir.identity, c.options
	c.network.Attach(identity.Cluster, host.Peers())
	self := gossip.Member{ID: c.self, Boot: identity.Boot, Addr: c.addr, HTTP: o.HTTPAddr, GRPC: o.GRPCAddr}
	c.roster.Learn(append([]gossip.Member{self}, c.dir.members...)...)
	if c.port == nil {
		return nil
	}
	c.stopServing = c.network.Serve(c.port, host, service)
	started, err := gossip.Start(gossip.Options{
		Port: c.port, Self: self, Cluster: identity.Cluster, Key: c.keys.Gossip, Roster: c.roster, Directory: c.directory,
		Wanted: func(node region.NodeID) bool { return !c.roster.Removed(node) }, Logger: o.Logger,
	})
	if err != nil {
		return err
	}
	c.gossip.Store(started)
	for _, addr := range c.seeds() {
		if err = started.Join(addr); err == nil {
			break
		}
	}
	if err != nil && len(c.dir.members) == 0 {
		return model.ErrUnavailable.Errorf("cannot join: %w", err)
	}
	return nil
}

// memberChanged connects to a node and remembers it, so that a restart needs no address to join.
func (c *endpoint) memberChanged(member gossip.Member) {
	var err error
	switch removed := c.roster.Removed(member.ID); {
	case removed && member.ID == c.self:
		c.options.Logger.Error(peer.Removed(c.self).Error())
	case removed:
		c.network.Disconnect(member.ID)
		err = c.saveMembers()
	case member.ID != c.self:
		err = c.network.Connect(member.ID, member.Boot, member.Addr)
		if !slices.Contains(c.dir.members, member) {
			c.options.Logger.Info("a node has started", "node", member.ID, "gossip", member.Addr)
			err = errors.Join(err, c.saveMembers())
		}
	}
	if err != nil {
		c.options.Logger.Error("cannot take note of a node", "node", member.ID, "error", err)
	}
}

func (c *endpoint) saveMembers() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil
	}
	return saveValue(c.dir.store, membersValue, slices.DeleteFunc(c.roster.Members(), func(m gossip.Member) bool { return m.ID == c.self }))
}

func (c *endpoint) announce(hint region.Hint) {
	c.directory.Learn(hint)
	if g := c.gossip.Load(); g != nil {
		g.Announce(hint)
	}
}

func (c *endpoint) close() (err error) {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	if g := c.gossip.Load(); g != nil {
		err = g.Close()
	}
	c.network.Close()
	if c.stopServing != nil {
		c.stopServing()
	}
	if c.port != nil {
		err = errors.Join(err, c.port.Close())
	}
	return err
}
