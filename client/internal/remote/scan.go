package remote

import (
	"context"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/resume"
	"github.com/tartandb/tartan/wire"
)

// scan streams a read from each leader in turn, and takes it up again where a stream broke.
type scan struct {
	store   *Store
	table   string
	decoder *codec.RowDecoder
	rest    *resume.Scan
	stats   model.ReadStats
}

func (c *scan) run(ctx context.Context) error {
	pace := c.store.newBackoff(ctx)
	for c.rest.More() {
		err := c.stream(ctx, c.store.cluster.leaders(c.table).at(c.rest.Next()))
		if c.rest.Advanced() || err == nil {
			pace = c.store.newBackoff(ctx)
		}
		switch {
		case c.rest.YieldErr() != nil:
			return c.rest.YieldErr()
		case err == nil:
			c.rest.Finish()
		case !transient(err) || !c.rest.Resumable() || !pace.wait(err):
			return pace.explain(err)
		default:
			c.rest.Resume()
		}
	}
	return nil
}

func (c *scan) stream(ctx context.Context, span leaderSpan) error {
	read := c.rest.Begin(span.keys)
	// Progress makes the server part with the rows that it holds, and saves a resumed scan from repeating its search.
	read.Progress = read.Progress || !read.OneInstant
	streamCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	e := c.store.cluster.node(span.leader)
	stream, err := e.rpc.Read(streamCtx, &wire.ReadRequest{Table: c.table, Read: codec.AppendRead(nil, &read)})
	return receiveAll(ctx, e, stream, err, func(response *wire.ReadResponse) error {
		if response.Stats != nil {
			c.stats.Add(response.Stats.Model())
		}
		return c.decoder.Decode(codec.String(response.Rows), c.rest.Take)
	})
}
