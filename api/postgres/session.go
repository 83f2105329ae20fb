package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/syntax"
)

// session answers the messages of one connection, on one goroutine.
type session struct {
	ctx     context.Context
	conn    *conn
	store   model.Store
	key     pgproto3.BackendKeyData
	running *running
	types   *pgtype.Map

	transaction transaction
	statements  statements
	portals     portals

	current *statement // that an error would be about
	// undescribed is a portal whose description is owed. If the next message runs it, the result tells its columns for nothing.
	undescribed *portal
	skipping    bool // after an error, messages are dropped until Sync

	inbox      inbox
	completion pgproto3.CommandComplete
}

func newSession(ctx context.Context, c *conn, store model.Store, settings map[string]string) *session {
	return &session{
		ctx: ctx, conn: c, store: store, running: newRunning(ctx, c), types: pgtype.NewMap(),
		transaction: newTransaction(settings), portals: portals{patience: cursorPatience * c.gate.Patience()},
	}
}

func (s *session) close() { s.portals.closeAll() }

// run returns when the session is over, with the reason.
func (s *session) run() error {
	s.conn.send(&pgproto3.AuthenticationOk{})
	s.transaction.report(s.conn)
	s.conn.send(&s.key)
	err := s.ready()
	for err == nil {
		var kind byte
		var body []byte
		if kind, body, err = s.conn.receive(s.ctx, s.portals.expiry()); err == nil {
			err = s.handle(kind, body)
		} else if errors.Is(err, errIdle) {
			err = nil
		}
	}
	return err
}

// handle returns an error only if the session cannot go on.
func (s *session) handle(kind byte, body []byte) error {
	message := s.inbox.message(kind)
	if message == nil || message.Decode(body) != nil {
		return refuse(protocolViolation, "a message of the kind %q is malformed, or is not one that this server takes", kind)
	}
	if p := s.undescribed; p != nil {
		if execute, _ := message.(*pgproto3.Execute); execute == nil || execute.Portal != p.name {
			s.undescribed = nil
			s.fail(s.describePortal(p))
		}
	}
	switch message := message.(type) {
	case *pgproto3.Terminate:
		return errHungUp
	case *pgproto3.Sync:
		return s.ready()
	case *pgproto3.Flush:
		return s.conn.flush()
	case *pgproto3.Query:
		if !s.skipping {
			s.fail(s.simpleQuery(message.String))
			return s.ready()
		}
	default:
		if !s.skipping {
			s.fail(s.extended(message))
		}
	}
	if s.skipping || s.conn.broken {
		return s.conn.flush()
	}
	return s.conn.flushIfFull()
}

// inbox has room for the small messages that run a statement, each of which is used up before the next of its kind.
type inbox struct {
	describe pgproto3.Describe
	execute  pgproto3.Execute
}

// message returns what a kind of message is decoded into, or nil.
func (i *inbox) message(kind byte) pgproto3.FrontendMessage {
	switch kind {
	case 'Q':
		return new(pgproto3.Query)
	case 'P':
		return new(pgproto3.Parse)
	case 'B':
		return new(pgproto3.Bind)
	case 'D':
		return &i.describe
	case 'E':
		return &i.execute
	case 'C':
		return new(pgproto3.Close)
	case 'H':
		return new(pgproto3.Flush)
	case 'S':
		return new(pgproto3.Sync)
	case 'X':
		return new(pgproto3.Terminate)
	case 'd': // a client may send these after a COPY FROM that was refused
		return new(pgproto3.CopyData)
	case 'c':
		return new(pgproto3.CopyDone)
	case 'f':
		return new(pgproto3.CopyFail)
	}
	return nil
}

// fail tells the client of an error, if there is one.
func (s *session) fail(err error) {
	if err != nil {
		s.conn.send(errorResponse("ERROR", err, s.current))
		s.skipping, s.undescribed = true, nil
		s.transaction.fail()
	}
}

// ready ends a round of messages and, outside a transaction, its portals.
func (s *session) ready() error {
	if s.skipping, s.current = false, nil; s.transaction.status == idle {
		s.portals.endTransaction(true)
		s.transaction.end(true)
	}
	s.transaction.report(s.conn)
	s.conn.send(&pgproto3.ReadyForQuery{TxStatus: s.transaction.status})
	return s.conn.flush()
}

func (s *session) simpleQuery(text string) error {
	s.statements.remove("")
	statements, err := s.parse(text)
	for i := 0; i < len(statements) && err == nil; i++ {
		s.current = statements[i]
		err = s.execute(&portal{statement: statements[i]}, 0, true)
	}
	return err
}

// parse returns at least one statement.
func (s *session) parse(text string) ([]*statement, error) {
	s.current = &statement{text: text}
	return parseStatements(text)
}

// execute runs a portal, for at most so many rows unless that is zero. If announce is set, it first describes them.
func (s *session) execute(p *portal, limit int64, announce bool) error {
	if err := s.transaction.admits(p.Verb); err != nil {
		return err
	}
	if p.isEmpty() {
		s.conn.send(&pgproto3.EmptyQueryResponse{})
		return nil
	}
	if !p.hasRows() && p.Verb != syntax.Copy {
		tag, err := s.command(p)
		if err == nil {
			s.conn.send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
		}
		return err
	}
	return s.running.do(s.transaction.timeout(), func(ctx context.Context) error {
		defer s.running.watchConnection()()
		if p.Verb == syntax.Copy {
			return s.copyOut(ctx, p)
		}
		return s.sendRows(ctx, p, limit, announce)
	})
}

// command runs a statement that has no rows, and returns its tag.
func (s *session) command(p *portal) (tag string, err error) {
	switch p.Verb {
	case syntax.Declare:
		err = s.declare(p)
	case syntax.CloseCursor:
		if p.Name == "" {
			s.portals.closeAll()
		} else if _, err = s.portals.find(p.Name); err == nil {
			s.portals.close(p.Name)
		}
	case syntax.Deallocate:
		if p.Name == "" {
			s.statements = statements{}
		} else if _, err = s.statements.find(p.Name); err == nil {
			s.statements.remove(p.Name)
		}
	case syntax.Discard:
		s.portals.closeAll()
		s.statements = statements{}
		s.transaction.reset("", false)
	case syntax.Commit, syntax.Rollback:
		s.portals.endTransaction(p.Verb == syntax.Commit && s.transaction.status != failed)
		fallthrough
	default:
		return s.transaction.command(&p.Command)
	}
	return p.Tag, err
}

// declare makes a cursor, which is a portal that FETCH reads. Its query is checked now, and starts with the first FETCH.
func (s *session) declare(p *portal) error {
	if s.transaction.status == idle && !p.Held {
		return refuse(noActiveTransaction, "a cursor lasts only as long as a transaction, so BEGIN one first or declare it WITH HOLD")
	}
	query := *p.statement
	query.Verb, query.Tag = syntax.Run, "SELECT"
	cursor := &portal{statement: &query, name: p.Name, params: p.params, held: p.Held}
	if _, err := s.describe(cursor); err != nil {
		return err
	}
	return s.portals.add(cursor)
}

// cursorPatience is how many stalls a portal that has more rows may go unread. Its query holds memory and old files meanwhile.
const cursorPatience time.Duration = 10
