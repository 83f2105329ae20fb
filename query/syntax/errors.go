package syntax

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tartandb/tartan/model"
)

// State is a SQLSTATE: the standard's code for a kind of error.
type State string

// The states of faults in a statement's text, by PostgreSQL's names.
const (
	SyntaxError         State = "42601"
	UndefinedTable      State = "42P01"
	UndefinedColumn     State = "42703"
	UndefinedFunction   State = "42883"
	UndefinedObject     State = "42704"
	AmbiguousColumn     State = "42702"
	GroupingError       State = "42803"
	DatatypeMismatch    State = "42804"
	InvalidText         State = "22P02"
	DataException       State = "22000"
	FeatureNotSupported State = "0A000"
	ReadOnly            State = "25006"
	StatementTooComplex State = "54001"
)

// Error is a fault at one place in a statement.
type Error struct {
	State   State
	Offset  int    // in bytes
	Message string // without the place
	Cause   error  // has the code, and the whole text
}

func (e *Error) Error() string { return e.Cause.Error() }
func (e *Error) Unwrap() error { return e.Cause }

// ErrorAt returns an error about the text at span, with its line and column.
func ErrorAt(state State, sql string, span Span, message string) error {
	code, before := model.ErrInvalid, sql[:span.Start]
	if state == StatementTooComplex {
		code = model.ErrTooLarge
	}
	column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
	return &Error{state, span.Start, message, code.Errorf("line %d, column %d: %s", strings.Count(before, "\n")+1, column, message)}
}

func (s *tokenStream) fail(state State, span Span, message string) {
	if s.err == nil {
		s.err = ErrorAt(state, s.sql, span, message)
	}
	s.at, s.kind, s.text = len(s.sql), endOfInput, ""
}

// writes are the words that begin a statement which would change something.
var writes = wordSet("insert update delete merge truncate create drop alter grant revoke comment vacuum analyze reindex cluster refresh")

const writeElsewhere = "; SQL only reads, so write through the row API: `tartan put`, `tartan import`, REST or the Go client"

func (s *tokenStream) refuseWrite(what string) { s.fail(ReadOnly, s.Span, what+writeElsewhere) }

// unexpected reports that the current token does not fit.
func (s *tokenStream) unexpected() {
	state, message := SyntaxError, "unexpected "+model.Quote(s.sql[s.Start:s.End])
	afterName := s.previous.kind == word && !s.previous.in(reserved)
	switch {
	case s.kind == endOfInput:
		message = "the query ends too soon"
	case s.kind == unclosed:
		message = "this " + s.text + " is never closed"
	case s.previous.kind == endOfInput && (s.is("show") || s.is("describe")):
		message += "; `tartan table list` and `tartan table columns TABLE` show what there is"
	case s.in(writes):
		state, message = ReadOnly, message+writeElsewhere
	case s.previous.kind == endOfInput:
		message += "; SQL only reads, and a query starts with SELECT, WITH, VALUES or EXPLAIN"
	case s.previous.is(";"):
		message += "; send one statement at a time"
	case s.is("qualify"):
		message += "; put the query in a subquery to filter by a window function"
	case s.previous.is(",") && s.in(reserved):
		message += " after a comma; drop the comma, or put this keyword in double quotes if it is a name"
	case s.previous.is("top") && s.kind != word:
		message += "; end the query with LIMIT instead of TOP"
	case s.sql[s.Start] == '`':
		message += "; names go in double quotes"
	case s.in(reserved):
		message += "; as a name, this keyword needs double quotes"
	case afterName && (s.is("-") || s.is(":") || s.is("/")):
		message += "; a column is family.qualifier, and other names with punctuation need double quotes"
	case afterName && s.kind == word:
		message += "; a name with spaces needs double quotes"
	}
	s.fail(state, s.Span, message)
}

func (p *parser) tooDeep(span Span) {
	p.fail(StatementTooComplex, span, fmt.Sprintf("the query nests deeper than the limit of %d levels", MaxDepth))
}
