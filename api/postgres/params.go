package postgres

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/system"
	"github.com/tartandb/tartan/query/value"
)

// decodeParam returns a parameter as text that the engine reads as its type. Nil data is NULL.
func decodeParam(types *pgtype.Map, oid uint32, inBinary bool, data []byte) (model.Value, error) {
	if data == nil {
		return model.Value{}, nil
	}
	var text string
	var err error
	switch known, isArray := system.TypeNumbered(oid); {
	case known == nil && inBinary:
		err = fmt.Errorf("there is no type %d here; send the value as text", oid)
	case known == nil:
		text = string(data)
	case isArray && inBinary:
		text, err = decodeBinaryArray(types, known, data)
	case isArray:
		text, err = decodeTextArray(known, string(data))
	case inBinary:
		text, err = decodeBinary(types, known, data)
	default:
		text, err = decodeText(known, data)
	}
	return model.Value{Kind: model.KindText, Text: text}, err
}

func decodeText(t *system.Type, data []byte) (string, error) {
	if digits, found := bytes.CutPrefix(data, []byte(`\x`)); found && t.As == datatype.Bytes {
		decoded, err := hex.AppendDecode(nil, digits)
		return string(decoded), err
	}
	return string(data), nil
}

func decodeTextArray(t *system.Type, text string) (_ string, err error) {
	items, _, ok := datatype.ParseArray(text)
	if !ok {
		return text, nil // the engine says what is wrong with it
	}
	for i := 0; i < len(items) && err == nil; i++ {
		items[i].Text, err = decodeText(t, []byte(items[i].Text))
	}
	return datatype.FormatArray(items), err
}

// isLongNumeric reports whether a numeric has more digits than any decimal, counting the zeros that its header implies. Ten
// bytes can stand for 131,000 digits, which are slow to print.
func isLongNumeric(data []byte) bool {
	const headerBytes, groupDigits, mostZeros = 8, 4, 1000
	if len(data) < headerBytes {
		return false
	}
	weight, scale := int(int16(binary.BigEndian.Uint16(data[2:]))), int(binary.BigEndian.Uint16(data[6:]))
	return len(data) > headerBytes+value.MaxDigits+groupDigits || max(weight*groupDigits, -weight*groupDigits, scale) > value.MaxDigits+mostZeros
}

func decodeBinary(types *pgtype.Map, t *system.Type, data []byte) (string, error) {
	switch {
	case t.OID == pgtype.JSONBOID && len(data) > 0: // after its version
		return string(data[1:]), nil
	case t.As == datatype.Bytes || t.As == datatype.JSON || (t.As == datatype.Text && t.OID != pgtype.UUIDOID):
		return string(data), nil
	case t.As == datatype.Decimal && isLongNumeric(data):
		return "", errors.New("the number has too many digits")
	}
	codec, _ := types.TypeForOID(t.OID)
	decoded, err := codec.Codec.DecodeDatabaseSQLValue(types, t.OID, pgtype.BinaryFormatCode, data)
	switch decoded := decoded.(type) {
	case float64:
		return strconv.FormatFloat(decoded, 'g', -1, 64), err
	case time.Time:
		return decoded.UTC().Format(time.RFC3339Nano), err
	}
	return fmt.Sprint(decoded), err
}

var errArray = errors.New("this is not an array of one dimension")

// decodeBinaryArray reads what valueEncoder.appendArray writes.
func decodeBinaryArray(types *pgtype.Map, t *system.Type, data []byte) (_ string, err error) {
	const emptyHeader, header = 12, 20
	if len(data) == emptyHeader && binary.BigEndian.Uint32(data) == 0 {
		return "{}", nil
	}
	if len(data) < header || binary.BigEndian.Uint32(data) != 1 || binary.BigEndian.Uint32(data[8:]) != t.OID {
		return "", errArray
	}
	var items []datatype.Item
	rest := data[header:]
	for len(rest) >= 4 && err == nil {
		length := int(int32(binary.BigEndian.Uint32(rest)))
		item := datatype.Item{Null: length < 0}
		if rest = rest[4:]; length > len(rest) {
			return "", errArray
		} else if !item.Null {
			item.Text, err = decodeBinary(types, t, rest[:length])
			rest = rest[length:]
		}
		items = append(items, item)
	}
	if err == nil && (len(rest) > 0 || len(items) != int(binary.BigEndian.Uint32(data[emptyHeader:]))) {
		err = errArray
	}
	return datatype.FormatArray(items), err
}
