package server

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"

	"github.com/tartandb/tartan/config"
)

type listeners struct {
	http, grpc *limitedListener
	postgres   *limitedListener // nil unless it was asked for
}

func listen(c config.Config) (l listeners, err error) {
	limit := int(int64(c.Memory) / memoryPerConnection)
	l = listeners{http: &limitedListener{limit: limit}, grpc: &limitedListener{limit: limit}}
	if l.http.Listener, err = net.Listen("tcp", c.HTTP); err != nil {
		return l, fmt.Errorf("%w; --http chooses another address", err)
	}
	if l.grpc.Listener, err = net.Listen("tcp", c.GRPC); err != nil {
		l.http.Close()
		return l, fmt.Errorf("%w; --grpc chooses another address", err)
	}
	if c.Postgres != "" {
		listener, err := net.Listen("tcp", c.Postgres)
		if err != nil {
			l.close()
			return l, fmt.Errorf("%w; --postgres chooses another address", err)
		}
		l.postgres = &limitedListener{Listener: listener, limit: limit}
	}
	return l, nil
}

// memoryPerConnection of the setting allows each listener one more connection.
const memoryPerConnection = 64 << 10

// limitedListener closes the connections that are over a limit. It does not wrap the others to see them close, since gRPC
// sets its keepalive's socket option only on a plain TCP connection.
type limitedListener struct {
	net.Listener

	mu    sync.Mutex
	limit int
	open  []*net.TCPConn // and those that have closed since the last sweep
}

func (l *limitedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || l.admit(conn.(*net.TCPConn)) {
			return conn, err
		}
		conn.Close()
	}
}

func (l *limitedListener) admit(conn *net.TCPConn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.open) >= l.limit {
		l.open = slices.DeleteFunc(l.open, isClosed)
	}
	if len(l.open) >= l.limit {
		return false
	}
	l.open = append(l.open, conn)
	return true
}

// hangUp closes every connection, whatever state it is in, and admits no more.
func (l *limitedListener) hangUp() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.open {
		conn.Close()
	}
	l.limit = 0
}

func isClosed(conn *net.TCPConn) bool {
	raw, err := conn.SyscallConn()
	return err != nil || raw.Control(func(uintptr) {}) != nil
}

func (l listeners) close() {
	l.http.Close()
	l.grpc.Close()
	if l.postgres != nil {
		l.postgres.Close()
	}
}

// advertised returns the address at which other machines reach a listener.
func advertised(c config.Config, listener net.Listener) string {
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	if isWildcard(host) {
		host = hostOf(cmp.Or(c.Advertise, c.Gossip))
	}
	if isWildcard(host) {
		host, _ = os.Hostname() // without one, the address means this machine
	}
	return net.JoinHostPort(host, port)
}

// ownHosts returns the names that the operator has given this server.
func ownHosts(c config.Config) []string {
	machine, _ := os.Hostname()
	return slices.Concat(c.Hosts, []string{machine, hostOf(c.HTTP), hostOf(c.Advertise), hostOf(c.Gossip)})
}

func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return host
}

func isWildcard(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }
