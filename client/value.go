package client

import (
	"encoding"
	"encoding/json"
	"errors"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
)

var (
	textMarshaler   = reflect.TypeFor[encoding.TextMarshaler]()
	textUnmarshaler = reflect.TypeFor[encoding.TextUnmarshaler]()
	timeType        = reflect.TypeFor[time.Time]()
	errNil          = errors.New("a nil pointer has no value to store")
)

// hasTextForm reports whether a type writes and reads its own text, as time.Time does.
func hasTextForm(t reflect.Type) bool {
	if t.PkgPath() == "" && t.Kind() != reflect.Struct {
		return false // it has no methods, which saves the search through them
	}
	pointer := reflect.PointerTo(t)
	return pointer.Implements(textMarshaler) && pointer.Implements(textUnmarshaler)
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// formatValue returns the text in which a Go value is stored: the form that SQL, REST and the command line understand.
func formatValue(v reflect.Value) (string, error) {
	if !v.CanAddr() { // methods with a pointer receiver must apply here as they do in parseValue
		addressable := reflect.New(v.Type()).Elem()
		addressable.Set(v)
		v = addressable
	}
	switch {
	case v.Kind() == reflect.Pointer:
		if v.IsNil() {
			return "", errNil
		}
		return formatValue(v.Elem())
	case v.Type() == timeType:
		return formatTime(*v.Addr().Interface().(*time.Time))
	case hasTextForm(v.Type()):
		text, err := v.Addr().Interface().(encoding.TextMarshaler).MarshalText()
		return string(text), err
	case v.Kind() == reflect.String:
		return v.String(), nil
	case v.Kind() == reflect.Bool:
		return strconv.FormatBool(v.Bool()), nil
	case v.CanInt() || v.CanUint() || v.CanFloat():
		return formatNumber(v), nil
	case isBytes(v.Type()):
		return string(v.Bytes()), nil
	}
	text, err := json.Marshal(v.Addr().Interface())
	return string(text), err
}

func formatNumber(v reflect.Value) string {
	switch {
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10)
	}
	return strconv.FormatFloat(v.Float(), 'f', -1, v.Type().Bits())
}

// formatTime keeps the zone, unless it is one that RFC 3339 would round or SQL would refuse. Most zones have such an
// offset for times before about 1900.
func formatTime(t time.Time) (string, error) {
	const widest = 15 * 60 * 60
	if _, offset := t.Zone(); offset%60 != 0 || max(offset, -offset) > widest {
		t = t.UTC()
	}
	text, err := t.MarshalText()
	return string(text), err
}

// parseTime reads every spelling of a date or a timestamp. One in RFC 3339 keeps its zone, and any other is given in UTC.
func parseTime(text string, t *time.Time) error {
	if t.UnmarshalText([]byte(text)) == nil {
		return nil
	}
	parsed, ok := datatype.ParseTimestamp(text)
	if !ok {
		return strconv.ErrSyntax
	}
	*t = parsed
	return nil
}

// parseValue undoes formatValue into v, which must be settable. It also reads the other spellings that SQL does.
func parseValue(text string, v reflect.Value) (err error) {
	v.SetZero()
	switch {
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return parseValue(text, v.Elem())
	case v.Type() == timeType:
		err = parseTime(text, v.Addr().Interface().(*time.Time))
	case hasTextForm(v.Type()):
		err = v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text))
	case v.Kind() == reflect.String:
		v.SetString(strings.Clone(text)) // or it would keep a whole block or message in memory
	case v.Kind() == reflect.Bool:
		truth, ok := datatype.ParseBoolean(text)
		if v.SetBool(truth); !ok {
			err = strconv.ErrSyntax
		}
	case v.CanInt():
		var n int64
		n, err = strconv.ParseInt(text, 10, v.Type().Bits())
		v.SetInt(n)
	case v.CanUint():
		var n uint64
		n, err = strconv.ParseUint(strings.TrimPrefix(text, "+"), 10, v.Type().Bits())
		v.SetUint(n)
	case v.CanFloat():
		var f float64
		f, err = strconv.ParseFloat(text, v.Type().Bits())
		v.SetFloat(f)
	case isBytes(v.Type()):
		v.SetBytes([]byte(text))
	default:
		err = json.Unmarshal([]byte(text), v.Addr().Interface())
	}
	if number, isNumber := errors.AsType[*strconv.NumError](err); isNumber {
		err = number.Err // its text would repeat the value, however long
	}
	if err != nil {
		return ErrInvalid.Errorf("cannot read %s as %s: %w", model.Quote(text), v.Type(), err)
	}
	return nil
}

// Ordered is the types that can name a column. A string is the qualifier itself, and the others are a [Key] of one
// part, so columns sort as the values do.
type Ordered interface {
	~string | ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | time.Time
}

// isOrdered reports whether a type is in Ordered.
func isOrdered(t reflect.Type) bool {
	zero := reflect.Zero(t)
	return t.Kind() == reflect.String || zero.CanInt() || zero.CanUint() || t == timeType
}

func formatQualifier(v reflect.Value) string {
	switch {
	case v.Kind() == reflect.String:
		return v.String()
	case v.CanInt():
		return Key{}.Int(v.Int()).String()
	case v.CanUint():
		return Key{}.Uint(v.Uint()).String()
	}
	return Key{}.Time(v.Interface().(time.Time)).String()
}

func parseQualifier(qualifier string, v reflect.Value) error {
	switch parser := ParseKey(qualifier); {
	case v.Kind() == reflect.String:
		v.SetString(strings.Clone(qualifier))
	case v.CanInt():
		v.SetInt(parser.Int())
	case v.CanUint():
		v.SetUint(parser.Uint())
	default:
		v.Set(reflect.ValueOf(parser.Time()))
	}
	if formatQualifier(v) != qualifier { // which also finds an overflow
		return ErrInvalid.Errorf("the qualifier is not that of a %s", v.Type())
	}
	return nil
}

// columnError says in which column of which row err arose.
func columnError(key, family, qualifier string, err error) error {
	return ErrInvalid.Errorf("row %s, column %s: %w", model.Quote(key), model.Quote(family+":"+qualifier), err)
}
