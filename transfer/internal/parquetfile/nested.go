package parquetfile

import (
	"math"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/transfer/internal/scalar"
)

// node is a field of a file's schema. Lists, maps and structs print as JSON.
type node struct {
	name     string
	children []*node
	print    printer // of a leaf
	sqlType  datatype.Type
	build    numberBuilder // of a leaf whose numbers need no printing
	verbatim bool          // it is a leaf whose bytes are its text

	firstLeaf, endLeaf int // the leaf columns below it
	definition         int // the level at which it is present
	repetition         int // the level at which it repeats
	repeated           bool
	transparent        bool // a group that only wraps a list or its element
	isMap              bool
}

// schemaWalk builds nodes, following the file's flat list of schema elements.
type schemaWalk struct {
	elements []format.SchemaElement
	leaves   int
}

func (w *schemaWalk) node(column *parquet.Column) (*node, error) {
	element := w.elements[0]
	w.elements = w.elements[1:]
	n := &node{
		name: column.Name(), firstLeaf: w.leaves, repeated: column.Repeated(),
		definition: column.MaxDefinitionLevel(), repetition: column.MaxRepetitionLevel(),
	}
	converted := func(to deprecated.ConvertedType) bool {
		return element.ConvertedType.Valid && element.ConvertedType.V == to
	}
	_, isVariant := element.LogicalType.Value.(*format.VariantType)
	_, isHalf := element.LogicalType.Value.(*format.Float16Type)
	_, isList := element.LogicalType.Value.(*format.ListType)
	_, isMap := element.LogicalType.Value.(*format.MapType)
	var err error
	switch {
	case column.Depth() > scalar.MaxDepth:
		err = model.ErrTooLarge.Errorf("it is nested deeper than the limit of %d", scalar.MaxDepth)
	case isVariant:
		err = model.ErrInvalid.Errorf("the type VARIANT is not supported; cast it to JSON when writing the file")
	case isHalf:
		n.print, n.sqlType = printFloat16, datatype.Float
	case converted(deprecated.Interval):
		n.print, n.sqlType = printInterval, datatype.Text
	case column.Leaf():
		n.print, n.sqlType, err = printerFor(column.Type())
		n.build, n.verbatim = numberBuilderFor(column.Type()), column.Type().Kind() == parquet.ByteArray && n.sqlType != datatype.Decimal
	}
	if err != nil {
		return nil, model.CodeOf(err).Errorf("column %s: %w", model.Quote(n.name), err)
	}
	if column.Leaf() {
		w.leaves++
	}
	if !column.Leaf() || n.repeated {
		n.sqlType = datatype.JSON
	}
	for _, child := range column.Columns() {
		below, err := w.node(child)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, below)
	}
	n.endLeaf = w.leaves
	if len(n.children) == 1 && n.children[0].repeated {
		inner := n.children[0]
		isMap = isMap || converted(deprecated.Map) || converted(deprecated.MapKeyValue)
		switch {
		case isMap && len(inner.children) == 2:
			n.transparent, inner.isMap = true, inner.children[0].print != nil
		case isMap || isList || converted(deprecated.List): // a map with no values is a list of its keys
			// Older writers repeat the element itself. It may be a list in turn, or a struct of one field, marked by these names.
			wraps := len(inner.children) == 1 && !inner.children[0].repeated && inner.name != "array" && !strings.HasSuffix(inner.name, "_tuple")
			n.transparent, inner.transparent = true, inner.transparent || wraps
		}
	}
	return n, nil
}

// leaves holds what is left of one row's values, by leaf column.
type leaves [][]parquet.Value

// levels returns those of the next value below n.
func (l leaves) levels(n *node) (definition, repetition int) {
	if n.firstLeaf == n.endLeaf || len(l[n.firstLeaf]) == 0 {
		return math.MinInt, math.MinInt
	}
	next := l[n.firstLeaf][0]
	return next.DefinitionLevel(), next.RepetitionLevel()
}

// absent reports whether n is null or an empty list here, and if so takes the placeholders below it.
func (l leaves) absent(n *node) bool {
	if definition, _ := l.levels(n); definition >= n.definition {
		return false
	}
	for i := n.firstLeaf; i < n.endLeaf; i++ {
		l[i] = l[i][min(1, len(l[i])):]
	}
	return true
}

func (l leaves) take(n *node) parquet.Value {
	value := l[n.firstLeaf][0]
	l[n.firstLeaf] = l[n.firstLeaf][1:]
	return value
}

// appendJSON takes the next value of a field, with all its repeats.
func (l leaves) appendJSON(dst []byte, n *node) []byte {
	if !n.repeated {
		if l.absent(n) {
			return append(dst, "null"...)
		}
		return l.appendOne(dst, n)
	}
	brackets := "[]"
	if n.isMap {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for more := !l.absent(n); more; {
		dst = l.appendOne(dst, n)
		if _, repetition := l.levels(n); repetition != n.repetition {
			break
		}
		dst = append(dst, ',')
	}
	return append(dst, brackets[1])
}

func (l leaves) appendOne(dst []byte, n *node) []byte {
	switch {
	case n.print != nil:
		text, literal := n.print(nil, l.take(n))
		if literal {
			return append(dst, text...)
		}
		return scalar.AppendJSONString(dst, text)
	case n.transparent:
		return l.appendJSON(dst, n.children[0])
	case n.isMap:
		key, _ := n.children[0].print(nil, l.take(n.children[0]))
		return l.appendJSON(append(scalar.AppendJSONString(dst, key), ':'), n.children[1])
	}
	dst = append(dst, '{')
	for i, child := range n.children {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = l.appendJSON(append(scalar.AppendJSONString(dst, []byte(child.name)), ':'), child)
	}
	return append(dst, '}')
}
