package flow

import (
	"context"
	"encoding/binary"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/wire"
)

// stepBytes is how much of a message is taken from gRPC at a time, so that its frames are reused as the rest arrives.
const stepBytes = 256 << 10

// frames is the stream under a call. Unlike RecvMsg, it tells a message's size before the message is in memory.
type frames interface {
	ReadMessageHeader(header []byte) error
	Read(size int) (mem.BufferSlice, error)
}

// Receive returns the next message of the call that ctx belongs to, still encoded, once there is room for it. The
// message is the caller's to keep. The caller must release the room, which is empty after an error.
func Receive(ctx context.Context, gate *admission.Gate) (message []byte, room admission.Reservation, err error) {
	source := grpc.ServerTransportStreamFromContext(ctx).(frames)
	size, err := readSize(source)
	if err != nil {
		return nil, room, err
	}
	if size > admission.SmallBytes {
		if room, err = gate.ReserveArriving(ctx, int64(size), min(int64(size), windowBytes(gate))); err != nil {
			return nil, room, err
		}
	}
	message = make([]byte, size)
	for rest := message; len(rest) > 0 && err == nil; {
		step := rest[:min(len(rest), stepBytes)]
		rest = rest[len(step):]
		if size <= admission.SmallBytes {
			err = fill(step, source)
			continue
		}
		deadline := hangUpUnlessMoved(ctx, gate, len(step))
		err = fill(step, source)
		deadline.Stop()
	}
	if err != nil {
		room.Release()
	}
	return message, room, err
}

func readSize(source frames) (int, error) {
	var header [5]byte // whether the message is compressed, and its size
	if err := source.ReadMessageHeader(header[:]); err != nil {
		return 0, brokeOff(err)
	}
	size := binary.BigEndian.Uint32(header[1:])
	switch {
	case header[0] != 0:
		return 0, model.ErrInvalid.Errorf("the server takes no compressed requests")
	case size > wire.MaxRequestBytes:
		return 0, model.ErrTooLarge.Errorf("request of %d bytes is over the limit of %d", size, model.MaxRequestBytes)
	}
	return int(size), nil
}

func fill(buffer []byte, source frames) error {
	pieces, err := source.Read(len(buffer))
	if err != nil {
		return brokeOff(err)
	}
	pieces.CopyTo(buffer)
	pieces.Free()
	return nil
}

func brokeOff(err error) error { return model.ErrInvalid.Errorf("the request broke off: %v", err) }
