package syntax

import (
	"slices"
	"strings"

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

func newParser(sql string) parser {
	if len(sql) > model.MaxSQLBytes {
		return parser{err: model.ErrTooLarge.Errorf("the query has %d bytes, over the limit of %d", len(sql), model.MaxSQLBytes)}
	}
	p := parser{lexer: lexer{sql: sql}}
	p.advance()
	return p
}

// Parse reads one statement. Its errors give the line and column.
func Parse(sql string) (*Statement, error) {
	p := newParser(sql)
	s := &Statement{SQL: sql, Explain: p.accept("explain")}
	if s.Explain {
		p.explainOptions()
	}
	s.Query = p.query()
	if p.accept(";"); p.kind != endOfInput {
		p.unexpected()
	}
	s.Params = p.params
	return s, p.err
}

// explainOptions reads those of PostgreSQL, which change nothing: EXPLAIN always runs the query, and has one form.
func (p *parser) explainOptions() {
	if p.is("(") && p.peek().in(explainOptions) {
		enclosed(p, func() bool {
			if p.accept("format") && !p.is("text") {
				p.fail(FeatureNotSupported, p.Span, "the only format of EXPLAIN is TEXT")
			}
			p.next()
			return p.acceptOne("true", "false", "on", "off") != ""
		})
	}
	p.accept("analyze")
	p.accept("verbose")
}

var explainOptions = wordSet("analyze verbose costs buffers timing summary settings format")

// Repeats reports whether two expressions are written alike, apart from blanks, the case of keywords and enclosing parentheses.
func (s *Statement) Repeats(a, b *Node) bool {
	return a.Kind == b.Kind && a.height == b.height && slices.EqualFunc(s.tokens(a), s.tokens(b), func(x, y token) bool {
		return x.kind == y.kind && x.text == y.text && (x.kind != parameter || x.text != "" || x.Start == y.Start)
	})
}

// Constants lists the texts and numbers that the statement has in it.
func (s *Statement) Constants() (texts []string) {
	l := lexer{sql: s.SQL}
	for l.advance(); l.kind != endOfInput; l.advance() {
		if l.kind == stringLiteral || l.kind == numberLiteral {
			texts = append(texts, l.text)
		}
	}
	return texts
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

func (t *token) startsName() bool { return t.kind == quotedName || (t.kind == word && !t.in(reserved)) }

func (p *parser) seesName() bool { return p.startsName() || (p.kind == word && p.previous.is(".")) }

func (p *parser) name() Name {
	if !p.seesName() {
		p.unexpected()
	}
	t := p.next()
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
func (p *parser) schema(following int) string {
	ahead := p.lexer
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
		for p.Start < after.Start && p.kind != endOfInput {
			p.next()
		}
		return schema
	}
	return ""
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
