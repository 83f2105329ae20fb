// Package syntax parses SQL into a tree. It knows nothing of tables or types.
package syntax

import "github.com/tartandb/tartan/query/value"

// Span is the bytes of the statement from Start up to End.
type Span = value.Span

// Statement is a query, perhaps under EXPLAIN.
type Statement struct {
	SQL     string
	Params  int // how many parameters it takes
	Explain bool
	Query   *Query
}

// Name is an identifier. The zero Name is one that was left out.
type Name struct {
	Span
	Text   string
	Quoted bool
}

// Given reports whether the name was written.
func (n Name) Given() bool { return n.End > 0 }

// Query has one of Select, Values and Operands. A clause that was left out is nil.
type Query struct {
	Span
	With []CommonTable

	Select *Select
	Values [][]*Node
	// Operands is the two sides of a set operation, or one query in parentheses.
	Operands []*Query
	Operator string // union, intersect or except
	All      bool

	OrderBy       []Ordering
	Limit, Offset *Node
}

// CommonTable is an entry of WITH.
type CommonTable struct {
	Alias
	Query *Query
}

// Alias names a table, and perhaps its first columns.
type Alias struct {
	Name    Name
	Columns []Name
}

// Select is one SELECT, up to its ORDER BY.
type Select struct {
	Distinct   bool
	DistinctOn []*Node
	Items      []Item
	From       *From
	Where      *Node
	GroupBy    []*Node
	GroupByAll bool
	Having     *Node
	Windows    []NamedWindow
}

// Item is an entry of the select list.
type Item struct {
	Expr  *Node // perhaps a Star
	Alias Name
}

// From is a table, a function, a subquery, or a join of two others.
type From struct {
	Span
	Schema   string // before Table, if any
	Table    Name
	Function string // cells or versions, which reads Family
	Family   Name
	Query    *Query
	Call     *Node // a function
	// Ordinality gives the function's rows a second column, which numbers them.
	Ordinality bool
	Alias      Alias

	Left, Right *From
	Join        string // inner, left, right or full
	On          *Node
	Using       []Name
}

// Ordering is an entry of ORDER BY.
type Ordering struct {
	Expr       *Node
	Descending bool
	NullsFirst bool
}

// NamedWindow is an entry of WINDOW.
type NamedWindow struct {
	Name   Name
	Window *Window
}

// Window is what follows OVER.
type Window struct {
	Base        Name // a named window that this one extends
	PartitionBy []*Node
	OrderBy     []Ordering
	Frame       *Frame
}

// Frame is the ROWS or RANGE clause of a window.
type Frame struct {
	Span
	Rows       bool
	Start, End Bound
}

// Bound is one end of a frame. Direction is -1 for PRECEDING, 0 for CURRENT ROW and 1 for FOLLOWING.
type Bound struct {
	Direction int
	Offset    *Node // nil for UNBOUNDED
}

// Kind is the form of a Node.
type Kind uint8

// The kinds of node, with the fields that each uses.
const (
	Column     Kind = iota // Path: perhaps a table, perhaps a family, and a name
	Cell                   // family['name'], or an array's item: Path, and the name in Args[0]
	Star                   // after Path, if any
	Number                 // Text
	String                 // Text
	Boolean                // Text
	Null                   //
	Param                  // Index
	Call                   // the function or operator in Text, Args, and perhaps Clauses
	Comparison             // Relation, Args
	Distinct               // IS DISTINCT FROM: Args
	And                    // Args
	Or                     // Args
	Not                    // Args[0]
	IsNull                 // Args[0]
	IsTrue                 // Args[0]
	Between                // Args: the operand and two bounds
	In                     // Args: the operand and the list
	Like                   // Text is "like" or "ilike"; Args: the operand, the pattern and perhaps the escape
	Case                   // Args: pairs of a condition and a result, then perhaps the ELSE
	Switch                 // CASE with an operand, which is Args[0]; the rest are as in Case
	Cast                   // the type in Text, in lower case and perhaps with []; Args: the operand, then any precision and scale
	TryCast                // as Cast
	Row                    // (a, b): Args
	Subquery               // Query
	Exists                 // Query
	Any                    // Args[0] stands in Relation to some row of Query, or else to some item of the array Args[1]
	Array                  // ARRAY[Args], or ARRAY(Query)
	Subscript              // Args[0][Args[1]]
	Field                  // (Args[0]).Text
)

// Node is an expression as it was written.
type Node struct {
	Span
	Kind     Kind
	Relation value.Relation
	Index    int
	Text     string
	Path     []Name
	Args     []*Node
	Query    *Query
	Clauses  *Clauses

	height int
}

// Clauses is what a call of an aggregate or a window function has besides its arguments.
type Clauses struct {
	Distinct    bool
	OrderBy     []Ordering
	WithinGroup bool // OrderBy came from WITHIN GROUP
	Filter      *Node
	Over        *Window
}

// Contains reports whether n or one of its operands passes a test. It does not look inside subqueries or clauses.
func (n *Node) Contains(test func(*Node) bool) bool {
	if n == nil {
		return false
	}
	for _, arg := range n.Args {
		if arg.Contains(test) {
			return true
		}
	}
	return test(n)
}

// Terms returns the operands of an AND, or else n alone. The result must not be changed.
func (n *Node) Terms() []*Node {
	if n.Kind == And {
		return n.Args
	}
	return []*Node{n}
}
