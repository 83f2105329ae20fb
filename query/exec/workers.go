package exec

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// linger is how long a goroutine that has run out of work stays awake. Waking a core takes about as long, which is much
// of a step of a small query.
const linger = 100 * time.Microsecond

// lingerUntil gives way to other goroutines until ready reports true or the time is up.
func lingerUntil(ready func() bool) {
	const looksPerTurn = 64 // giving way takes a lock that all cores share, and may move the goroutine to another
	for start, looks := time.Now(), 1; !ready() && time.Since(start) < linger; looks++ {
		if looks%looksPerTurn == 0 {
			runtime.Gosched()
		}
	}
}

// workerPool is the goroutines that help callers with their jobs. Each ends once it has lingered in vain, so a pool needs no closing.
type workerPool struct {
	// Each helper that lingers has put a token in idle, and leaves with a token or a task. Who takes a token sends a task.
	idle  chan struct{}
	tasks chan func()
}

func newWorkerPool(cores int) workerPool {
	return workerPool{idle: make(chan struct{}, cores-1), tasks: make(chan func(), cores-1)}
}

// start runs a task on another goroutine, and reports whether that is a new one.
func (p workerPool) start(task func()) (fresh bool) {
	select {
	case <-p.idle:
		p.tasks <- task
		return false
	default:
		go func() {
			for ; task != nil; task = p.nextTask() {
				task()
			}
		}()
		return true
	}
}

func (p workerPool) nextTask() (task func()) {
	select {
	case p.idle <- struct{}{}:
	default:
		return nil
	}
	lingerUntil(func() bool {
		select {
		case task = <-p.tasks:
		default:
		}
		return task != nil
	})
	if task == nil {
		select {
		case task = <-p.tasks:
		case <-p.idle:
		}
	}
	return task
}

// each does jobs 0 to count-1 in any order, on up to width goroutines of which the caller's is one. After an error it
// starts no more. It returns when all that were started have ended.
func (p workerPool) each(ctx context.Context, count, width int, job func(ctx context.Context, i int) error) error {
	return p.eachIn(ctx, noTurns{}, count, width, job)
}

// inTurns is each for jobs that need a core. A goroutine keeps its core from one to the next, unless other work is owed it more.
func (r *Run) inTurns(ctx context.Context, count int, job func(ctx context.Context, i int) error) error {
	if count > 1 {
		r.job.Spread()
	}
	return r.workers.eachIn(ctx, &r.job, count, r.cores, job)
}

// turns is a sched.Job, or noTurns.
type turns interface {
	Run(work func() error) error
	Yield()
}

type noTurns struct{}

func (noTurns) Run(work func() error) error { return work() }
func (noTurns) Yield()                      {}

func (p workerPool) eachIn(ctx context.Context, turns turns, count, width int, job func(ctx context.Context, i int) error) (err error) {
	switch count {
	case 0:
		return nil
	case 1:
		return turns.Run(func() error { return job(ctx, 0) })
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var next, ended atomic.Int64
	var failing sync.Once
	done := make(chan struct{})
	take := func() error {
		for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
			failure := ctx.Err()
			if failure == nil {
				failure = guarded(func() error { return job(ctx, i) })
			}
			if failure != nil {
				failing.Do(func() { err = failure })
				cancel()
			}
			if ended.Add(1) == int64(count) {
				close(done)
			}
			if ctx.Err() == nil && next.Load() < int64(count) {
				turns.Yield()
			}
		}
		return nil
	}
	work := func() {
		if next.Load() < int64(count) {
			_ = turns.Run(take) // a failure is in err
		}
	}
	fresh := false
	for range min(count, width) - 1 {
		fresh = p.start(work) || fresh
	}
	if fresh {
		runtime.Gosched() // an idle core is slow to take the goroutine that a busy one made last
	}
	work()
	lingerUntil(func() bool { return ended.Load() == int64(count) })
	<-done
	return err
}
