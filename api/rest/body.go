package rest

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/model"
)

const (
	// maxDocumentBytes limits every body but a row's, which model.MaxRequestBytes limits.
	maxDocumentBytes = 4 << 20
	// usualBodyBytes is the room that a body of unknown length gets at first.
	usualBodyBytes = 1 << 20
	// bodyStepBytes is how much must arrive within each StallTimeout, so that a trickle cannot hold memory for ever.
	bodyStepBytes = 64 << 10
)

// readBody returns the whole body, once there is memory for it.
func (c *call) readBody(limit int64) ([]byte, error) {
	length := c.request.ContentLength
	if length > limit {
		return nil, bodyTooLarge(limit)
	}
	if length < 0 {
		return c.readChunkedBody(limit)
	}
	source := io.Reader(c.request.Body)
	if length > admission.SmallBytes {
		if err := c.reserve(length); err != nil {
			return nil, err
		}
		source = c.pacedBody()
	}
	body := make([]byte, length)
	_, err := io.ReadFull(source, body)
	return body, c.explainRead(err)
}

func (c *call) readChunkedBody(limit int64) ([]byte, error) {
	var body bytes.Buffer
	for _, step := range [...]struct{ room, upTo int64 }{{usualBodyBytes, usualBodyBytes}, {admission.UnknownSize, limit}} {
		if err := c.reserve(step.room); err != nil {
			return nil, err
		}
		_, err := body.ReadFrom(io.LimitReader(c.pacedBody(), step.upTo+1-int64(body.Len())))
		if err != nil || int64(body.Len()) <= step.upTo {
			return body.Bytes(), c.explainRead(err)
		}
	}
	return nil, bodyTooLarge(limit)
}

// reserve exchanges the room that the call holds.
func (c *call) reserve(size int64) (err error) {
	c.room.Release()
	c.room, err = c.Gate.Reserve(c.ctx, size)
	return err
}

func bodyTooLarge(limit int64) error {
	return model.ErrTooLarge.Errorf("the body is over the limit of %d bytes", limit)
}

func (c *call) explainRead(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return model.ErrDeadlineExceeded.Errorf("the body stalled for %s (--stall-timeout)", c.StallTimeout)
	}
	return model.ErrInvalid.Errorf("the body broke off: %w", err)
}

// pacedBody reads a long body, and moves the connection's deadline on with each step.
type pacedBody struct {
	call *call
	left int // of this step
}

func (c *call) pacedBody() *pacedBody { return &pacedBody{call: c} }

func (b *pacedBody) Read(buffer []byte) (int, error) {
	if b.left <= 0 {
		b.left = bodyStepBytes
		b.call.allowReading(b.call.StallTimeout)
	}
	n, err := b.call.request.Body.Read(buffer)
	if b.left -= n; err != nil {
		b.left = bodyStepBytes // past the end, a deadline would cancel the request when it passed
	}
	return n, err
}

// restart begins a new step, after a wait that was not the client's doing.
func (b *pacedBody) restart() { b.left = 0 }

func (c *call) allowReading(duration time.Duration) {
	_ = http.NewResponseController(c.reply.writer).SetReadDeadline(time.Now().Add(duration)) // a closed connection fails to read
}
