package rest

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/shape"
)

const (
	changesPath     = "/v1/tables/{table}/changes"
	eventsMediaType = "text/event-stream"
)

var errHeadSent = errors.New("a HEAD request needs no more")

// watchChanges streams JSON Lines, or server-sent events whose ids are cursors, so that a browser resumes by itself.
func watchChanges(c *call) error {
	watch, err := shape.ParseWatch(c.params.values.Get("since"), c.params.values.Get("until"), time.Now())
	if err != nil {
		return err
	}
	watch.Keys, watch.Cursor, watch.Copy = c.params.span(), c.params.values.Get("cursor"), c.params.boolean("copy")
	if c.params.err != nil {
		return c.params.err
	}
	if last := c.header("Last-Event-Id"); last != "" {
		watch.Cursor, watch.Since, watch.Copy = last, 0, false
	}
	events := strings.Contains(c.header("Accept"), eventsMediaType)
	if c.reply.contentType = linesType; events {
		c.reply.contentType = []string{eventsMediaType}
	}
	header := c.reply.writer.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("X-Accel-Buffering", "no") // or nginx holds changes back
	err = c.Store.Watch(c.ctx, c.table(), watch, func(changes []model.Change) error { return c.sendChanges(changes, events) })
	switch {
	case errors.Is(err, errHeadSent) || c.request.Context().Err() != nil: // hanging up is how most streams end
		return nil
	case err != nil && events && c.reply.begun:
		c.reply.append("event: error\ndata: ")
		c.reply.buffer = append(shape.Append(c.reply.buffer, shape.NewError(err)), "\n\n"...)
	}
	return err
}

func (c *call) sendChanges(changes []model.Change, events bool) error {
	for i := range changes {
		if events {
			c.reply.append("id: " + changes[i].Cursor + "\ndata: ")
		}
		if c.reply.buffer = append(c.encoding.AppendChange(c.reply.buffer, &changes[i]), '\n'); events {
			c.reply.append("\n")
		}
	}
	if err := c.reply.send(http.StatusOK); err != nil {
		return err
	}
	if c.request.Method == http.MethodHead {
		return errHeadSent
	}
	if err := http.NewResponseController(c.reply.writer).Flush(); err != nil {
		return model.ErrCanceled.Errorf("the client stopped receiving: %w", err)
	}
	return nil
}
