package simulation

import (
	"container/heap"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"runtime/debug"
	"time"
)

// loop is the simulation's clock, and the only thing that runs code. It takes the earliest event, moves the clock to it, and
// carries it out as one step.
//
// What would be a goroutine is a thread: a coroutine that runs only within a step, until it blocks. When a put blocks on its
// proposal, say, its thread joins its process's waiting list and the step ends. Some later step closes the proposal's channel.
// The process looks through the list after that step, and queues an event that resumes the thread a random moment later.
type loop struct {
	random *rand.Rand
	now    time.Duration
	events eventQueue
	serial uint64

	current *thread
	threads []*thread
	idle    []*thread // kept for reuse, since their stacks have grown
	failure error
}

type event struct {
	at      time.Duration
	serial  uint64 // orders events at the same time
	process *process
	step    func()
}

type eventQueue []event

func (q eventQueue) Len() int      { return len(q) }
func (q eventQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q eventQueue) Less(i, j int) bool {
	return q[i].at < q[j].at || (q[i].at == q[j].at && q[i].serial < q[j].serial)
}

// Push and Pop only resize the queue. Passing events through them would allocate for each.
func (q *eventQueue) Push(any) {}
func (q *eventQueue) Pop() any {
	*q = (*q)[:len(*q)-1]
	return nil
}

func newLoop(random *rand.Rand) *loop { return &loop{random: random} }

func (l *loop) schedule(at time.Duration, p *process, step func()) {
	l.serial++
	l.events = append(l.events, event{at: at, serial: l.serial, process: p, step: step})
	heap.Push(&l.events, nil)
}

// run carries out events until main returns or something fails. After a failure the threads are left where they are.
func (l *loop) run(p *process, main func()) error {
	done := false
	p.Go(func() {
		main()
		done = true
	})
	for !done && l.failure == nil {
		if len(l.events) == 0 {
			return errors.New("every thread is blocked")
		}
		e := l.events[0]
		heap.Pop(&l.events)
		if l.now = max(l.now, e.at); e.process.pausedUntil > l.now {
			l.schedule(e.process.pausedUntil, e.process, e.step)
			continue
		}
		l.guard(e.step)
		e.process.endStep()
	}
	for _, t := range l.idle {
		t.stop()
	}
	return l.failure
}

func (l *loop) fail(err error) {
	if l.failure == nil {
		l.failure = err
	}
}

// guard turns a panic into a failure, so that its seed is reported.
func (l *loop) guard(work func()) {
	defer func() {
		if cause := recover(); cause != nil {
			l.fail(fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
	}()
	work()
}

// busy counts the threads that have work.
func (l *loop) busy() int { return len(l.threads) - len(l.idle) }

type thread struct {
	work    func()
	resume  func() // a step that runs the thread until it blocks or its work ends
	suspend func()
	stop    func()
}

// newThread returns a thread that begins some work when it is first resumed.
func (l *loop) newThread(work func()) *thread {
	if last := len(l.idle) - 1; last >= 0 {
		t := l.idle[last]
		l.idle, t.work = l.idle[:last], work
		return t
	}
	t := &thread{work: work}
	next, stop := iter.Pull(func(yield func(struct{}) bool) {
		t.suspend = func() { yield(struct{}{}) }
		for more := true; more; more = yield(struct{}{}) {
			l.guard(t.work)
			l.idle, t.work = append(l.idle, t), nil
		}
	})
	t.stop = stop
	t.resume = func() {
		l.current = t
		next()
		l.current = nil
	}
	l.threads = append(l.threads, t)
	return t
}
