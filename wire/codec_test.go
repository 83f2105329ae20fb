package wire_test

import (
	"bytes"
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/tartandb/tartan/wire"
	"github.com/tartandb/tartan/wire/peerpb"
)

func TestPiecesArriveAsOnePayload(t *testing.T) {
	sent, err := wire.Codec.Marshal(wire.Pieced{Message: &peerpb.Request{Table: 3}, Payload: [][]byte{[]byte("ab"), nil, []byte("c")}})
	got := &peerpb.Request{}
	if err != nil || proto.Unmarshal(sent.Materialize(), got) != nil || !proto.Equal(got, &peerpb.Request{Table: 3, Body: []byte("abc")}) {
		t.Errorf("got %v, with the error %v", got, err)
	}
}

func TestTheCodecAgreesWithProtobufAtAnySize(t *testing.T) {
	for _, size := range []int{0, 5, wire.LargeBytes - 1, wire.LargeBytes, 2 * wire.LargeBytes} {
		payload := bytes.Repeat([]byte{7}, size)
		for _, message := range []proto.Message{
			&peerpb.Request{Table: 3, Body: payload, End: []byte("z")},
			&peerpb.Request{Start: payload},
			&wire.WriteRequest{Table: "t", Writes: payload},
			&peerpb.Rows{Data: payload, RowsSeen: 9},
			&wire.ReadResponse{Rows: payload, Stats: &wire.ReadStats{RowsSeen: 1}},
		} {
			sent, err := wire.Codec.Marshal(message)
			got := message.ProtoReflect().New().Interface()
			if err != nil || proto.Unmarshal(sent.Materialize(), got) != nil || !proto.Equal(got, message) {
				t.Errorf("a %T of %d bytes was sent wrongly: %v", message, size, err)
			}
			plain, _ := proto.Marshal(message)
			got = message.ProtoReflect().New().Interface()
			if err := wire.Codec.Unmarshal(mem.BufferSlice{mem.SliceBuffer(plain)}, got); err != nil || !proto.Equal(got, message) {
				t.Errorf("a %T of %d bytes was received wrongly: %v", message, size, err)
			}
			if size > 0 && wire.Codec.Unmarshal(mem.BufferSlice{mem.SliceBuffer(plain[:len(plain)-1])}, got) == nil {
				t.Errorf("a %T of %d bytes was taken though cut short", message, size)
			}
		}
	}
}
