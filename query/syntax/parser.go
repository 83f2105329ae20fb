package syntax

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tartandb/tartan/model"
)

// MaxDepth is the deepest that expressions and queries nest. A chain of ANDs or of ORs is one level.
const MaxDepth = 500

// parser reads by recursive descent. It keeps the first error, after which the input seems to end, so its methods return
// something well formed and their callers need not check.
type parser struct {
	lexer
	previous token
	depth    int
	params   int
	numbered bool // the parameters are written $1, not ?
	err      error
}

// Parse reads one statement. Its errors give the line and column.
func Parse(sql string) (*Statement, error) {
	if len(sql) > model.MaxSQLBytes {
		return nil, model.ErrTooLarge.Errorf("the query has %d bytes, over the limit of %d", len(sql), model.MaxSQLBytes)
	}
	p := parser{lexer: lexer{sql: sql}}
	p.advance()
	s := &Statement{SQL: sql, Explain: p.accept("explain")}
	if s.Explain {
		p.accept("analyze")
	}
	s.Query = p.query()
	if p.accept(";"); p.kind != endOfInput {
		p.unexpected()
	}
	s.Params = p.params
	return s, p.err
}

// Repeats reports whether two expressions are written alike, apart from blanks, the case of keywords and enclosing parentheses.
func (s *Statement) Repeats(a, b *Node) bool {
	return a.Kind == b.Kind && a.height == b.height && slices.EqualFunc(s.tokens(a), s.tokens(b), func(x, y token) bool {
		return x.kind == y.kind && x.text == y.text && (x.kind != parameter || x.text != "" || x.Start == y.Start)
	})
}

// tokens returns those of a node, with keywords in lower case and no parenthesis at either end.
func (s *Statement) tokens(n *Node) (tokens []token) {
	l := lexer{sql: s.SQL[:n.End], at: n.Start}
	for l.advance(); l.kind != endOfInput; l.advance() {
		t := l.token
		if t.in(reserved) {
			t.text = strings.ToLower(t.text)
		}
		if tokens != nil || !t.is("(") {
			tokens = append(tokens, t)
		}
	}
	for len(tokens) > 0 && tokens[len(tokens)-1].is(")") {
		tokens = tokens[:len(tokens)-1]
	}
	return tokens
}

// ErrorAt returns an error about the text at span, with its line and column.
func ErrorAt(code model.Code, sql string, span Span, message string) error {
	before := sql[:span.Start]
	column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
	return code.Errorf("line %d, column %d: %s", strings.Count(before, "\n")+1, column, message)
}

func (p *parser) fail(code model.Code, span Span, message string) {
	if p.err == nil {
		p.err = ErrorAt(code, p.sql, span, message)
	}
	p.at, p.kind, p.text = len(p.sql), endOfInput, ""
}

// unexpected reports that the current token does not fit.
func (p *parser) unexpected() {
	message := "unexpected " + model.Quote(p.sql[p.Start:p.End])
	afterName := p.previous.kind == word && !p.previous.in(reserved)
	switch {
	case p.kind == endOfInput:
		message = "the query ends too soon"
	case p.kind == unclosed:
		message = "this " + p.text + " is never closed"
	case p.previous.kind == endOfInput && (p.is("show") || p.is("describe")):
		message += "; `tartan table list` and `tartan table columns TABLE` show what there is"
	case p.previous.kind == endOfInput:
		message += "; SQL only reads, and a query starts with SELECT, WITH, VALUES or EXPLAIN"
	case p.previous.is(";"):
		message += "; send one statement at a time"
	case p.is("qualify"):
		message += "; put the query in a subquery to filter by a window function"
	case p.previous.is(",") && p.in(reserved):
		message += " after a comma; drop the comma, or put this keyword in double quotes if it is a name"
	case p.previous.is("top") && p.kind != word:
		message += "; end the query with LIMIT instead of TOP"
	case p.sql[p.Start] == '`':
		message += "; names go in double quotes"
	case p.in(reserved):
		message += "; as a name, this keyword needs double quotes"
	case afterName && (p.is("-") || p.is(":") || p.is("/")):
		message += "; a column is family.qualifier, and other names with punctuation need double quotes"
	case afterName && p.kind == word:
		message += "; a name with spaces needs double quotes"
	}
	p.fail(model.ErrInvalid, p.Span, message)
}

func (p *parser) tooDeep(span Span) {
	p.fail(model.ErrTooLarge, span, fmt.Sprintf("the query nests deeper than the limit of %d levels", MaxDepth))
}

// descend must precede each recursion, and ascend follow it.
func (p *parser) descend() {
	if p.depth++; p.depth > MaxDepth {
		p.tooDeep(p.Span)
	}
}

func (p *parser) ascend() { p.depth-- }

// next returns the current token and moves on.
func (p *parser) next() token {
	p.previous = p.token
	p.advance()
	return p.previous
}

// peek returns the token after the current one.
func (p *parser) peek() *token {
	ahead := p.lexer
	ahead.advance()
	return &ahead.token
}

// sees reports whether some words or symbols come next.
func (p *parser) sees(texts ...string) bool {
	if !p.is(texts[0]) {
		return false
	}
	ahead := p.lexer
	for _, text := range texts[1:] {
		if ahead.advance(); !ahead.is(text) {
			return false
		}
	}
	return true
}

// accept moves past some words or symbols, if they all come next.
func (p *parser) accept(texts ...string) bool {
	if !p.sees(texts...) {
		return false
	}
	for range texts {
		p.next()
	}
	return true
}

// acceptOne moves past one of some words or symbols, and returns it, or "".
func (p *parser) acceptOne(texts ...string) string {
	for _, text := range texts {
		if p.accept(text) {
			return text
		}
	}
	return ""
}

func (p *parser) expect(texts ...string) {
	for _, text := range texts {
		if !p.accept(text) {
			p.unexpected()
		}
	}
}

// since returns the span from an offset to the end of the last token that was read.
func (p *parser) since(start int) Span { return Span{Start: start, End: max(start, p.previous.End)} }

func (p *parser) seesName() bool {
	return p.kind == quotedName || (p.kind == word && (!p.in(reserved) || p.previous.is(".")))
}

func (p *parser) name() Name {
	if !p.seesName() {
		p.unexpected()
	}
	t := p.next()
	return Name{Span: t.Span, Text: t.text, Quoted: t.kind == quotedName}
}

// list reads items with commas between them.
func list[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

// enclosed reads a list in parentheses.
func enclosed[T any](p *parser, item func() T) []T {
	p.expect("(")
	items := list(p, item)
	p.expect(")")
	return items
}
