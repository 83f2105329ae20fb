package gossip

import (
	"time"

	"github.com/hashicorp/memberlist"
	"google.golang.org/protobuf/proto"

	"github.com/tartandb/tartan/region"
	"github.com/tartandb/tartan/wire/peerpb"
)

const (
	// announceDelay gathers the changes of many regions into one message.
	announceDelay = 20 * time.Millisecond
	// maxMessageBytes keeps a message far below memberlist's limit, and quick enough to send within its timeout.
	maxMessageBytes = 1 << 20
)

// outbox holds the latest unsent hint about each region for one live node. The Gossip's lock guards it.
type outbox struct {
	to      memberlist.Node
	addr    string // as advertised
	hints   map[uint64]region.Hint
	sending bool
}

// Announce tells every live node about a region soon. It does not block.
//
// Changes go straight to each node. Memberlist's broadcasts carry a kilobyte a round, and would take minutes over the
// thousands of leaders that change when a node fails.
func (g *Gossip) Announce(hint region.Hint) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, box := range g.outboxes {
		g.add(box, hint)
	}
}

// add queues a hint, unless a later one about its region is queued. The lock is held.
func (g *Gossip) add(box *outbox, hint region.Hint) {
	if queued, found := box.hints[hint.ID]; !found || hint.Replaces(&queued) {
		box.hints[hint.ID] = hint
	}
	g.post(box)
}

// post arranges for a message to a node, with this node's address and whatever hints have gathered. The lock is held.
func (g *Gossip) post(box *outbox) {
	if !box.sending {
		box.sending = true
		time.AfterFunc(announceDelay, func() { g.send(box) })
	}
}

func (g *Gossip) send(box *outbox) {
	<-g.started
	g.mu.Lock()
	message, size := &peerpb.News{Members: []*peerpb.Member{g.options.Self.Message()}}, 0
	for id, hint := range box.hints {
		delete(box.hints, id)
		message.Hints = append(message.Hints, peerpb.FromHint(hint))
		if size += proto.Size(message.Hints[len(message.Hints)-1]); size >= maxMessageBytes {
			break
		}
	}
	g.mu.Unlock()
	if err := g.list.SendReliable(&box.to, encode(message)); err != nil { // the next exchange makes up for it
		g.options.Logger.Debug("gossip was not delivered", "to", box.to.Name, "error", err)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if box.sending = false; len(box.hints) > 0 {
		g.post(box)
	}
}
