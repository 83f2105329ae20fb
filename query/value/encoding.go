package value

import (
	"encoding/binary"
	"errors"

	"github.com/tartandb/tartan/model/codec"
)

// Append encodes a value that is not a failure for another node. Values that are == have equal encodings.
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
	if v.kind == KindNull {
		return v
	}
	var scale uint64
	if v.kind != KindText {
		scale, v.small = r.Uvarint(), r.Varint()
	}
	v.scale, v.text = int32(scale), r.Text()
	valid := false
	switch v.kind {
	case KindText:
		valid = true
	case KindNumber:
		valid = scale <= MaxDigits && len(v.text) <= MaxDigits && (v.text == "" || (v.text[0] != 0 && magnitude(v.small) == 1))
	case KindBool:
		valid = scale == 0 && v == Bool(v.IsTrue())
	}
	if !valid {
		r.Fail(errors.New("malformed value"))
		return Null
	}
	return v
}
