package rest

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/mux"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/api/auth"
	"github.com/tartandb/tartan/api/metrics"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/shape"
)

// call is one request in progress. Calls are pooled with their buffers, so that a get or a put allocates little.
type call struct {
	*handler
	request  *http.Request
	ctx      context.Context
	params   params
	encoding shape.Encoding
	reply    reply

	room      admission.Reservation
	decoder   shape.Decoder
	mutations []model.Mutation
}

// A call that grew a buffer past these is left to the garbage collector.
const (
	maxPooledBytes     = 2 * replyChunkBytes
	maxPooledMutations = 1024
)

var calls = sync.Pool{New: func() any { return &call{decoder: shape.Decoder{InPlace: true}} }}

func newCall(h *handler, w http.ResponseWriter, r *http.Request) *call {
	c := calls.Get().(*call)
	c.handler, c.request, c.ctx, c.params, c.encoding = h, r, r.Context(), params{}, shape.Text
	c.reply = reply{writer: w, stallTimeout: h.StallTimeout, contentType: jsonType, buffer: c.reply.buffer[:0]}
	return c
}

func (c *call) release() {
	c.room.Release()
	clear(c.mutations)
	c.handler, c.request, c.ctx, c.reply.writer, c.mutations = nil, nil, nil, nil, c.mutations[:0]
	if cap(c.reply.buffer) <= maxPooledBytes && cap(c.mutations) <= maxPooledMutations {
		calls.Put(c)
	}
}

// run checks who is calling and with what, and then serves the request.
func (c *call) run(e *endpoint) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = e.recorder.Recovered(value)
		}
	}()
	if e.scope != auth.Public {
		if err := c.admit(e); err != nil {
			c.Metrics.Audit(c.ctx, "rest", e.name, err, "path", metrics.Clip(c.request.URL.Path))
			return err
		}
	}
	if e.limited() {
		if err := c.Gate.Enter(); err != nil {
			return err
		}
		defer c.Gate.Leave()
	}
	if query := c.request.URL.RawQuery; query != "" && e.params != nil {
		c.params = parseParams(query, e.params)
		if c.encoding = c.params.encoding(); c.params.err != nil {
			return c.params.err
		}
	}
	c.decoder.Encoding = c.encoding
	return e.serve(c)
}

// admit puts the caller's token in the context, and refuses a caller who may not use the route on any table.
func (c *call) admit(e *endpoint) (err error) {
	if err := c.checkBrowser(); err != nil {
		return err
	}
	c.ctx, err = c.Tokens.Admit(c.ctx, c.header("Authorization"), e.scope)
	return err
}

// header returns the first value of a header, given its name in canonical form.
func (c *call) header(name string) string {
	if values := c.request.Header[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// segment returns a named part of the path.
func (c *call) segment(name string) string { return unescape(mux.Vars(c.request)[name]) }

func (c *call) table() string { return c.segment("table") }

// withinTimeLimit runs work that may be long under RequestTimeout. It cancels instead of setting a deadline, since the
// store waits for a lost quorum until its caller's deadline, but only briefly for a caller without one.
func (c *call) withinTimeLimit(work func() error) error {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	c.ctx = ctx
	timer := time.AfterFunc(c.RequestTimeout, cancel)
	err := work()
	if expired := !timer.Stop(); expired && err != nil {
		return model.ErrDeadlineExceeded.Errorf("the request ran for its limit of %s (--request-timeout)", c.RequestTimeout)
	}
	return err
}
