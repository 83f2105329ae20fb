package native

import (
	"time"

	"github.com/tartandb/tartan/model"
)

// unresumablePatience multiplies the service's patience for a stream that the client could not take up again.
const unresumablePatience = 20

// relay sends a stream's messages from a goroutine of its own. A gRPC send cannot time out, and a read that is stuck in
// one would pin its memtables and files for as long as the client cared to wait.
type relay[Message any] struct {
	send    func(*Message) error
	next    chan *Message // nil until the first pass
	stopped chan struct{}
	err     error // set before stopped is closed
}

// pass hands over a message once the one before has been sent, whose memory is then free for reuse.
func (r *relay[Message]) pass(message *Message, patience time.Duration) error {
	if r.next == nil {
		r.next, r.stopped = make(chan *Message), make(chan struct{})
		go r.run(message)
		return nil
	}
	select {
	case r.next <- message:
		return nil
	case <-r.stopped:
		return r.err
	case <-time.After(patience):
		return model.ErrUnavailable.Errorf("the client took no results for %s", patience)
	}
}

func (r *relay[Message]) run(message *Message) {
	defer close(r.stopped)
	for ; message != nil; message = <-r.next {
		if r.err = r.send(message); r.err != nil {
			return
		}
	}
}

// finish waits for the messages that were passed, and then sends the last.
func (r *relay[Message]) finish(last *Message) error {
	if r.next != nil {
		close(r.next)
		<-r.stopped
	}
	if r.err != nil {
		return r.err
	}
	return r.send(last)
}
