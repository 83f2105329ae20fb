package remote

import (
	"context"
	"errors"
	"io"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/wire"
)

// scan streams a read from each leader in turn, and takes it up again where a stream broke.
type scan struct {
	store   *Store
	table   string
	rest    model.Read // Normalized: what was left to read when the current stream began
	yield   func(model.Row) error
	restart func() // may be nil
	decoder *codec.RowDecoder
	stats   model.ReadStats

	got position // in the current stream
}

// position is how far a stream has come.
type position struct {
	lastKey  string // of the last row that was finished or rejected
	rows     int    // finished
	midRow   bool
	yieldErr error
}

func (c *scan) run(ctx context.Context) error {
	pace := c.store.newBackoff(ctx)
	for more := true; more; {
		leg := c.store.cluster.legs(c.table).first(&c.rest)
		err := c.stream(ctx, leg)
		if c.got.lastKey != "" || err == nil {
			pace = c.store.newBackoff(ctx)
		}
		switch {
		case c.got.yieldErr != nil:
			return c.got.yieldErr
		case err == nil:
			more = c.countRows() && c.pastLeg(leg)
		case !transient(err) || !c.resumable() || !pace.wait(err):
			return pace.explain(err)
		default:
			if c.got.midRow {
				c.restart()
			}
			if more = c.countRows(); more && c.got.lastKey != "" {
				c.rest, more = c.rest.Past(c.got.lastKey)
			}
		}
	}
	return nil
}

func (c *scan) resumable() bool {
	if c.rest.OneInstant && c.got.lastKey != "" {
		return false
	}
	return !c.got.midRow || c.restart != nil
}

// countRows takes the stream's rows off the limit, and reports whether any more are wanted.
func (c *scan) countRows() bool {
	if c.rest.Limit == 0 {
		return true
	}
	c.rest.Limit -= c.got.rows
	return c.rest.Limit > 0
}

// pastLeg drops the keys of a finished leg, and reports whether any are left.
func (c *scan) pastLeg(done leg) (more bool) {
	switch {
	case c.rest.Reverse && done.keys.Start != "":
		c.rest, more = c.rest.Within(model.Range{End: done.keys.Start})
	case !c.rest.Reverse && done.keys.End != "":
		c.rest, more = c.rest.Within(model.Range{Start: done.keys.End})
	}
	return more
}

func (c *scan) stream(ctx context.Context, leg leg) error {
	c.got = position{}
	read, chosen := c.rest.Within(leg.keys)
	if !chosen {
		read = c.rest // it has only an empty range
	}
	// Progress makes the server part with the rows that it holds, and saves a resumed scan from repeating its search.
	read.Progress = read.Progress || !read.OneInstant
	streamCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	e := c.store.cluster.node(leg.leader)
	stream, err := e.rpc.Read(streamCtx, &wire.ReadRequest{Table: c.table, Read: codec.AppendRead(nil, &read)})
	for err == nil {
		var response *wire.ReadResponse
		if response, err = stream.Recv(); err != nil {
			break
		}
		if response.Stats != nil {
			c.stats.Add(response.Stats.Model())
		}
		if err := c.decoder.Decode(codec.String(response.Rows), c.take); err != nil {
			return err
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return e.failed(ctx, err)
}

func (c *scan) take(row model.Row) error {
	progress := len(row.Cells) == 0 && !row.Partial && !c.got.midRow
	if c.got.midRow = row.Partial; !row.Partial {
		c.got.lastKey = row.Key
		if !progress {
			c.got.rows++
		}
	}
	if !progress || c.rest.Progress {
		c.got.yieldErr = c.yield(row)
	}
	return c.got.yieldErr
}
