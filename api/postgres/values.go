package postgres

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/system"
	"github.com/tartandb/tartan/query/value"
)

// formats says of each value whether it is text or binary. With one entry, that is for all, and with none, all are text.
type formats []int16

func (f formats) binary(i int) bool {
	return len(f) > 0 && f[min(i, len(f)-1)] == pgtype.BinaryFormatCode
}

func (f formats) suit(values int) bool { return len(f) <= 1 || len(f) == values }

func (f formats) valid() bool {
	return !slices.ContainsFunc(f, func(code int16) bool { return code != pgtype.TextFormatCode && code != pgtype.BinaryFormatCode })
}

// columns is those of a result.
type columns struct {
	names []string
	types []datatype.Type
	kinds []kind

	// Most drivers ask for the description with every result.
	description []byte
	describedIn formats
}

// kind is a type, ready for encoding.
type kind struct {
	value.Type // of the items, in an array
	array      bool
	oid        uint32 // of that type, which may be one of the narrower that PostgreSQL has
}

func newColumns(batch model.QueryBatch) *columns {
	c := &columns{names: batch.Columns, types: batch.Types, kinds: make([]kind, len(batch.Types))}
	for i, t := range batch.Types {
		known, isArray := system.TypeOf(t)
		c.kinds[i] = kind{value.TypeNamed(known.As), isArray, known.OID}
	}
	return c
}

// hold reports whether the rows of a batch can be sent as these columns. Text holds a number, and a decimal an integer.
func (c *columns) hold(batch model.QueryBatch) bool {
	return slices.Equal(c.names, batch.Columns) && slices.EqualFunc(c.types, batch.Types, func(told, found datatype.Type) bool {
		if told == found {
			return true
		}
		told, found = system.Widened(told), system.Widened(found)
		return told == found || (found != datatype.Bytes && datatype.Common(told, found) == told && told != datatype.Bytes)
	})
}

// are reports whether a batch has just these columns.
func (c *columns) are(batch model.QueryBatch) bool {
	return c != nil && slices.Equal(c.names, batch.Columns) && slices.Equal(c.types, batch.Types)
}

// describe returns a RowDescription, encoded.
func (c *columns) describe(in formats) []byte {
	if c.description != nil && slices.Equal(in, c.describedIn) {
		return c.description
	}
	d := &pgproto3.RowDescription{Fields: make([]pgproto3.FieldDescription, len(c.names))}
	for i, name := range c.names {
		field := &d.Fields[i]
		field.Name, field.TypeModifier = []byte(printable(name)), -1
		if field.DataTypeOID, field.DataTypeSize = system.OIDOf(c.types[i]); in.binary(i) {
			field.Format = pgtype.BinaryFormatCode
		}
	}
	c.description, c.describedIn = appendMessage(nil, d), in
	return c.description
}

// rowEncoder writes rows as a DataRow and a binary COPY both have them: a count, and each value after its length.
type rowEncoder struct {
	valueEncoder
	columns *columns
	formats formats
}

func (e *rowEncoder) appendRow(dst []byte, row []model.Value) (_ []byte, err error) {
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(row)))
	for i := 0; i < len(row) && err == nil; i++ {
		dst, err = e.appendSized(dst, e.columns.kinds[i], e.formats.binary(i), datatype.Item{Text: row[i].Text, Null: row[i].Kind == model.KindNull})
	}
	return dst, err
}

func putLength(dst []byte, length int) { binary.BigEndian.PutUint32(dst, uint32(length)) }

// valueEncoder turns the engine's text for a value into PostgreSQL's forms.
type valueEncoder struct{ types *pgtype.Map }

func (e valueEncoder) appendSized(dst []byte, of kind, inBinary bool, item datatype.Item) (_ []byte, err error) {
	if dst = binary.BigEndian.AppendUint32(dst, math.MaxUint32); item.Null {
		return dst, nil
	}
	start := len(dst)
	if dst, err = e.append(dst, of, inBinary, item.Text); err == nil {
		putLength(dst[start-4:], len(dst)-start)
	}
	return dst, err
}

func (e valueEncoder) append(dst []byte, of kind, inBinary bool, text string) ([]byte, error) {
	switch {
	case of.array:
		return e.appendArray(dst, kind{Type: of.Type, oid: of.oid}, inBinary, text)
	case of.oid == pgtype.TextOID:
		return append(dst, text...), nil
	case of.oid == vectorOID && inBinary:
		return e.appendArray(dst, kind{Type: value.Integer, oid: pgtype.Int2OID}, true, "[0:]={"+strings.ReplaceAll(text, " ", ",")+"}")
	case of.oid == pgtype.Int2OID || of.oid == pgtype.Int4OID || of.oid == pgtype.OIDOID:
		return appendNarrow(dst, of.oid, inBinary, text)
	case of.Type == value.Bytes && !inBinary:
		return hex.AppendEncode(append(dst, `\x`...), []byte(text)), nil
	case of.IsText() || (!inBinary && (of.Type == value.Integer || of.Type == value.Float)):
		return append(dst, text...), nil
	}
	v := of.Parse(text)
	switch {
	case v.Failed():
		return nil, model.ErrInternal.Errorf("the result has %s as a value of the type %s", model.Quote(text), of.Type)
	case inBinary:
		return e.appendBinary(dst, of.Type, v)
	case of.oid == pgtype.TimestampOID:
		return appendTime(dst, v.Time(), "2006-01-02 15:04:05.999999"), nil
	}
	return appendText(dst, of.Type, v), nil
}

const vectorOID = 22

