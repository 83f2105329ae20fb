package sched

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain until", what)
		}
	}
}

// fullQueue returns a queue whose cores are all taken, and whose watch never fires.
func fullQueue(t *testing.T) *queue {
	q := &queue{running: Cores(), weights: Normal, watch: time.NewTimer(time.Hour)}
	t.Cleanup(func() { q.watch.Stop() })
	return q
}

func (q *queue) waiters() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting)
}

func TestTheJobThatHasHadLeastGoesFirst(t *testing.T) {
	q := fullQueue(t)
	q.virtual = time.Minute
	var order []string
	var jobs sync.WaitGroup
	for i, job := range []struct {
		name    string
		virtual time.Duration
	}{{"ahead", time.Minute + time.Second}, {"level", time.Minute}, {"new", 0}} {
		j := &Job{queue: q, weight: Normal, used: promptTime, virtual: job.virtual}
		jobs.Go(func() {
			_ = j.Run(func() error {
				order = append(order, job.name)
				return nil
			})
		})
		await(t, "it queues", func() bool { return q.waiters() == i+1 })
	}
	_ = (&Job{queue: q, weight: Normal}).Run(func() error {
		order = append(order, "prompt")
		return nil
	})
	q.end(&Job{queue: q, weight: Normal, running: 1, wanting: 1, since: time.Now()})
	jobs.Wait()
	if want := []string{"prompt", "new", "level", "ahead"}; !slices.Equal(order, want) {
		t.Errorf("got %v, want %v", order, want)
	}
}

// One core is shared, in turns of 1 ms, by a long job and by six clients whose jobs each end after three turns.
func TestShortJobsThatKeepComingLeaveALongOneItsShare(t *testing.T) {
	const clients, turns = 6, 10_000
	for _, weight := range []Weight{Normal, Compaction, Flush} {
		q := &queue{weights: weight + clients*Normal}
		long := &Job{queue: q, weight: weight}
		q.add(long)
		for range clients {
			q.add(&Job{queue: q, weight: Normal})
		}
		for range turns {
			j := q.takeNext().job
			if j.spend(time.Millisecond); j != long && j.used == 3*time.Millisecond {
				j = &Job{queue: q, weight: Normal}
			}
			q.add(j)
		}
		fair := turns * time.Millisecond * time.Duration(weight) / time.Duration(q.weights)
		if long.used < fair*2/3 || long.used > fair {
			t.Errorf("a job of weight %d had %v, where %v is fair", weight, long.used, fair)
		}
	}
}

func TestABurstOfNewJobsDoesNotHoldUpAFlushThatRanAlone(t *testing.T) {
	const clients = 64
	q := &queue{weights: Flush, virtual: time.Minute}
	flush := &Job{queue: q, weight: Flush}
	for range 1000 {
		q.add(flush)
		q.takeNext().job.spend(time.Millisecond)
	}
	q.add(flush)
	for q.weights += clients * Normal; len(q.waiting) <= clients; {
		q.add(&Job{queue: q, weight: Normal})
	}
	for turns := 1; q.takeNext().job != flush; turns++ {
		if turns > 3*clients {
			t.Fatalf("the flush still waits after %d turns", turns)
		}
		(&Job{queue: q, weight: Normal}).spend(time.Millisecond)
		q.add(&Job{queue: q, weight: Normal})
	}
}

func TestPromptTurnsTakeNoCoreFromTheQueueAndSpreadOnesDo(t *testing.T) {
	q := fullQueue(t)
	q.running--
	prompt, spread := &Job{queue: q, weight: Normal}, &Job{queue: q, weight: Normal}
	spread.Spread()
	q.begin(prompt)
	q.begin(spread) // it would block if the prompt turn had the last core
	var second sync.WaitGroup
	second.Go(func() { q.begin(spread) })
	await(t, "the second turn queues", func() bool { return q.waiters() == 1 })
	q.end(spread)
	second.Wait()
}

func TestTurnsThatBlockDoNotStopTheQueue(t *testing.T) {
	q, count := &queue{}, Cores()+2
	var inside, jobs sync.WaitGroup
	inside.Add(count)
	for range count {
		j := &Job{queue: q, weight: Normal, used: promptTime}
		jobs.Go(func() {
			_ = j.Run(func() error {
				inside.Done()
				inside.Wait()
				return nil
			})
		})
	}
	jobs.Wait()
	if q.running != 0 {
		t.Errorf("%d turns are still counted", q.running)
	}
}

func TestLongWorkAddsProcessorsWhileItLasts(t *testing.T) {
	cores := Cores()
	defer AddThreads()()
	j := NewJob(Normal)
	j.used = promptTime
	_ = j.Run(func() error {
		if got := runtime.GOMAXPROCS(0); got <= cores || Cores() != cores {
			t.Errorf("on %d cores, GOMAXPROCS is %d and Cores is %d", cores, got, Cores())
		}
		return nil
	})
	await(t, "they are taken away", func() bool { return runtime.GOMAXPROCS(0) == cores })
}

func TestWorkThatTakesNoTurnAddsProcessorsOnlyBesideRequests(t *testing.T) {
	cores := Cores()
	defer AddThreads()()
	if GiveWay(); runtime.GOMAXPROCS(0) != cores {
		t.Error("they were added with no request to serve")
	}
	NoteRequest()
	if GiveWay(); runtime.GOMAXPROCS(0) != 2*cores {
		t.Errorf("on %d cores, GOMAXPROCS is %d", cores, runtime.GOMAXPROCS(0))
	}
}

func TestWorkThatRunsApartFailsOrPanicsInItsCaller(t *testing.T) {
	defer AddThreads()()
	j, failure := NewJob(Normal), errors.New("failed")
	if err := j.RunApart(func() error { return failure }); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	defer func() {
		if cause, _ := recover().(string); !strings.HasPrefix(cause, "broken\n") || j.running != 0 {
			t.Errorf("got %q, with %d turns running", cause, j.running)
		}
	}()
	_ = j.RunApart(func() error { panic("broken") })
}

func TestReservationsWaitInOrder(t *testing.T) {
	m := NewMemory(Fixed(100))
	if !m.TryReserve(70) || m.TryReserve(1) {
		t.Fatal("one that is alone may have any size, and then leaves no room")
	}
	waiting := func(count int) func() bool {
		return func() (reached bool) {
			m.change(func() { reached = len(m.waiting) == count })
			return reached
		}
	}
	impatient, cancel := context.WithCancel(t.Context())
	results := make(chan error)
	for i, ctx := range []context.Context{t.Context(), impatient, t.Context()} {
		go func() { results <- m.Reserve(ctx, []int64{30, 30, 10}[i]) }()
		await(t, "it waits", waiting(i+1))
	}
	m.Unreserve(70)
	if err := <-results; err != nil || !waiting(2)() {
		t.Fatalf("only the first should be granted, though the last would fit: %v", err)
	}
	cancel()
	if err := errors.Join(<-results, <-results); !errors.Is(err, context.Canceled) || m.Add(0) != 40 {
		t.Errorf("got %v with %d used, want a cancellation and 40", err, m.Add(0))
	}
}
