// Package syntax parses SQL into a tree. The grammar is grammar.y, from which goyacc generates the parser.
package syntax

import "github.com/tartandb/tartan/query/value"

// Span is the bytes of the statement from Start up to End.
type Span struct{ Start, End int }

// Statement is a SELECT, perhaps under EXPLAIN. A clause that was left out is nil or empty.
type Statement struct {
	SQL      string
	Params   int // the number of ? marks
	Explain  bool
	Distinct bool
	Items    []Item
	From     From
	Where    *Node
	GroupBy  []*Node
	Having   *Node
	OrderBy  []Ordering
	Limit    *Node
	Offset   *Node
}

// From names the table, and the family too for cells(table, family). Both are Name nodes.
type From struct {
	Table, Family *Node
}

// Item is an entry of the select list.
type Item struct {
	Expr  *Node // perhaps a Star
	Alias *Node
}

// Ordering is an entry of ORDER BY.
type Ordering struct {
	Expr       *Node
	Descending bool
	NullsFirst bool
}

// Kind is the form of a Node.
type Kind uint8

// The kinds of node, with the fields that each uses.
const (
	Name       Kind = iota // Text, after the family or table in Args[0], if any
	Star                   // after the family or table in Args[0], if any
	Number                 // Text
	String                 // Text
	Boolean                // Text
	Null                   //
	Param                  // Index
	Call                   // the function or arithmetic operator in Text, Args, Distinct
	Comparison             // Relation, Args
	And                    // Args
	Or                     // Args
	Not                    // Args[0]
	IsNull                 // Args[0]
	Between                // Args: the operand and two bounds
	In                     // Args: the operand and the list
	Like                   // Text is "like" or "ilike"; Args: the operand, the pattern and perhaps the escape
	Case                   // Args: pairs of a condition and a result, then perhaps the ELSE
	Switch                 // CASE with an operand, which is Args[0]; the rest are as in Case
	Cast                   // the type in Text; Args: the operand, then any precision and scale
	TryCast                // as Cast
)

// Node is an expression as it was written.
type Node struct {
	Span
	Kind     Kind
	Relation value.Relation
	Distinct bool
	Index    int
	Text     string
	Args     []*Node

	height int
}
