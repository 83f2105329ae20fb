package expr

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/bits-and-blooms/bloom/v3"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/function"
	"github.com/tartandb/tartan/query/value"
)

// MaxColumns bounds the numbers of a query's columns.
const MaxColumns = 1 << 16

var errMalformed = errors.New("malformed expression")

// AppendBool appends what ReadBool reads.
func AppendBool(dst []byte, truth bool) []byte {
	if truth {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// ReadBool reads one byte.
func ReadBool(r *codec.Reader) bool { return r.Byte() != 0 }

// AppendList appends a count and each item.
func AppendList[T any](dst []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(items)))
	for _, item := range items {
		dst = appendItem(dst, item)
	}
	return dst
}

// ReadList reads what AppendList wrote.
func ReadList[T any](r *codec.Reader, readItem func(*codec.Reader) T) (items []T) {
	for count := r.Count(); count > 0 && r.Err() == nil; count-- {
		items = append(items, readItem(r))
	}
	return items
}

// Append encodes an expression for another node.
func Append(dst []byte, e *Expr) []byte {
	dst = AppendBool(AppendBool(append(dst, byte(e.Op), byte(e.Type), byte(e.As), byte(e.Relation)), e.Strict), e.Negated)
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(e.Span.Start)), uint64(e.Span.End))
	switch dst = AppendList(dst, e.Args, Append); e.Op {
	case Const:
		if dst = AppendBool(dst, e.Failed()); e.Failed() {
			return codec.AppendText(dst, e.Value.Text())
		}
		return e.Value.Append(dst)
	case Input:
		return binary.AppendUvarint(dst, uint64(e.Index))
	case In, Like:
		return codec.AppendText(dst, e.Value.Text())
	case Call:
		return codec.AppendText(dst, e.Function.String())
	case Member:
		return e.Filter.append(dst)
	}
	return dst
}

// arities holds the least and the most operands of each operator.
var arities = [ops][2]int{
	IsNull: {1, 1}, And: {2, 1 << 30}, Or: {2, 1 << 30}, All: {2, 1 << 30}, Any: {2, 1 << 30}, Case: {1, 1 << 30}, Coalesce: {1, 1 << 30},
	Try: {2, 2}, Member: {1, 1}, Read: {1, 1}, Compare: {2, 2}, In: {1, 1}, Like: {1, 1}, Call: {1, 4},
}

// Decode reads what Append wrote. If the bytes are not an expression, the reader fails and the result is NULL.
func Decode(r *codec.Reader) *Expr { return decode(r, 0) }

func decode(r *codec.Reader, depth int) *Expr {
	const deepest = 10_000
	e := Expr{Op: Op(r.Byte()), Type: value.Type(r.Byte()), As: value.Type(r.Byte()), Relation: value.Relation(r.Byte()), Strict: ReadBool(r), Negated: ReadBool(r)}
	e.Span = value.Span{Start: int(r.Uvarint() % (1 << 30)), End: int(r.Uvarint() % (1 << 30))}
	if depth < deepest {
		e.Args = ReadList(r, func(r *codec.Reader) *Expr { return decode(r, depth+1) })
	}
	var decoded *Expr
	if r.Err() == nil && e.Op < ops && e.Type < value.Counter && e.As <= value.Counter &&
		len(e.Args) >= arities[e.Op][0] && len(e.Args) <= arities[e.Op][1] && (e.Op != Case || len(e.Args)%2 == 1) {
		decoded = e.decodeRest(r)
	}
	if decoded == nil || r.Err() != nil {
		r.Fail(errMalformed)
		return Null(value.Unknown)
	}
	return decoded
}

func (e Expr) decodeRest(r *codec.Reader) (decoded *Expr) {
	switch e.Op {
	case Const:
		if ReadBool(r) {
			e.Value = value.Failure("cannot be computed: " + r.Text()).At(e.Span)
		} else {
			e.Value = e.Type.Read(r)
		}
	case Input:
		e.Index = int(r.Uvarint() % MaxColumns)
	case Member:
		e.Filter = readKeyFilter(r)
	case In:
		var members []value.Value
		for list := codec.NewReader(r.Text()); list.Len() > 0; {
			members = append(members, value.Read(list))
		}
		return InSet(e.Args[0], members, e.Span).negatedIf(e.Negated)
	case Like:
		identity := codec.NewReader(r.Text())
		escape := identity.Text()
		decoded, _ = Matching(e.Args[0], identity.Rest(), escape, e.Span)
		return decoded.negatedIf(e.Negated)
	case Call:
		f := function.Signed(r.Text())
		if f != nil && slices.EqualFunc(f.Params, e.Args, func(t value.Type, arg *Expr) bool { return t == arg.Type }) {
			decoded, _ = Calling(f, e.Span, e.Args...)
		}
		return decoded
	}
	if r.Err() != nil {
		return nil
	}
	return build(e)
}

func (e *Expr) negatedIf(negated bool) *Expr {
	if e == nil {
		return nil
	}
	return condition(e, negated)
}

func (f *KeyFilter) append(dst []byte) []byte {
	if dst = AppendBool(dst, f.bloom != nil); f.bloom != nil {
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(f.bloom().Cap())), uint64(f.bloom().K()))
		return column.Bitmap(f.bloom().BitSet().Words()).AppendTo(dst)
	}
	return f.Dense.AppendTo(binary.AppendUvarint(binary.AppendVarint(dst, f.Low), uint64(f.High-f.Low)))
}

func readKeyFilter(r *codec.Reader) *KeyFilter {
	bits := func(count uint64) column.Bitmap {
		set, err := column.ReadBitmap(r, int(uint32(count)))
		if err != nil || set == nil || count > 1<<31 {
			r.Fail(errMalformed)
		}
		return set
	}
	if ReadBool(r) {
		size, probes := r.Uvarint(), r.Uvarint()
		filter := bloom.FromWithM(bits(size), uint(size), uint(probes%16))
		return &KeyFilter{bloom: func() *bloom.BloomFilter { return filter }}
	}
	low, span := r.Varint(), r.Uvarint()
	return &KeyFilter{Low: low, High: low + int64(span), Dense: bits(span + 2)}
}

// AppendSortKey encodes a key for another node.
func AppendSortKey(dst []byte, k SortKey) []byte {
	return AppendBool(AppendBool(Append(dst, k.Expr), k.Descending), k.NullsFirst)
}

// DecodeSortKey reads what AppendSortKey wrote.
func DecodeSortKey(r *codec.Reader) SortKey {
	return SortKey{Expr: Decode(r), Descending: ReadBool(r), NullsFirst: ReadBool(r)}
}
