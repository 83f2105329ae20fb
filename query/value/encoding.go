package value

import (
	"encoding/binary"
	"errors"
	"strings"

	"github.com/tartandb/tartan/model/codec"
)

// Append encodes a value that is not a failure. Values that are == have equal encodings.
func (v Value) Append(dst []byte) []byte {
	if dst = append(dst, byte(v.kind)); v.kind == KindNull {
		return dst
	}
	if v.kind != KindText {
		dst = binary.AppendVarint(binary.AppendUvarint(dst, uint64(v.scale)), v.small)
	}
	return codec.AppendText(dst, v.text)
}

// Read decodes what Append wrote. If the bytes are not a value, the reader fails.
func Read(r *codec.Reader) Value {
	v := Value{kind: Kind(r.Byte())}
	switch v.kind {
	case KindNull:
		return v
	case KindText:
		return String(r.Text())
	}
	scale := r.Uvarint()
	v.scale, v.small, v.text = int32(scale), r.Varint(), r.Text()
	if v.kind != KindNumber || scale > MaxDigits || len(v.text) > MaxDigits || (v.text != "" && (v.text[0] == 0 || magnitude(v.small) != 1)) {
		r.Fail(errors.New("malformed value"))
		return Null
	}
	return v
}

// Read decodes a value from another node. If it is neither NULL nor of the type, the reader fails.
func (t Type) Read(r *codec.Reader) Value {
	v := Read(r)
	if !v.IsNull() && (v.kind != t.Kind() || (t.IsWhole() && v != Int(v.small)) || (t == Interval && len(v.text) != durationBytes)) {
		r.Fail(errors.New("a value has the wrong type"))
		return Null
	}
	return v
}

// AppendKey appends bytes that order as the values of the type do, and of which none is a prefix of another. The value is
// neither NULL nor a failure.
func (t Type) AppendKey(dst []byte, v Value) []byte {
	switch {
	case t.IsWhole():
		return appendOrdered(dst, v.small)
	case t == Timestamp:
		instant := v.Time()
		return binary.BigEndian.AppendUint32(appendOrdered(dst, instant.Unix()), uint32(instant.Nanosecond()))
	case t == Decimal:
		return v.appendDecimalKey(dst)
	}
	text := v.text
	for zero := strings.IndexByte(text, 0); zero >= 0; zero = strings.IndexByte(text, 0) {
		dst, text = append(append(dst, text[:zero+1]...), 0xff), text[zero+1:]
	}
	return append(append(dst, text...), 0, 0)
}

func appendOrdered(dst []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(n)^1<<63)
}

// appendDecimalKey writes the place of the first digit, and then the digits in pairs, with all bits flipped if the number
// is negative. So 120.5 is 3, then 12 and 05, each plus one, and a zero to end.
func (v Value) appendDecimalKey(dst []byte) []byte {
	if v.small == 0 {
		return append(dst, 0x80, 0)
	}
	var buffer [32]byte
	whole := v
	whole.scale = 0
	digits := whole.AppendNumber(buffer[:0])
	if v.small < 0 {
		digits = digits[1:]
	}
	start := len(dst)
	dst = binary.BigEndian.AppendUint16(dst, uint16(0xc000+len(digits)-int(v.scale)))
	for digits[len(digits)-1] == '0' {
		digits = digits[:len(digits)-1]
	}
	for digits = append(digits, '0'); len(digits) > 1; digits = digits[2:] {
		dst = append(dst, (digits[0]-'0')*10+digits[1]-'0'+1)
	}
	if dst = append(dst, 0); v.small < 0 {
		Invert(dst[start:])
	}
	return dst
}

// Invert reverses the order of a key.
func Invert(key []byte) {
	for i := range key {
		key[i] = ^key[i]
	}
}
