package syntax

import "github.com/tartandb/tartan/model"

// tokenStream is a position among a statement's tokens, and knows no grammar but that of names. It keeps the first error, after
// which the input seems to end.
type tokenStream struct {
	lexer
	previous token
	err      error
}

func newTokenStream(sql string) tokenStream {
	if len(sql) > model.MaxSQLBytes {
		return tokenStream{err: model.ErrTooLarge.Errorf("the query has %d bytes, over the limit of %d", len(sql), model.MaxSQLBytes)}
	}
	s := tokenStream{lexer: lexer{sql: sql}}
	s.advance()
	return s
}

// next returns the current token and moves on.
func (s *tokenStream) next() token {
	s.previous = s.token
	s.advance()
	return s.previous
}

// peek returns the token after the current one.
func (s *tokenStream) peek() *token {
	ahead := s.lexer
	ahead.advance()
	return &ahead.token
}

// sees reports whether some words or symbols come next.
func (s *tokenStream) sees(texts ...string) bool {
	if !s.is(texts[0]) {
		return false
	}
	ahead := s.lexer
	for _, text := range texts[1:] {
		if ahead.advance(); !ahead.is(text) {
			return false
		}
	}
	return true
}

// accept moves past some words or symbols, if they all come next.
func (s *tokenStream) accept(texts ...string) bool {
	if !s.sees(texts...) {
		return false
	}
	for range texts {
		s.next()
	}
	return true
}

// acceptOne moves past one of some words or symbols, and returns it, or "".
func (s *tokenStream) acceptOne(texts ...string) string {
	for _, text := range texts {
		if s.accept(text) {
			return text
		}
	}
	return ""
}

func (s *tokenStream) expect(texts ...string) {
	for _, text := range texts {
		if !s.accept(text) {
			s.unexpected()
		}
	}
}

// since returns the span from an offset to the end of the last token that was read.
func (s *tokenStream) since(start int) Span {
	return Span{Start: start, End: max(start, s.previous.End)}
}

func (t *token) startsName() bool { return t.kind == quotedName || (t.kind == word && !t.in(reserved)) }

func (s *tokenStream) seesName() bool {
	return s.startsName() || (s.kind == word && s.previous.is("."))
}

func (s *tokenStream) name() Name {
	if !s.seesName() {
		s.unexpected()
	}
	t := s.next()
	return Name{Span: t.Span, Text: t.text, Quoted: t.kind == quotedName}
}

// Catalog and the schemas are the names that can stand before a table's.
const (
	Catalog           = "tartan"
	PublicSchema      = "public"
	SystemSchema      = "pg_catalog"
	InformationSchema = "information_schema"
)

// schema reads the name of a schema and its dot, if the name is one's and at least so many more names follow.
func (s *tokenStream) schema(following int) string {
	ahead := s.lexer
	names := func(name string) bool { return ahead.is(name) || (ahead.kind == quotedName && ahead.text == name) }
	skip := func() bool {
		ahead.advance()
		defer ahead.advance()
		return ahead.is(".")
	}
	if names(Catalog) && !skip() {
		return ""
	}
	for _, schema := range [...]string{PublicSchema, SystemSchema, InformationSchema} {
		if !names(schema) {
			continue
		}
		if !skip() {
			return ""
		}
		after := ahead
		for ; following > 1; following-- {
			if !skip() {
				return ""
			}
		}
		for s.Start < after.Start && s.kind != endOfInput {
			s.next()
		}
		return schema
	}
	return ""
}
