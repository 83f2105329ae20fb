package remote

import (
	"context"
	"slices"
	"sync"

	"google.golang.org/grpc"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/wire"
)

// Write sends each leader its own rows, in parallel.
func (s *Store) Write(ctx context.Context, table string, writes []model.Write) ([]model.WriteResult, error) {
	if err := model.ValidateBatch(writes); err != nil {
		return nil, err
	}
	leaders := s.cluster.leaders(table)
	if len(leaders) == 1 || len(writes) < 2 {
		return s.writeShare(ctx, table, writes)
	}
	shares := map[string][]int{}
	for i := range writes {
		leader := leaders.holding(writes[i].Key).leader
		shares[leader] = append(shares[leader], i)
	}
	results := make([]model.WriteResult, len(writes))
	refusals := make(chan error, len(shares))
	var sending sync.WaitGroup
	for _, share := range shares {
		sending.Go(func() {
			got, err := s.writeShare(ctx, table, subset(writes, share))
			if err != nil {
				refusals <- err
				got = allFailed(len(share), err)
			}
			for j, i := range share {
				results[i] = got[j]
			}
		})
	}
	sending.Wait()
	if len(refusals) == len(shares) {
		return nil, <-refusals
	}
	return results, nil
}

func subset(writes []model.Write, indexes []int) []model.Write {
	return wire.Each(indexes, func(i int) model.Write { return writes[i] })
}

func allFailed(count int, err error) []model.WriteResult {
	return slices.Repeat([]model.WriteResult{{Err: err}}, count)
}

// writeShare sends writes to the leader of the first, and then sends again those that it is safe to.
func (s *Store) writeShare(ctx context.Context, table string, writes []model.Write) ([]model.WriteResult, error) {
	pace := s.newBackoff(ctx)
	results, err := s.writeOnce(ctx, table, writes)
	for ; err != nil; results, err = s.writeOnce(ctx, table, writes) {
		if !transient(err) || !pace.wait(err) {
			return nil, pace.explain(err)
		}
	}
	for pending := repeatableWrites(writes, results); len(pending) > 0 && pace.wait(results[pending[0]].Err); {
		again := subset(writes, pending)
		got, err := s.writeOnce(ctx, table, again)
		if err != nil {
			got = allFailed(len(again), err)
		}
		for j, i := range pending {
			// Only a success replaces an unknown outcome: a refusal of this attempt says nothing about the one before.
			if got[j].Err == nil || model.CodeOf(results[i].Err) != model.ErrOutcomeUnknown {
				results[i] = got[j]
			}
		}
		pending = wire.Each(repeatableWrites(again, got), func(j int) int { return pending[j] })
	}
	return results, nil
}

// repeatableWrites lists the writes that were refused for now, or whose fate is unknown but which have a token. It leaves
// out any that would then apply after a later write to its row.
func repeatableWrites(writes []model.Write, results []model.WriteResult) (indexes []int) {
	if !slices.ContainsFunc(results, func(r model.WriteResult) bool { return r.Err != nil }) {
		return nil
	}
	overtaken := map[string]bool{}
	for i, result := range slices.Backward(results) {
		unknown := result.Err != nil && model.CodeOf(result.Err) == model.ErrOutcomeUnknown
		switch w := &writes[i]; {
		case result.Err == nil, unknown && w.Token == "":
			overtaken[w.Key] = true
		case (unknown || transient(result.Err)) && !overtaken[w.Key]:
			indexes = append(indexes, i)
		}
	}
	slices.Reverse(indexes)
	return indexes
}

// writeOnce makes one attempt. As with Store.Write, an error means that nothing was written.
func (s *Store) writeOnce(ctx context.Context, table string, writes []model.Write) ([]model.WriteResult, error) {
	firstKey := ""
	if len(writes) > 0 {
		firstKey = writes[0].Key
	}
	e := s.cluster.node(s.cluster.leaders(table).holding(firstKey).leader)
	reply, sent, err := e.write(ctx, table, writes)
	if err != nil {
		failure := e.failed(ctx, err)
		if sent && !turnedAway(err) {
			return allFailed(len(writes), outcomeUnknown(failure)), nil
		}
		return nil, failure
	}
	if err := reply.Err(); err != nil {
		return nil, e.refused(err)
	}
	results, err := codec.DecodeResults(codec.String(reply.Body))
	if err != nil || len(results) != len(writes) {
		return allFailed(len(writes), outcomeUnknown(model.ErrInternal.Errorf("%s sent malformed results", e.addr))), nil
	}
	return results, nil
}

// turnedAway reports whether a stream failed before the server ran any of it. The store's own refusals come as replies.
func turnedAway(err error) bool {
	code := model.CodeOf(wire.FromStatus(err))
	return wire.Answered(err) && (code == model.ErrUnauthenticated || code == model.ErrPermissionDenied || code == model.ErrBusy)
}

// write encodes a batch, and sends it in the way that suits its size. It returns what pipelines.call does.
func (e *endpoint) write(ctx context.Context, table string, writes []model.Write) (_ *wire.Reply, sent bool, err error) {
	size := 32
	for i := range writes {
		size += writes[i].Size() + 4
	}
	body := codec.AppendWrites(codec.Allocate(size)[:0], writes) // never reused, since it may be sent after its caller has left
	if len(body) > wire.PipelineBodyBytes {
		return e.upload(ctx, wire.TartanClient.Write, table, body)
	}
	return e.writes.call(ctx, table, body)
}

// Ingest sends the blocks to the leader of the first. It is harmless to repeat.
func (s *Store) Ingest(ctx context.Context, table string, blocks []model.Block) error {
	if len(blocks) == 0 {
		return nil
	}
	body := codec.EncodeBlocks(blocks)
	return s.retry(ctx, func() error {
		e := s.cluster.node(s.cluster.leaders(table).holding(blocks[0].First).leader)
		reply, _, err := e.upload(ctx, wire.TartanClient.Ingest, table, body)
		return e.outcome(ctx, reply, err)
	})
}

// uploadMethod is a method of wire.TartanClient that takes one large message.
type uploadMethod func(wire.TartanClient, context.Context, ...grpc.CallOption) (grpc.ClientStreamingClient[wire.WriteRequest, wire.Reply], error)

// upload is pipelines.call for a batch that is too large to share a stream.
func (e *endpoint) upload(ctx context.Context, m uploadMethod, table string, body []byte) (_ *wire.Reply, sent bool, err error) {
	stream, err := m(e.rpc, ctx)
	if err != nil {
		return nil, false, err
	}
	// A send fails when the stream has ended, and then CloseAndRecv says why.
	sent = stream.Send(&wire.WriteRequest{Table: table, Writes: body}) == nil
	reply, err := stream.CloseAndRecv()
	return reply, sent, err
}
