package peer

import (
	"context"
	"errors"
	"net"
	"strconv"
	"strings"
	"time"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/region"
	"github.com/tartandb/tartan/wire"
	"github.com/tartandb/tartan/wire/peerpb"
)

// Serve answers other nodes on a listener. The function that it returns ends every call and waits for their handlers.
func (n *Network) Serve(listener net.Listener, host *region.Host, service Service) (stop func()) {
	s := &server{network: n, host: host, service: service, prefix: routePrefix(n.cluster, n.options.Self)}
	grpcServer := grpc.NewServer(append(wire.ServerOptions(),
		grpc.Creds(n.options.Keys.TLS), grpc.WaitForHandlers(true),
		grpc.UnaryInterceptor(s.interceptUnary), grpc.StreamInterceptor(s.interceptStream))...)
	peerpb.RegisterPeerServer(grpcServer, s)
	go func() {
		if err := grpcServer.Serve(listener); err != nil && !errors.Is(err, grpc.ErrServerStopped) {
			n.options.Logger.Error("the gossip port has stopped serving", "error", err)
		}
	}()
	return grpcServer.Stop
}

type server struct {
	peerpb.UnimplementedPeerServer
	network *Network
	host    *region.Host
	service Service
	prefix  string
}

// caller checks that a call is meant for this node, and returns its sender.
func (s *server) caller(ctx context.Context) (region.NodeID, error) {
	sender, meant := strings.CutPrefix(strings.Join(metadata.ValueFromIncomingContext(ctx, routeHeader), ""), s.prefix)
	id, err := strconv.ParseUint(sender, 16, 64)
	if !meant || err != nil {
		return 0, model.ErrUnavailable.Errorf("this address now belongs to node %s of cluster %s", s.network.options.Self, s.network.cluster)
	}
	if s.network.options.Roster.Removed(region.NodeID(id)) {
		return 0, Removed(region.NodeID(id))
	}
	return region.NodeID(id), nil
}

func (s *server) interceptUnary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	if _, err := s.caller(ctx); err != nil && info.FullMethod != peerpb.Peer_Hello_FullMethodName {
		return nil, wire.ToStatus(err)
	}
	reply, err := handler(ctx, request)
	return reply, wire.ToStatus(err)
}

func (s *server) interceptStream(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	if _, err := s.caller(stream.Context()); err != nil {
		return wire.ToStatus(err)
	}
	return wire.ToStatus(handler(service, stream))
}

func (s *server) Hello(context.Context, *emptypb.Empty) (*peerpb.Frame, error) {
	return &peerpb.Frame{Data: []byte(s.network.cluster)}, nil
}

func (s *server) Raft(stream grpc.ClientStreamingServer[peerpb.RaftBatch, emptypb.Empty]) error {
	from, err := s.caller(stream.Context())
	if err != nil {
		return err
	}
	defer s.host.Peers().Lost(from)
	for {
		batch, err := stream.Recv()
		if err != nil {
			return err
		}
		if s.network.options.Roster.Removed(from) {
			_, err := s.caller(stream.Context())
			return err
		}
		s.host.Peers().Heard(from, time.UnixMicro(batch.Clock))
		for _, e := range batch.Envelopes {
			message := &raftpb.Message{}
			if err := proto.Unmarshal(e.Message, message); err != nil {
				return err
			}
			s.host.Receive(from, region.Envelope{Region: e.Region, Notice: region.Notice(e.Notice), Floor: e.Floor, Message: message})
		}
	}
}

func (s *server) Snapshot(stream grpc.ClientStreamingServer[peerpb.Frame, emptypb.Empty]) error {
	header, err := stream.Recv()
	if err != nil {
		return err
	}
	if err := s.host.ReceiveSnapshot(header.Data, &frameReader{receive: stream.Recv}); err != nil {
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
	s.service.Write(ctx, request.Table, writes, results)
	return &peerpb.Frame{Data: codec.AppendResults(nil, results)}, nil
}

func (s *server) Read(request *peerpb.Request, stream grpc.ServerStreamingServer[peerpb.Rows]) error {
	read, err := codec.DecodeRead(codec.String(request.Body))
	if err != nil {
		return err
	}
	var encoder codec.RowEncoder
	stats, err := s.service.Read(stream.Context(), request.Table, read, func(row model.Row) error {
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
	return s.service.Query(stream.Context(), request.Table, span, request.Body, func(part []byte) error {
		return stream.Send(&peerpb.Frame{Data: part})
	})
}

func (s *server) Do(ctx context.Context, request *peerpb.Frame) (*peerpb.Frame, error) {
	command, err := decodeGob[Command](request.Data)
	if err != nil {
		return nil, err
	}
	reply, err := s.service.Do(ctx, command)
	if err != nil {
		return nil, err
	}
	data, err := encodeGob(reply)
	return &peerpb.Frame{Data: data}, err
}
