package avrofile

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/hamba/avro/v2"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/transfer/internal/record"
	"github.com/tartandb/tartan/transfer/internal/scalar"
)

// form is what a printer appended.
type form uint8

const (
	null    form = iota // nothing
	plain               // text, which needs quotes inside JSON
	literal             // JSON
)

// decoder is a block that is being read. The first failure stays in its Error.
type decoder struct {
	*avro.Reader
	depth int
}

func (d *decoder) fail(err error) {
	if d.Error == nil {
		d.Error = err
	}
}

// printer reads a value and appends its usual text. Arrays, maps and records print as JSON.
type printer func(dst []byte, in *decoder) ([]byte, form)

func (p printer) appendJSON(dst []byte, in *decoder) []byte {
	if in.depth == scalar.MaxDepth || len(dst) > record.MaxBytes {
		in.fail(model.ErrTooLarge.Errorf("a value is over the limit of %d levels or %d bytes", scalar.MaxDepth, record.MaxBytes))
	}
	if in.Error != nil {
		return dst
	}
	in.depth++
	text, printed := p(dst, in)
	in.depth--
	switch printed {
	case null:
		return append(dst, "null"...)
	case plain:
		return scalar.AppendJSONString(dst, slices.Clone(text[len(dst):]))
	default:
		return text
	}
}

// compiler makes printers. It keeps those of records by name, since a record may contain itself.
type compiler map[string]printer

// compile also returns the SQL type of the text, which is empty if only the values can tell.
func (c compiler) compile(schema avro.Schema) (printer, datatype.Type) {
	switch s := schema.(type) {
	case *avro.RefSchema:
		return c.compile(s.Schema())
	case *avro.UnionSchema:
		return c.union(s)
	case *avro.RecordSchema:
		return c.record(s), datatype.JSON
	case *avro.ArraySchema:
		item, _ := c.compile(s.Items())
		return repeated("[]", item.appendJSON), datatype.JSON
	case *avro.MapSchema:
		value, _ := c.compile(s.Values())
		return repeated("{}", func(dst []byte, in *decoder) []byte {
			return value.appendJSON(append(scalar.AppendJSONString(dst, in.ReadBytes()), ':'), in)
		}), datatype.JSON
	case *avro.EnumSchema:
		return printing(plain, func(dst []byte, in *decoder) []byte {
			symbol, found := s.Symbol(int(in.ReadInt()))
			if !found {
				in.fail(errors.New("an enum has no such symbol"))
			}
			return append(dst, symbol...)
		}), datatype.Text
	case *avro.FixedSchema:
		return binaryPrinter(s, s.Size(), func(in *decoder) []byte {
			if s.Size() < 0 || s.Size() > model.MaxValueBytes {
				in.fail(errors.New("a fixed type has a wrong size"))
				return nil
			}
			value := make([]byte, s.Size())
			in.Read(value)
			return value
		})
	case *avro.PrimitiveSchema:
		return primitivePrinter(s)
	}
	return printNull, ""
}

func printNull(dst []byte, _ *decoder) ([]byte, form) { return dst, null }

func printing(printed form, appendText func([]byte, *decoder) []byte) printer {
	return func(dst []byte, in *decoder) ([]byte, form) { return appendText(dst, in), printed }
}

func (c compiler) union(s *avro.UnionSchema) (printer, datatype.Type) {
	var common datatype.Type
	branches := make([]printer, len(s.Types()))
	for i, branch := range s.Types() {
		var sqlType datatype.Type
		branches[i], sqlType = c.compile(branch)
		common = datatype.Common(common, sqlType)
	}
	return func(dst []byte, in *decoder) ([]byte, form) {
		if i := in.ReadLong(); i >= 0 && i < int64(len(branches)) {
			return branches[i](dst, in)
		}
		in.fail(errors.New("a union has no such branch"))
		return dst, null
	}, common
}

func (c compiler) record(s *avro.RecordSchema) printer {
	if known := c[s.FullName()]; known != nil {
		return known
	}
	fields := make([]printer, len(s.Fields()))
	c[s.FullName()] = printing(literal, func(dst []byte, in *decoder) []byte {
		dst = append(dst, '{')
		for i, field := range s.Fields() {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = fields[i].appendJSON(append(scalar.AppendJSONString(dst, []byte(field.Name())), ':'), in)
		}
		return append(dst, '}')
	})
	for i, field := range s.Fields() {
		fields[i], _ = c.compile(field.Type())
	}
	return c[s.FullName()]
}

