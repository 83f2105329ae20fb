package rest

import (
	"context"
	_ "embed"
	"net/http"
	"net/http/pprof"
	"sync"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/tartandb/tartan/api/auth"
	"github.com/tartandb/tartan/model"
)

// readinessTimeout lets /readyz answer within the second that probes usually allow.
const readinessTimeout = 800 * time.Millisecond

func reportHealth(c *call) error {
	c.reply.append(`{"status":"ok"}`)
	return c.reply.finish()
}

func reportReadiness(c *call) error {
	ctx, cancel := context.WithTimeout(c.ctx, readinessTimeout)
	defer cancel()
	if err := c.Ready(ctx); err != nil {
		return model.ErrUnavailable.Errorf("not ready: %w", err)
	}
	return reportHealth(c)
}

//go:embed openapi.yaml
var openAPISource []byte

var openAPI = sync.OnceValues(func() ([]byte, error) { return yaml.YAMLToJSON(openAPISource) })

func describeAPI(c *call) error {
	document, err := openAPI()
	if err != nil {
		return err
	}
	c.reply.buffer = append(c.reply.buffer, document...)
	return c.reply.finish()
}

func profiles() http.Handler {
	profiles := http.NewServeMux()
	profiles.HandleFunc("/debug/pprof/", pprof.Index)
	profiles.HandleFunc("/debug/pprof/cmdline", pprof.Cmdline)
	profiles.HandleFunc("/debug/pprof/profile", pprof.Profile)
	profiles.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return profiles
}

// serveProfiles refuses the tokens that are limited to some tables, since a profile shows the work on all of them.
func serveProfiles() func(*call) error {
	serve := delegate(profiles())
	return func(c *call) error {
		if err := auth.TokenOf(c.ctx).CheckUnlimited(); err != nil {
			c.Metrics.Audit(c.ctx, "rest", "profile", err)
			return err
		}
		return serve(c)
	}
}

// delegate serves a route with a handler that writes its own reply.
func delegate(handler http.Handler) func(*call) error {
	return func(c *call) error {
		handler.ServeHTTP(c.reply.writer, c.request.WithContext(c.ctx))
		return nil
	}
}
