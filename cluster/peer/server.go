package peer

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/disk"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/region"
	"github.com/tartandb/tartan/wire"
	"github.com/tartandb/tartan/wire/peerpb"
)

// Serve answers other nodes on a listener. The function that it returns ends every call and waits for their handlers. Close
// the network first, which tells the other nodes to stop calling.
func (n *Network) Serve(listener net.Listener) (stop func()) {
	s := &server{Options: &n.options, attached: &n.attached, drainer: drainer{callers: map[region.NodeID]bool{}}}
	grpcServer := grpc.NewServer(append(wire.ServerOptions(),
		grpc.Creds(n.options.Keys.TLS), grpc.WaitForHandlers(true), grpc.UnknownServiceHandler(s.unknownCall),
		grpc.UnaryInterceptor(s.interceptUnary), grpc.StreamInterceptor(s.interceptStream))...)
	peerpb.RegisterPeerServer(grpcServer, s)
	go func() {
		if err := grpcServer.Serve(listener); err != nil && !errors.Is(err, grpc.ErrServerStopped) {
			n.options.Logger.Error("the gossip port has stopped serving", "error", err)
		}
	}()
	return func() {
		s.drainer.wait(n.options.Beat, n.up)
		grpcServer.Stop()
	}
}

type server struct {
	peerpb.UnimplementedPeerServer
	*Options
	attached *atomic.Pointer[Attachment] // set before any call passes admit
	warnOld  sync.Once
	drainer  drainer
}

// admit checks that a call is meant for this node, and is from the latest start of a member.
func (s *server) admit(h header) error {
	a := s.attached.Load()
	if a != nil && h.cluster == a.Cluster && h.to == s.Self {
		return s.checkCaller(h)
	}
	if h.cluster != "" {
		s.Membership.Claimed(h.cluster, h.addr)
	}
	return model.ErrUnavailable.Errorf("this address now belongs to node %s, which is starting or is not the one that was called", s.Self)
}

// checkCaller gives the only answers to a Raft stream that have these two codes. The caller stops serving on either.
func (s *server) checkCaller(h header) error {
	latest, known := s.Roster.Member(h.from)
	if !known && s.Roster.Removed(h.from) {
		return Removed(h.from)
	}
	if h.boot < latest.Boot {
		return Superseded(latest)
	}
	return nil
}

func (s *server) interceptUnary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	if method := info.FullMethod; method != peerpb.Peer_Hello_FullMethodName && method != peerpb.Peer_Join_FullMethodName {
		if err := s.admit(readHeader(ctx)); err != nil {
			return nil, wire.ToStatus(err)
		}
	}
	s.drainer.calls.Add(1)
	defer s.drainer.calls.Add(-1)
	reply, err := handler(ctx, request)
	return reply, wire.ToStatus(err)
}

func (s *server) interceptStream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	if service != nil { // otherwise the handler is unknownCall
		if err := s.admit(readHeader(stream.Context())); err != nil {
			return wire.ToStatus(err)
		}
	}
	if !info.IsClientStream { // a read or a query, as Raft's streams never end and a snapshot is sent again
		s.drainer.calls.Add(1)
		defer s.drainer.calls.Add(-1)
	}
	return wire.ToStatus(handler(service, stream))
}

// unknownCall answers a node of the first release in words that it will show. Its calls are those of another service.
func (s *server) unknownCall(_ any, stream grpc.ServerStream) error {
	if method, _ := grpc.MethodFromServerStream(stream); !strings.HasPrefix(method, "/tartan.peer.v1.") {
		return status.Errorf(codes.Unimplemented, "this is the gossip port of a Tartan node, which has no call %s", method)
	}
	if h := readHeader(stream.Context()); h.cluster != "" {
		s.Membership.Claimed(h.cluster, h.addr)
	}
	s.warnOld.Do(func() {
		s.Logger.Warn("a node of the first release is calling; it cannot take part until it is upgraded")
	})
	return status.Error(codes.Unimplemented, "this node is too old for the cluster: upgrade Tartan, and start it again on the same directory")
}

func (s *server) Hello(_ context.Context, request *peerpb.HelloRequest) (*peerpb.Greeting, error) {
	greeting := s.Membership.Greet(region.NodeID(request.Node))
	return greeting.message(), nil
}

func (s *server) Join(ctx context.Context, request *peerpb.JoinRequest) (*peerpb.JoinReply, error) {
	admission, err := s.Membership.Admit(ctx, request.Cluster, gossip.MemberOf(request.Member))
	return &peerpb.JoinReply{Version: uint32(admission.Version), Members: wire.Each(admission.Members, gossip.Member.Message)}, err
}

