package peer

import (
	"context"
	"sync"
	"time"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
	"github.com/tartandb/tartan/wire"
	"github.com/tartandb/tartan/wire/peerpb"
)

const (
	maxQueuedBytes    = 64 << 20        // past this a lane drops messages, which Raft sends again
	maxRaftBatchBytes = wire.LargeBytes // so that a large entry ends its batch
	envelopeBytes     = 256             // what a queued message costs, apart from its entries
)

// lane streams the Raft messages of all regions to one node, as many at a time as have gathered.
type lane struct {
	link *Link
	wake chan struct{}

	mu     sync.Mutex
	open   bool
	queue  []region.Envelope
	queued int
}

func newLane(link *Link) *lane { return &lane{link: link, wake: make(chan struct{}, 1)} }

func (l *lane) add(envelope region.Envelope) bool {
	l.mu.Lock()
	accepted := l.open && l.queued < maxQueuedBytes
	if accepted {
		l.queue = append(l.queue, envelope)
		l.queued += envelopeBytes
		for _, entry := range envelope.Message.Entries {
			l.queued += len(entry.Data)
		}
	}
	l.mu.Unlock()
	select {
	case l.wake <- struct{}{}:
	default:
	}
	return accepted
}

// take empties the queue into the caller's hands, and says whether the lane accepts more.
func (l *lane) take(spare []region.Envelope, open bool) []region.Envelope {
	clear(spare)
	l.mu.Lock()
	defer l.mu.Unlock()
	queue := l.queue
	l.queue, l.queued, l.open = spare[:0], 0, open
	return queue
}

// run keeps a stream open until ctx ends. Every stream begins with a beat, and a lane that beats sends another whenever
// the timer fires.
func (l *lane) run(ctx context.Context, beats bool) {
	options := &l.link.network.options
	for {
		err := l.stream(ctx, beats)
		l.take(nil, false)
		if wire.Answered(err) {
			switch verdict := wire.FromStatus(err); model.CodeOf(verdict) {
			case model.ErrFailedPrecondition: // see Removed
				options.Roster.Remove(options.Self)
			case model.ErrAlreadyExists: // see Superseded
				options.Membership.Halt(verdict)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(options.Beat):
		}
	}
}

// BeatStride returns how many tenths of an election timeout lie between a node's beats to each other. It grows with the
// cluster, so that a node of 100 sends about as many in all as a node of 33.
func BeatStride(nodes int) int { return min(1+nodes/34, 3) }

type raftStream = grpc.ClientStreamingClient[peerpb.RaftBatch, emptypb.Empty]

func (l *lane) stream(ctx context.Context, beats bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := l.link.client.Raft(ctx, grpc.WaitForReady(true))
	if err != nil {
		return err
	}
	options := &l.link.network.options
	timer := time.NewTimer(options.Beat)
	defer timer.Stop()
	if !beats {
		timer.Stop()
	}
	var envelopes []region.Envelope
	for due := true; ; {
		if envelopes = l.take(envelopes, true); due || len(envelopes) > 0 {
			if err := l.sendAll(stream, envelopes, due); err != nil {
				_, err = stream.CloseAndRecv()
				return err
			}
		}
		select {
		case <-stream.Context().Done():
			_, err = stream.CloseAndRecv()
			return err
		case <-l.wake:
			due = false
		case <-timer.C:
			due = true
			timer.Reset(options.Beat * time.Duration(BeatStride(options.Roster.Len())))
		}
	}
}

func (l *lane) sendAll(stream raftStream, envelopes []region.Envelope, withBeat bool) error {
	options := &l.link.network.options
	for ; ; withBeat = false {
		batch := &peerpb.RaftBatch{Clock: options.Now().UnixMicro(), Version: uint32(options.Version.Current())}
		if withBeat {
			beat := options.Membership.Beat(l.link.node)
			batch.Beat = &peerpb.Beat{
				Progress: beat.Progress, ReceiverProgress: beat.ReceiverProgress, ReceiverUp: l.link.network.up(l.link.node),
				DiskFull: beat.DiskFull, DiskBytes: beat.Disk.Total, DiskFreeBytes: beat.Disk.Free,
			}
		}
		for size := 0; len(envelopes) > 0 && size < maxRaftBatchBytes; envelopes = envelopes[1:] {
			e := &envelopes[0]
			var message []byte
			var err error
			message, batch.Body, err = marshalMessage(e.Message)
			if err != nil {
				return err
			}
			size += len(message) + len(batch.Body) + envelopeBytes
			batch.Envelopes = append(batch.Envelopes, &peerpb.Envelope{Region: e.Region, Notice: uint32(e.Notice), Floor: e.Floor, Generation: e.Generation, Message: message})
		}
		if err := stream.Send(batch); err != nil || len(envelopes) == 0 {
			return err
		}
	}
}

// marshalMessage leaves out the data of a lone, large entry and returns it apart, so that it is not copied.
func marshalMessage(m *raftpb.Message) (encoded, large []byte, err error) {
	if len(m.Entries) == 1 && len(m.Entries[0].Data) >= wire.LargeBytes {
		entry := m.Entries[0]
		large, m = entry.Data, wire.Without(m, "entries")
		m.Entries = []*raftpb.Entry{wire.Without(entry, "Data")}
	}
	encoded, err = proto.Marshal(m)
	return encoded, large, err
}
