package flow

import (
	"context"
	"encoding/binary"

	"google.golang.org/grpc"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/wire"
)

// Receive returns the first message of a call that Tap has seen, still encoded, once there is room for it. It waits for
// room until ctx ends. The message is the caller's to keep. The caller must release the room, which is empty after an error.
func Receive(ctx context.Context, stream grpc.ServerStream, gate *admission.Gate) (message []byte, room admission.Reservation, err error) {
	size, err := ctx.Value(arrivalKey{}).(*arrival).size()
	if err != nil {
		return nil, room, err
	}
	if size > admission.SmallBytes {
		if room, err = gate.ReserveArriving(ctx, int64(size), min(int64(size), windowBytes(gate))); err != nil {
			return nil, room, err
		}
		defer hangUpUnlessMoved(ctx, gate, size).Stop()
	}
	if err := stream.RecvMsg(&message); err != nil {
		room.Release()
		return nil, room, brokeOff(err)
	}
	return message, room, nil
}

// size waits to learn how large the message is.
func (a *arrival) size() (int, error) {
	select {
	case <-a.announced:
	case <-a.Done():
		return 0, brokeOff(a.Err())
	}
	switch size := binary.BigEndian.Uint32(a.prefix[1:]); {
	case a.filled < prefixBytes:
		return 0, model.ErrInvalid.Errorf("the call has no request")
	case a.prefix[0] != 0:
		return 0, model.ErrInvalid.Errorf("the server takes no compressed requests")
	case size > wire.MaxRequestBytes:
		return 0, model.ErrTooLarge.Errorf("request of %d bytes is over the limit of %d", size, model.MaxRequestBytes)
	default:
		return int(size), nil
	}
}

func brokeOff(err error) error { return model.ErrInvalid.Errorf("the request broke off: %v", err) }
