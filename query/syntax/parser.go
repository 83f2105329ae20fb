package syntax

//go:generate go run golang.org/x/tools/cmd/goyacc -l -v "" -o grammar.go grammar.y

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/value"
)

// MaxDepth is the deepest that expressions nest. A chain of ANDs or of ORs is one level.
const MaxDepth = 500

// parser holds the state that the grammar's actions share.
type parser struct {
	lexer
	statement Statement
}

// machines recycles the generated parser, whose stack is the largest allocation of a small query.
var machines = sync.Pool{New: func() any { return new(yyParserImpl) }}

// Parse reads one statement. Its errors give the line and column.
func Parse(sql string) (*Statement, error) {
	if len(sql) > model.MaxSQLBytes {
		return nil, model.ErrTooLarge.Errorf("the query has %d bytes, over the limit of %d", len(sql), model.MaxSQLBytes)
	}
	p := &parser{lexer: lexer{sql: sql}, statement: Statement{SQL: sql}}
	machine := machines.Get().(*yyParserImpl)
	machine.Parse(p)
	*machine = yyParserImpl{}
	machines.Put(machine)
	if p.err != nil {
		return nil, p.err
	}
	return &p.statement, nil
}

// Errorf returns an error about the text at span, with its line and column.
func (s *Statement) Errorf(span Span, format string, args ...any) error {
	return errorAt(model.ErrInvalid, s.SQL, span, fmt.Sprintf(format, args...))
}

// Source returns the text at span.
func (s *Statement) Source(span Span) string { return s.SQL[span.Start:span.End] }

func errorAt(code model.Code, sql string, span Span, message string) error {
	before := sql[:span.Start]
	column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
	return code.Errorf("line %d, column %d: %s", strings.Count(before, "\n")+1, column, message)
}

func (p *parser) node(kind Kind, text string, first, last Span, args ...*Node) *Node {
	n := &Node{Span: Span{first.Start, last.End}, Kind: kind, Text: text, Args: args}
	for _, arg := range args {
		p.nest(n, arg)
	}
	return n
}

func (p *parser) nest(parent, child *Node) {
	if parent.height = max(parent.height, child.height+1); parent.height > MaxDepth {
		p.tooDeep(parent.Span)
	}
}

func (p *parser) item(expr, alias *Node) {
	p.statement.Items = append(p.statement.Items, Item{Expr: expr, Alias: alias})
}

func (p *parser) param(span Span) *Node {
	n := p.node(Param, "", span, span)
	n.Index = p.statement.Params
	p.statement.Params++
	return n
}

func (p *parser) binary(operator string, left, right *Node) *Node {
	return p.node(Call, operator, left.Span, right.Span, left, right)
}

func (p *parser) comparison(relation value.Relation, left, right *Node) *Node {
	n := p.node(Comparison, "", left.Span, right.Span, left, right)
	n.Relation = relation
	return n
}

func (p *parser) not(operand *Node) *Node {
	return p.node(Not, "", operand.Span, operand.Span, operand)
}

// chain keeps a run of ANDs or ORs flat.
func (p *parser) chain(kind Kind, left, right *Node) *Node {
	if left.Kind != kind {
		return p.node(kind, "", left.Span, right.Span, left, right)
	}
	left.Args, left.End = append(left.Args, right), right.End
	p.nest(left, right)
	return left
}

// applied gives a BETWEEN, IN or LIKE its left operand.
func (p *parser) applied(test, operand *Node) *Node {
	test.Args, test.Start = slices.Insert(test.Args, 0, operand), operand.Start
	p.nest(test, operand)
	return test
}

// cast takes the name of a type followed by its precision and scale.
func (p *parser) cast(kind Kind, first, last Span, operand *Node, target []*Node) *Node {
	name := target[0].Text
	target[0] = operand
	return p.node(kind, name, first, last, target...)
}

func (p *parser) cells(function *Node, args []*Node) {
	named := func(n *Node) bool { return (n.Kind == Name || n.Kind == String) && len(n.Args) == 0 }
	if !strings.EqualFold(function.Text, "cells") || len(args) != 2 || !named(args[0]) || !named(args[1]) {
		p.fail(model.ErrInvalid, function.Span, "FROM takes a table or cells(table, family)")
		return
	}
	p.statement.From = From{Table: args[0], Family: args[1]}
}
