package rest

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/shape"
)

const (
	defaultPageItems = 1000
	// maxPageBytes ends a page after the item that reaches it, so that a client can hold any page of ordinary rows.
	maxPageBytes = 16 << 20
)

// page writes {"NAME":[...],"next":...}. Its read asks for one item more than it shows, to learn whether any follows.
type page struct {
	call    *call
	listing listing
	limit   int
	items   int
	last    string
}

var errPageFull = errors.New("page is full")

// add makes way for the next item, or returns errPageFull.
func (p *page) add(key string) error {
	if p.items == p.limit || p.call.reply.size() >= maxPageBytes {
		return errPageFull
	}
	if p.items > 0 {
		p.call.reply.append(",")
	}
	p.items++
	p.last = key
	return nil
}

// fill replies with the page. Yield must call add before it writes each item.
func (p *page) fill(name string, read model.Read, yield func(model.Row) error) error {
	c := p.call
	c.reply.append(`{"` + name + `":[`)
	return c.withinTimeLimit(func() error {
		switch _, err := c.Store.Read(c.ctx, c.table(), read, yield); {
		case err == nil:
			c.reply.append("]}")
		case errors.Is(err, errPageFull):
			c.reply.append(`],"next":"` + p.listing.cursor(p.last) + `"}`)
		default:
			return err
		}
		return c.reply.finish()
	})
}

func scanRows(c *call) error {
	read := model.Read{
		Keys: c.params.values["key"], Reverse: c.params.reverse(), Limit: c.params.count("limit"),
		Columns: c.params.columns(), Versions: c.params.versions(), ColumnLimit: c.params.count("column_limit"),
		Where: c.params.condition("where"),
	}
	listing := newListing(c.params.span(), read.Reverse, append([]string{"rows", c.table()}, read.Keys...)...)
	remaining, err := listing.remaining(c.params.values.Get("cursor"))
	if err := cmp.Or(c.params.err, err); err != nil {
		return err
	}
	if read, err = within(read, remaining); err != nil {
		return err
	}
	encoder := &shape.RowEncoder{Encoding: c.encoding, Versions: read.Versions != 0}
	if strings.Contains(c.header("Accept"), linesMediaType) {
		return c.streamRows(read, encoder)
	}
	page := &page{call: c, listing: listing, limit: cmp.Or(read.Limit, defaultPageItems)}
	read.Limit = page.limit + 1
	return page.fill("rows", read, func(row model.Row) error {
		if !encoder.MidRow() {
			if err := page.add(row.Key); err != nil {
				return err
			}
		}
		return c.sendRow(encoder, row)
	})
}

// within narrows a read of some keys, or of every row, to a span.
func within(read model.Read, span model.Range) (model.Read, error) {
	if len(read.Keys) == 0 {
		read.Ranges = []model.Range{span}
		return read, nil
	}
	for _, key := range read.Keys {
		if err := model.ValidateKey(key); err != nil {
			return read, err
		}
	}
	if read.Keys = slices.DeleteFunc(read.Keys, func(key string) bool { return !span.Contains(key) }); len(read.Keys) == 0 {
		read.Ranges = []model.Range{nothing}
	}
	return read, nil
}

// streamRows replies with a line for each row.
func (c *call) streamRows(read model.Read, encoder *shape.RowEncoder) error {
	c.reply.contentType = linesType
	_, err := c.Store.Read(c.ctx, c.table(), read, func(row model.Row) error {
		err := c.sendRow(encoder, row)
		if err == nil && !row.Partial {
			c.reply.append("\n")
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.reply.finishLines()
}

func pageColumns(c *call) error {
	key, family := c.segment("key"), c.segment("family")
	page := &page{
		call:    c,
		listing: newListing(c.params.span(), c.params.reverse(), "columns", c.table(), key, family),
		limit:   cmp.Or(c.params.count("limit"), defaultPageItems),
	}
	remaining, err := page.listing.remaining(c.params.values.Get("cursor"))
	if err := cmp.Or(c.params.err, err); err != nil {
		return err
	}
	read := model.Read{
		Keys: []string{key}, Columns: []model.Columns{{Family: family, Qualifiers: remaining}},
		ReverseColumns: page.listing.reverse, ColumnLimit: page.limit + 1,
	}
	return page.fill("columns", read, func(row model.Row) (err error) {
		for i := range row.Cells {
			if err := cmp.Or(page.add(row.Cells[i].Qualifier), c.reply.spill()); err != nil {
				return err
			}
			if c.reply.buffer, err = c.encoding.AppendColumn(c.reply.buffer, &row.Cells[i]); err != nil {
				return err
			}
		}
		return nil
	})
}
