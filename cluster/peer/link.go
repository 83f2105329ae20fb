package peer

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/region"
	"github.com/tartandb/tartan/wire"
	"github.com/tartandb/tartan/wire/peerpb"
)

// Link is the connection to one other node, and that node's Service.
type Link struct {
	network *Network
	node    region.NodeID
	boot    uint64
	conn    *grpc.ClientConn
	client  peerpb.PeerClient
	stop    context.CancelFunc
	// Entries have a lane of their own, so that a large one does not hold up heartbeats and votes.
	control, entries *lane

	mu       sync.Mutex
	presence context.Context // ends when the node goes down
	depart   context.CancelFunc
}

func openLink(network *Network, to gossip.Member) (*Link, error) {
	options, a := &network.options, network.attached.Load()
	h := header{cluster: a.Cluster, to: to.ID, from: a.Self.ID, boot: a.Self.Boot, addr: a.Self.Addr}
	// A node that starts at a dead member's address must be called before it gives up listening for its cluster.
	redial := backoff.Config{BaseDelay: options.Beat / 2, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 5 * options.Beat}
	conn, err := connect(to.Addr, options.Keys, options.Dial,
		grpc.WithPerRPCCredentials(h.credentials()), grpc.WithConnectParams(grpc.ConnectParams{Backoff: redial, MinConnectTimeout: 5 * time.Second}))
	if err != nil {
		return nil, err
	}
	l := &Link{network: network, node: to.ID, boot: to.Boot, conn: conn, client: peerpb.NewPeerClient(conn)}
	l.presence, l.depart = context.WithCancel(context.Background())
	l.control, l.entries = newLane(l), newLane(l)
	var ctx context.Context
	ctx, l.stop = context.WithCancel(context.Background())
	go l.control.run(ctx, true)
	go l.entries.run(ctx, false)
	go l.watch(ctx)
	return l, nil
}

func (l *Link) close() {
	l.stop()
	_ = l.conn.Close() // fails only if closed already
}

func (l *Link) send(envelope region.Envelope) bool {
	if envelope.Message.GetType() == raftpb.MsgApp { // an empty one too, which is rejected if it overtakes entries
		return l.entries.add(envelope)
	}
	return l.control.add(envelope)
}

// watch ends the calls to a node that has fallen silent, long before TCP would, and redials one that is heard again.
func (l *Link) watch(ctx context.Context) {
	ticker := time.NewTicker(l.network.options.Beat)
	defer ticker.Stop()
	const graceBeats = 5 // a node that was only slow can still answer, which spares a write an unknown outcome
	for down := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if down++; l.network.up(l.node) {
			down = 0
		}
		if down > graceBeats {
			l.mu.Lock()
			l.depart()
			l.presence, l.depart = context.WithCancel(context.Background())
			l.mu.Unlock()
		} else if down == 0 && l.conn.GetState() == connectivity.TransientFailure {
			l.conn.ResetConnectBackoff()
		}
	}
}

// begin returns the context for a call. It refuses when there is no connection, since then nothing can have been sent.
func (l *Link) begin(ctx context.Context) (_ context.Context, end func(), _ error) {
	if l.conn.GetState() != connectivity.Ready {
		return nil, nil, unreachable(l.node)
	}
	l.mu.Lock()
	presence := l.presence
	l.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	release := context.AfterFunc(presence, cancel)
	return ctx, func() { release(); cancel() }, nil
}

