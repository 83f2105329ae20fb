package node_test

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

var (
	faultCount      = flag.Int("faults", 12, "how many faults the linearizability test inflicts")
	snapshotCrashes = flag.Int("snapshot-crashes", 2, "how many times a node loses power while it takes snapshots")
	faultSeed       = flag.Uint64("seed", 1, "the seed of the faults")
)

const registers = 8

// A register is one cell that holds a number. It starts absent, which counts as 0.
type registerOp struct {
	kind       int
	key        string
	value, old int64
}

const (
	opGet = iota
	opPut
	opIncrement
	opSwap
)

type registerResult struct {
	value   int64
	matched bool
	unknown bool
}

var registerModel = porcupine.Model{
	Partition: func(history []porcupine.Operation) (parts [][]porcupine.Operation) {
		byKey := map[string][]porcupine.Operation{}
		for _, operation := range history {
			key := operation.Input.(registerOp).key
			byKey[key] = append(byKey[key], operation)
		}
		for _, part := range byKey {
			parts = append(parts, part)
		}
		return parts
	},
	Init: func() any { return int64(0) },
	Step: func(state, input, output any) (bool, any) {
		held, op, result := state.(int64), input.(registerOp), output.(registerResult)
		switch op.kind {
		case opPut:
			return true, op.value
		case opIncrement:
			return result.unknown || result.value == held+1, held + 1
		case opSwap:
			if held == op.old && held != 0 {
				return result.unknown || result.matched, op.value
			}
			return !result.matched, held
		}
		return result.value == held, held
	},
}

func (op registerOp) run(ctx context.Context, store model.Store) (result registerResult, err error) {
	if op.kind == opGet {
		_, err = store.Read(ctx, "t", model.Read{Keys: []string{op.key}}, func(row model.Row) (err error) {
			result.value, err = strconv.ParseInt(row.Cells[0].Value, 10, 64)
			return err
		})
		return result, err
	}
	write := model.Write{Key: op.key, Mutations: []model.Mutation{model.Set("f", "q", fmt.Sprint(op.value))}}
	switch op.kind {
	case opIncrement:
		write.Mutations[0] = model.Increment("f", "q", 1)
	case opSwap:
		write.If = model.IfEquals("f", "q", fmt.Sprint(op.old))
	}
	results, err := store.Write(ctx, "t", []model.Write{write})
	if err != nil {
		return result, err
	}
	result.matched = results[0].Matched
	if err = results[0].Err; err == nil && op.kind == opIncrement {
		result.value, err = strconv.ParseInt(results[0].Cells[0].Value, 10, 64)
	}
	return result, err
}

// history records what clients of a cluster see.
type history struct {
	cluster *testCluster
	began   time.Time

	mu         sync.Mutex
	operations []porcupine.Operation
	unknown    int
}