// hear takes what comes before a peer's data. A failure is this node's own, so the peer is told only to try again.
func (s *server) hear(from region.NodeID, clusterVersion uint32, beat *peerpb.Beat) (err error) {
	if v := version.Cluster(clusterVersion); !s.Version.Allows(v) {
		err = s.Membership.RaiseVersion(v)
	}
	if err == nil && beat != nil {
		err = s.Membership.HearBeat(from, Beat{
			Progress: beat.Progress, ReceiverProgress: beat.ReceiverProgress, DiskFull: beat.DiskFull,
			Disk: disk.Space{Total: beat.DiskBytes, Free: beat.DiskFreeBytes},
		})
	}
	if err != nil {
		return model.ErrUnavailable.Errorf("node %s is stopping: %s", s.Self, err.Error())
	}
	return nil
}

func (s *server) Raft(stream grpc.ClientStreamingServer[peerpb.RaftBatch, emptypb.Empty]) error {
	h, a := readHeader(stream.Context()), s.attached.Load()
	from := h.from
	defer a.Host.Peers().Lost(from)
	for {
		batch, err := stream.Recv()
		if err == nil {
			err = s.checkCaller(h)
		}
		if err == nil {
			err = s.hear(from, batch.Version, batch.Beat)
		}
		if err != nil {
			return err
		}
		if batch.Beat != nil {
			s.drainer.hear(from, batch.Beat.ReceiverUp)
		}
		a.Host.Peers().Heard(from, time.UnixMicro(batch.Clock))
		for i, e := range batch.Envelopes {
			message := &raftpb.Message{}
			if err := proto.Unmarshal(e.Message, message); err != nil {
				return err
			}
			if len(batch.Body) > 0 && i == len(batch.Envelopes)-1 && len(message.Entries) == 1 {
				message.Entries[0].Data = batch.Body
			}
			a.Receive(from, region.Envelope{Region: e.Region, Notice: region.Notice(e.Notice), Floor: e.Floor, Generation: e.Generation, Message: message})
		}
	}
}

func (s *server) Snapshot(stream grpc.ClientStreamingServer[peerpb.Frame, emptypb.Empty]) error {
	first, err := stream.Recv()
	if err == nil {
		err = s.hear(0, first.Version, nil)
	}
	if err != nil {
		return err
	}
	if err := s.attached.Load().Host.ReceiveSnapshot(first.Data, &frameReader{receive: stream.Recv}); err != nil {
		return err
	}
	return stream.SendAndClose(&emptypb.Empty{})
}

type frameReader struct {
	receive func() (*peerpb.Frame, error)
	rest    []byte
}

func (r *frameReader) Read(data []byte) (int, error) {
	for len(r.rest) == 0 {
		frame, err := r.receive()
		if err != nil {
			return 0, err
		}
		r.rest = frame.Data
	}
	size := copy(data, r.rest)
	r.rest = r.rest[size:]
	return size, nil
}

func (s *server) Write(ctx context.Context, request *peerpb.Request) (*peerpb.Frame, error) {
	var decoder codec.WriteDecoder
	writes, err := decoder.Decode(codec.String(request.Body))
	if err != nil {
		return nil, err
	}
	results := make([]model.WriteResult, len(writes))
	s.attached.Load().Service.Write(ctx, request.Table, writes, results)
	return &peerpb.Frame{Data: codec.AppendResults(nil, results)}, nil
}

func (s *server) Read(request *peerpb.Request, stream grpc.ServerStreamingServer[peerpb.Rows]) error {
	read, err := codec.DecodeRead(codec.String(request.Body))
	if err != nil {
		return err
	}
	var encoder codec.RowEncoder
	stats, err := s.attached.Load().Service.Read(stream.Context(), request.Table, read, func(row model.Row) error {
		encoder.Add(row)
		if encoder.Len() < wire.BatchBytes && (len(row.Cells) > 0 || !read.Progress) {
			return nil
		}
		return stream.Send(&peerpb.Rows{Data: encoder.Take()})
	})
	if err != nil {
		return err
	}
	return stream.Send(&peerpb.Rows{Data: encoder.Take(), RowsSeen: stats.RowsSeen, CellsSeen: stats.CellsSeen, BytesRead: stats.BytesRead})
}

func (s *server) Query(request *peerpb.Request, stream grpc.ServerStreamingServer[peerpb.Frame]) error {
	span := model.Range{Start: string(request.Start), End: string(request.End)}
	return s.attached.Load().Service.Query(stream.Context(), request.Table, span, request.Body, func(part []byte) error {
		return stream.Send(&peerpb.Frame{Data: part})
	})
}

func (s *server) Do(ctx context.Context, request *peerpb.Command) (*peerpb.Reply, error) {
	command, err := commandOf(request)
	if err != nil {
		return nil, err
	}
	reply, err := s.attached.Load().Service.Do(ctx, command)
	return reply.message(), err
}
