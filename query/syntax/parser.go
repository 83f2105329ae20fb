package syntax

import (
	"slices"
	"strings"
)

// MaxDepth is the deepest that expressions and queries nest. A chain of ANDs or of ORs is one level.
const MaxDepth = 500

// parser reads by recursive descent. After an error the input seems to end, so its methods return something well formed
// and their callers need not check.
type parser struct {
	tokenStream
	depth    int
	params   int
	numbered bool // the parameters are written $1, not ?
}

// Parse reads one statement. Its errors give the line and column.
func Parse(sql string) (*Statement, error) {
	p := parser{tokenStream: newTokenStream(sql)}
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
