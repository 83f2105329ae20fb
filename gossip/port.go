package gossip

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

const (
	// labelByte begins every stream from a memberlist that has a label. Neither TLS nor HTTP/2 begins with it.
	labelByte        = 244
	firstByteTimeout = 10 * time.Second
	maxPacketBytes   = 64 << 10
)

// Port is the one address on which a node talks to its peers. Gossip takes its UDP packets and some of its TCP
// connections; as a net.Listener, it offers the others.
type Port struct {
	tcp net.Listener
	udp net.PacketConn

	packets chan *memberlist.Packet
	streams chan net.Conn
	others  chan net.Conn

	closeOnce sync.Once
	open      context.Context // ends at Close
	end       context.CancelFunc
}

// Listen binds TCP and UDP on one port.
func Listen(addr string) (*Port, error) {
	p := &Port{
		packets: make(chan *memberlist.Packet), streams: make(chan net.Conn), others: make(chan net.Conn),
	}
	var err error
	for range 10 { // when the system picks the TCP port, the same UDP port may be taken
		if p.tcp, err = net.Listen("tcp", addr); err != nil {
			break
		}
		if p.udp, err = net.ListenPacket("udp", p.tcp.Addr().String()); err == nil {
			p.open, p.end = context.WithCancel(context.Background())
			go p.readPackets()
			go p.acceptAll()
			return p, nil
		}
		err = errors.Join(err, p.tcp.Close())
	}
	return nil, fmt.Errorf("gossip address: %w", err)
}

func offer[T any](p *Port, to chan<- T, item T) bool {
	select {
	case to <- item:
		return true
	case <-p.open.Done():
		return false
	}
}

func (p *Port) readPackets() {
	buffer := make([]byte, maxPacketBytes)
	for {
		size, from, err := p.udp.ReadFrom(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil && size > 0 {
			offer(p, p.packets, &memberlist.Packet{Buf: slices.Clone(buffer[:size]), From: from, Timestamp: time.Now()})
		}
	}
}

func (p *Port) acceptAll() {
	for {
		conn, err := p.tcp.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(100 * time.Millisecond) // out of file descriptors
		default:
			go p.sort(conn)
		}
	}
}

// peekedConn reads through the buffer that holds its first bytes.
type peekedConn struct {
	net.Conn
	reader  *bufio.Reader
	release func() bool // makes the port forget it
}

func (c peekedConn) Close() error {
	c.release()
	return c.Conn.Close()
}

func (c peekedConn) Read(data []byte) (int, error) { return c.reader.Read(data) }

func (p *Port) sort(socket net.Conn) {
	conn := peekedConn{socket, bufio.NewReaderSize(socket, 16), context.AfterFunc(p.open, func() { _ = socket.Close() })}
	_ = conn.SetReadDeadline(time.Now().Add(firstByteTimeout)) // fails only if closed, and then so does Peek
	first, err := conn.reader.Peek(1)
	_ = conn.SetReadDeadline(time.Time{})
	taker := p.others
	if err == nil && first[0] == labelByte {
		taker = p.streams
	}
	if err != nil || !offer[net.Conn](p, taker, conn) {
		_ = conn.Close()
	}
}

// Accept returns the next connection that is not gossip.
func (p *Port) Accept() (net.Conn, error) {
	select {
	case conn := <-p.others:
		return conn, nil
	case <-p.open.Done():
		return nil, net.ErrClosed
	}
}

// Addr returns the bound address.
func (p *Port) Addr() net.Addr { return p.tcp.Addr() }

// Close stops listening and closes the connections that came in, since gRPC would wait for any that is in its handshake. It
// can be called more than once.
func (p *Port) Close() (err error) {
	p.closeOnce.Do(func() {
		p.end()
		err = errors.Join(p.tcp.Close(), p.udp.Close())
	})
	return err
}

// transport is a Port as memberlist sees it.
type transport struct {
	*Port
	advertised *net.TCPAddr
	addrOf     func(memberlist.Address) string
}

var _ memberlist.NodeAwareTransport = transport{}

func (t transport) WriteToAddress(packet []byte, to memberlist.Address) (time.Time, error) {
	return t.WriteTo(packet, t.addrOf(to))
}

func (t transport) DialAddressTimeout(to memberlist.Address, timeout time.Duration) (net.Conn, error) {
	return t.DialTimeout(t.addrOf(to), timeout)
}

func (t transport) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	if ip := t.advertised.IP.To4(); ip != nil {
		return ip, t.advertised.Port, nil
	}
	return t.advertised.IP, t.advertised.Port, nil
}

func (t transport) WriteTo(packet []byte, addr string) (time.Time, error) {
	to, err := net.ResolveUDPAddr("udp", addr)
	if err == nil {
		_, err = t.udp.WriteTo(packet, to)
	}
	return time.Now(), err
}

func (t transport) DialTimeout(addr string, timeout time.Duration) (net.Conn, error) {
	conn, err := net.DialTimeout("tcp", addr, timeout)
	if err == nil {
		_ = conn.SetWriteDeadline(time.Now().Add(timeout)) // memberlist sets none for SendReliable; it fails only if closed
	}
	return conn, err
}

func (t transport) PacketCh() <-chan *memberlist.Packet { return t.packets }
func (t transport) StreamCh() <-chan net.Conn           { return t.streams }
func (t transport) Shutdown() error                     { return nil } // the port's owner closes it