// appendNarrow writes an integer of fewer than 64 bits.
func appendNarrow(dst []byte, oid uint32, inBinary bool, text string) ([]byte, error) {
	size, least, most := 4, int64(math.MinInt32), int64(math.MaxInt32)
	switch oid {
	case pgtype.Int2OID:
		size, least, most = 2, math.MinInt16, math.MaxInt16
	case pgtype.OIDOID:
		least, most = 0, math.MaxUint32
	}
	n, err := strconv.ParseInt(text, 10, 64)
	switch {
	case err != nil || n < least || n > most:
		return nil, refuse(outOfRange, "%s is out of range for an integer of %d bits; CAST it to BIGINT instead", text, 8*size)
	case !inBinary:
		return append(dst, text...), nil
	case size == 2:
		return binary.BigEndian.AppendUint16(dst, uint16(n)), nil
	}
	return binary.BigEndian.AppendUint32(dst, uint32(n)), nil
}

func appendText(dst []byte, t value.Type, v value.Value) []byte {
	switch t {
	case value.Boolean:
		return append(dst, t.Format(v)[0])
	case value.Date:
		return appendTime(dst, time.Unix(v.Int()*datatype.DaySeconds, 0).UTC(), time.DateOnly)
	case value.Timestamp:
		return appendTime(dst, v.Time(), "2006-01-02 15:04:05.999999-07")
	case value.Interval:
		d := v.Duration()
		d.Seconds = d.Seconds.Round(6, value.Down)
		return append(dst, d.String()...)
	}
	return v.AppendNumber(dst)
}

func appendTime(dst []byte, t time.Time, layout string) []byte {
	if t.Year() == 0 { // which PostgreSQL calls 1 BC
		return append(t.AppendFormat(append(dst, "0001"...), layout[len("2006"):]), " BC"...)
	}
	return t.AppendFormat(dst, layout)
}

// epoch is the start of the year 2000, from which PostgreSQL counts.
const epoch = 946_684_800

func (e valueEncoder) appendBinary(dst []byte, t value.Type, v value.Value) ([]byte, error) {
	switch t {
	case value.Boolean:
		return append(dst, byte(v.Int())), nil
	case value.Integer:
		return binary.BigEndian.AppendUint64(dst, uint64(v.Int())), nil
	case value.Float:
		if math.IsNaN(v.Float()) {
			const quietNaN = 0x7ff8 << 48 // the engine's would trap in some clients
			return binary.BigEndian.AppendUint64(dst, quietNaN), nil
		}
		return binary.BigEndian.AppendUint64(dst, math.Float64bits(v.Float())), nil
	case value.Date:
		return binary.BigEndian.AppendUint32(dst, uint32(v.Int()-epoch/datatype.DaySeconds)), nil
	case value.Timestamp:
		return binary.BigEndian.AppendUint64(dst, uint64(v.Time().UnixMicro()-epoch*1e6)), nil
	case value.Interval:
		d := v.Duration()
		microseconds := value.Multiply(d.Seconds, value.Int(1e6)).Round(0, value.Down)
		if _, _, small := microseconds.Small(); !small {
			return nil, model.ErrInvalid.Errorf("the interval %s is too long for PostgreSQL's binary form", d)
		}
		return e.types.Encode(pgtype.IntervalOID, pgtype.BinaryFormatCode,
			pgtype.Interval{Microseconds: microseconds.Int(), Days: d.Days, Months: d.Months, Valid: true}, dst)
	}
	return appendNumeric(dst, string(v.AppendNumber(nil))), nil
}

// appendNumeric writes a decimal as digits of base 10000, after their count, the power of the first, the sign and the scale.
// So -12345.6 is 3, 1, negative, 1, and the digits 1, 2345 and 6000.
func appendNumeric(dst []byte, text string) []byte {
	const width, negative = 4, 0x4000
	sign := 0
	if text[0] == '-' {
		sign, text = negative, text[1:]
	}
	whole, fraction, _ := strings.Cut(text, ".")
	all := "000"[:-len(whole)&3] + whole + fraction + "000"[:-len(fraction)&3]
	power := (len(whole)+width-1)/width - 1
	for ; strings.HasPrefix(all, "0000"); power-- {
		all = all[width:]
	}
	for strings.HasSuffix(all, "0000") {
		all = all[:len(all)-width]
	}
	if all == "" {
		power = 0
	}
	for _, word := range [...]int{len(all) / width, power, sign, len(fraction)} {
		dst = binary.BigEndian.AppendUint16(dst, uint16(word))
	}
	for ; all != ""; all = all[width:] {
		digit, _ := strconv.Atoi(all[:width])
		dst = binary.BigEndian.AppendUint16(dst, uint16(digit))
	}
	return dst
}

func (e valueEncoder) appendArray(dst []byte, of kind, inBinary bool, text string) (_ []byte, err error) {
	items, first, _ := datatype.ParseArray(text)
	if !inBinary {
		for i := 0; i < len(items) && err == nil; i++ {
			var printed []byte
			if !items[i].Null {
				printed, err = e.append(nil, of, false, items[i].Text)
				items[i].Text = string(printed)
			}
		}
		return append(dst, datatype.FormatArray(items)...), err
	}
	// The header is the dimensions, whether any item is NULL, the items' type, and the size and start of each dimension.
	header := []uint32{1, 0, of.oid, uint32(len(items)), uint32(first)}
	if slices.ContainsFunc(items, func(item datatype.Item) bool { return item.Null }) {
		header[1] = 1
	} else if len(items) == 0 {
		header = []uint32{0, 0, of.oid}
	}
	for _, word := range header {
		dst = binary.BigEndian.AppendUint32(dst, word)
	}
	for i := 0; i < len(items) && err == nil; i++ {
		dst, err = e.appendSized(dst, of, true, items[i])
	}
	return dst, err
}
