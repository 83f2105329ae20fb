// Package gossip spreads which nodes exist and which regions they hold, on hashicorp/memberlist. All that it carries is
// a hint: a region's Raft group is the authority, so lost gossip costs time and never correctness.
package gossip

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/tartandb/tartan/model"
)

const (
	exchangeInterval = 10 * time.Second // between exchanges of everything with a random node
	rejoinInterval   = time.Second
	seedRounds       = 5 // of rejoins, between calls on the seeds
)

// Options configure a Gossip.
type Options struct {
	Port      *Port
	Self      Member
	Cluster   string // nodes of another cluster are not heard
	Key       []byte // 32 bytes that encrypt all gossip, or nil
	Roster    *Roster
	Directory *Directory
	// Seeds are further addresses to call while some member is silent. It may have moved to one of them.
	Seeds  []string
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
	meta := encode(options.Self.Message())
	if len(meta) > memberlist.MetaMaxSize {
		return nil, model.ErrInvalid.Errorf("this node's addresses are too long to gossip: %+v", options.Self)
	}
	g := &Gossip{options: options, started: make(chan struct{}), outboxes: map[string]*outbox{}}
	config := memberlist.DefaultLANConfig()
	config.Name = name(options.Self)
	config.Transport = transport{Port: options.Port, advertised: advertised, addrOf: g.addrOf}
	config.Label = options.Cluster + "/2" // the first release, whose messages differ, has the bare id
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

// addrOf returns the address that a node advertises, which may be a host name. Memberlist knows only the IP address that
// the name had on the node's own machine, and on Debian a machine's own name is 127.0.1.1.
func (g *Gossip) addrOf(to memberlist.Address) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	if box := g.outboxes[to.Name]; box != nil {
		return box.addr
	}
	return to.Addr
}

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
	for rounds := 0; ; rounds++ {
		var absent []string
		for _, member := range g.options.Roster.Members() {
			g.mu.Lock()
			if g.outboxes[name(member)] == nil && member.ID != g.options.Self.ID {
				absent = append(absent, member.Addr)
			}
			g.mu.Unlock()
		}
		if len(absent) > 0 && rounds%seedRounds == 0 {
			absent = append(absent, g.options.Seeds...)
		}
		absent = slices.Compact(slices.Sorted(slices.Values(absent)))
		var calls sync.WaitGroup
		for _, i := range rand.Perm(len(absent))[:min(len(absent), 8)] {
			calls.Go(func() { _ = g.Join(absent[i]) }) // most are simply down
		}
		calls.Wait()
		select {
		case <-ctx.Done():
			return
		case <-time.After(rejoinInterval):
		}
	}
}
