package postgres

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/model"
)

const (
	// maxMessageBytes has room for the longest statement, or for the parameters of one.
	maxMessageBytes = 16 << 20
	// readBytes is the buffer in which most messages are decoded. No message before the login may be longer.
	readBytes = 8 << 10
	// writeBytes of a result are gathered before they are sent.
	writeBytes = 32 << 10
)

var (
	errHungUp = errors.New("the connection has ended")
	errIdle   = errors.New("no message has begun")
)

// conn frames messages. It bounds their size, and how long a client can take over one in either direction. pgproto3 encodes
// and decodes them, but its own reader would allocate for a message before the gate has found room for it.
type conn struct {
	plain  net.Conn
	stream net.Conn // the same, or TLS over it
	gate   *admission.Gate

	in       *bufio.Reader
	deadline time.Time             // of reads
	room     admission.Reservation // of the last message
	reason   atomic.Pointer[error] // why it was interrupted

	out    []byte
	broken bool
}

// newConn gives the client as long as a stall to log in.
func newConn(accepted net.Conn, gate *admission.Gate) *conn {
	c := &conn{plain: accepted, stream: accepted, gate: gate, in: bufio.NewReaderSize(accepted, readBytes)}
	c.readUntil(time.Now().Add(gate.Patience()))
	return c
}

func (c *conn) close() {
	c.room.Release()
	c.stream.Close()
}

// interrupt makes the current or next wait for a message fail with reason. Any goroutine may call it.
func (c *conn) interrupt(reason error) {
	c.reason.CompareAndSwap(nil, &reason)
	_ = c.plain.SetReadDeadline(longAgo) // it fails only on a connection that is closed
}

var longAgo = time.Unix(1, 0)

func (c *conn) readUntil(deadline time.Time) {
	if deadline.Equal(c.deadline) {
		return
	}
	c.deadline = deadline
	if _ = c.plain.SetReadDeadline(deadline); c.reason.Load() != nil {
		_ = c.plain.SetReadDeadline(longAgo)
	}
}

// readFailure says why a read failed.
func (c *conn) readFailure(err, timeout error) error {
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return errHungUp
	}
	if reason := c.reason.Load(); reason != nil {
		return *reason
	}
	return timeout
}

func (c *conn) stalled(err error) error {
	return c.readFailure(err, model.ErrDeadlineExceeded.Errorf("the client took over %s to send a message (--stall-timeout)", c.gate.Patience()))
}

// take returns the next bytes, which last until the next read.
func (c *conn) take(count int) ([]byte, error) {
	bytes, err := c.in.Peek(count)
	if err != nil {
		return nil, c.stalled(err)
	}
	_, err = c.in.Discard(count)
	return bytes, err
}

// takeLength reads the length of a message, and returns that of its body.
func (c *conn) takeLength(least, most int) (int, error) {
	header, err := c.take(4)
	if err != nil {
		return 0, err
	}
	length := int64(binary.BigEndian.Uint32(header)) - 4
	if length < int64(least) || length > int64(most) {
		return 0, refuse(protocolViolation, "a message claims %d bytes, where PostgreSQL's protocol here takes from %d to %d", length, least, most)
	}
	return int(length), nil
}

// receiveUntyped returns the body of one of a connection's first messages, which has at least four bytes.
func (c *conn) receiveUntyped() ([]byte, error) {
	length, err := c.takeLength(4, readBytes)
	if err != nil {
		return nil, err
	}
	return c.take(length)
}

func (c *conn) receivePassword() (string, error) {
	kind, err := c.in.ReadByte()
	if err != nil {
		return "", c.stalled(err)
	}
	length, err := c.takeLength(1, readBytes)
	if err != nil {
		return "", err
	}
	body, err := c.take(length)
	if err != nil {
		return "", err
	}
	var message pgproto3.PasswordMessage
	if kind != 'p' || message.Decode(body) != nil {
		return "", refuse(protocolViolation, "a password was asked for")
	}
	return message.Password, nil
}

// receive returns the kind and the body of the next message, which lasts until the next read. It returns errIdle if none has
// begun by a deadline, which may be zero.
func (c *conn) receive(ctx context.Context, deadline time.Time) (kind byte, body []byte, err error) {
	if c.room.Release(); c.in.Buffered() == 0 {
		c.readUntil(deadline)
	}
	if kind, err = c.in.ReadByte(); err != nil {
		return 0, nil, c.readFailure(err, errIdle)
	}
	c.expect(4)
	length, err := c.takeLength(0, maxMessageBytes)
	if err != nil {
		return 0, nil, err
	}
	if length <= readBytes {
		c.expect(length)
		body, err = c.take(length)
		return kind, body, err
	}
	if length > admission.SmallBytes {
		if c.room, err = c.gate.Reserve(ctx, int64(length)); err != nil {
			return 0, nil, err
		}
	}
	c.expect(length)
	body = make([]byte, length)
	if _, err := io.ReadFull(c.in, body); err != nil {
		return 0, nil, c.stalled(err)
	}
	return kind, body, nil
}

// expect starts the clock on some bytes, unless they are here already.
func (c *conn) expect(count int) {
	if c.in.Buffered() < count {
		c.readUntil(time.Now().Add(c.gate.Patience()))
	}
}

// awaitHangUp reports whether the client hung up, when it does or when reads are next interrupted. Nothing else may read meanwhile.
func (c *conn) awaitHangUp() bool {
	for {
		if _, err := c.in.Peek(c.in.Buffered() + 1); err != nil {
			return !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, bufio.ErrBufferFull)
		}
	}
}

func (c *conn) isSecure() bool { return c.stream != c.plain }

// secure agrees to TLS. Bytes that came before the handshake could be anyone's, so they are refused.
func (c *conn) secure(settings *tls.Config) error {
	if c.in.Buffered() > 0 {
		return refuse(protocolViolation, "data came in the clear after the request for TLS")
	}
	c.out = append(c.out, 'S')
	if err := c.flush(); err != nil {
		return err
	}
	secured := tls.Server(c.plain, settings)
	if secured.Handshake() != nil {
		return errHungUp
	}
	c.stream = secured
	c.in.Reset(secured)
	return nil
}

// send adds a message to those that wait for flush.
func (c *conn) send(message pgproto3.BackendMessage) { c.out = appendMessage(c.out, message) }

func appendMessage(dst []byte, message pgproto3.BackendMessage) []byte {
	dst, err := message.Encode(dst)
	if err != nil {
		panic(err) // the engine's limits keep every message within the protocol's
	}
	return dst
}

// flushIfFull keeps a long result, or the answers to a long pipeline, from piling up.
func (c *conn) flushIfFull() error {
	if len(c.out) < writeBytes {
		return nil
	}
	return c.flush()
}

// flush fails if the client stalls over any one piece.
func (c *conn) flush() error {
	const piece = 1 << 20
	for rest := c.out; len(rest) > 0 && !c.broken; rest = rest[min(len(rest), piece):] {
		_ = c.plain.SetWriteDeadline(time.Now().Add(c.gate.Patience())) // the write reports a closed connection
		_, err := c.stream.Write(rest[:min(len(rest), piece)])
		c.broken = err != nil
	}
	if c.out = c.out[:0]; cap(c.out) > 2*writeBytes {
		c.out = nil
	}
	if c.broken {
		return model.ErrCanceled.Errorf("%w", errHungUp)
	}
	return nil
}
