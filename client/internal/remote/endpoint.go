package remote

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/wire"
)

// endpoint is the connection to one address.
type endpoint struct {
	cluster       *cluster
	addr          string
	conn          *grpc.ClientConn
	socket        atomic.Pointer[net.Conn] // beneath conn; nil before the first
	rpc           wire.TartanClient
	reads, writes pipelines

	verified atomic.Bool // it has answered as a member of this cluster, and has not failed since
	probing  atomic.Bool
}

func (c *cluster) newEndpoint(addr string) (*endpoint, error) {
	e := &endpoint{cluster: c, addr: addr}
	conn, err := grpc.NewClient("passthrough:///"+addr, append(c.options.dialOptions(&e.socket), grpc.WithPerRPCCredentials(&c.pinned))...)
	if err != nil {
		return nil, model.ErrInvalid.Errorf("server address %s: %w", model.Quote(addr), err)
	}
	e.conn, e.rpc = conn, wire.NewTartanClient(conn)
	e.reads = pipelines{endpoint: e, effect: repeatable, open: e.rpc.ReadPipeline}
	e.writes = pipelines{endpoint: e, effect: once, open: e.rpc.WritePipeline}
	return e, nil
}

// usable reports whether a call would go straight to a server that is known to be right. After a reconnection, the
// address may belong to another cluster.
func (e *endpoint) usable() bool {
	if !e.verified.Load() {
		return false
	}
	if e.conn.GetState() != connectivity.Ready {
		e.verified.Store(false)
		return false
	}
	return true
}

func (e *endpoint) nodes(ctx context.Context) ([]*wire.Node, error) {
	list, err := e.rpc.Nodes(ctx, new(emptypb.Empty))
	return list.GetNodes(), err
}

// probe verifies the endpoint if it knows the node with this id, and so is in the same cluster.
func (e *endpoint) probe(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	if nodes, _ := e.nodes(ctx); slices.ContainsFunc(nodes, func(n *wire.Node) bool { return n.Id == id }) {
		e.verified.Store(true)
	}
	e.probing.Store(false)
}

// pulseTimeout is ample for a live node to list the others, which it does from memory.
const pulseTimeout = 400 * time.Millisecond

// hasVanished reports whether the node does not answer although another does, and if so steers later calls away. A
// machine that has lost power closes no connection, and gRPC's keepalive takes 20 seconds to find that out.
func (e *endpoint) hasVanished() bool {
	if !slices.ContainsFunc(e.cluster.members.Load().endpoints, func(other *endpoint) bool { return other != e && other.usable() }) {
		return false
	}
	ctx, cancel := context.WithTimeout(e.cluster.tasks.Context(), pulseTimeout)
	defer cancel()
	if _, err := e.nodes(ctx); status.Code(err) != codes.DeadlineExceeded {
		return false
	}
	e.distrust()
	return true
}

// reportedDead fails the calls that wait on a node which its peers have given up on, unless it still answers the client.
func (e *endpoint) reportedDead() {
	if socket := e.socket.Load(); socket != nil && e.conn.GetState() == connectivity.Ready && e.hasVanished() {
		_ = (*socket).Close()
	}
}

func (e *endpoint) distrust() {
	e.verified.Store(false)
	e.cluster.avoid(e)
}

// outcome returns the error of a call, or else the one in its reply.
func (e *endpoint) outcome(ctx context.Context, reply *wire.Reply, err error) error {
	if err != nil {
		return e.failed(ctx, err)
	}
	if err := reply.Err(); err != nil {
		return e.refused(err)
	}
	return nil
}

// receiveAll gives take each response of a stream, unless err says that it did not open. An error from take is returned as it is.
func receiveAll[T any](ctx context.Context, e *endpoint, stream grpc.ServerStreamingClient[T], err error, take func(*T) error) error {
	for err == nil {
		var response *T
		if response, err = stream.Recv(); err != nil {
			break
		}
		if err := take(response); err != nil {
			return err
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return e.failed(ctx, err)
}

// failed turns the error of a gRPC call into one with a model.Code, and steers later calls away if the node is to blame.
func (e *endpoint) failed(ctx context.Context, err error) error {
	if wire.Answered(err) {
		return e.refused(wire.FromStatus(err))
	}
	s := status.Convert(err)
	switch {
	case e.cluster.tasks.Stopped():
		return model.ErrFailedPrecondition.Errorf("the database is closed")
	case ctx.Err() == context.Canceled:
		return contextError(ctx)
	case s.Code() == codes.Unimplemented:
		return model.ErrFailedPrecondition.Errorf("%s is not a Tartan server, or is too old: %s", e.addr, s.Message())
	case s.Code() == codes.ResourceExhausted:
		return model.ErrTooLarge.Errorf("%s", s.Message())
	}
	e.distrust() // for silence too, since a live server answers before the deadline
	if ctx.Err() != nil || s.Code() == codes.DeadlineExceeded {
		return model.ErrDeadlineExceeded.Errorf("no answer from %s: %w", e.addr, context.DeadlineExceeded)
	}
	return model.ErrUnavailable.Errorf("%w %s: %s", errUnreachable, e.addr, s.Message())
}

// refused returns a server's refusal. A node that cannot serve may be cut off from the others, so it is avoided.
func (e *endpoint) refused(err error) error {
	if model.CodeOf(err) == model.ErrUnavailable {
		e.cluster.avoid(e)
	}
	return err
}
