package client_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/wire"
)

// hookedStore lets a test stand between the server and a real node.
type hookedStore struct {
	model.Store
	write atomic.Pointer[func(ctx context.Context, writes []model.Write) ([]model.WriteResult, error)]
	piece atomic.Pointer[func(ctx context.Context, row model.Row) error] // before each Row of a read
}

func (s *hookedStore) Write(ctx context.Context, table string, writes []model.Write) ([]model.WriteResult, error) {
	if write := s.write.Swap(nil); write != nil {
		return (*write)(ctx, writes)
	}
	return s.Store.Write(ctx, table, writes)
}

func (s *hookedStore) Read(ctx context.Context, table string, read model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	return s.Store.Read(ctx, table, read, func(row model.Row) error {
		if piece := s.piece.Load(); piece != nil {
			if err := (*piece)(ctx, row); err != nil {
				return err
			}
		}
		return yield(row)
	})
}

// nextWrite replaces the store's next Write.
func (s *hookedStore) nextWrite(write func(context.Context, []model.Write) ([]model.WriteResult, error)) {
	s.write.Store(&write)
}

func (s *hookedStore) eachPiece(piece func(context.Context, model.Row) error) { s.piece.Store(&piece) }

func startHooked(t *testing.T) (*hookedStore, *testServer, *client.Table) {
	t.Parallel()
	store := &hookedStore{Store: nodetest.Open(t)}
	server := serve(t, store)
	return store, server, newTable(t, dial(t, server.addr))
}

func TestAWriteAppliesAtMostOnce(t *testing.T) {
	store, server, table := startHooked(t)
	ctx := t.Context()
	// applyThen applies the next write, and then keeps its answer from the client.
	applyThen := func(disturb func()) {
		// A write on the connection that was just dropped would have an unknown outcome too, and never arrive.
		must(table.GetMany(ctx, []string{"k"}))
		store.nextWrite(func(ctx context.Context, writes []model.Write) ([]model.WriteResult, error) {
			results, err := store.Store.Write(ctx, "t", writes)
			disturb()
			<-ctx.Done()
			return results, err
		})
	}
	unknown := func(err error) {
		t.Helper()
		fails(t, err, client.ErrOutcomeUnknown)
		if errors.Is(err, client.ErrUnavailable) || errors.Is(err, context.Canceled) {
			t.Fatalf("%v can be taken for a refusal", err)
		}
	}
	add, padding := client.Increment("f", "n", 1), client.Set("g", "q", strings.Repeat("v", wire.PipelineBodyBytes))

	applyThen(server.dropConnections)
	unknown(table.Apply(ctx, "k", add))
	applyThen(server.dropConnections)
	unknown(table.Apply(ctx, "k", add, padding))
	impatient, cancel := context.WithCancel(ctx)
	applyThen(cancel)
	unknown(table.Apply(impatient, "k", add))

	applyThen(server.dropConnections)
	equal(t, must(table.WithTokens().Increment(ctx, "k", "f", "n", 1)), 4)
	equal(t, cellsOf(table.Get(ctx, "k", client.Columns("f"))), []string{"f:n=4"})

	// A refusal of the second attempt must not hide that the first may have applied.
	var refuse func(context.Context, []model.Write) ([]model.WriteResult, error)
	refuse = func(context.Context, []model.Write) ([]model.WriteResult, error) {
		store.nextWrite(refuse) // this answer may be lost too
		return nil, model.ErrDiskFull
	}
	applyThen(func() {
		store.nextWrite(refuse)
		server.dropConnections()
	})
	unknown(table.WithTokens().Apply(ctx, "k", add))
}

func TestRefusedWritesAreRetriedButNeverReordered(t *testing.T) {
	store, _, table := startHooked(t)
	ctx := t.Context()
	store.nextWrite(func(context.Context, []model.Write) ([]model.WriteResult, error) { return nil, model.ErrBusy })
	equal(t, must(table.Increment(ctx, "k", "f", "n", 1)), 1)

	store.nextWrite(func(ctx context.Context, writes []model.Write) ([]model.WriteResult, error) {
		last, err := store.Store.Write(ctx, "t", writes[3:])
		return append(slices.Repeat([]model.WriteResult{{Err: model.ErrUnavailable}}, 3), last...), err
	})
	add := func(key, suffix string) client.Write {
		return client.Write{Key: key, Mutations: []client.Mutation{client.Append("f", "q", suffix)}}
	}
	results := must(table.WriteBatch(ctx, []client.Write{add("a", "1"), add("b", "1"), add("a", "2"), add("b", "2")}))
	fails(t, results[1].Err, client.ErrUnavailable)
	check(t, errors.Join(results[0].Err, results[2].Err, results[3].Err))
	equal(t, append(cellsOf(table.Get(ctx, "a")), cellsOf(table.Get(ctx, "b"))...), []string{"f:q=12", "f:q=2"})
}

