package flow

import (
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/model"
)

// Relay sends a stream's messages from a goroutine of its own. A gRPC send cannot time out, and a read that is stuck in
// one would pin its memtables and files for as long as the client cared to wait.
//
// A Message is a pointer to a generated type, or a mem.BufferSlice that holds an encoded one.
type Relay[Message any] struct {
	Stream grpc.ServerStream

	next    chan Message // nil while no goroutine runs
	stopped chan struct{}
	err     error // set before stopped is closed
}

// Pass hands over a message once the one before has been sent, whose memory is then free for reuse.
func (r *Relay[Message]) Pass(message Message, patience time.Duration) error {
	if r.next == nil {
		r.next, r.stopped = make(chan Message), make(chan struct{})
		go r.run(message)
		return nil
	}
	select {
	case r.next <- message:
		return nil
	case <-r.stopped:
		return r.err
	case <-time.After(patience):
		return model.ErrUnavailable.Errorf("the client took no results for %s (--stall-timeout)", patience)
	}
}

// Linger gives flow control a few seconds to let go of what was passed. It passes an empty message, whose send blocks until
// then, and another that waits for the first. A failure shows at the next call.
func (r *Relay[Message]) Linger(empty Message) {
	const patience = 3 * time.Second
	if r.Pass(empty, patience) == nil {
		_ = r.Pass(empty, patience)
	}
}

func (r *Relay[Message]) run(message Message) {
	defer close(r.stopped)
	for more := true; more; message, more = <-r.next {
		if r.err = r.Stream.SendMsg(message); r.err != nil {
			return
		}
	}
}

// Finish waits for the messages that were passed, and then sends any last ones. The relay may then be used again.
func (r *Relay[Message]) Finish(last ...Message) error {
	if r.next != nil {
		close(r.next)
		<-r.stopped
		r.next = nil
	}
	for i := 0; i < len(last) && r.err == nil; i++ {
		r.err = r.Stream.SendMsg(last[i])
	}
	return r.err
}

// SendLarge sends encoded messages, and returns once flow control has let them go. It follows them with an empty one, whose
// send blocks until then. A client that stalls meanwhile loses its connection.
func SendLarge(relay *Relay[mem.BufferSlice], gate *admission.Gate, messages ...mem.BufferSlice) error {
	size := 0
	for _, message := range messages {
		size += message.Len()
	}
	defer hangUpUnlessMoved(relay.Stream.Context(), gate, size).Stop()
	return relay.Finish(append(messages, nil)...)
}
