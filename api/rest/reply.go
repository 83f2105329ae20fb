package rest

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/shape"
)

// replyChunkBytes is how much of a reply is gathered before it is sent. A failure within the first chunk still gets its
// own status.
const replyChunkBytes = 256 << 10

const linesMediaType = "application/x-ndjson"

// Header values are shared between replies, to spare their allocation.
var (
	jsonType  = []string{"application/json"}
	linesType = []string{linesMediaType}
	noSniff   = []string{"nosniff"}
)

// reply sends a body of any length in bounded memory. A handler appends to buffer and calls spill as it goes, and then
// returns finish. If it returns an error instead, the reply fails.
type reply struct {
	writer       http.ResponseWriter
	stallTimeout time.Duration
	contentType  []string
	buffer       []byte
	sent         int
	begun        bool // the status has been sent
	inlineErrors bool // the client looks for an error in the last line, so a late one need not cut the connection
}

func (r *reply) size() int { return r.sent + len(r.buffer) }

func (r *reply) append(text string) { r.buffer = append(r.buffer, text...) }

// spill sends the buffer once it is full.
func (r *reply) spill() error {
	if len(r.buffer) < replyChunkBytes {
		return nil
	}
	return r.send(http.StatusOK)
}

// finish ends a JSON document with a line break, and sends the rest.
func (r *reply) finish() error {
	r.append("\n")
	return r.close(http.StatusOK)
}

// finishLines sends the rest of a body whose lines are all ended.
func (r *reply) finishLines() error { return r.close(http.StatusOK) }

func (r *reply) close(status int) error {
	if !r.begun {
		r.writer.Header()["Content-Length"] = []string{strconv.Itoa(len(r.buffer))}
	}
	return r.send(status)
}

func (r *reply) send(status int) error {
	if !r.begun {
		r.begun = true
		header := r.writer.Header()
		header["Content-Type"], header["X-Content-Type-Options"] = r.contentType, noSniff
		r.writer.WriteHeader(status)
	}
	for chunk := range slices.Chunk(r.buffer, replyChunkBytes) {
		_ = http.NewResponseController(r.writer).SetWriteDeadline(time.Now().Add(r.stallTimeout)) // a closed connection fails below
		if _, err := r.writer.Write(chunk); err != nil {
			return model.ErrCanceled.Errorf("the client stopped receiving: %w", err)
		}
	}
	r.sent, r.buffer = r.size(), r.buffer[:0]
	return nil
}

func (r *reply) empty() error {
	r.writer.WriteHeader(http.StatusNoContent)
	return nil
}

func (r *reply) notModified() error {
	r.writer.WriteHeader(http.StatusNotModified)
	return nil
}

// done replies with no content, unless there is an error.
func (r *reply) done(err error) error {
	if err != nil {
		return err
	}
	return r.empty()
}

func replyWith[T any](r *reply, document T) error {
	r.buffer = shape.Append(r.buffer, document)
	return r.finish()
}

// fail replies with an error. Once the reply has begun, the error is a last line, and the caller must cut the connection
// unless inlineErrors is set.
func (r *reply) fail(err error) {
	document := shape.NewError(err)
	if load, isLoad := errors.AsType[*loadError](err); isLoad {
		document.Error.Line, document.Written = load.line, &load.written
	}
	status := cmp.Or(statuses[document.Error.Code], http.StatusInternalServerError)
	switch {
	case r.begun:
		if len(r.buffer) == 0 || r.buffer[len(r.buffer)-1] != '\n' {
			r.append("\n")
		}
		defer func() { _ = http.NewResponseController(r.writer).Flush() }()
	case status == http.StatusUnauthorized:
		r.writer.Header().Set("WWW-Authenticate", "Bearer")
	case status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable:
		r.writer.Header().Set("Retry-After", "1")
	}
	if !r.begun {
		r.buffer, r.contentType = r.buffer[:0], jsonType
	}
	r.buffer = append(shape.Append(r.buffer, document), '\n')
	_ = r.close(status) // nobody is left to tell
}

const errMethodNotAllowed model.Code = "method_not_allowed"

// statusClientClosed is what proxies record for a client that went away.
const statusClientClosed = 499

var statuses = map[model.Code]int{
	model.ErrInvalid:            http.StatusBadRequest,
	model.ErrUnauthenticated:    http.StatusUnauthorized,
	model.ErrPermissionDenied:   http.StatusForbidden,
	model.ErrNotFound:           http.StatusNotFound,
	errMethodNotAllowed:         http.StatusMethodNotAllowed,
	model.ErrAlreadyExists:      http.StatusConflict,
	model.ErrFailedPrecondition: http.StatusConflict,
	errPreconditionFailed:       http.StatusPreconditionFailed,
	model.ErrTooLarge:           http.StatusRequestEntityTooLarge,
	model.ErrBusy:               http.StatusTooManyRequests,
	model.ErrCanceled:           statusClientClosed,
	model.ErrUnavailable:        http.StatusServiceUnavailable,
	model.ErrOutcomeUnknown:     http.StatusGatewayTimeout,
	model.ErrDeadlineExceeded:   http.StatusGatewayTimeout,
	model.ErrDiskFull:           http.StatusInsufficientStorage,
}
