package wire

import (
	"runtime"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

// The limits of a pipeline, which keep one call from delaying the others and bound the memory behind a stream.
const (
	// PipelineCalls is the most calls that await replies. The server reads no more until it has sent some.
	PipelineCalls = 256
	// PipelineBodyBytes is the most that a call, or the rows in a reply, may hold.
	PipelineBodyBytes = 64 << 10
)

// Refusal returns the reply to a call that the store refused as a whole.
func Refusal(err error) *Reply {
	return &Reply{ErrorCode: string(model.CodeOf(err)), ErrorMessage: err.Error()}
}

// Err undoes Refusal. It is nil for any other reply.
func (r *Reply) Err() error {
	if r.ErrorCode == "" {
		return nil
	}
	return codec.NewError(model.Code(r.ErrorCode), r.ErrorMessage)
}

// Coalesce passes the items of queue to send until queue is closed, as many at a time as are waiting and fit in a
// message. When expectMore reports that others are about to queue items, it first lets them run; a lone item never
// waits. The slice is reused after send returns.
func Coalesce[Item interface{ GetBody() []byte }](queue <-chan Item, expectMore func() bool, send func([]Item)) {
	const itemOverhead = 32
	var batch []Item
	size := 0
	flush := func() {
		send(batch)
		clear(batch)
		batch, size = batch[:0], 0
	}
	for item := range queue {
		itemSize := len(item.GetBody()) + itemOverhead
		if len(batch) > 0 && size+itemSize > BatchBytes {
			flush()
		}
		batch, size = append(batch, item), size+itemSize
		if len(batch) == 1 && expectMore() {
			runtime.Gosched()
		}
		if len(queue) == 0 {
			flush()
		}
	}
}