func TestWithNoServerAWriteIsRefusedAndSaysWhy(t *testing.T) {
	_, server, table := startHooked(t)
	check(t, table.Delete(t.Context(), "k"))
	server.grpc.GracefulStop() // which must not wait for ever on the client's open stream
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	err := table.Delete(ctx, "k")
	fails(t, err, client.ErrUnavailable)
	fails(t, err, context.DeadlineExceeded)
	if err := errOf(client.Dial(t.Context(), server.addr)); !errors.Is(err, client.ErrUnavailable) || !strings.Contains(err.Error(), server.addr) {
		t.Errorf("dialling gave %v", err)
	}
}

func TestScansResumeWithNoGapOrRepeat(t *testing.T) {
	store, server, table := startHooked(t)
	ctx := t.Context()
	fill(t, table, 1000, strings.Repeat("v", 10_000))
	// interrupted drops the connection every hundred rows, long before the stream's window could have held the rest.
	interrupted := func(read client.Read) (got []string, err error) {
		for row, err := range table.Read(ctx, read) {
			if err != nil {
				return got, err
			}
			if got = append(got, row.Key); len(got)%100 == 0 {
				server.dropConnections()
			}
		}
		return got, nil
	}
	backward := keys(0, 1000)
	slices.Reverse(backward)
	equal(t, must(interrupted(client.Read{})), keys(0, 1000))
	equal(t, must(interrupted(client.Read{Reverse: true, Limit: 900})), backward[:900])
	equal(t, must(interrupted(client.Read{Keys: backward[:500], Ranges: []client.Range{{End: key(300)}}})), append(keys(0, 300), keys(500, 1000)...))
	fails(t, errOf(interrupted(client.Read{OneInstant: true})), client.ErrUnavailable)

	store.eachPiece(func(_ context.Context, row model.Row) error {
		if row.Key == key(50) {
			return model.ErrCorrupt.Errorf("damage is not a reason to resume")
		}
		return nil
	})
	got, err := interrupted(client.Read{})
	fails(t, err, client.ErrCorrupt)
	equal(t, got, keys(0, 50))
}

func TestARowThatBreaksIsReadAgainWhole(t *testing.T) {
	store, server, table := startHooked(t)
	ctx := t.Context()
	generation := func(value string) (mutations []client.Mutation) {
		for _, qualifier := range keys(0, 20_000) {
			mutations = append(mutations, client.Set("f", qualifier, strings.Repeat(value, 200)))
		}
		return mutations
	}
	breakInsideRow := func(value string) {
		store.eachPiece(func(ctx context.Context, row model.Row) error {
			if row.Partial && row.Cells[0].Qualifier == key(0) {
				return nil
			}
			store.piece.Store(nil)
			must(store.Store.Write(ctx, "t", []model.Write{{Key: "wide", Mutations: generation(value)}}))
			return model.ErrUnavailable.Errorf("the leader is gone")
		})
	}
	check(t, table.Apply(ctx, "wide", generation("a")...))
	breakInsideRow("b")
	rows := must(client.Collect(table.Scan(ctx, client.Range{})))
	equal(t, qualifiersOf(rows[0].Cells), keys(0, 20_000))
	equal(t, rows[0].Cells[0].Value[:1], "b")

	// A caller of Store.Read has already used the first pieces, so it can only be told.
	breakInsideRow("c")
	fails(t, errOf(dial(t, server.addr).Store().Read(ctx, "t", client.Read{}, func(client.Row) error { return nil })), client.ErrUnavailable)
}

func TestSlowCallsHoldUpNoOthersAndEndWithTheirCallers(t *testing.T) {
	store, _, table := startHooked(t)
	fill(t, table, 2, "v")
	const slowCalls = wire.PipelineCalls + 10
	var arrived, ended, callers sync.WaitGroup
	arrived.Add(slowCalls)
	ended.Add(slowCalls)
	store.eachPiece(func(ctx context.Context, row model.Row) error {
		if row.Key == key(0) {
			arrived.Done()
			<-ctx.Done()
			ended.Done()
		}
		return nil
	})
	ctx, cancel := context.WithCancel(t.Context())
	for range slowCalls {
		callers.Go(func() {
			if _, err := table.Get(ctx, key(0)); !errors.Is(err, context.Canceled) {
				t.Errorf("a slow call gave %v", err)
			}
		})
	}
	arrived.Wait()
	check(t, errOf(table.Get(t.Context(), key(1))))
	cancel()
	callers.Wait()
	ended.Wait()
}

func TestAClosedClientFailsAtOnce(t *testing.T) {
	_, server, _ := startHooked(t)
	db := dial(t, server.addr)
	check(t, errOf(db.Tables(t.Context())))
	check(t, db.Close())
	fails(t, errOf(db.Table("t").Get(t.Context(), "k")), client.ErrFailedPrecondition)
	fails(t, db.Table("t").Delete(t.Context(), "k"), client.ErrFailedPrecondition)
	fails(t, db.DropTable(t.Context(), "t"), client.ErrFailedPrecondition)
}
