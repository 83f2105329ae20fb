package region

import (
	"context"
	"io"

	"go.etcd.io/raft/v3/raftpb"
)

// Transport reaches the Hosts of other nodes.
type Transport interface {
	// Send queues an envelope for Host.Receive, without blocking. It reports false if it had to drop it. Envelopes may
	// also be lost or reordered later.
	Send(to NodeID, envelope Envelope) bool
	// SendSnapshot runs Host.ReceiveSnapshot on another node.
	SendSnapshot(ctx context.Context, to NodeID, header []byte, files io.WriterTo) error
}

// Envelope is a message between two replicas of a region.
type Envelope struct {
	Region uint64
	Notice Notice
	// Floor, from a leader, is the index through which every member has the log.
	Floor uint64
	// Generation, on a pre-vote, is that of the candidate's descriptor.
	Generation uint64
	Message    *raftpb.Message
}

// Notice adds to an envelope what Raft's messages cannot say.
type Notice uint8

// The notices. Their numbers are sent. From NoticeMissing on, the Message is not for Raft, and its type means nothing.
const (
	NoticeNone      Notice = iota
	NoticeSleep            // on a heartbeat: the region is idle, and no more will follow
	NoticeMissing          // the member does not exist yet and needs a snapshot
	NoticeLost             // the member is destroyed or damaged and should be removed
	NoticeCommitted        // to a candidate with an old descriptor: the entry at the Message's Index and LogTerm is committed
)
