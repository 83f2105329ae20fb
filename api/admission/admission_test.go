package admission

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tartandb/tartan/model"
)

func TestBodiesWaitForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := NewGate(1, 100, time.Minute)
		reserve := func(size int64, want error) Reservation {
			t.Helper()
			room, err := gate.Reserve(t.Context(), size)
			if !errors.Is(err, want) {
				t.Errorf("reserving %d: got %v, want %v", size, err, want)
			}
			return room
		}
		oversize := reserve(1000, nil)
		reserve(UnknownSize, model.ErrBusy)
		first := reserve(50, nil)
		reserve(50, nil)
		reserve(1, model.ErrBusy)

		time.AfterFunc(time.Second, func() {
			first.Release()
			first.Release()
			oversize.Release()
		})
		reserve(50, nil)
		reserve(1, model.ErrBusy)
		reserve(UnknownSize, nil)
	})
}

func TestHeldMessagesKeepOthersOut(t *testing.T) {
	gate := NewGate(1, 100, time.Minute)
	if gate.Hold(101); !errors.Is(gate.CheckHeld(), model.ErrBusy) {
		t.Error("an overdrawn gate is open")
	}
	if gate.Hold(-101); gate.CheckHeld() != nil {
		t.Error("an empty gate is shut")
	}
}
