%{
package syntax

import "github.com/tartandb/tartan/query/value"

func parserOf(lexer yyLexer) *parser { return lexer.(*parser) }
%}

%union {
	span  Span
	text  string
	flag  bool
	node  *Node
	nodes []*Node
}

%token <text> NAME NUMBER STRING BOOLEAN LIKE
%token EXPLAIN SELECT DISTINCT FROM WHERE GROUP BY HAVING ORDER ASC DESC LIMIT OFFSET AS
%token AND OR NOT IS NULL IN BETWEEN ESCAPE CASE WHEN THEN ELSE END CAST TRY_CAST
%token NOT_EQUAL LESS_OR_EQUAL GREATER_OR_EQUAL CONCAT NULLS_FIRST NULLS_LAST

%type <node> expr predicate negatable operand primary name star alias where having
%type <nodes> exprs arguments group_by whens branches cast_target
%type <flag> distinct descending nulls_first

%left OR
%left AND
%right NOT
%left CONCAT
%left '+' '-'
%left '*' '/' '%'
%right SIGN

%%

statement:
	explain SELECT distinct items from where group_by having order_by limit semicolon
	{
		s := &parserOf(yylex).statement
		s.Distinct, s.Where, s.GroupBy, s.Having = $3, $6, $7, $8
	}

explain:
|	EXPLAIN { parserOf(yylex).statement.Explain = true }

semicolon:
|	';'

distinct:
	{ $$ = false }
|	DISTINCT { $$ = true }

items:
	item
|	items ',' item

item:
	expr alias { parserOf(yylex).item($1, $2) }
|	star       { parserOf(yylex).item($1, nil) }

star:
	'*'          { $$ = parserOf(yylex).node(Star, "", $<span>1, $<span>1) }
|	name '.' '*' { $$ = parserOf(yylex).node(Star, "", $1.Span, $<span>3, $1) }

alias:
	{ $$ = nil }
|	name
|	AS name { $$ = $2 }

name:
	NAME { $$ = parserOf(yylex).node(Name, $1, $<span>1, $<span>1) }

from:
|	FROM name                      { parserOf(yylex).statement.From.Table = $2 }
|	FROM name '(' arguments ')'    { parserOf(yylex).cells($2, $4) }

where:
	{ $$ = nil }
|	WHERE expr { $$ = $2 }

group_by:
	{ $$ = nil }
|	GROUP BY exprs { $$ = $3 }

having:
	{ $$ = nil }
|	HAVING expr { $$ = $2 }

order_by:
|	ORDER BY orderings

orderings:
	ordering
|	orderings ',' ordering

ordering:
	expr descending nulls_first
	{
		s := &parserOf(yylex).statement
		s.OrderBy = append(s.OrderBy, Ordering{Expr: $1, Descending: $2, NullsFirst: $3})
	}

descending:
	{ $$ = false }
|	ASC  { $$ = false }
|	DESC { $$ = true }

nulls_first:
	{ $$ = false }
|	NULLS_LAST  { $$ = false }
|	NULLS_FIRST { $$ = true }

limit:
	offset
|	LIMIT operand offset { parserOf(yylex).statement.Limit = $2 }

offset:
|	OFFSET operand { parserOf(yylex).statement.Offset = $2 }

exprs:
	expr           { $$ = []*Node{$1} }
|	exprs ',' expr { $$ = append($1, $3) }

expr:
	predicate
|	expr OR expr  { $$ = parserOf(yylex).chain(Or, $1, $3) }
|	expr AND expr { $$ = parserOf(yylex).chain(And, $1, $3) }
|	NOT expr      { $$ = parserOf(yylex).node(Not, "", $<span>1, $2.Span, $2) }

predicate:
	operand
