package exec

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// streamingSeniority is how long a senior keeps its place once its rows are leaving, since its caller may be slow.
	streamingSeniority = time.Second
	// leastStreams is how many long results may be under way however large their rows are. A caller may well start one query
	// while it reads another.
	leastStreams = 8
)

// ErrGaveWay is the cause with which an attempt at a query is cancelled so that others can have its memory.
var ErrGaveWay = errors.New("the query gave way to others")

// Admission is one query's place in the queues for memory.
//
// Nobody knows what a query will need, so each starts at once. One that grows large tries to become the senior, of which a
// node has one. When memory runs short the senior spills, and the other large ones give way: they drop what they hold, wait
// to be the senior, and start again. That is unseen, since their callers have had no rows. Small queries go on meanwhile.
//
// Say that sixteen queries arrive that each need 70% of the memory. One becomes the senior. Fifteen give way when they have
// done a small part of their work, and then run one after another, each on all the cores and with no spilling.
//
// A query whose result is long holds buffers for as long as its caller takes. It reserves them before its first rows leave,
// and gives way in the same manner if there is no room.
type Admission struct {
	executor *Executor

	mu          sync.Mutex
	cancel      context.CancelCauseFunc // of the attempt
	committed   bool
	gaveWay     bool
	senior      bool
	wantsSenior bool
	reserved    int64
	wantsBytes  int64
}

// Admit returns an admission, which must be closed.
func (e *Executor) Admit() *Admission { return &Admission{executor: e} }

// Attempt waits for whatever the last attempt gave way for. It returns a run, and the context for it, which is cancelled
// with ErrGaveWay if this attempt gives way too.
func (a *Admission) Attempt(ctx context.Context, regions Regions, sql string) (*Run, context.Context, error) {
	if a.gaveWay {
		if err := a.queue(ctx); err != nil {
			return nil, nil, err
		}
	}
	run := a.executor.NewRun(regions, sql)
	run.memory.admission, a.gaveWay = a, false
	ctx, a.cancel = context.WithCancelCause(ctx)
	return run, ctx, nil
}

// queue lets go of everything, and takes a reservation before seniority, so no two queries wait for each other.
func (a *Admission) queue(ctx context.Context) error {
	a.wantsSenior = a.wantsSenior || a.senior
	if a.Close(); a.wantsBytes > 0 {
		if err := a.executor.memory.Reserve(ctx, a.wantsBytes); err != nil {
			return err
		}
		a.reserved = a.wantsBytes
	}
	if a.wantsSenior {
		return a.awaitSenior(ctx)
	}
	return nil
}

// Commit is called before the caller gets its first rows, with the memory that the query will hold while the rest wait to be
// taken, or 0 if there are no more. After it succeeds the query no longer gives way.
func (r *Run) Commit(bufferBytes int64) error {
	a := r.memory.admission
	if a == nil {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.gaveWay && a.reserved == 0 && bufferBytes > 0 {
		a.wantsBytes = min(bufferBytes, a.executor.memory.Limit()/2/leastStreams)
		if a.executor.memory.TryReserve(a.wantsBytes) {
			a.reserved = a.wantsBytes
		} else {
			a.giveWay()
		}
	}
	if a.gaveWay {
		return ErrGaveWay
	}
	a.committed = true
	a.stepAsideSoon()
	return nil
}

// giveWay needs a.mu. It does nothing once the query has committed.
func (a *Admission) giveWay() {
	if !a.committed {
		a.gaveWay = true
		a.cancel(ErrGaveWay)
	}
}

// grown is told that the query is large, and whether memory is short.
func (a *Admission) grown(short bool) {
	if !a.mu.TryLock() { // the next batch will ask again
		return
	}
	defer a.mu.Unlock()
	if a.senior {
		return
	}
	select {
	case a.executor.senior <- struct{}{}:
		a.senior = true
		a.stepAsideSoon()
	default:
		if short {
			a.wantsSenior = true
			a.giveWay()
		}
	}
}

// awaitSenior returns when the query is the senior.
func (a *Admission) awaitSenior(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.senior {
		return nil
	}
	select {
	case a.executor.senior <- struct{}{}:
		a.senior = true
		a.stepAsideSoon()
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// stepAsideSoon needs a.mu. It does nothing before the query has committed.
func (a *Admission) stepAsideSoon() {
	if a.senior && a.committed {
		time.AfterFunc(streamingSeniority, a.stepAside)
	}
}

func (a *Admission) stepAside() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.senior {
		a.senior = false
		<-a.executor.senior
	}
}

// Close gives up the query's place and its reservation.
func (a *Admission) Close() {
	if a.stepAside(); a.reserved > 0 {
		a.executor.memory.Unreserve(a.reserved)
		a.reserved = 0
	}
}
