package function

import (
	"encoding/hex"
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/value"
)

// Conversion returns the function that converts one type to another, or nil. Text is not converted, but read.
func Conversion(from, to value.Type) *Function { return Exactly("as "+to.String(), from) }

func conversion(from, to value.Type, apply func(value.Value) value.Value) *Function {
	return define("as "+to.String(), to, from).as1(apply)
}

func same(v value.Value) value.Value { return v }

func init() {
	for _, from := range allTypes() {
		for _, to := range []value.Type{text, value.Bytes} {
			if f := conversion(from, to, func(v value.Value) value.Value { return value.String(from.Format(v)) }); from.IsText() {
				f.by(Identity)
			}
		}
	}
	conversion(boolean, integer, same).by(Identity)
	conversion(boolean, decimal, same).by(Identity)
	conversion(integer, decimal, same).by(Identity)
	for _, exact := range []value.Type{integer, decimal} {
		conversion(exact, boolean, func(v value.Value) value.Value { return value.Bool(v.IsTrue()) })
		conversion(exact, float, func(v value.Value) value.Value { return value.FromFloat(v.Approximate()) }).by(ToFloat)
	}
	conversion(decimal, integer, func(v value.Value) value.Value { return within64Bits(v.Round(0, value.HalfAway)) }).mayFail().by(Round)
	conversion(float, integer, func(v value.Value) value.Value {
		if f := math.RoundToEven(v.Float()); f >= math.MinInt64 && f < math.MaxInt64 {
			return value.Int(int64(f))
		}
		return outOfRange
	}).mayFail()
	conversion(float, decimal, func(v value.Value) value.Value { return floatToDecimal(v, 14) }).mayFail() // 15 digits, as in PostgreSQL
	conversion(date, timestamp, func(v value.Value) value.Value { return value.Int(v.Int() * datatype.DaySeconds) }).by(DaysToSeconds)
	define("as date", date, timestamp).prepared(0, func([]value.Value) (Implementation, error) {
		return daily(func(days int64) value.Value { return value.Int(days) }), nil
	})

	define("uuid text", text, text).as1(func(v value.Value) value.Value { // there is no such type, but drivers write one
		digits := strings.ToLower(strings.ReplaceAll(strings.Trim(v.Text(), "{}"), "-", ""))
		if _, err := hex.DecodeString(digits); err != nil || len(digits) != 32 {
			return value.Failure("is not a UUID")
		}
		return value.String(digits[:8] + "-" + digits[8:12] + "-" + digits[12:16] + "-" + digits[16:20] + "-" + digits[20:])
	}).mayFail()
	define("valid text", text, text).as1(func(v value.Value) value.Value {
		if !utf8.ValidString(v.Text()) || strings.IndexByte(v.Text(), 0) >= 0 {
			return value.Misfit(text, v.Text())
		}
		return v
	}).mayFail()
	define("with precision", decimal, decimal, integer, integer).prepared(0b110, withPrecision).mayFail()
}

func within64Bits(v value.Value) value.Value {
	if _, _, small := v.Small(); !small && !v.Failed() {
		return value.Failure("is too large for an integer of 64 bits; CAST an operand to DECIMAL to keep every digit")
	}
	return v
}

func floatToDecimal(v value.Value, places int) value.Value {
	if number, ok := value.ParseNumber(strconv.FormatFloat(v.Float(), 'e', places, 64)); ok {
		return number
	}
	return value.Failure("is " + float.Format(v) + ", which no decimal can hold")
}

func withPrecision(args []value.Value) (Implementation, error) {
	precision, scale := args[1].Int(), args[2].Int()
	if precision < 1 || precision > value.MaxDigits || scale < 0 || scale > precision {
		return Implementation{}, errors.New("DECIMAL takes from 1 to 400 digits, and no more decimal places than digits")
	}
	limit, _ := value.ParseNumber("1e" + strconv.FormatInt(min(precision-scale, value.MaxDigits-1), 10))
	overflow := value.Failure("overflows, since the type has " + strconv.FormatInt(precision-scale, 10) + " digits before its point")
	return Implementation{Apply: func(v, _, _ value.Value) value.Value {
		if v = v.Round(int(scale), value.HalfAway); value.Abs(v).Compare(limit) >= 0 {
			return overflow
		}
		return v
	}}, nil
}
