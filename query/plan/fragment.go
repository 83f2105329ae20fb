package plan

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/expr"
)

// A fragment is the part of a plan that runs where a region is: a Scan, alone or under an Aggregate or a Sort.

var errMalformed = errors.New("malformed plan")

// AppendFragment encodes a fragment for another node.
func AppendFragment(dst []byte, n *Node) []byte {
	dst = binary.AppendUvarint(append(dst, byte(n.Op)), uint64(n.Limit))
	for _, exprs := range [][]*expr.Expr{n.Defines, n.Carries, n.Identity, n.Exprs} {
		dst = expr.AppendList(dst, exprs, expr.Append)
	}
	if n.Op != Scan {
		dst = expr.AppendList(expr.AppendList(dst, n.Order, expr.AppendSortKey), n.Aggregates, appendAggregation)
		return AppendFragment(dst, n.Inputs[0])
	}
	s := n.Source
	dst = codec.AppendText(expr.AppendList(dst, slices.Concat(n.Where, s.IfRemote), expr.Append), s.Family)
	for _, flag := range s.flags() {
		dst = expr.AppendBool(dst, *flag)
	}
	dst = expr.AppendList(expr.AppendList(dst, s.Keys, AppendRange), s.Qualifiers, AppendRange)
	return expr.AppendList(dst, s.Fields, AppendField)
}

// ReadFragment reads what AppendFragment wrote. Its source has no Table. If the bytes are not a fragment, the reader fails.
func ReadFragment(r *codec.Reader) *Node {
	n := readOperator(r)
	scan := n
	if n.Op != Scan {
		n.Order, n.Aggregates = expr.ReadList(r, expr.DecodeSortKey), expr.ReadList(r, readAggregation)
		scan = readOperator(r)
		n.Inputs = []*Node{scan}
	}
	scan.Where = expr.ReadList(r, expr.Decode)
	s := &Source{Family: r.Text()}
	for _, flag := range s.flags() {
		*flag = expr.ReadBool(r)
	}
	s.Keys, s.Qualifiers = model.MergeRanges(expr.ReadList(r, ReadRange)), model.MergeRanges(expr.ReadList(r, ReadRange))
	scan.Source, s.Fields = s, expr.ReadList(r, ReadField)
	if n.Op > Sort || scan.Op != Scan || len(s.Fields) != len(scan.Defines) || (n.Op == Sort && len(n.Order) == 0) ||
		(n.Op == Aggregate && len(n.Defines) != len(n.Exprs)+len(n.Aggregates)) {
		r.Fail(errMalformed)
	}
	return n
}

func readOperator(r *codec.Reader) *Node {
	n := &Node{Op: Op(r.Byte()), Limit: int64(min(r.Uvarint(), NoLimit))}
	for _, exprs := range []*[]*expr.Expr{&n.Defines, &n.Carries, &n.Identity, &n.Exprs} {
		*exprs = expr.ReadList(r, expr.Decode)
	}
	n.Origin = n
	return n
}

func (s *Source) flags() []*bool {
	return []*bool{&s.Versions, &s.Ordered, &s.Reverse, &s.SkipEmptyRows, &s.Sampled}
}

func appendAggregation(dst []byte, a Aggregation) []byte {
	dst = expr.AppendBool(expr.Append(expr.AppendBool(append(dst, byte(a.Fold)), a.Distinct), a.Arg), a.Meaning != nil)
	if a.Meaning == nil {
		return dst
	}
	return expr.Append(dst, a.Meaning)
}

func readAggregation(r *codec.Reader) Aggregation {
	a := Aggregation{Fold: Fold(r.Byte()), Distinct: expr.ReadBool(r), Arg: expr.Decode(r)}
	if expr.ReadBool(r) {
		a.Meaning = expr.Decode(r)
	}
	if a.Fold >= folds {
		r.Fail(errMalformed)
	}
	return a
}

// AppendField appends what ReadField reads.
func AppendField(dst []byte, f Field) []byte {
	return codec.AppendText(codec.AppendText(append(dst, byte(f.Part)), f.Family), f.Qualifier)
}

// ReadField reads a field.
func ReadField(r *codec.Reader) Field {
	return Field{Part: Part(r.Byte()), Family: r.Text(), Qualifier: r.Text()}
}

// AppendRange appends what ReadRange reads.
func AppendRange(dst []byte, keys model.Range) []byte {
	return codec.AppendText(codec.AppendText(dst, keys.Start), keys.End)
}

// ReadRange reads a range.
func ReadRange(r *codec.Reader) model.Range { return model.Range{Start: r.Text(), End: r.Text()} }