// repeated prints the items of an array or a map, which come in counted runs.
func repeated(brackets string, appendItem func([]byte, *decoder) []byte) printer {
	return printing(literal, func(dst []byte, in *decoder) []byte {
		dst = append(dst, brackets[0])
		start := len(dst)
		for count, _ := in.ReadBlockHeader(); count > 0 && in.Error == nil; {
			if len(dst) > start {
				dst = append(dst, ',')
			}
			dst = appendItem(dst, in)
			if count--; count == 0 {
				count, _ = in.ReadBlockHeader()
			}
		}
		return append(dst, brackets[1])
	})
}

// annotated is a schema that may have a logical type.
type annotated interface {
	avro.LogicalTypeSchema
	avro.PropertySchema
}

// logicalType returns the name of a schema's logical type. The library leaves newer ones among the properties.
func logicalType(s annotated) string {
	if logical := s.Logical(); logical != nil {
		return string(logical.Type())
	}
	name, _ := s.Prop("logicalType").(string)
	return name
}

var ticks = map[string]time.Duration{"millis": time.Millisecond, "micros": time.Microsecond, "nanos": time.Nanosecond}

func primitivePrinter(s *avro.PrimitiveSchema) (printer, datatype.Type) {
	switch s.Type() {
	case avro.Boolean:
		return printing(literal, func(dst []byte, in *decoder) []byte { return strconv.AppendBool(dst, in.ReadBool()) }), datatype.Boolean
	case avro.Int, avro.Long:
		return integerPrinter(logicalType(s))
	case avro.Float:
		return func(dst []byte, in *decoder) ([]byte, form) { return printFloat(dst, float64(in.ReadFloat()), 32) }, datatype.Float
	case avro.Double:
		return func(dst []byte, in *decoder) ([]byte, form) { return printFloat(dst, in.ReadDouble(), 64) }, datatype.Float
	case avro.String:
		return printing(plain, func(dst []byte, in *decoder) []byte { return append(dst, in.ReadBytes()...) }), datatype.Text
	case avro.Bytes:
		return binaryPrinter(s, 0, (*decoder).ReadBytes)
	default:
		return printNull, ""
	}
}

func printFloat(dst []byte, number float64, bits int) ([]byte, form) {
	dst, finite := scalar.AppendFloat(dst, number, bits)
	if finite {
		return dst, literal
	}
	return dst, plain
}

func integerPrinter(logical string) (printer, datatype.Type) {
	logical, local := strings.CutPrefix(logical, "local-")
	kind, unit, _ := strings.Cut(logical, "-")
	switch tick := ticks[unit]; {
	case logical == "date":
		return printing(plain, func(dst []byte, in *decoder) []byte { return scalar.AppendDate(dst, in.ReadInt()) }), datatype.Date
	case kind == "time" && tick != 0:
		return printing(plain, func(dst []byte, in *decoder) []byte { return scalar.AppendTimeOfDay(dst, in.ReadLong(), tick) }), datatype.Text
	case kind == "timestamp" && tick != 0:
		return printing(plain, func(dst []byte, in *decoder) []byte {
			return scalar.AppendTimestamp(dst, scalar.Instant(in.ReadLong(), tick), local)
		}), datatype.Timestamp
	}
	return printing(literal, func(dst []byte, in *decoder) []byte { return strconv.AppendInt(dst, in.ReadLong(), 10) }), datatype.Integer
}

// binaryPrinter prints bytes, or a fixed type of the given size.
func binaryPrinter(s annotated, size int, read func(*decoder) []byte) (printer, datatype.Type) {
	const intervalBytes = 12
	switch decimal, isDecimal := s.Logical().(*avro.DecimalLogicalSchema); {
	case isDecimal && scalar.CheckScale(decimal.Scale()) == nil:
		return printing(literal, func(dst []byte, in *decoder) []byte {
			return scalar.AppendDecimal(dst, scalar.Digits(read(in)), decimal.Scale())
		}), datatype.Decimal
	case logicalType(s) == "duration" && size == intervalBytes:
		return printing(plain, func(dst []byte, in *decoder) []byte { return scalar.AppendInterval(dst, read(in)) }), datatype.Text
	case logicalType(s) == "uuid" && size == len(uuid.UUID{}):
		return printing(plain, func(dst []byte, in *decoder) []byte { return append(dst, uuid.UUID(read(in)).String()...) }), datatype.Text
	}
	return printing(plain, func(dst []byte, in *decoder) []byte { return append(dst, read(in)...) }), datatype.Bytes
}
