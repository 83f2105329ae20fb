package flow

// gRPC tells a server the size of a message only once all of it is in memory. The size is on the wire sooner, in the five
// bytes that begin each message, so this file watches the HTTP/2 frames (RFC 9113) on their way to gRPC:
//
//	HEADERS stream 7                  connection.Read notes the 7; gRPC then calls Tap, which ties the call to stream 7
//	DATA    stream 7   00 00A00000 …  connection.Read tells that call to expect 10 MiB
//
// Until the call asks for its message, flow control holds all but a window of it in the client.
//
// The tie rests on two things that gRPC documents. With no read buffer, its framer reads straight from the connection. And it
// runs a tap in the connection's own goroutine, before the stream exists, so the last HEADERS to be read are the call's.

import (
	"bufio"
	"context"
	"encoding/binary"
	"maps"
	"net"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/tap"
)

const (
	prefaceBytes     = 24 // what a client sends before its first frame
	frameHeaderBytes = 9  // length (3), type, flags, stream (4)
	prefixBytes      = 5  // whether a message is compressed, and its size

	frameData, frameHeaders   = 0, 1
	flagEndStream, flagPadded = 0x1, 0x8
)

// watchingCredentials puts a connection above whatever secures the socket.
type watchingCredentials struct {
	credentials.TransportCredentials
	bufferBytes int
}

func (w watchingCredentials) ServerHandshake(socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	secured, info, err := w.TransportCredentials.ServerHandshake(socket)
	if err != nil {
		return nil, nil, err
	}
	c := newConnection(secured, w.bufferBytes)
	c.AuthInfo, c.socket = info, socket
	return c, c, nil
}

// connection passes a client's bytes on unchanged. It is also the AuthInfo, by which a call finds it.
type connection struct {
	net.Conn
	credentials.AuthInfo
	socket net.Conn

	// The rest belongs to the goroutine that reads.
	reader       *bufio.Reader
	left         int    // bytes of the current frame that have not been passed on
	opened       uint32 // the stream of the last HEADERS
	openedToShut bool   // they also ended it, so no message follows
	awaited      map[uint32]*arrival
}

func newConnection(conn net.Conn, bufferBytes int) *connection {
	return &connection{Conn: conn, reader: bufio.NewReaderSize(conn, bufferBytes), left: prefaceBytes, awaited: map[uint32]*arrival{}}
}

func connectionOf(ctx context.Context) *connection {
	caller, _ := peer.FromContext(ctx)
	return caller.AuthInfo.(*connection)
}

// Read never goes past the end of a frame.
func (c *connection) Read(buffer []byte) (int, error) {
	if c.left == 0 {
		if err := c.beginFrame(); err != nil {
			return 0, err
		}
	}
	n, err := c.reader.Read(buffer[:min(len(buffer), c.left)])
	c.left -= n
	return n, err
}

// beginFrame looks at the next frame. It leaves malformed ones for gRPC to refuse.
func (c *connection) beginFrame() error {
	header, err := c.reader.Peek(frameHeaderBytes)
	if err != nil {
		return err
	}
	length, kind, flags := int(binary.BigEndian.Uint32(header)>>8), header[3], header[4]
	stream := binary.BigEndian.Uint32(header[5:]) &^ (1 << 31)
	if kind == frameHeaders {
		c.opened, c.openedToShut = stream, flags&flagEndStream != 0
	} else if a := c.awaited[stream]; a != nil && kind == frameData {
		start, err := c.reader.Peek(frameHeaderBytes + min(length, 1+prefixBytes))
		if err != nil {
			return err
		}
		data := start[frameHeaderBytes:]
		if flags&flagPadded != 0 && length > 0 {
			data = data[1:max(1, min(len(data), length-int(data[0])))]
		}
		if a.filled += copy(a.prefix[a.filled:], data); a.filled == prefixBytes || flags&flagEndStream != 0 {
			close(a.announced)
			delete(c.awaited, stream)
		}
	}
	c.left = frameHeaderBytes + length
	return nil
}

// arrival is the context of a call whose first message is watched for.
type arrival struct {
	context.Context
	announced chan struct{} // closed once prefix is filled, or never will be
	prefix    [prefixBytes]byte
	filled    int
}

type arrivalKey struct{}

func (a *arrival) Value(key any) any {
	if key == (arrivalKey{}) {
		return a
	}
	return a.Context.Value(key)
}

// Tap is a tap.ServerInHandle. The server must run it for every call that uses Receive.
func Tap(ctx context.Context, _ *tap.Info) (context.Context, error) {
	return connectionOf(ctx).await(ctx), nil
}

// await watches for the first message of the stream that has just been opened.
func (c *connection) await(ctx context.Context) *arrival {
	maps.DeleteFunc(c.awaited, func(_ uint32, a *arrival) bool { return a.Err() != nil }) // ended before they sent any
	a := &arrival{Context: ctx, announced: make(chan struct{})}
	if c.openedToShut {
		close(a.announced)
	} else {
		c.awaited[c.opened] = a
	}
	return a
}
