package remote

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/tartandb/tartan/wire"
)

// pipelineLifetime is how long a stream takes new calls. A server that is shutting down waits for its streams, and it
// checks a token only when one opens.
const pipelineLifetime = time.Second

// silencePeriod is how long calls go unanswered before the client checks that their server is there at all.
const silencePeriod = 125 * time.Millisecond

type pipelineStream = grpc.BidiStreamingClient[wire.Calls, wire.Replies]

// pipelines carries one kind of small call to one server. Calls that are made at the same time share a message, which
// costs far less than a gRPC call for each.
type pipelines struct {
	endpoint *endpoint
	effect   effect
	open     func(context.Context, ...grpc.CallOption) (pipelineStream, error)
	current  atomic.Pointer[pipeline]
}

// call returns the reply to a call, or gRPC's or the context's error and whether the server may have had the call.
func (ps *pipelines) call(ctx context.Context, table string, body []byte) (_ *wire.Reply, sent bool, err error) {
	for ctx.Err() == nil {
		p := ps.current.Load()
		if p == nil {
			if p = newPipeline(ps.endpoint.cluster.tasks.Context()); !ps.current.CompareAndSwap(nil, p) {
				p.cancel()
				continue
			}
			go p.run(ps)
		}
		if !p.isOpen.Load() {
			select {
			case <-ctx.Done():
				continue
			case <-p.opened:
			}
			if p.openErr != nil {
				return nil, false, p.openErr
			}
		}
		call := &wire.Call{Table: table, Body: body}
		if deadline, found := ctx.Deadline(); found {
			call.TimeoutNanos = max(int64(time.Until(deadline)), 1)
		}
		if answer := p.enqueue(call); answer != nil {
			reply, err := p.await(ctx, call.Id, answer)
			return reply, true, err
		}
		ps.current.CompareAndSwap(p, nil)
	}
	return nil, false, ctx.Err()
}

// pipeline is one stream. It retires when it is old, full or broken, and ends once its calls have.
type pipeline struct {
	ctx     context.Context
	cancel  context.CancelFunc
	opened  chan struct{} // closed once the stream is open, or openErr is set
	openErr error
	isOpen  atomic.Bool
	crowded atomic.Bool // the last message woke several callers, which may all call again

	mu        sync.Mutex
	queue     chan *wire.Call // closed at retirement
	retired   bool
	waiting   bool // there were calls at the last tick of watch, and there has been no reply since
	lastID    uint64
	answers   map[uint64]chan *wire.Reply // of the calls that have no reply yet; nil for one whose caller has left
	abandoned int                         // nil entries in answers
	err       error                       // why the stream ended; set before nil is sent as an answer
}

var answerChannels = sync.Pool{New: func() any { return make(chan *wire.Reply, 1) }}

func newPipeline(ctx context.Context) *pipeline {
	p := &pipeline{
		opened: make(chan struct{}), queue: make(chan *wire.Call, wire.PipelineCalls), answers: map[uint64]chan *wire.Reply{},
	}
	p.ctx, p.cancel = context.WithCancel(ctx)
	return p
}

func (p *pipeline) run(owner *pipelines) {
	defer p.cancel()
	stream, err := owner.open(p.ctx)
	if err != nil {
		p.openErr = err
		owner.current.CompareAndSwap(p, nil)
		close(p.opened)
		return
	}
	p.isOpen.Store(true)
	close(p.opened)
	go p.watch(owner)
	go p.sendCalls(stream)
	for {
		message, err := stream.Recv()
		if err != nil {
			p.fail(err)
			return
		}
		p.deliver(message.Replies)
	}
}

// watch retires the pipeline when it is old, and has the server checked when a call has waited long with no reply to any.
func (p *pipeline) watch(owner *pipelines) {
	ticker := time.NewTicker(silencePeriod)
	defer ticker.Stop()
	for opened := time.Now(); ; {
		select {
		case <-p.ctx.Done():
			return
		case <-ticker.C:
		}
		p.mu.Lock()
		if time.Since(opened) >= pipelineLifetime {
			p.retire()
		}
		silent := p.waiting
		p.waiting = len(p.answers) > 0
		p.mu.Unlock()
		if silent && owner.endpoint.hasVanished() && owner.effect == repeatable {
			p.cancel() // its callers try another node
		}
	}
}

func (p *pipeline) sendCalls(stream pipelineStream) {
	wire.Coalesce(p.queue, p.crowded.Load, func(calls []*wire.Call) {
		_ = stream.Send(&wire.Calls{Calls: calls}) // a failure ends the stream, and Recv says why
	})
	_ = stream.CloseSend()
}

// enqueue returns where the call's reply will arrive, or nil if the pipeline has retired.
func (p *pipeline) enqueue(call *wire.Call) chan *wire.Reply {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.retired {
		return nil
	}
	answer := answerChannels.Get().(chan *wire.Reply)
	p.lastID++
	call.Id = p.lastID
	p.answers[call.Id] = answer
	p.queue <- call
	if len(p.answers) == wire.PipelineCalls || len(p.queue) == cap(p.queue) {
		p.retire() // later calls take a new stream, rather than wait behind these
	}
	return answer
}

func (p *pipeline) await(ctx context.Context, id uint64, answer chan *wire.Reply) (*wire.Reply, error) {
	defer answerChannels.Put(answer)
	var reply *wire.Reply
	select {
	case reply = <-answer:
	case <-ctx.Done():
		if p.abandon(id) {
			return nil, ctx.Err()
		}
		reply = <-answer
	}
	if reply == nil {
		return nil, p.err
	}
	return reply, nil
}

// abandon reports false if the call has just been answered.
func (p *pipeline) abandon(id uint64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, unanswered := p.answers[id]; !unanswered {
		return false
	}
	p.answers[id] = nil
	p.abandoned++
	p.cancelIfDeserted()
	return true
}

func (p *pipeline) deliver(replies []*wire.Reply) {
	p.crowded.Store(len(replies) > 1)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting = false
	for _, reply := range replies {
		if answer, unanswered := p.answers[reply.Id]; answer != nil {
			answer <- reply
		} else if unanswered {
			p.abandoned--
		}
		delete(p.answers, reply.Id)
	}
	p.cancelIfDeserted()
}

func (p *pipeline) fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.err = err
	p.retire()
	for _, answer := range p.answers {
		if answer != nil {
			answer <- nil
		}
	}
	clear(p.answers)
}

// retire and cancelIfDeserted need p.mu.
func (p *pipeline) retire() {
	if !p.retired {
		p.retired = true
		close(p.queue)
		p.cancelIfDeserted()
	}
}

// cancelIfDeserted stops the server's work on a retired pipeline's last calls, once nobody waits for any of them.
func (p *pipeline) cancelIfDeserted() {
	if p.retired && p.abandoned > 0 && p.abandoned == len(p.answers) {
		p.cancel()
	}
}
