package workload

import (
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
)

// Comparison is a figure that is yet to be measured: one line on two sides.
type Comparison struct {
	Line       Line
	Suffix     string // follows the line's name in the figure's
	Ours, Peer Side
	PeerLine   *Line // what the peer does, if it is not Line
	Target     float64
	Rival      bool
}

func (c Comparison) peerWork() string {
	if c.PeerLine != nil {
		return c.PeerLine.Work
	}
	return c.Line.Work
}

// Plan is a suite's comparisons. Sides run one after another, so that none pays for another's memory or background
// work, and the figures are recorded when all have run.
type Plan []Comparison

// Assign gives each side the work that the figures the user asked for need.
func (p Plan) Assign(run *harness.Run) {
	for _, c := range p {
		if run.Wants(c.Line.Work + c.Suffix) {
			c.Ours.wanted[c.Line.Work] = true
			if c.Peer.Ours || !run.SkipPeers {
				c.Peer.wanted[c.peerWork()] = true
			}
		}
	}
}

// Record records the figures.
func (p Plan) Record(run *harness.Run) {
	for _, c := range p {
		run.Record(figures.Figure{
			Work: c.Line.Work + c.Suffix, Unit: c.Line.Unit, Target: c.Target, Rival: c.Rival,
			Ours: c.Ours.measured[c.Line.Work], Peer: c.Peer.Name, Theirs: c.Peer.measured[c.peerWork()],
		})
	}
}
