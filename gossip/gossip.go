// Package gossip spreads which nodes exist and which regions they hold, on hashicorp/memberlist. All that it carries is
// a hint: a region's Raft group is the authority, so lost gossip costs time and never correctness.
package gossip

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

const (
	exchangeInterval = 10 * time.Second // between exchanges of everything with a random node
	rejoinInterval   = time.Second
)

// Options configure a Gossip.
type Options struct {
	Port      *Port
	Self      Member
	Cluster   string // nodes of another cluster are not heard
	Key       []byte // 32 bytes that encrypt all gossip, or nil
	Roster    *Roster
	Directory *Directory
	// Wanted reports whether a node that has gone silent is worth calling again.
	Wanted func(region.NodeID) bool
	Logger *slog.Logger
}

// Gossip keeps a Roster and a Directory in step with those of the other nodes.
type Gossip struct {
	options Options
	list    *memberlist.Memberlist
	started chan struct{} // closed once list is set; its callbacks begin before that
	stop    context.CancelFunc

	mu       sync.Mutex
	outboxes map[string]*outbox // by memberlist name
}

// Start begins to gossip, and to call on the nodes that the roster already has.
func Start(options Options) (*Gossip, error) {
	advertised, err := net.ResolveTCPAddr("tcp", options.Self.Addr)
	if err != nil {
		return nil, fmt.Errorf("advertised gossip address: %w", err)
	}
	meta, err := json.Marshal(options.Self)
	if err != nil || len(meta) > memberlist.MetaMaxSize {
		return nil, model.ErrInvalid.Errorf("this node's addresses are too long to gossip: %s", meta)
	}
	g := &Gossip{options: options, started: make(chan struct{}), outboxes: map[string]*outbox{}}
	config := memberlist.DefaultLANConfig()
	config.Name = name(options.Self)
	config.Transport = transport{Port: options.Port, advertised: advertised}
	config.Label = options.Cluster
	config.SecretKey = options.Key
	config.PushPullInterval = exchangeInterval
	config.TCPTimeout = 3 * time.Second
	config.Logger = slog.NewLogLogger(options.Logger.Handler(), slog.LevelDebug)
	config.Delegate, config.Events = delegate{g, meta}, delegate{g, meta}
	if g.list, err = memberlist.Create(config); err != nil {
		return nil, err
	}
	close(g.started)
	var ctx context.Context
	ctx, g.stop = context.WithCancel(context.Background())
	go g.runRejoins(ctx) // not waited for: a call to a silent host lasts until its timeout
	return g, nil
}

// name differs at each start, because memberlist will not hear a known name from a new address.
func name(member Member) string { return fmt.Sprintf("%s.%d", member.ID, member.Boot) }

// Join exchanges everything with the node at an address.
func (g *Gossip) Join(addr string) error {
	_, err := g.list.Join([]string{addr})
	return err
}

// Close stops gossiping.
func (g *Gossip) Close() error {
	g.stop()
	return g.list.Shutdown()
}

// runRejoins calls on nodes that memberlist does not have. It does not do so itself after a restart or a long partition.
func (g *Gossip) runRejoins(ctx context.Context) {
	for {
		absent := slices.DeleteFunc(g.options.Roster.Members(), func(m Member) bool {
			g.mu.Lock()
			live := g.outboxes[name(m)] != nil
			g.mu.Unlock()
			return live || m.ID == g.options.Self.ID || !g.options.Wanted(m.ID)
		})
		var calls sync.WaitGroup
		for _, i := range rand.Perm(len(absent))[:min(len(absent), 8)] {
			calls.Go(func() { _ = g.Join(absent[i].Addr) }) // most are simply down
		}
		calls.Wait()
		select {
		case <-ctx.Done():
			return
		case <-time.After(rejoinInterval):
		}
	}
}

// news is the body of both an announcement and an exchange.
type news struct {
	Members []Member
	Hints   []region.Hint
}

func encode(n news) []byte {
	var buffer bytes.Buffer
	if err := gob.NewEncoder(&buffer).Encode(n); err != nil {
		panic(err) // the type is fixed and the buffer cannot fail
	}
	return buffer.Bytes()
}

// delegate takes memberlist's callbacks.
type delegate struct {
	gossip *Gossip
	meta   []byte
}

func (d delegate) NodeMeta(int) []byte                  { return d.meta }
func (d delegate) GetBroadcasts(int, int) [][]byte      { return nil }
func (d delegate) MergeRemoteState(data []byte, _ bool) { d.NotifyMsg(data) }
func (d delegate) NotifyUpdate(*memberlist.Node)        {} // a node's meta never changes

func (d delegate) LocalState(bool) []byte {
	options := &d.gossip.options
	return encode(news{Members: options.Roster.Members(), Hints: options.Directory.All()})
}

func (d delegate) NotifyMsg(data []byte) {
	options := &d.gossip.options
	var n news
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&n); err != nil {
		options.Logger.Warn("gossip could not be read", "error", err)
		return
	}
	options.Roster.Learn(n.Members...)
	options.Directory.Learn(n.Hints...)
}

func (d delegate) NotifyJoin(node *memberlist.Node) {
	g := d.gossip
	var member Member
	if json.Unmarshal(node.Meta, &member) != nil {
		return
	}
	if member.ID != g.options.Self.ID {
		g.mu.Lock()
		// Memberlist's own word that this node has started can miss a node for many seconds, so it introduces itself.
		box := &outbox{to: *node, hints: map[uint64]region.Hint{}}
		g.outboxes[node.Name] = box
		g.post(box)
		g.mu.Unlock()
	}
	g.options.Roster.Learn(member)
}

func (d delegate) NotifyLeave(node *memberlist.Node) {
	d.gossip.mu.Lock()
	defer d.gossip.mu.Unlock()
	delete(d.gossip.outboxes, node.Name)
}
