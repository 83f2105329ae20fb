package syntax

import (
	"fmt"
	"strings"

	"github.com/tartandb/tartan/model"
)

// keywords are reserved: as names they need double quotes, except after a dot.
var keywords = map[string]int{
	"and": AND, "as": AS, "asc": ASC, "between": BETWEEN, "by": BY, "case": CASE, "cast": CAST, "desc": DESC,
	"distinct": DISTINCT, "else": ELSE, "end": END, "escape": ESCAPE, "explain": EXPLAIN, "false": BOOLEAN, "from": FROM,
	"group": GROUP, "having": HAVING, "ilike": LIKE, "in": IN, "is": IS, "like": LIKE, "limit": LIMIT, "not": NOT,
	"null": NULL, "offset": OFFSET, "or": OR, "order": ORDER, "select": SELECT, "then": THEN, "true": BOOLEAN,
	"try_cast": TRY_CAST, "when": WHEN, "where": WHERE,
}

var operators = map[string]int{
	"<>": NOT_EQUAL, "!=": NOT_EQUAL, "<=": LESS_OR_EQUAL, ">=": GREATER_OR_EQUAL, "==": '=', "||": CONCAT,
}

const endOfInput = 0

// lexer cuts a statement into tokens for the generated parser, and keeps the first error.
type lexer struct {
	sql      string
	at       int
	token    int // the last one returned, which is at span
	span     Span
	previous int // the token before it
	open     int // parentheses
	err      error
}

// Lex returns the next token. After an error the input seems to end.
func (l *lexer) Lex(symbol *yySymType) int {
	l.skipBlanks()
	l.previous, l.span.Start = l.token, l.at
	l.token, symbol.text = l.scan()
	l.span.End = l.at
	if symbol.span = l.span; l.err != nil {
		return endOfInput
	}
	return l.token
}

// Error reports that the last token does not fit the grammar.
func (l *lexer) Error(string) {
	text := l.sql[l.span.Start:l.span.End]
	message := "unexpected " + model.Quote(text)
	switch {
	case l.token == endOfInput:
		message = "the query ends too soon"
	case l.previous == endOfInput:
		message += "; a query starts with SELECT or EXPLAIN"
	case l.previous == ';':
		message += "; send one statement at a time"
	case l.token == SELECT:
		message += "; there are no subqueries or unions"
	case keyword(text) != NAME:
		message += "; as a name, this keyword needs double quotes"
	case l.previous == NAME && strings.Contains("-:/", text):
		message += "; a column is family.qualifier, and other names with punctuation need double quotes"
	case l.previous == NAME && l.token == NAME:
		message += "; a query reads one table, with no alias or join, and a name with spaces needs double quotes"
	}
	l.fail(model.ErrInvalid, l.span, message)
}

func (l *lexer) fail(code model.Code, span Span, message string) {
	if l.err == nil {
		l.err = errorAt(code, l.sql, span, message)
	}
}

func (l *lexer) tooDeep(span Span) {
	l.fail(model.ErrTooLarge, span, fmt.Sprintf("the expression nests deeper than the limit of %d levels", MaxDepth))
}

func (l *lexer) skipBlanks() {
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
				l.fail(model.ErrInvalid, Span{l.at, l.at}, "this comment is never closed")
			}
			l.at = len(l.sql) - len(after)
		default:
			return
		}
	}
}

// peek returns the byte so far ahead, or zero past the end.
func (l *lexer) peek(ahead int) byte {
	if l.at+ahead >= len(l.sql) {
		return 0
	}
	return l.sql[l.at+ahead]
}

func isDigit(c byte) bool    { return c-'0' <= 9 }
func isWordByte(c byte) bool { return (c|0x20)-'a' < 26 || c == '_' || c >= 0x80 || isDigit(c) }

func (l *lexer) take(wanted func(byte) bool) string {
	start := l.at
	for wanted(l.peek(0)) {
		l.at++
	}
	return l.sql[start:l.at]
}

func (l *lexer) scan() (token int, text string) {
	switch c := l.peek(0); {
	case l.at == len(l.sql):
		return endOfInput, ""
	case c == '\'':
		return STRING, l.quoted()
	case c == '"':
		return NAME, l.quoted()
	case l.previous == '.' && isWordByte(c):
		return NAME, l.take(isWordByte)
	case isDigit(c) || (c == '.' && l.previous != NAME && isDigit(l.peek(1))):
		return NUMBER, l.number()
	case isWordByte(c):
		return l.word()
	default:
		return l.punctuation(), ""
	}
}

func (l *lexer) punctuation() int {
	if token, found := operators[l.sql[l.at:min(l.at+2, len(l.sql))]]; found {
		l.at += 2
		return token
	}
	c := l.peek(0)
	l.at++
	switch c {
	case '(':
		if l.open++; l.open > MaxDepth {
			l.tooDeep(l.span)
		}
	case ')':
		l.open--
	case 0:
		return '#' // any byte that the grammar lacks, since zero would end the input
	}
	return int(c)
}

// quoted reads up to the closing quote. A doubled quote stands for one.
func (l *lexer) quoted() string {
	quote, start := l.sql[l.at:l.at+1], l.at+1
	for l.peek(0) == quote[0] {
		length := strings.Index(l.sql[l.at+1:], quote)
		if length < 0 {
			l.fail(model.ErrInvalid, l.span, "this quote is never closed")
			return ""
		}
		l.at += length + 2
	}
	text := l.sql[start : l.at-1]
	if strings.Contains(text, quote) {
		return strings.ReplaceAll(text, quote+quote, quote)
	}
	return text
}

// number takes letters too, so that 12ab is refused as a number and not read as 12 AS ab.
func (l *lexer) number() string {
	start := l.at
	l.take(func(c byte) bool {
		return isWordByte(c) || c == '.' || ((c == '-' || c == '+') && l.sql[l.at-1]|0x20 == 'e')
	})
	return l.sql[start:l.at]
}

// word reads a name, a keyword, or one of the phrases whose first word is not reserved.
func (l *lexer) word() (token int, text string) {
	text = l.take(isWordByte)
	end := l.at
	switch {
	case strings.EqualFold(text, "nulls"):
		l.skipBlanks()
		switch strings.ToLower(l.take(isWordByte)) {
		case "first":
			return NULLS_FIRST, ""
		case "last":
			return NULLS_LAST, ""
		}
	case strings.EqualFold(text, "date"):
		if l.skipBlanks(); l.peek(0) == '\'' {
			return STRING, l.quoted()
		}
	}
	l.at = end
	return keyword(text), text
}

// keyword returns the token of a reserved word, or NAME.
func keyword(word string) int {
	var lower [len("distinct")]byte
	if len(word) > len(lower) {
		return NAME
	}
	for i := range len(word) {
		if lower[i] = word[i]; word[i]-'A' < 26 {
			lower[i] |= 0x20
		}
	}
	if token, found := keywords[string(lower[:len(word)])]; found {
		return token
	}
	return NAME
}
