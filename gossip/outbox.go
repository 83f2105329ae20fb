package gossip

import (
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/tartandb/tartan/region"
)

// announceDelay gathers the changes of many regions into one message.
const announceDelay = 20 * time.Millisecond

// outbox holds the latest unsent hint about each region for one live node. The Gossip's lock guards it.
type outbox struct {
	to      memberlist.Node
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
		box.hints[hint.ID] = hint
		g.post(box)
	}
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
	message := news{Members: []Member{g.options.Self}, Hints: slices.Collect(maps.Values(box.hints))}
	clear(box.hints)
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
