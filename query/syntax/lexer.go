package syntax

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

type tokenKind uint8

const (
	endOfInput tokenKind = iota
	word                 // a keyword, or a name without quotes
	quotedName
	stringLiteral
	numberLiteral
	parameter // ? or $1
	symbol
	unclosed // a quote or a comment that never ends
)

type token struct {
	Span
	kind tokenKind
	text string
}

// is reports whether the token is a symbol, or a word that is given in lower case.
func (t *token) is(text string) bool {
	return len(t.text) == len(text) && ((t.kind == symbol && t.text == text) || (t.kind == word && strings.EqualFold(t.text, text)))
}

// reserved words need double quotes as names, except after a dot. All other keywords are known by their place.
var reserved = wordSet("and as asc between by case cast desc distinct else end escape explain false from group having " +
	"ilike in is like limit not null offset or order select then true try_cast when where")

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// in reports whether the token is a word of a set.
func (t *token) in(set map[string]bool) bool {
	var lower [len("checkpoint")]byte
	if t.kind != word || len(t.text) > len(lower) {
		return false
	}
	for i := range len(t.text) {
		if lower[i] = t.text[i]; lower[i]-'A' < 26 {
			lower[i] |= 0x20
		}
	}
	return set[string(lower[:len(t.text)])]
}

// longSymbols has each before those that it starts with.
var longSymbols = []string{"<>", "!=", "<=", ">=", "==", "||", "::", "->>", "->", "#>>", "#>", "!~*", "!~", "~*"}

// lexer cuts a statement into tokens. A copy of one looks ahead without moving the original.
type lexer struct {
	sql string
	at  int
	token
}

// advance moves to the next token.
func (l *lexer) advance() {
	previous := l.token
	if !l.skipBlanks() {
		l.token, l.at = token{Span{Start: l.at, End: l.at + len("/*")}, unclosed, "comment"}, len(l.sql)
		return
	}
	l.Start = l.at
	l.kind, l.text = l.scan(&previous)
	l.End = l.at
}

// skipBlanks reports false if it stops at a comment that is never closed.
func (l *lexer) skipBlanks() bool {
	for l.at < len(l.sql) {
		switch rest := l.sql[l.at:]; {
		case rest[0] == ' ' || (rest[0] >= '\t' && rest[0] <= '\r'):
			l.at++
		case strings.HasPrefix(rest, "--"):
			_, after, _ := strings.Cut(rest, "\n")
			l.at = len(l.sql) - len(after)
		case strings.HasPrefix(rest, "/*"):
			_, after, closed := strings.Cut(rest[2:], "*/")
			if !closed {
				return false
			}
			l.at = len(l.sql) - len(after)
		default:
			return true
		}
	}
	return true
}

// byteAt returns the byte so far ahead, or zero past the end.
func (l *lexer) byteAt(ahead int) byte {
	if l.at+ahead >= len(l.sql) {
		return 0
	}
	return l.sql[l.at+ahead]
}

func isDigit(c byte) bool    { return c-'0' <= 9 }
func isWordByte(c byte) bool { return (c|0x20)-'a' < 26 || c == '_' || c >= 0x80 || isDigit(c) }

// Quoted returns a name as SQL spells it.
func Quoted(name string) string {
	if IsIdentifier(name) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// Keywords lists the words that need double quotes as names.
func Keywords() []string { return slices.Sorted(maps.Keys(reserved)) }

// IsIdentifier reports whether a name has the form of one that needs no quotes.
func IsIdentifier(name string) bool {
	l := lexer{sql: name}
	l.advance()
	return l.kind == word && l.text == name
}

func (l *lexer) take(wanted func(byte) bool) string {
	start := l.at
	for wanted(l.byteAt(0)) {
		l.at++
	}
	return l.sql[start:l.at]
}

func (l *lexer) scan(previous *token) (tokenKind, string) {
	afterName := previous.kind == quotedName || (previous.kind == word && previous.End == l.at)
	switch c := l.byteAt(0); {
	case l.at == len(l.sql):
		return endOfInput, ""
	case c == '\'':
		return l.quoted(stringLiteral)
	case c == '"':
		return l.quoted(quotedName)
	case c|0x20 == 'e' && l.byteAt(1) == '\'':
		return l.escaped()
	case previous.is(".") && isWordByte(c):
		return word, l.take(isWordByte)
	case isDigit(c) || (c == '.' && !afterName && isDigit(l.byteAt(1))):
		return numberLiteral, l.number()
	case isWordByte(c):
		return word, l.take(isWordByte)
	case c == '?':
		l.at++
		return parameter, ""
	case c == '$' && isDigit(l.byteAt(1)):
		l.at++
		return parameter, l.take(isDigit)
	case c == '$':
		if tag, _, closed := strings.Cut(l.sql[l.at+1:], "$"); closed && (tag == "" || IsIdentifier(tag)) {
			return l.dollarQuoted("$" + tag + "$")
		}
	}
	text := l.sql[l.at : l.at+1]
	for _, long := range longSymbols {
		if long[0] == text[0] && strings.HasPrefix(l.sql[l.at:], long) {
			text = long
			break
		}
	}
	l.at += len(text)
	return symbol, text
}

// quoted reads up to the closing quote. A doubled quote stands for one.
func (l *lexer) quoted(kind tokenKind) (tokenKind, string) {
	quote, start := l.sql[l.at:l.at+1], l.at+1
	for l.byteAt(0) == quote[0] {
		length := strings.Index(l.sql[l.at+1:], quote)
		if length < 0 {
			l.at = len(l.sql)
			return unclosed, "quote"
		}
		l.at += length + 2
	}
	text := l.sql[start : l.at-1]
	if strings.Contains(text, quote) {
		text = strings.ReplaceAll(text, quote+quote, quote)
	}
	return kind, text
}

// dollarQuoted reads $$text$$ or $tag$text$tag$, in which nothing is special.
func (l *lexer) dollarQuoted(quote string) (tokenKind, string) {
	text, rest, closed := strings.Cut(l.sql[l.at+len(quote):], quote)
	if l.at = len(l.sql) - len(rest); !closed {
		return unclosed, "quote"
	}
	return stringLiteral, text
}

// escaped reads E'text', in which a backslash has the meaning that it has in C.
func (l *lexer) escaped() (tokenKind, string) {
	var text []byte
	for rest := l.sql[l.at+len("E'"):]; rest != ""; {
		c, skipped := rest[0], 1
		if c == '\\' {
			if r, multibyte, tail, err := strconv.UnquoteChar(rest, '\''); err == nil && multibyte {
				text, rest = append(text, string(r)...), tail
				continue
			} else if err == nil {
				c, skipped = byte(r), len(rest)-len(tail)
			} else if len(rest) > 1 {
				c, skipped = rest[1], 2
			}
		} else if strings.HasPrefix(rest, "''") {
			skipped = 2
		} else if c == '\'' {
			l.at = len(l.sql) - len(rest) + 1
			return stringLiteral, string(text)
		}
		text, rest = append(text, c), rest[skipped:]
	}
	l.at = len(l.sql)
	return unclosed, "quote"
}

// number takes letters too, so that 12ab is refused as a number and not read as 12 AS ab.
func (l *lexer) number() string {
	return l.take(func(c byte) bool {
		return isWordByte(c) || c == '.' || ((c == '-' || c == '+') && l.sql[l.at-1]|0x20 == 'e')
	})
}
