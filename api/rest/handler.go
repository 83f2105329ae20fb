// Package rest serves a model.Store as JSON over HTTP. openapi.yaml describes every route.
package rest

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/mux"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/api/auth"
	"github.com/tartandb/tartan/api/metrics"
	"github.com/tartandb/tartan/model"
)

// Options are what a handler needs. Only Tokens, Hosts, Origins and Profiling may be left zero.
type Options struct {
	Store   model.Store
	Ready   func(context.Context) error // nil once requests can be served
	Gate    *admission.Gate
	Metrics *metrics.Registry

	Tokens  *auth.Tokens
	Hosts   []string // names, beside localhost, by which a server without Tokens may be addressed
	Origins []string // web origins whose pages may call the API

	RequestTimeout time.Duration // of a query or a page of a scan
	StallTimeout   time.Duration // for which a client may stop sending or receiving
	Profiling      bool
}

type handler struct {
	Options
	router *mux.Router
}

// NewHandler returns the REST API with the console. It expects HTTP/1, and a server whose ReadTimeout is StallTimeout.
func NewHandler(options Options) http.Handler {
	// A key may hold "/" or "..", so paths are matched as they were sent.
	h := &handler{Options: options, router: mux.NewRouter().UseEncodedPath().SkipClean(true)}
	resources := map[string]*resource{}
	for _, route := range h.routes() {
		if resources[route.path] == nil {
			resources[route.path] = &resource{handler: h, endpoints: map[string]*endpoint{}}
			h.router.Handle(patterns.Replace(route.path), resources[route.path])
		}
		resources[route.path].endpoints[route.method] = h.endpoint(route)
	}
	for _, resource := range resources {
		resource.addDefaultMethods()
	}
	h.router.NotFoundHandler = &resource{handler: h, otherwise: h.endpoint(route{name: "unknown", scope: auth.Public, serve: refusePath})}
	return h
}

// patterns lets an empty key reach the store, whose error says more than "no such route".
var patterns = strings.NewReplacer("{key}", "{key:[^/]*}", "{profile}", "{profile:[a-z]*}")

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.RawPath != "" {
		r.URL.RawPath = escapeFully(r.URL.RawPath)
	}
	h.router.ServeHTTP(w, r)
}

// escapeFully escapes the bytes that a client left bare. Given one, net/url forgets which slashes were escaped, and the
// key "é%2Fb" would be taken for the family b of the row é.
func escapeFully(path string) string {
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		segments[i] = url.PathEscape(unescape(segment))
	}
	return strings.Join(segments, "/")
}

// unescape decodes a segment of a path that net/http has accepted.
func unescape(segment string) string {
	text, _ := url.PathUnescape(segment)
	return text
}

// endpoint is a route with its metrics.
type endpoint struct {
	route
	recorder *metrics.Call
}

func (h *handler) endpoint(route route) *endpoint {
	return &endpoint{route, h.Metrics.Call("rest", route.name)}
}

// resource is the endpoints at one path, by method.
type resource struct {
	*handler
	endpoints map[string]*endpoint
	otherwise *endpoint
}

// addDefaultMethods adds the answers to the methods that no route names.
func (r *resource) addDefaultMethods() {
	if get := r.endpoints[http.MethodGet]; get != nil {
		r.endpoints[http.MethodHead] = get
	}
	allowed := strings.Join(slices.Sorted(maps.Keys(r.endpoints)), ", ")
	r.otherwise = r.endpoint(route{name: "unknown", scope: auth.Public, serve: func(c *call) error { return answerMethod(c, allowed) }})
}

func (r *resource) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	endpoint := r.endpoints[request.Method]
	if endpoint == nil {
		endpoint = r.otherwise
	}
	start := time.Now()
	c := newCall(r.handler, w, request)
	err := c.run(endpoint)
	cutShort := err != nil && c.reply.begun && !c.reply.inlineErrors
	if err != nil {
		c.reply.fail(err)
	}
	c.release()
	endpoint.recorder.Record(start, err)
	if cutShort {
		// Dropping the connection leaves the chunked body unfinished, which every HTTP client reports as a failure.
		panic(http.ErrAbortHandler)
	}
}

func refusePath(c *call) error {
	return model.ErrNotFound.Errorf("there is no route %s; /openapi.json lists them, and a \"/\" in a name or key is written %%2F",
		model.Quote(c.request.URL.EscapedPath()))
}

func answerMethod(c *call, allowed string) error {
	c.reply.writer.Header().Set("Allow", allowed)
	if c.request.Method == http.MethodOptions {
		c.answerPreflight(allowed)
		return c.reply.empty()
	}
	return errMethodNotAllowed.Errorf("this path takes %s, not %s", allowed, model.Quote(c.request.Method))
}
