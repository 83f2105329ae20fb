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

func TestWaitingMessagesAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := NewGate(1, 100, time.Minute)
		turn, _ := gate.Reserve(t.Context(), UnknownSize)
		admitted := make(chan error)
		go func() {
			_, err := gate.ReserveArriving(t.Context(), 1000, 60)
			admitted <- err
		}()
		synctest.Wait()
		began := time.Now()
		if _, err := gate.ReserveArriving(t.Context(), 1000, 60); !errors.Is(err, model.ErrBusy) || time.Since(began) > 0 {
			t.Errorf("a second message got %v after %s", err, time.Since(began))
		}
		if turn.Release(); <-admitted != nil {
			t.Error("the first message was refused")
		}
	})
}

func TestGrowingRepliesTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := NewGate(1, 100, time.Minute)
		var rooms [3]Reservation
		for i, step := range []struct {
			room int
			size int64
			want error
		}{
			{0, 40, nil}, {1, 40, nil}, {0, 50, nil},
			{2, 20, nil}, {2, 1000, nil}, // as the oversize one
			{1, 50, nil}, {0, 51, model.ErrBusy},
		} {
			if err := gate.Grow(t.Context(), &rooms[step.room], step.size); !errors.Is(err, step.want) {
				t.Errorf("step %d: got %v, want %v", i, err, step.want)
			}
		}
		rooms[2].Release()
		if err := errors.Join(gate.Grow(t.Context(), &rooms[0], 51), gate.Grow(t.Context(), &rooms[2], 50)); err != nil {
			t.Errorf("after the oversize one left: %v", err)
		}
	})
}
