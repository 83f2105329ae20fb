package native

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/wire"
)

type pipelineStream = grpc.BidiStreamingServer[wire.Calls, wire.Replies]

// handler answers one call of a pipeline.
type handler func(ctx context.Context, table string, body []byte) *wire.Reply

func (s *service) ReadPipeline(stream pipelineStream) error { return s.servePipeline(stream, s.get) }

func (s *service) WritePipeline(stream pipelineStream) error { return s.servePipeline(stream, s.apply) }

// pipeline runs the calls of one stream, each apart from the others.
type pipeline struct {
	ctx     context.Context
	handle  handler
	slots   chan struct{} // one for each call from its arrival until its reply is sent
	replies chan *wire.Reply
	running sync.WaitGroup
}

func (s *service) servePipeline(stream pipelineStream, handle handler) error {
	p := &pipeline{
		ctx: stream.Context(), handle: handle,
		slots: make(chan struct{}, wire.PipelineCalls), replies: make(chan *wire.Reply, wire.PipelineCalls),
	}
	var sending sync.WaitGroup
	sending.Go(func() { p.sendReplies(stream) })
	err := p.startCalls(stream, s.workers)
	p.running.Wait()
	close(p.replies)
	sending.Wait()
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (p *pipeline) startCalls(stream pipelineStream, workers workers) error {
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		for _, call := range message.Calls {
			p.slots <- struct{}{}
			p.running.Add(1)
			workers.start(job{p, call})
		}
	}
}

func (p *pipeline) sendReplies(stream pipelineStream) {
	othersRunning := func() bool { return len(p.slots) > 1+len(p.replies) }
	wire.Coalesce(p.replies, othersRunning, func(replies []*wire.Reply) {
		_ = stream.Send(&wire.Replies{Replies: replies}) // a failure ends the stream, which Recv reports
		for range replies {
			<-p.slots
		}
	})
}

// job is a call that waits for a worker.
type job struct {
	pipeline *pipeline
	call     *wire.Call
}

func (j job) run() {
	reply := j.answer()
	reply.Id = j.call.Id
	j.pipeline.replies <- reply
	j.pipeline.running.Done()
}

func (j job) answer() *wire.Reply {
	if size := len(j.call.Body); size > wire.PipelineBodyBytes {
		return wire.Refusal(model.ErrTooLarge.Errorf("call of %d bytes is over a pipeline's limit of %d", size, wire.PipelineBodyBytes))
	}
	ctx := j.pipeline.ctx
	if j.call.TimeoutNanos != 0 {
		var cancel context.CancelFunc
		ctx, cancel = within(ctx, time.Duration(j.call.TimeoutNanos))
		defer cancel()
	}
	return j.pipeline.handle(ctx, j.call.Table, j.call.Body)
}
