// Package postgres serves SQL over PostgreSQL's protocol, so that its drivers and tools can read a Store.
//
// It only translates. Every query goes to Store.Query, those of the catalogs included. What is left is the state of a session:
// its prepared statements, its portals, its settings, and a transaction that holds nothing but those.
package postgres

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"math"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/api/auth"
	"github.com/tartandb/tartan/api/metrics"
	"github.com/tartandb/tartan/model"
)

// Options are what a Server works with.
type Options struct {
	Store   model.Store // in this process, since it must read Query.Session
	Tokens  *auth.Tokens
	TLS     *tls.Config // if it is not nil, every session must use it
	Gate    *admission.Gate
	Metrics *metrics.Registry
}

// Server runs sessions. It is safe for concurrent use.
type Server struct {
	options  Options
	refusals *metrics.Call

	life, serving context.Context // the first ends at Stop, and the second at Drain
	stop, drain   context.CancelFunc
	running       sync.WaitGroup

	mu       sync.Mutex
	lastID   uint32
	sessions map[uint32]*session
}

// NewServer returns a server that has no listener yet.
func NewServer(options Options) *Server {
	s := &Server{options: options, refusals: options.Metrics.Call("postgres", "refused"), sessions: map[uint32]*session{}}
	if options.TLS != nil {
		s.options.TLS = options.TLS.Clone()
		s.options.TLS.NextProtos = []string{"postgresql"}
	}
	s.life, s.stop = context.WithCancel(context.Background())
	s.serving, s.drain = context.WithCancel(s.life)
	return s
}

// Serve accepts connections until Drain or Stop, and returns when their sessions have ended. It closes the listener.
func (s *Server) Serve(listener net.Listener) {
	defer s.running.Wait()
	context.AfterFunc(s.serving, func() { listener.Close() })
	for {
		switch accepted, err := listener.Accept(); {
		case err == nil:
			s.running.Go(func() { s.serveConn(accepted) })
		case errors.Is(err, net.ErrClosed):
			return
		default: // out of files, most likely
			s.refusals.Record(time.Now(), err)
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// Drain refuses new sessions, and ends each of the others when its statement has finished.
func (s *Server) Drain() { s.drain() }

// Stop cuts off every session.
func (s *Server) Stop() { s.stop() }

func (s *Server) serveConn(accepted net.Conn) {
	c := newConn(accepted, s.options.Gate)
	defer c.close()
	defer context.AfterFunc(s.life, func() { accepted.Close() })()
	defer context.AfterFunc(s.serving, func() { c.interrupt(errShutdown) })()
	err := func() (err error) {
		defer func() {
			if value := recover(); value != nil {
				err = s.refusals.Recovered(value)
			}
		}()
		return s.converse(auth.WithConnection(s.life, accepted), c)
	}()
	if err != nil && !errors.Is(err, errHungUp) {
		c.send(errorResponse("FATAL", err, nil))
		_ = c.flush() // the connection closes either way
	}
}

// converse returns the reason to give the client for ending its session, if there is one.
func (s *Server) converse(ctx context.Context, c *conn) error {
	started := time.Now()
	ctx, settings, err := s.greet(ctx, c)
	if err != nil {
		if !errors.Is(err, errHungUp) {
			s.refusals.Record(started, err)
		}
		return err
	}
	ctx, stop := auth.UntilRevoked(ctx)
	defer stop()
	defer context.AfterFunc(ctx, func() { c.interrupt(context.Cause(ctx)) })()

	session := newSession(ctx, c, s.options.Store, settings)
	defer session.close()
	defer s.register(session)()
	return session.run()
}

// register gives a session the key with which its client can cancel a statement.
func (s *Server) register(session *session) (remove func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.lastID = s.lastID%math.MaxInt32 + 1; s.sessions[s.lastID] != nil; {
		s.lastID = s.lastID%math.MaxInt32 + 1
	}
	session.key = pgproto3.BackendKeyData{ProcessID: s.lastID, SecretKey: make([]byte, 4)}
	rand.Read(session.key.SecretKey)
	s.sessions[s.lastID] = session
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.sessions, session.key.ProcessID)
	}
}

func (s *Server) cancel(request *pgproto3.CancelRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if session := s.sessions[request.ProcessID]; session != nil && subtle.ConstantTimeCompare(session.key.SecretKey, request.SecretKey) == 1 {
		session.running.cancel(errCanceled)
	}
}
