package postgres

import (
	"iter"
	"slices"
	"time"

	"github.com/tartandb/tartan/model"
)

// portal is a statement with the values of its parameters.
type portal struct {
	*statement
	name     string
	params   []model.Value
	formats  formats // of its columns
	pages    *pager  // nil unless it is read a page at a time
	finished bool
	held     bool // a cursor that COMMIT leaves open
	kept     bool // and that has outlasted a transaction, so ROLLBACK leaves it too
}

// result gives its rows to yield, in at least one batch.
type result func(yield func(model.QueryBatch) error) error

// pager keeps a result waiting between pages, so that no more of it is computed than is asked for.
type pager struct {
	next  func() (model.QueryBatch, error, bool)
	stop  func()
	batch model.QueryBatch // the rows that have not been taken
	ended bool
	err   error
	used  time.Time
}

var errClosed = model.ErrCanceled.Errorf("the portal was closed before its last row")

func newPager(rows result) *pager {
	p := &pager{used: time.Now()}
	p.next, p.stop = iter.Pull2(func(yield func(model.QueryBatch, error) bool) {
		more := true
		err := rows(func(batch model.QueryBatch) error {
			if more = yield(batch, nil); !more {
				return errClosed
			}
			return nil
		})
		if err != nil && more {
			yield(model.QueryBatch{}, err)
		}
	})
	return p
}

// take yields up to so many rows, which must be more than none.
func (p *pager) take(count int64, yield func(model.QueryBatch) error) error {
	defer func() { p.used = time.Now() }()
	for more := true; more; more = count > 0 && !p.ended {
		if len(p.batch.Rows) == 0 && !p.ended {
			if batch, err, ok := p.next(); !ok || err != nil {
				p.end(err)
			} else {
				p.batch = batch
			}
		}
		if p.err != nil {
			return p.err
		}
		page, rows := p.batch, min(count, int64(len(p.batch.Rows)))
		page.Rows, p.batch.Rows, count = page.Rows[:rows], page.Rows[rows:], count-rows
		if err := yield(page); err != nil {
			p.end(err)
			return err
		}
	}
	return nil
}

// end lets go of the query. Later pages fail with err.
func (p *pager) end(err error) {
	p.stop()
	p.ended, p.err, p.batch.Rows = true, err, nil
}

// maxPortals bounds the queries that one session keeps waiting.
const maxPortals = 64

// portals is those that a session has open. The one with no name gives way to the next.
type portals struct {
	open     []*portal
	patience time.Duration
}

func (o *portals) index(name string) int {
	return slices.IndexFunc(o.open, func(p *portal) bool { return p.name == name })
}

func (p *portal) size() (bytes int) {
	for _, param := range p.params {
		bytes += len(param.Text) + 1
	}
	return bytes + len(p.name) + len(p.text)
}

func (o *portals) add(p *portal) error {
	if p.name != "" && o.index(p.name) >= 0 {
		return refuse(duplicateCursor, "a portal or cursor %s is open already", model.Quote(p.name))
	}
	o.close(p.name)
	held := 0
	for _, other := range o.open {
		held += other.size()
	}
	if len(o.open) == maxPortals || held > maxMessageBytes {
		return model.ErrTooLarge.Errorf("a session has at most %d portals and cursors, with %d bytes of parameters; close some", maxPortals, maxMessageBytes)
	}
	o.open = append(o.open, p)
	return nil
}

func (o *portals) find(name string) (*portal, error) {
	if i := o.index(name); i >= 0 {
		return o.open[i], nil
	}
	return nil, refuse(invalidCursorName, "no portal or cursor %s is open", model.Quote(name))
}

func (o *portals) close(name string) {
	if i := o.index(name); i >= 0 {
		if pages := o.open[i].pages; pages != nil {
			pages.end(errClosed)
		}
		o.open = slices.Delete(o.open, i, i+1)
	}
}

func (o *portals) closeAll() {
	for len(o.open) > 0 {
		o.close(o.open[0].name)
	}
}

// endTransaction closes all but the cursors that were declared WITH HOLD.
func (o *portals) endTransaction(commit bool) {
	for i := len(o.open) - 1; i >= 0; i-- {
		p := o.open[i]
		if p.kept = p.kept || (p.held && commit); !p.kept {
			o.close(p.name)
		}
	}
}

// expiry ends the queries whose next page has not been asked for in time. It returns when the next one is due, or zero.
func (o *portals) expiry() (next time.Time) {
	for _, p := range o.open {
		if p.pages == nil || p.pages.ended {
			continue
		}
		if due := p.pages.used.Add(o.patience); !time.Now().Before(due) {
			p.pages.end(model.ErrDeadlineExceeded.Errorf("the result went unread for %s, so its query was ended; run it again", o.patience))
		} else if next.IsZero() || due.Before(next) {
			next = due
		}
	}
	return next
}
