package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tartandb/tartan/api/auth"
	"github.com/tartandb/tartan/config"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/syntax"
)

// The numbers that begin a connection's first messages, where they are not a version of the protocol.
const (
	cancelRequest = 80877102
	tlsRequest    = 80877103
	gssRequest    = 80877104
)

// greet takes a connection as far as its login, and returns the caller's context and the settings that it asked for.
func (s *Server) greet(ctx context.Context, c *conn) (context.Context, map[string]string, error) {
	startup, err := s.negotiate(c)
	if err != nil {
		return ctx, nil, err
	}
	if ctx, err = s.logIn(ctx, c); err != nil {
		if !errors.Is(err, errHungUp) {
			s.options.Metrics.Audit(ctx, "postgres", "login", err)
		}
		return ctx, nil, err
	}
	if database := startup.Parameters["database"]; database != "" && database != syntax.Catalog {
		return ctx, nil, refuse(invalidCatalogName, "there is no database %s; connect to the database %s", model.Quote(database), syntax.Catalog)
	}
	settings, err := startingSettings(startup.Parameters)
	return ctx, settings, err
}

// negotiate answers requests for encryption until the startup message comes.
func (s *Server) negotiate(c *conn) (*pgproto3.StartupMessage, error) {
	for range 3 { // a client may ask for GSS, and then for TLS
		body, err := c.receiveUntyped()
		if err != nil {
			return nil, err
		}
		switch code := binary.BigEndian.Uint32(body); {
		case code == cancelRequest:
			var request pgproto3.CancelRequest
			if request.Decode(body) == nil {
				s.cancel(&request)
			}
			return nil, errHungUp
		case code == tlsRequest && s.options.TLS != nil && !c.isSecure():
			err = c.secure(s.options.TLS)
		case code == tlsRequest || code == gssRequest:
			c.out = append(c.out, 'N')
			err = c.flush()
		default:
			return readStartup(c, body)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, refuse(protocolViolation, "the startup message never came")
}

// readStartup also tells a client that asks for more than version 3.0 that it gets no more.
func readStartup(c *conn, body []byte) (*pgproto3.StartupMessage, error) {
	version := binary.BigEndian.Uint32(body)
	if version>>16 != pgproto3.ProtocolVersion30>>16 {
		return nil, refuse(syntax.FeatureNotSupported, "this port speaks version 3 of PostgreSQL's protocol")
	}
	var startup pgproto3.StartupMessage
	if err := startup.Decode(append(binary.BigEndian.AppendUint32(nil, pgproto3.ProtocolVersion30), body[4:]...)); err != nil {
		return nil, refuse(protocolViolation, "the startup message is malformed")
	}
	extensions := slices.DeleteFunc(slices.Sorted(maps.Keys(startup.Parameters)), func(name string) bool { return !strings.HasPrefix(name, "_pq_.") })
	if version != pgproto3.ProtocolVersion30 || len(extensions) > 0 {
		c.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30, UnrecognizedOptions: extensions})
	}
	for _, name := range extensions {
		delete(startup.Parameters, name)
	}
	return &startup, nil
}

// logIn asks for a token as the password, but only where nobody else could read it.
func (s *Server) logIn(ctx context.Context, c *conn) (context.Context, error) {
	host, _, _ := net.SplitHostPort(auth.AddressOf(ctx))
	switch {
	case s.options.TLS != nil && !c.isSecure():
		return ctx, refuse(invalidAuthorization, "this server takes only TLS; connect with sslmode=verify-full")
	case s.options.Tokens == nil:
		return ctx, nil
	case !c.isSecure() && !config.IsLoopback(host):
		return ctx, refuse(invalidAuthorization, "a token would cross the network in the clear; the server needs --tls-cert and --tls-key")
	}
	c.send(&pgproto3.AuthenticationCleartextPassword{})
	if err := c.flush(); err != nil {
		return ctx, err
	}
	password, err := c.receivePassword()
	if err != nil {
		return ctx, err
	}
	return s.options.Tokens.Admit(ctx, "Bearer "+password, auth.Read)
}
