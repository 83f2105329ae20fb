package flow

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/tartandb/tartan/model"
)

func frame(kind, flags byte, stream uint32, payload ...byte) []byte {
	header := binary.BigEndian.AppendUint32(nil, uint32(len(payload))<<8|uint32(kind))
	return append(binary.BigEndian.AppendUint32(append(header, flags), stream), payload...)
}

type scriptedConn struct {
	net.Conn
	script io.Reader
}

func (c scriptedConn) Read(buffer []byte) (int, error) { return c.script.Read(buffer) }

func TestEachCallLearnsTheSizeOfItsOwnMessage(t *testing.T) {
	const frameContinuation = 9
	frames := [][]byte{
		make([]byte, prefaceBytes),
		frame(frameHeaders, 0, 1, 'h'), frame(frameContinuation, 0, 1, 'h'),
		frame(frameHeaders, 0, 3), frame(frameHeaders, flagEndStream, 5), frame(frameHeaders, 0, 7), frame(frameHeaders, 0, 9),
		frame(frameHeaders, 0, 11),
		frame(frameData, 0, 3, 0, 0), // a prefix may be cut anywhere, and padded
		frame(frameData, 0, 1, 0, 0, 0, 1, 0, 'm', 'm'),
		frame(frameData, flagPadded, 3, 2, 1, 9, 9), frame(frameData, flagPadded, 3, 200), frame(frameData, 0, 3), frame(frameData, 0, 3, 0, 7),
		frame(frameData, 0, 1, 9, 9, 9, 9, 9),
		frame(frameData, flagEndStream, 7, 0, 0),
		frame(frameData, 0, 9, 0, 0xff, 0, 0, 0),
	}
	c := newConnection(scriptedConn{script: iotest.OneByteReader(bytes.NewReader(slices.Concat(frames...)))}, 16)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var calls []*arrival
	for _, want := range frames {
		got := make([]byte, len(want))
		if _, err := io.ReadFull(c, got); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("read %x and %v, want %x", got, err, want)
		}
		if want[3] == frameHeaders {
			calls = append(calls, c.await(ctx))
		}
	}
	for i, want := range []struct {
		size int
		err  error
	}{{256, nil}, {1<<16 + 7, nil}, {0, model.ErrInvalid}, {0, model.ErrInvalid}, {0, model.ErrTooLarge}} {
		if size, err := calls[i].size(); size != want.size || !errors.Is(err, want.err) {
			t.Errorf("call %d: got %d and %v, want %v", i, size, err, want)
		}
	}
	cancel()
	if c.await(t.Context()); len(c.awaited) != 1 || c.awaited[11].Err() != nil {
		t.Errorf("%d calls are awaited after all but one have ended", len(c.awaited))
	}
}