// record runs an operation on one member. Any error but an unknown outcome promises that nothing was done.
func (h *history) record(member int, op registerOp) (registerResult, bool) {
	n := h.cluster.node(member)
	if n == nil {
		return registerResult{}, false
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	call := time.Since(h.began)
	result, err := op.run(ctx, n)
	end := time.Since(h.began)
	if killed := h.cluster.node(member) != n; killed || (err != nil && model.CodeOf(err) == model.ErrOutcomeUnknown) {
		result, end = registerResult{unknown: true}, math.MaxInt64
	}
	if (result.unknown && op.kind == opGet) || (!result.unknown && err != nil) {
		return result, false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.operations = append(h.operations, porcupine.Operation{Input: op, Output: result, Call: int64(call), Return: int64(end)})
	if result.unknown {
		h.unknown++
	}
	return result, !result.unknown
}

// client works on a few registers at a time. It moves on to new ones now and then, which keeps the check quick.
func (h *history) client(ctx context.Context, random *rand.Rand, members int) {
	seen := map[string]int64{}
	for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
		key := fmt.Sprintf("%s/%d", rowKey(random.IntN(registers)), time.Since(h.began)/(2*time.Second))
		op := registerOp{kind: max(0, random.IntN(6)-2), key: key, value: 1000 * (1 + random.Int64N(1e9)), old: seen[key]}
		if result, ok := h.record(random.IntN(members), op); ok && op.kind == opGet {
			seen[key] = result.value
		}
	}
}

func (h *history) check() porcupine.CheckResult {
	return porcupine.CheckOperationsTimeout(registerModel, h.operations, 5*time.Minute)
}

func TestHistoriesAreLinearizableThroughFaults(t *testing.T) {
	// With a fourth node and a short time to be declared dead, the longer faults also move replicas.
	c, _ := threeNodes(t, node.Options{DeadAfter: 100 * time.Millisecond})
	c.add()
	h := &history{cluster: c, began: time.Now()}
	ctx, stop := context.WithCancel(t.Context())
	var clients, merges sync.WaitGroup
	for i := range uint64(8) {
		clients.Go(func() { h.client(ctx, rand.New(rand.NewPCG(*faultSeed, i+1)), len(c.members)) })
	}
	checkConsumers := startConsumers(ctx, c, &clients)
	random := rand.New(rand.NewPCG(*faultSeed, 0))
	linger := func() { time.Sleep(time.Duration(200+random.IntN(1500)) * time.Millisecond) }
	for i := range *faultCount {
		victim, other := random.IntN(4), random.IntN(4)
		key := rowKey(1 + random.IntN(registers-1))
		switch i % 6 {
		case 0, 3:
			merger, delay := c.node(other), time.Duration(random.IntN(250))*time.Millisecond
			splitCtx, cancel := context.WithTimeout(ctx, time.Second)
			_ = c.node(victim).Split(splitCtx, "t", fmt.Sprintf("%s/%d", key, i)) // it may fail after a fault
			_ = c.node(victim).Flush(splitCtx, "t")
			cancel()
			merges.Go(func() { // this one runs into the next fault
				mergeCtx, cancel := context.WithTimeout(ctx, 5*time.Second)
				defer cancel()
				if regions, _ := merger.Regions(mergeCtx, "t"); len(regions) > 1 {
					time.Sleep(delay)
					_ = merger.Merge(mergeCtx, "t", regions[1+i%(len(regions)-1)].Range.Start)
				}
			})
		case 1:
			c.kill(victim)
			linger()
			c.restart(victim)
		case 2: // to the others this is also a pause: what the node sent arrives late
			c.isolate(victim)
			linger()
		case 4:
			c.sever(victim, other)
			c.sever(victim, (other+1)%4)
			linger()
		case 5:
			for from := range 4 {
				c.sever(from, victim)
			}
			linger()
		}
		c.heal()
		time.Sleep(200 * time.Millisecond)
	}
	merges.Wait()
	stop()
	clients.Wait()
	c.formed()
	regions := c.settle("t", 3)
	eventually(t, func() error { return c.node(0).CheckReplicas(t.Context(), "t") })
	checkConsumers()
	var snapshots int64
	for _, n := range c.live() {
		snapshots += n.Metrics().Raft.SnapshotsReceived
	}
	t.Logf("%d operations, %d of unknown outcome; %d regions; %d snapshots since the last restarts", len(h.operations), h.unknown, len(regions), snapshots)
	if len(h.operations) < 100 {
		t.Fatal("too few operations succeeded for the check to mean anything")
	}
	if result := h.check(); result != porcupine.Ok {
		t.Fatalf("the history is %s", result)
	}
}

func TestTheCheckCatchesStaleReads(t *testing.T) {
	c, leader := threeNodes(t, node.Options{StaleReads: true})
	h := &history{cluster: c, began: time.Now()}
	eventually(t, func() error {
		c.heal()
		leader = c.index(c.settle("t", 3)[0].Leader)
		c.isolate(leader)
		// The deposed leader reads for as long as it believes that it leads, while the others take a write.
		for began := time.Now(); time.Since(began) < time.Second; time.Sleep(time.Millisecond) {
			h.record((leader+1)%3, registerOp{kind: opIncrement, key: "k"})
			if _, ok := h.record(leader, registerOp{kind: opGet, key: "k"}); !ok {
				break
			}
		}
		if h.check() != porcupine.Illegal {
			return fmt.Errorf("%d operations with stale reads passed the check", len(h.operations))
		}
		return nil
	})
}
