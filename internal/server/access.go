package server

import (
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"sync/atomic"

	"github.com/tartandb/tartan/api/auth"
	"github.com/tartandb/tartan/config"
)

// access is what guards the listeners. Either of tls and tokens may be nil.
type access struct {
	tls         *tls.Config
	certificate atomic.Pointer[tls.Certificate]
	tokens      *auth.Tokens
}

func loadAccess(c config.Config) (_ *access, err error) {
	a := new(access)
	if c.Tokens != "" {
		if a.tokens, err = auth.Parse(string(c.Tokens)); err != nil {
			return nil, fmt.Errorf("tokens: %w", err)
		}
	}
	if c.TLSCert != "" {
		if err := a.loadCertificate(c); err != nil {
			return nil, err
		}
		a.tls = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return a.certificate.Load(), nil }}
	}
	return a, nil
}

func (a *access) loadCertificate(c config.Config) error {
	certificate, err := tls.LoadX509KeyPair(c.TLSCert, c.TLSKey)
	if err != nil {
		return fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	a.certificate.Store(&certificate)
	return nil
}

func (a *access) reloadTokens(c config.Config) error {
	text, err := os.ReadFile(c.TokensFile)
	if err != nil {
		return err
	}
	return a.tokens.Reload(string(text))
}

// secure adds TLS to the REST listener. It offers no HTTP/2, as the handler's deadlines belong to whole connections.
func (a *access) secure(listener net.Listener) net.Listener {
	if a.tls == nil {
		return listener
	}
	return tls.NewListener(listener, a.tls)
}

// Reload reads the tokens file and the certificate again, and logs the outcome. Each stays as it was if its file has a fault,
// which does not hold up the other.
func (s *Server) Reload() {
	failed := false
	reload := func(what, file string, load func(config.Config) error) {
		if file == "" {
			return
		}
		if err := load(s.settings); err != nil {
			failed = true
			s.logger.Error("could not reload the "+what+", so nothing about that has changed", "file", file, "error", err)
		} else {
			s.logger.Info("reloaded the "+what, "file", file)
		}
	}
	reload("tokens", s.settings.TokensFile, s.access.reloadTokens)
	reload("certificate", s.settings.TLSCert, s.access.loadCertificate)
	s.reloadFailed.Store(failed)
	if s.settings.TokensFile == "" && s.settings.TLSCert == "" {
		s.logger.Warn("there is nothing to reload without --tokens-file or --tls-cert")
	}
}
