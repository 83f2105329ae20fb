package postgres

import (
	"cmp"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/system"
)

// extended answers a message of the extended protocol, which takes a statement through Parse, Bind and Execute.
func (s *session) extended(message pgproto3.FrontendMessage) error {
	switch message := message.(type) {
	case *pgproto3.Parse:
		return s.prepare(message)
	case *pgproto3.Bind:
		return s.bind(message)
	case *pgproto3.Describe:
		if message.ObjectType == 'S' {
			return s.describeStatement(message.Name)
		}
		p, err := s.portals.find(message.Name)
		if err == nil && !p.hasRows() {
			s.conn.send(&pgproto3.NoData{})
		} else {
			s.undescribed = p
		}
		return err
	case *pgproto3.Execute:
		p, err := s.portals.find(message.Portal)
		if err != nil {
			return err
		}
		announce := s.undescribed == p
		s.undescribed, s.current = nil, p.statement
		return s.execute(p, int64(max(int32(message.MaxRows), 0)), announce)
	case *pgproto3.Close:
		if message.ObjectType == 'S' {
			s.statements.remove(message.Name)
		} else {
			s.portals.close(message.Name)
		}
		s.conn.send(&pgproto3.CloseComplete{})
	}
	return nil
}

// prepare leaves the query itself to be parsed when it is described or run, one of which nearly always comes next.
func (s *session) prepare(message *pgproto3.Parse) error {
	parsed, err := s.parse(message.Query)
	if err != nil {
		return err
	}
	if len(parsed) > 1 {
		return refuse(syntax.SyntaxError, "a prepared statement is one statement, but this has %d", len(parsed))
	}
	parsed[0].declareParams(message.ParameterOIDs)
	if err = s.statements.add(message.Name, parsed[0]); err == nil {
		s.conn.send(&pgproto3.ParseComplete{})
	}
	return err
}

func (s *session) bind(message *pgproto3.Bind) error {
	prepared, err := s.statements.find(message.PreparedStatement)
	if err != nil {
		return err
	}
	s.current = prepared
	if len(message.Parameters) != len(prepared.paramOIDs) {
		return refuse(protocolViolation, "the statement takes %d parameters, but %d were given", len(prepared.paramOIDs), len(message.Parameters))
	}
	paramFormats, resultFormats := formats(message.ParameterFormatCodes), formats(message.ResultFormatCodes)
	if !paramFormats.valid() || !resultFormats.valid() || !paramFormats.suit(len(message.Parameters)) {
		return refuse(protocolViolation, "a format is 0 or 1, and there is one for all values or one for each")
	}
	p := &portal{statement: prepared, name: message.DestinationPortal, formats: resultFormats}
	for i, data := range message.Parameters[:prepared.Params] {
		if paramFormats.binary(i) && data != nil && prepared.paramOIDs[i] == 0 { // only its type says how to read it
			if _, err := s.describe(&portal{statement: prepared}); err != nil {
				return err
			}
		}
		param, err := decodeParam(s.types, prepared.paramOIDs[i], paramFormats.binary(i), data)
		if err != nil {
			return refuse(invalidBinary, "parameter %d: %v", i+1, err)
		}
		p.params = append(p.params, param)
	}
	if err = s.portals.add(p); err == nil {
		s.conn.send(&pgproto3.BindComplete{})
	}
	return err
}

func (s *session) describeStatement(name string) error {
	prepared, err := s.statements.find(name)
	if err != nil {
		return err
	}
	s.current = prepared
	columns, err := s.describe(&portal{statement: prepared})
	if err != nil {
		return err
	}
	text, _ := system.OIDOf("")
	description := &pgproto3.ParameterDescription{}
	for _, oid := range prepared.paramOIDs {
		description.ParameterOIDs = append(description.ParameterOIDs, cmp.Or(oid, text))
	}
	if s.conn.send(description); !prepared.hasRows() {
		s.conn.send(&pgproto3.NoData{})
		return nil
	}
	return s.announce(prepared, columns, nil)
}

func (s *session) describePortal(p *portal) error {
	s.current = p.statement
	columns, err := s.describe(p)
	if err != nil {
		return err
	}
	return s.announce(p.statement, columns, p.formats)
}
