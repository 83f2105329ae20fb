package node_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tartandb/tartan/internal/reference"
	"github.com/tartandb/tartan/model"
)

var errRestart = errors.New("the consumer restarts")

// startConsumers gives the table "t" a history, and rebuilds it from that until ctx ends: once from the first change, and once from
// a copy that begins among the faults. Each consumer keeps restarting on another node. The result checks them afterwards.
func startConsumers(ctx context.Context, c *testCluster, running *sync.WaitGroup) (check func()) {
	t := c.t
	table, err := c.node(0).AlterTable(ctx, "t", model.Alteration{History: new(time.Hour)})
	must(t, err)
	var consumers []*reference.Consumer
	for i := range uint64(2) {
		consumer := &reference.Consumer{Store: reference.New(nil), Table: "t"}
		_, err := consumer.Store.CreateTable(ctx, table, nil)
		must(t, err)
		consumers = append(consumers, consumer)
		running.Go(func() {
			random := rand.New(rand.NewPCG(*faultSeed, 100+i))
			for time.Sleep(time.Duration(i) * 2 * time.Second); ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				if err := consume(ctx, c, consumer, random); errors.Is(err, model.ErrFailedPrecondition) || errors.Is(err, model.ErrInvalid) {
					t.Errorf("consumer %d cannot go on: %v", i, err)
					return
				}
			}
		})
	}
	running.Go(func() { deleteRanges(ctx, c) })
	return func() {
		for i, consumer := range consumers {
			eventually(t, func() error {
				return c.node(i).Watch(t.Context(), "t", consumer.Next(model.Watch{Copy: true, Until: model.ServerTime}), taker(consumer, nil))
			})
			want, err := reference.Collect(t.Context(), c.node(i), "t", model.Read{Versions: model.AllVersions})
			must(t, err)
			got, err := reference.Collect(t.Context(), consumer.Store, "t", model.Read{Versions: model.AllVersions})
			must(t, err)
			t.Logf("consumer %d took %d changes, %d of them again", i, consumer.Changes, consumer.Repeats)
			if diff := cmp.Diff(want, got); diff != "" || (i == 0 && consumer.Changes == 0) {
				t.Errorf("after %d changes, consumer %d differs (-table +consumer):\n%s", consumer.Changes, i, diff)
			}
		}
	}
}

// consume runs one stream on some node, for a while.
func consume(ctx context.Context, c *testCluster, consumer *reference.Consumer, random *rand.Rand) error {
	member := random.IntN(len(c.members))
	n := c.node(member)
	if n == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	left := 1 + random.IntN(1+random.IntN(1000))
	return n.Watch(ctx, "t", consumer.Next(model.Watch{Copy: true}), taker(consumer, func() bool {
		left--
		return left < 0 || c.node(member) != n // what a node says once it has lost power counts for nothing
	}))
}

// taker passes changes to a consumer until stop, if it is not nil, says otherwise.
func taker(consumer *reference.Consumer, stop func() bool) func([]model.Change) error {
	return func(changes []model.Change) error {
		for i := range changes {
			if stop != nil && stop() {
				return errRestart
			}
			if err := consumer.Take(context.Background(), &changes[i]); err != nil {
				return err
			}
		}
		return nil
	}
}

// deleteRanges writes and deletes rows beside the registers. Whether a call succeeds makes no difference to the check.
func deleteRanges(ctx context.Context, c *testCluster) {
	for i := 0; ctx.Err() == nil; i++ {
		time.Sleep(20 * time.Millisecond)
		n, prefix := c.node(i%len(c.members)), rowKey(i%registers)+"+"
		if n == nil {
			continue
		}
		call, cancel := context.WithTimeout(ctx, time.Second)
		if i%7 == 0 {
			_ = n.DeleteRange(call, "t", model.Prefix(prefix))
		} else {
			_, _ = n.Write(call, "t", []model.Write{{Key: fmt.Sprint(prefix, i%5), Mutations: []model.Mutation{model.Append("f", "q", "x")}}})
		}
		cancel()
	}
}
