package rest

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/model"
)

const (
	// A batch is written once it reaches either size. It costs one sync, which these make small beside its other work.
	loadBatchBytes     = usualBodyBytes
	loadBatchMutations = 16 << 10
	// drainTime is how long the rest of a refused body is read, for clients that read no reply until they have sent all.
	drainTime = 2 * time.Second
)

// loader writes a body of JSON Lines in batches. It checks each line against the schema first, so that a bad line stops
// the load exactly there: all before it are written, and none after.
type loader struct {
	*call
	schema model.Table
	paced  *pacedBody
	source *bufio.Reader
	line   int // the number of the line being read
	ended  bool

	batch      []model.Write
	batchLines []int
	batchBytes int
	written    int
}

// loadError says how far a load came.
type loadError struct {
	cause    error
	line     int
	lastSent int // a later line that went to the store in the same batch, or 0
	written  int
}

func (e *loadError) Unwrap() error { return e.cause }

func (e *loadError) Error() string {
	rest := "none from this line on"
	if e.lastSent > 0 {
		rest = fmt.Sprintf("perhaps some from this line to line %d", e.lastSent)
	}
	return fmt.Sprintf("line %d: %v (rows written: %d, which covers every line before it, and %s)", e.line, e.cause, e.written, rest)
}

func loadRows(c *call) error {
	if err := c.refusePrecondition(); err != nil {
		return err
	}
	schema, err := c.Store.DescribeTable(c.ctx, c.table())
	if err != nil {
		return err
	}
	l := loader{call: c, schema: schema, paced: c.pacedBody()}
	l.source = bufio.NewReaderSize(transform.NewReader(l.paced, unicode.BOMOverride(transform.Nop)), bodyStepBytes)
	if err := l.load(); err != nil {
		c.room.Release()
		c.allowReading(drainTime)
		_, _ = io.Copy(io.Discard, c.request.Body)
		return err
	}
	c.reply.append(`{"written":` + strconv.Itoa(l.written) + "}")
	return c.reply.finish()
}

func (l *loader) load() error {
	for !l.ended {
		problem := l.gather()
		if _, stored := errors.AsType[*loadError](problem); stored {
			return problem
		}
		if err := l.flush(); err != nil {
			return err
		}
		if problem != nil {
			return &loadError{cause: problem, line: l.line, written: l.written}
		}
	}
	return nil
}

// gather reads lines until the batch is full or the body ends.
func (l *loader) gather() error {
	clear(l.mutations)
	l.mutations = l.mutations[:0]
	l.line++
	if err := l.reserve(2 * loadBatchBytes); err != nil {
		return err
	}
	l.paced.restart()
	for ; ; l.line++ {
		line, err := l.readLine()
		if err == nil && len(bytes.TrimSpace(line)) > 0 {
			err = l.add(line)
		}
		if err != nil || l.ended || l.batchBytes >= loadBatchBytes || len(l.mutations) >= loadBatchMutations {
			return err
		}
	}
}

// readLine returns bytes that the caller may keep.
func (l *loader) readLine() ([]byte, error) {
	var long []byte
	for {
		piece, err := l.source.ReadSlice('\n')
		if l.ended = errors.Is(err, io.EOF); l.ended {
			err = nil
		}
		continues := errors.Is(err, bufio.ErrBufferFull)
		if long == nil && !continues {
			return bytes.Clone(piece), l.explainRead(err)
		}
		before := len(long)
		if long = append(long, piece...); len(long) > model.MaxRequestBytes {
			return nil, model.ErrTooLarge.Errorf("the line is over the limit of %d bytes", model.MaxRequestBytes)
		}
		if !continues {
			return long, l.explainRead(err)
		}
		if before < loadBatchBytes && len(long) >= loadBatchBytes {
			if err := l.reserve(admission.UnknownSize); err != nil {
				return nil, err
			}
			l.paced.restart()
		}
	}
}

func (l *loader) add(line []byte) (err error) {
	var write model.Write
	first := len(l.mutations)
	if write.Key, l.mutations, err = l.decoder.Row(l.mutations, line); err != nil {
		return err
	}
	write.Mutations = l.mutations[first:]
	if err := write.Validate(&l.schema); err != nil {
		return err
	}
	if len(l.mutations) > model.MaxMutations || l.batchBytes+write.Size() > model.MaxRequestBytes {
		if err := l.flush(); err != nil {
			return err
		}
	}
	l.batch, l.batchLines = append(l.batch, write), append(l.batchLines, l.line)
	l.batchBytes += len(line)
	return nil
}

// flush writes the batch. Its error is a *loadError.
func (l *loader) flush() error {
	if len(l.batch) == 0 {
		return nil
	}
	// A body that breaks off cancels the request, but its whole lines are still owed a write.
	results, err := l.Store.Write(context.WithoutCancel(l.ctx), l.schema.Name, l.batch)
	if err != nil {
		return &loadError{cause: err, line: l.batchLines[0], written: l.written}
	}
	var failure *loadError
	for i, result := range results {
		if result.Err == nil {
			l.written++
		} else if failure == nil {
			failure = &loadError{cause: result.Err, line: l.batchLines[i], lastSent: l.batchLines[len(results)-1]}
		}
	}
	if failure != nil {
		failure.written = l.written
		return failure
	}
	clear(l.batch)
	l.batch, l.batchLines, l.batchBytes = l.batch[:0], l.batchLines[:0], 0
	return nil
}
