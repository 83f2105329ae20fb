package postgres

import (
	"context"
	"math"
	"strconv"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/syntax"
)

// query gives a portal's statement to the store.
func (s *session) query(ctx context.Context, p *portal, describe bool, yield func(model.QueryBatch) error) error {
	session := &model.Session{ID: s.key.ProcessID, Settings: s.transaction.current, ParamTypes: p.paramTypes, Describe: describe}
	stats, err := s.store.Query(ctx, model.Query{SQL: p.Query, Params: p.params, Session: session}, yield)
	for _, message := range stats.Warnings {
		s.conn.send(warning(message))
	}
	return err
}

// describe returns the columns of a portal, whose parameters need have no values. Those that have no types then get them.
func (s *session) describe(p *portal) (described *columns, err error) {
	if err := s.transaction.admits(p.Verb); err != nil {
		return nil, err
	}
	take := func(batch model.QueryBatch) error {
		if described = newColumns(batch); p.params == nil {
			p.inferParams(batch.ParamTypes)
		}
		return nil
	}
	switch p.Verb {
	case syntax.Fetch:
		cursor, err := s.cursor(p.Name)
		if err != nil {
			return nil, err
		}
		return s.describe(cursor)
	case syntax.Show:
		err = s.transaction.show(p.Name, take)
	case syntax.Run, syntax.Declare, syntax.Copy:
		if p.pages != nil && p.pages.batch.Columns != nil {
			return newColumns(p.pages.batch), nil
		}
		// This can take long, since the first query of a column surveys its values.
		err = s.running.do(s.transaction.timeout(), func(ctx context.Context) error { return s.query(ctx, p, true, take) })
	}
	return described, err
}

// cursor returns a portal that FETCH can read.
func (s *session) cursor(name string) (*portal, error) {
	p, err := s.portals.find(name)
	if err == nil && (p.Verb != syntax.Run || p.finished) {
		return nil, refuse(invalidCursorName, "%s is not a cursor", model.Quote(name))
	}
	return p, err
}

// result returns the rows of a portal from its first.
func (s *session) result(ctx context.Context, p *portal) result {
	return func(yield func(model.QueryBatch) error) error {
		switch p.Verb {
		case syntax.Show:
			return s.transaction.show(p.Name, yield)
		case syntax.Fetch:
			cursor, err := s.cursor(p.Name)
			if err != nil {
				return err
			}
			return s.pages(ctx, cursor).take(p.Count, yield)
		}
		return s.query(ctx, p, false, yield)
	}
}

func (s *session) pages(ctx context.Context, p *portal) *pager {
	if p.pages == nil {
		p.pages = newPager(s.result(ctx, p))
	}
	return p.pages
}

// announce tells the client a statement's columns, to which its later results are held.
func (s *session) announce(prepared *statement, described *columns, in formats) error {
	if !in.suit(len(described.names)) {
		return errResultChanged
	}
	prepared.columns = described
	s.conn.out = append(s.conn.out, described.describe(in)...)
	return nil
}

// sendRows sends the rest of a portal's rows, or at most so many.
func (s *session) sendRows(ctx context.Context, p *portal, limit int64, announce bool) (err error) {
	var encoder rowEncoder
	rows := int64(0)
	send := func(batch model.QueryBatch) error {
		if encoder.columns == nil {
			if err := s.agreeOnColumns(p, batch, announce); err != nil {
				return err
			}
			encoder = rowEncoder{valueEncoder{s.types}, p.columns, p.formats}
		}
		rows += int64(len(batch.Rows))
		return s.sendEach(batch.Rows, 'D', encoder.appendRow)
	}
	switch {
	case p.finished && announce:
		err = s.describePortal(p)
	case p.finished:
	case limit > 0:
		err = s.pages(ctx, p).take(limit, send)
	case p.pages != nil:
		err = p.pages.take(math.MaxInt64, send)
	default:
		err, p.finished = s.result(ctx, p)(send), true
	}
	switch {
	case err != nil:
	case p.pages != nil && !p.pages.ended:
		s.conn.send(&pgproto3.PortalSuspended{})
	case p.Verb == syntax.Show:
		s.conn.send(&pgproto3.CommandComplete{CommandTag: []byte(p.Tag)})
	default:
		s.complete(p.Tag, rows)
	}
	return err
}

// agreeOnColumns makes sure that the client will read a result's rows as they are sent.
func (s *session) agreeOnColumns(p *portal, first model.QueryBatch, announce bool) error {
	switch {
	case announce && p.columns.are(first):
		return s.announce(p.statement, p.columns, p.formats)
	case announce:
		return s.announce(p.statement, newColumns(first), p.formats)
	case p.columns == nil:
		p.columns = newColumns(first)
	}
	if !p.columns.hold(first) || !p.formats.suit(len(first.Columns)) {
		return errResultChanged
	}
	return nil
}

// sendEach sends a message of some kind for each row.
func (s *session) sendEach(rows [][]model.Value, kind byte, appendRow func([]byte, []model.Value) ([]byte, error)) error {
	for _, row := range rows {
		start := len(s.conn.out) + 1
		out, err := appendRow(append(s.conn.out, kind, 0, 0, 0, 0), row)
		if err != nil {
			return err
		}
		putLength(out[start:], len(out)-start)
		s.conn.out = out
		if err := s.conn.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) complete(tag string, rows int64) {
	s.completion.CommandTag = strconv.AppendInt(append(append(s.completion.CommandTag[:0], tag...), ' '), rows, 10)
	s.conn.send(&s.completion)
}
