package wire

import "google.golang.org/protobuf/encoding/protowire"

// Fields steps through the fields of an encoded protobuf message, and copies none of them.
type Fields struct {
	Rest      []byte
	Malformed bool

	Tag    uint64 // the field's number and wire type
	Bytes  []byte // its value, if it is length-delimited
	Varint uint64 // its value, if it is a varint
}

// Next moves to the next field. It reports false at the end, and at a field that is Malformed.
func (f *Fields) Next() bool {
	rest := f.Rest
	// Most fields are short and length-delimited, with a byte for the tag and a byte for the length.
	if len(rest) >= 2 && rest[0]&0x87 == byte(protowire.BytesType) && rest[0] >= 8 && rest[1] < 0x80 {
		if end := 2 + int(rest[1]); end <= len(rest) {
			f.Tag, f.Bytes, f.Rest = uint64(rest[0]), rest[2:end], rest[end:]
			return true
		}
	}
	return len(rest) > 0 && f.nextOfAnyKind()
}

func (f *Fields) nextOfAnyKind() bool {
	number, kind, size := protowire.ConsumeTag(f.Rest)
	if size >= 0 {
		f.Tag, f.Rest = protowire.EncodeTag(number, kind), f.Rest[size:]
		switch kind {
		case protowire.BytesType:
			f.Bytes, size = protowire.ConsumeBytes(f.Rest)
		case protowire.VarintType:
			f.Varint, size = protowire.ConsumeVarint(f.Rest)
		default:
			size = protowire.ConsumeFieldValue(number, kind, f.Rest)
		}
	}
	if f.Malformed = size < 0; f.Malformed {
		return false
	}
	f.Rest = f.Rest[size:]
	return true
}
