package wire

import (
	"google.golang.org/grpc/encoding"
	grpcproto "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// LargeBytes is the size from which Codec does not copy a message's payload.
const LargeBytes = 1 << 20

// Codec is gRPC's codec for protobuf, with the same bytes on the wire, but it makes no copy of a large field called body, data,
// rows or writes. Otherwise a value of 100 MB would take twice that again at each end of each hop.
var Codec encoding.CodecV2 = sparingCodec{encoding.GetCodecV2(grpcproto.Name)}

type sparingCodec struct{ encoding.CodecV2 }

// payloadOf returns the name and the bytes of a message's payload, or no name if it has none.
func payloadOf(message any) (protoreflect.Name, []byte) {
	switch m := message.(type) {
	case interface{ GetBody() []byte }:
		return "body", m.GetBody()
	case interface{ GetData() []byte }:
		return "data", m.GetData()
	case interface{ GetRows() []byte }:
		return "rows", m.GetRows()
	case interface{ GetWrites() []byte }:
		return "writes", m.GetWrites()
	}
	return "", nil
}

// Pieced is a message to send whose payload is given apart from it, in pieces.
type Pieced struct {
	Message proto.Message
	Payload [][]byte
}

// Marshal sends a large payload as it lies, after the other fields.
func (c sparingCodec) Marshal(message any) (mem.BufferSlice, error) {
	if pieced, is := message.(Pieced); is {
		return pieced.marshal()
	}
	if name, payload := payloadOf(message); len(payload) >= LargeBytes {
		return Pieced{Without(message.(proto.Message), name), [][]byte{payload}}.marshal()
	}
	return c.CodecV2.Marshal(message)
}

func (p Pieced) marshal() (mem.BufferSlice, error) {
	name, _ := payloadOf(p.Message)
	field := p.Message.ProtoReflect().Descriptor().Fields().ByName(name)
	buffers, size := make(mem.BufferSlice, 1, 1+len(p.Payload)), 0
	for _, piece := range p.Payload {
		buffers, size = append(buffers, mem.SliceBuffer(piece)), size+len(piece)
	}
	head, err := proto.Marshal(p.Message)
	buffers[0] = mem.SliceBuffer(protowire.AppendVarint(protowire.AppendTag(head, field.Number(), protowire.BytesType), uint64(size)))
	return buffers, err
}

// Without returns a message that shares all but one of another's fields.
func Without[Message proto.Message](message Message, name protoreflect.Name) Message {
	rest := message.ProtoReflect().New()
	message.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		if field.Name() != name {
			rest.Set(field, value)
		}
		return true
	})
	return rest.Interface().(Message)
}

// Gather copies the frames of a message that has arrived into one buffer. It leaves those of a huge message to the collector,
// since gRPC's pool would keep them in memory beside every later copy.
func Gather(frames mem.BufferSlice) []byte {
	const mostPooledBytes = 16 << 20
	if frames.Len() > mostPooledBytes {
		frames.Ref()
	}
	return frames.Materialize()
}

// Unmarshal leaves the payload of a large message where it was gathered.
func (c sparingCodec) Unmarshal(data mem.BufferSlice, message any) error {
	name, _ := payloadOf(message)
	if name == "" || data.Len() < LargeBytes {
		return c.CodecV2.Unmarshal(data, message)
	}
	whole := message.(proto.Message).ProtoReflect()
	field := whole.Descriptor().Fields().ByName(name)
	var others, payload []byte
	for rest := Gather(data); len(rest) > 0; {
		number, kind, size := protowire.ConsumeField(rest)
		if size < 0 {
			return protowire.ParseError(size)
		}
		if number == field.Number() && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(rest)
			payload, _ = protowire.ConsumeBytes(rest[tagSize:])
		} else {
			others = append(others, rest[:size]...)
		}
		rest = rest[size:]
	}
	if err := proto.Unmarshal(others, whole.Interface()); err != nil {
		return err
	}
	whole.Set(field, protoreflect.ValueOfBytes(payload))
	return nil
}