// failure explains the error of a call that can be repeated.
func (l *Link) failure(ctx context.Context, err error) error {
	switch {
	case err == nil || wire.Answered(err):
		return wire.FromStatus(err)
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return model.ErrUnavailable.Errorf("node %s stopped answering: %s", l.node, wire.FromStatus(err).Error())
}

// writeFailure explains the error of a call that may have changed rows.
func (l *Link) writeFailure(err error) error {
	if wire.Answered(err) {
		return wire.FromStatus(err)
	}
	return model.ErrOutcomeUnknown.Errorf("node %s did not answer, so the write may or may not apply: %s", l.node, wire.FromStatus(err).Error())
}

// Write implements Service.
func (l *Link) Write(ctx context.Context, table uint64, writes []model.Write, results []model.WriteResult) {
	answers, err := l.write(ctx, table, writes)
	if err == nil {
		copy(results, answers)
		return
	}
	for i := range results {
		results[i] = model.WriteResult{Err: err}
	}
}

func (l *Link) write(ctx context.Context, table uint64, writes []model.Write) ([]model.WriteResult, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	call, end, err := l.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer end()
	request, reply := wire.Pieced{Message: &peerpb.Request{Table: table}, Payload: codec.WritePieces(writes, wire.LargeBytes)}, &peerpb.Frame{}
	if err := l.conn.Invoke(call, peerpb.Peer_Write_FullMethodName, request, reply); err != nil {
		return nil, l.writeFailure(err)
	}
	results, err := codec.DecodeResults(codec.String(reply.Data))
	if err != nil || len(results) != len(writes) {
		return nil, model.ErrOutcomeUnknown.Errorf("the answer of node %s to a write could not be read", l.node)
	}
	return results, nil
}

// receiveAll opens a stream and passes on its messages. An error from take is returned as it is.
func receiveAll[Message any](ctx context.Context, l *Link,
	open func(context.Context) (grpc.ServerStreamingClient[Message], error), take func(*Message) error) error {
	call, end, err := l.begin(ctx)
	if err != nil {
		return err
	}
	defer end()
	stream, err := open(call)
	for err == nil {
		var message *Message
		if message, err = stream.Recv(); err == nil {
			if err := take(message); err != nil {
				return err
			}
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return l.failure(ctx, err)
}

// Read implements Service.
func (l *Link) Read(ctx context.Context, table uint64, read model.Read, yield func(model.Row) error) (stats model.ReadStats, err error) {
	var decoder codec.RowDecoder
	err = receiveAll(ctx, l, func(ctx context.Context) (grpc.ServerStreamingClient[peerpb.Rows], error) {
		return l.client.Read(ctx, &peerpb.Request{Table: table, Body: codec.AppendRead(nil, &read)})
	}, func(rows *peerpb.Rows) error {
		stats.Add(model.ReadStats{RowsSeen: rows.RowsSeen, CellsSeen: rows.CellsSeen, BytesRead: rows.BytesRead})
		return decoder.Decode(codec.String(rows.Data), yield)
	})
	return stats, err
}

// Query implements Service.
func (l *Link) Query(ctx context.Context, table uint64, span model.Range, task []byte, send func([]byte) error) error {
	return receiveAll(ctx, l, func(ctx context.Context) (grpc.ServerStreamingClient[peerpb.Frame], error) {
		return l.client.Query(ctx, &peerpb.Request{Table: table, Body: task, Start: []byte(span.Start), End: []byte(span.End)})
	}, func(frame *peerpb.Frame) error { return send(frame.Data) })
}

// Do implements Service.
func (l *Link) Do(ctx context.Context, command Command) (Reply, error) {
	request, err := command.message()
	if err != nil {
		return Reply{}, err
	}
	call, end, err := l.begin(ctx)
	if err != nil {
		return Reply{}, err
	}
	defer end()
	reply, err := l.client.Do(call, request)
	switch {
	case err == nil:
		return replyOf(reply), nil
	case command.Op == OpDeleteRange:
		return Reply{}, l.writeFailure(err)
	}
	return Reply{}, l.failure(ctx, err)
}

const snapshotFrameBytes = 512 << 10

func (l *Link) sendSnapshot(ctx context.Context, header []byte, files io.WriterTo) error {
	call, end, err := l.begin(ctx)
	if err != nil {
		return err
	}
	defer end()
	stream, err := l.client.Snapshot(call)
	if err != nil {
		return l.failure(ctx, err)
	}
	frames := bufio.NewWriterSize(frameWriter{stream}, snapshotFrameBytes)
	if err = stream.Send(&peerpb.Frame{Data: header, Version: uint32(l.network.options.Version.Current())}); err == nil {
		if _, err = files.WriteTo(frames); err == nil {
			err = frames.Flush()
		}
	}
	if err != nil && !errors.Is(err, io.EOF) { // with io.EOF the receiver has ended the call, and says why below
		return err
	}
	_, err = stream.CloseAndRecv()
	return l.failure(ctx, err)
}

type frameWriter struct {
	stream grpc.ClientStreamingClient[peerpb.Frame, emptypb.Empty]
}

func (w frameWriter) Write(data []byte) (int, error) {
	for frame := range slices.Chunk(data, snapshotFrameBytes) {
		if err := w.stream.Send(&peerpb.Frame{Data: slices.Clone(frame)}); err != nil { // gRPC may keep the message
			return 0, err
		}
	}
	return len(data), nil
}
