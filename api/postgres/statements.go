package postgres

import (
	"unicode/utf8"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/system"
)

// statement is a command that has been parsed.
type statement struct {
	syntax.Command
	text string // that it is part of

	paramOIDs  []uint32 // 0 for one that has no type yet
	paramTypes []datatype.Type
	columns    *columns // as the client was last told them, or nil
}

// parseStatements returns one empty statement for text that has none.
func parseStatements(text string) (parsed []*statement, err error) {
	if !utf8.ValidString(text) {
		return nil, refuse(invalidCharacter, "the statement is not UTF-8")
	}
	commands, err := syntax.ParseCommands(text)
	if commands == nil {
		commands = []syntax.Command{{Verb: syntax.Idle}}
	}
	for _, command := range commands {
		parsed = append(parsed, &statement{Command: command, text: text})
	}
	return parsed, err
}

func (s *statement) isEmpty() bool { return s.Tag == "" }

func (s *statement) hasRows() bool {
	return s.Verb == syntax.Run || s.Verb == syntax.Show || s.Verb == syntax.Fetch
}

// unknownOID is how some drivers say that a parameter has no type.
const unknownOID = 705

// declareParams takes the types that the client gives the first parameters. One that Tartan lacks is read as quoted text is.
func (s *statement) declareParams(oids []uint32) {
	s.paramOIDs, s.paramTypes = make([]uint32, max(len(oids), s.Params)), make([]datatype.Type, s.Params)
	for i, oid := range oids {
		if oid == 0 || oid == unknownOID {
			continue
		}
		if s.paramOIDs[i] = oid; i >= s.Params {
			continue
		}
		switch known, isArray := system.TypeNumbered(oid); {
		case known == nil:
			s.paramTypes[i] = datatype.Text
		case isArray:
			s.paramTypes[i] = known.As.Array()
		default:
			s.paramTypes[i] = known.As
		}
	}
}

// inferParams gives the types of a description to the parameters that have none.
func (s *statement) inferParams(types []datatype.Type) {
	for i := range min(len(types), len(s.paramTypes)) {
		if s.paramOIDs[i] == 0 {
			s.paramOIDs[i], _ = system.OIDOf(types[i])
			s.paramTypes[i] = types[i]
		}
	}
}

// maxPreparedBytes bounds what a session's statements hold. Drivers keep a few hundred.
const maxPreparedBytes = 8 << 20

func (s *statement) size(name string) int {
	const overhead, paramBytes = 1 << 10, 20
	return overhead + len(name) + len(s.text) + paramBytes*len(s.paramOIDs)
}

// statements is a session's prepared statements. The one with no name gives way to the next.
type statements struct {
	byName map[string]*statement
	bytes  int
}

func (s *statements) add(name string, prepared *statement) error {
	if name != "" && s.byName[name] != nil {
		return refuse(duplicateStatement, "a statement %s has been prepared already", model.Quote(name))
	}
	if s.remove(name); s.bytes+prepared.size(name) > maxPreparedBytes {
		return model.ErrTooLarge.Errorf("a session's prepared statements take at most %d bytes; close some", maxPreparedBytes)
	}
	if s.byName == nil {
		s.byName = map[string]*statement{}
	}
	s.byName[name], s.bytes = prepared, s.bytes+prepared.size(name)
	return nil
}

func (s *statements) find(name string) (*statement, error) {
	if prepared := s.byName[name]; prepared != nil {
		return prepared, nil
	}
	return nil, refuse(invalidStatementName, "no statement %s has been prepared", model.Quote(name))
}

func (s *statements) remove(name string) {
	if prepared := s.byName[name]; prepared != nil {
		s.bytes -= prepared.size(name)
		delete(s.byName, name)
	}
}