|	operand '=' operand              { $$ = parserOf(yylex).comparison(value.Equal, $1, $3) }
|	operand '<' operand              { $$ = parserOf(yylex).comparison(value.Less, $1, $3) }
|	operand '>' operand              { $$ = parserOf(yylex).comparison(value.Greater, $1, $3) }
|	operand NOT_EQUAL operand        { $$ = parserOf(yylex).comparison(value.NotEqual, $1, $3) }
|	operand LESS_OR_EQUAL operand    { $$ = parserOf(yylex).comparison(value.LessOrEqual, $1, $3) }
|	operand GREATER_OR_EQUAL operand { $$ = parserOf(yylex).comparison(value.GreaterOrEqual, $1, $3) }
|	operand IS NULL                  { $$ = parserOf(yylex).node(IsNull, "", $1.Span, $<span>3, $1) }
|	operand IS NOT NULL              { $$ = parserOf(yylex).not(parserOf(yylex).node(IsNull, "", $1.Span, $<span>4, $1)) }
|	operand negatable                { $$ = parserOf(yylex).applied($2, $1) }
|	operand NOT negatable            { $$ = parserOf(yylex).not(parserOf(yylex).applied($3, $1)) }

negatable:
	BETWEEN operand AND operand { $$ = parserOf(yylex).node(Between, "", $<span>1, $4.Span, $2, $4) }
|	IN '(' exprs ')'            { $$ = parserOf(yylex).node(In, "", $<span>1, $<span>4, $3...) }
|	LIKE operand                { $$ = parserOf(yylex).node(Like, $1, $<span>1, $2.Span, $2) }
|	LIKE operand ESCAPE operand { $$ = parserOf(yylex).node(Like, $1, $<span>1, $4.Span, $2, $4) }

operand:
	primary
|	operand CONCAT operand { $$ = parserOf(yylex).binary("||", $1, $3) }
|	operand '+' operand    { $$ = parserOf(yylex).binary("+", $1, $3) }
|	operand '-' operand    { $$ = parserOf(yylex).binary("-", $1, $3) }
|	operand '*' operand    { $$ = parserOf(yylex).binary("*", $1, $3) }
|	operand '/' operand    { $$ = parserOf(yylex).binary("/", $1, $3) }
|	operand '%' operand    { $$ = parserOf(yylex).binary("%", $1, $3) }
|	'-' operand %prec SIGN { $$ = parserOf(yylex).node(Call, "-", $<span>1, $2.Span, $2) }
|	'+' operand %prec SIGN { $$ = parserOf(yylex).node(Call, "+", $<span>1, $2.Span, $2) }

primary:
	name
|	name '.' NAME { $$ = parserOf(yylex).node(Name, $3, $1.Span, $<span>3, $1) }
|	NUMBER        { $$ = parserOf(yylex).node(Number, $1, $<span>1, $<span>1) }
|	STRING        { $$ = parserOf(yylex).node(String, $1, $<span>1, $<span>1) }
|	BOOLEAN       { $$ = parserOf(yylex).node(Boolean, $1, $<span>1, $<span>1) }
|	NULL          { $$ = parserOf(yylex).node(Null, "", $<span>1, $<span>1) }
|	'?'           { $$ = parserOf(yylex).param($<span>1) }
|	'(' expr ')'
	{
		$$ = $2
		$$.Span = Span{$<span>1.Start, $<span>3.End}
	}
|	name '(' distinct arguments ')'
	{
		$$ = parserOf(yylex).node(Call, $1.Text, $1.Span, $<span>5, $4...)
		$$.Distinct = $3
	}
|	CASE branches END                    { $$ = parserOf(yylex).node(Case, "", $<span>1, $<span>3, $2...) }
|	CASE expr branches END               { $$ = parserOf(yylex).node(Switch, "", $<span>1, $<span>4, append([]*Node{$2}, $3...)...) }
|	CAST '(' expr AS cast_target ')'     { $$ = parserOf(yylex).cast(Cast, $<span>1, $<span>6, $3, $5) }
|	TRY_CAST '(' expr AS cast_target ')' { $$ = parserOf(yylex).cast(TryCast, $<span>1, $<span>6, $3, $5) }

arguments:
	{ $$ = nil }
|	star { $$ = []*Node{$1} }
|	exprs

branches:
	whens
|	whens ELSE expr { $$ = append($1, $3) }

whens:
	WHEN expr THEN expr       { $$ = []*Node{$2, $4} }
|	whens WHEN expr THEN expr { $$ = append($1, $3, $5) }

cast_target:
	name               { $$ = []*Node{$1} }
|	name '(' exprs ')' { $$ = append([]*Node{$1}, $3...) }
