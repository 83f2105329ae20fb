// Package server runs a node behind its listeners: REST with the console on one, the native and Bigtable gRPC services on
// another, and perhaps PostgreSQL's protocol on a third.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/api/auth"
	"github.com/tartandb/tartan/api/guard"
	"github.com/tartandb/tartan/api/metrics"
	"github.com/tartandb/tartan/api/postgres"
	"github.com/tartandb/tartan/api/rest"
	"github.com/tartandb/tartan/config"
	"github.com/tartandb/tartan/internal/memory"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

const (
	// One part in this many of the memory setting is for the bodies of requests. Each is copied a few times on its way.
	requestMemoryShare = 8
	// idleTimeout is longer than the time for which common clients and proxies keep an unused connection.
	idleTimeout = 3 * time.Minute
)

// Server is a running node with its listeners.
type Server struct {
	settings  config.Config
	logger    *slog.Logger
	access    *access
	gate      *admission.Gate
	registry  *metrics.Registry
	listeners listeners
	node      *node.Node
	http      *http.Server
	grpc      *grpc.Server
	postgres  *postgres.Server

	streams        context.Context // of the calls that never end by themselves
	endStreams     context.CancelFunc
	serving        sync.WaitGroup
	failures       chan error // from the two listeners
	restoreRuntime func()
	reloadFailed   atomic.Bool
}

// Start opens the node and begins to serve. The caller must call Wait.
func Start(settings config.Config, logger *slog.Logger) (*Server, error) {
	return StartContext(context.Background(), settings, logger)
}

// StartContext is Start, but gives up waiting for other nodes when ctx ends.
func StartContext(ctx context.Context, settings config.Config, logger *slog.Logger) (*Server, error) {
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	s := &Server{settings: settings, logger: logger, failures: make(chan error, 2)}
	var err error
	if s.access, err = loadAccess(settings); err != nil {
		return nil, err
	}
	if s.listeners, err = listen(settings); err != nil {
		return nil, err
	}
	s.restoreRuntime = tuneRuntime(int64(settings.Memory))
	if s.node, err = node.OpenContext(ctx, s.nodeOptions()); err != nil {
		s.listeners.close()
		s.restoreRuntime()
		return nil, err
	}
	s.serve()
	logger.Info("serving", "http", s.HTTPAddr(), "grpc", s.GRPCAddr(), "postgres", cmp.Or(s.PostgresAddr(), "off"), "data", settings.Dir, "node", s.node.ID(),
		"tls", s.access.tls != nil, "tokens", s.access.tokens != nil)
	if available := config.Size(memory.Available()); settings.Memory > available {
		logger.Warn("--memory is more than this container or machine has, so the server may be killed", "memory", settings.Memory, "available", available)
	}
	if settings.Insecure && (s.access.tls == nil || s.access.tokens == nil) {
		logger.Warn("running with --insecure: whoever can reach or watch these ports may get at the data")
	}
	return s, nil
}

func (s *Server) nodeOptions() node.Options {
	c := s.settings
	return node.Options{
		Dir: c.Dir, MemoryBytes: int64(c.Memory) - programBytes, ReserveBytes: int64(c.Reserve), SplitBytes: int64(c.SplitSize), Logger: s.logger,
		QueryTimeout: c.RequestTimeout, HugeReadBytes: int64(c.Memory) / requestMemoryShare,
		HTTPAddr: advertised(c, s.listeners.http), GRPCAddr: advertised(c, s.listeners.grpc),
		Gossip: c.Gossip, Advertise: c.Advertise, Join: c.Join, BootstrapExpect: c.BootstrapExpect, Secret: []byte(c.Secret), Replicas: c.Replicas,
		Zone: c.Zone, MergeAfter: c.MergeAfter, DeadAfter: c.DeadAfter, ElectionTimeout: c.ElectionTimeout, SnapshotBytesPerSecond: int64(c.SnapshotRate),
	}
}

