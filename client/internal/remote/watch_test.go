package remote

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/wire"
)

// repeater sends the same change in every stream, and breaks each that does not start from a cursor.
type repeater struct{ wire.TartanClient }

func (repeater) Watch(_ context.Context, request *wire.WatchRequest, _ ...grpc.CallOption) (grpc.ServerStreamingClient[wire.WatchResponse], error) {
	if request.Cursor == "" {
		return &oneChange{end: status.Error(codes.Unavailable, "broken")}, nil
	}
	return &oneChange{end: io.EOF}, nil
}

type oneChange struct {
	grpc.ClientStream
	sent bool
	end  error
}

func (s *oneChange) Recv() (*wire.WatchResponse, error) {
	if s.sent {
		return nil, s.end
	}
	s.sent = true
	return &wire.WatchResponse{Changes: codec.AppendChanges(nil, []model.Change{{Kind: model.ChangeDeleteRange, Cursor: "c"}})}, nil
}

func TestABrokenStreamIsResumedUnlessItMustNotRepeat(t *testing.T) {
	c := &cluster{seeds: []string{"127.0.0.1:0"}, tasks: task.NewGroup(t.Context())}
	defer c.tasks.Close()
	e, err := c.newEndpoint(c.seeds[0])
	if err != nil {
		t.Fatal(err)
	}
	defer e.conn.Close()
	e.rpc = repeater{}
	c.members.Store(&members{endpoints: []*endpoint{e}})
	store := &Store{cluster: c, retryTimeout: time.Minute}
	for _, want := range []struct {
		once    bool
		changes int
		err     error
	}{{false, 2, nil}, {true, 1, model.ErrUnavailable}} {
		got := 0
		err := store.Watch(t.Context(), "t", model.Watch{Since: 1, Once: want.once}, func(changes []model.Change) error { got += len(changes); return nil })
		if got != want.changes || !errors.Is(err, want.err) {
			t.Errorf("with Once %t, got %d changes and %v", want.once, got, err)
		}
	}
}
