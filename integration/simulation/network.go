package simulation

import (
	"context"
	"errors"
	"time"

	"github.com/tartandb/tartan/region"
)

// network carries messages and calls between servers, and loses, delays and reorders them.
type network struct {
	sim         *simulation
	cut         map[[2]region.NodeID]bool // from, to
	lossPercent int
	maxDelay    time.Duration
}

const usualDelay = time.Millisecond

func newNetwork(s *simulation) *network {
	n := &network{sim: s}
	n.heal()
	return n
}

func (n *network) heal() {
	n.cut, n.lossPercent, n.maxDelay = map[[2]region.NodeID]bool{}, 0, usualDelay
}

// reach returns the server that something sent now arrives at, or nil if it is lost.
func (n *network) reach(from *server, to region.NodeID) *server {
	target := n.sim.nodes[to-1].server
	if target == nil || !from.online() || !target.online() || target.roster.Removed(from.id) || n.cut[[2]region.NodeID{from.id, to}] ||
		(n.lossPercent > 0 && n.sim.random.IntN(100) < n.lossPercent) {
		return nil
	}
	return target
}

func (n *network) delay() time.Duration { return between(n.sim.random, usualDelay/10, n.maxDelay) }

// send runs deliver on another node's server a little later, unless the message is lost.
func (n *network) send(from *server, to region.NodeID, deliver func(*server)) {
	if target := n.reach(from, to); target != nil {
		target.process.after(n.delay(), func() {
			// A sender that has lost power may have taken the message with it.
			if target.online() && (from.disk.powered() || n.sim.random.IntN(2) == 0) {
				deliver(target)
			}
		})
	}
}

var errNoAnswer = errors.New("no answer came")

// call runs serve on a thread of another node's server. If it returns nil, serve has ended. Otherwise serve may have run,
// or may yet.
func (n *network) call(ctx context.Context, from *server, to region.NodeID, serve func(context.Context, *server)) error {
	ended, outcome := make(chan struct{}), errNoAnswer
	answer := func(arrives bool) {
		delay := n.delay()
		if !arrives {
			delay = between(n.sim.random, delay, delay+electionTimeout) // until the connection breaks
		}
		from.process.after(delay, func() {
			if close(ended); arrives {
				outcome = nil
			}
		})
	}
	if target := n.reach(from, to); target == nil {
		answer(false)
	} else {
		serving, abandon := context.WithCancel(target.tasks.Context())
		defer target.process.after(n.maxDelay, abandon)
		target.process.after(n.delay(), func() {
			if !target.tasks.Go(func() {
				serve(serving, target)
				answer(!target.closing && n.reach(target, from.id) == from)
			}) {
				answer(false)
			}
		})
	}
	if err := from.process.Wait(ctx, ended); err != nil {
		return err
	}
	return outcome
}