func (s *Server) serve() {
	c := s.settings
	s.gate = admission.NewGate(c.MaxRequests, int64(c.Memory)/requestMemoryShare, c.StallTimeout)
	s.streams, s.endStreams = context.WithCancel(context.Background())
	s.registry = metrics.NewRegistry(s.logger)
	s.registry.MustRegister(nodeCollector{s.node, s.gate}, healthCollector{s})

	s.grpc = s.newGRPCServer()
	s.http = &http.Server{
		Handler: rest.NewHandler(rest.Options{
			Store: s.guarded("rest"), Ready: s.node.Ready, Gate: s.gate, Metrics: s.registry,
			Tokens: s.access.tokens, Hosts: ownHosts(c), Origins: c.Origins,
			RequestTimeout: c.RequestTimeout, StallTimeout: c.StallTimeout, Profiling: c.Profiling,
		}),
		ConnContext: auth.WithConnection,
		ReadTimeout: c.StallTimeout,
		IdleTimeout: idleTimeout,
		ErrorLog:    slog.NewLogLogger(s.logger.Handler(), slog.LevelWarn),
	}
	s.serving.Go(func() { s.failures <- s.http.Serve(s.access.secure(s.listeners.http)) })
	s.serving.Go(func() { s.failures <- s.grpc.Serve(s.listeners.grpc) })
	s.postgres = postgres.NewServer(postgres.Options{Store: s.guarded("postgres"), Tokens: s.access.tokens, TLS: s.access.tls, Gate: s.gate, Metrics: s.registry})
	if s.listeners.postgres != nil {
		s.serving.Go(func() { s.postgres.Serve(s.listeners.postgres) })
	}
}

// guarded returns the node as an interface must see it.
func (s *Server) guarded(api string) model.Store {
	options := guard.Options{API: api, Tokens: s.access.tokens, Metrics: s.registry, Slow: s.settings.SlowRequest, Serving: s.streams}
	if api != "rest" {
		options.Gate = s.gate
	}
	return guard.New(s.node, options)
}

// Store returns the node, for use in this process.
func (s *Server) Store() model.Store { return s.node }

// HTTPAddr returns the address of the REST API, with the port that was chosen if the setting had none.
func (s *Server) HTTPAddr() string { return s.listeners.http.Addr().String() }

// GRPCAddr returns the address of the gRPC services.
func (s *Server) GRPCAddr() string { return s.listeners.grpc.Addr().String() }

// PostgresAddr returns the address on which PostgreSQL's protocol is spoken, or "".
func (s *Server) PostgresAddr() string {
	if s.listeners.postgres == nil {
		return ""
	}
	return s.listeners.postgres.Addr().String()
}

// URL returns where this machine reaches the REST API, with no path.
func (s *Server) URL() string {
	host, port, _ := net.SplitHostPort(s.HTTPAddr())
	if isWildcard(host) {
		host = "localhost"
	}
	if s.access.tls != nil {
		return "https://" + net.JoinHostPort(host, port)
	}
	return "http://" + net.JoinHostPort(host, port)
}

// Wait serves until ctx ends or the server fails. It then lets running requests finish, and closes the node.
func (s *Server) Wait(ctx context.Context) error {
	var failure error
	select {
	case <-ctx.Done():
	case <-s.node.Failed():
		failure = s.node.Err()
	case err := <-s.failures:
		failure = fmt.Errorf("accepting connections: %w", err)
	}
	s.logger.Info("shutting down")
	s.drain()
	defer s.restoreRuntime()
	return errors.Join(failure, s.node.Close())
}

// drain refuses new requests, and cuts off those that outlast the shutdown timeout.
func (s *Server) drain() {
	cutOff := time.AfterFunc(s.settings.ShutdownTimeout, func() {
		s.logger.Warn("cutting off requests that outlasted --shutdown-timeout")
		// The servers alone would wait for connections that are in their handshakes.
		s.listeners.http.hangUp()
		s.listeners.grpc.hangUp()
		_ = s.http.Close() // it only reports on the listener, which Shutdown has closed
		s.grpc.Stop()
		s.postgres.Stop()
	})
	defer cutOff.Stop()
	s.endStreams()
	s.postgres.Drain()
	s.serving.Go(s.grpc.GracefulStop)
	_ = s.http.Shutdown(context.Background()) // with no deadline, it only reports on closing the listener
	s.serving.Wait()
}
