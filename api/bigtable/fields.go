package bigtable

import (
	"bytes"

	"google.golang.org/protobuf/encoding/protowire"
)

// encodedMessage receives a protobuf message without decoding it: the protobuf runtime calls a type's own Unmarshal.
type encodedMessage struct {
	bytes []byte
}

func (m *encodedMessage) ProtoMessage()  {}
func (m *encodedMessage) Reset()         { m.bytes = nil }
func (m *encodedMessage) String() string { return "encoded message" }

func (m *encodedMessage) Unmarshal(borrowed []byte) error {
	m.bytes = bytes.Clone(borrowed)
	return nil
}

// fields steps through the fields of an encoded message.
type fields struct {
	rest      []byte
	malformed bool

	tag    uint64 // the field's number and wire type
	bytes  []byte // its value, if it is length-delimited
	varint uint64 // its value, if it is a varint
}

func (f *fields) next() bool {
	if len(f.rest) == 0 {
		return false
	}
	number, kind, size := protowire.ConsumeTag(f.rest)
	if size >= 0 {
		f.tag, f.rest = protowire.EncodeTag(number, kind), f.rest[size:]
		switch kind {
		case protowire.BytesType:
			f.bytes, size = protowire.ConsumeBytes(f.rest)
		case protowire.VarintType:
			f.varint, size = protowire.ConsumeVarint(f.rest)
		default:
			size = protowire.ConsumeFieldValue(number, kind, f.rest)
		}
	}
	if f.malformed = size < 0; f.malformed {
		return false
	}
	f.rest = f.rest[size:]
	return true
}
