// Package sched shares a process's cores and a node's memory among long work: queries, flushes, compactions, imports and
// backups. Gets and puts never pass through it, and it keeps long work out of their way.
//
// Long work is cut into turns of a few milliseconds at most, and only as many turns run at once as there are cores. The next
// turn goes to the job that has had the least time for its weight, which is fair queueing. A job's first millisecond does not
// queue at all, unless it Spreads, so a query by key is as prompt as a get.
//
// Say that two cores are shared by the scans A and B, which have run for seconds, and that C arrives. It has a head start over
// them, so each core that comes free is its own until it has had 20 ms. From then on the three take turns. If scans like C keep
// arriving, each starts a little further on than the last, so A and B still get most of a fair share. Writers wait for a flush, so
// that keeps nearly all of its head start.
package sched

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// Weight is a job's share of the cores, relative to the others that want them.
type Weight int

// The weights. Writers wait for a flush, and in the end for a compaction, so those get more.
const (
	Normal     Weight = 1
	Compaction Weight = 2
	Flush      Weight = 8
)

const (
	// promptTime is how much a job may run before it has to queue.
	promptTime = time.Millisecond
	// headStart is how far behind the others a job may count as being, when it is new or has been waiting for something else.
	headStart = 20 * time.Millisecond
	// flushLag is how far a flush may count as being ahead of a new job.
	flushLag = time.Millisecond
	// longTurn is how long the queue stands still before it lets one more turn begin. The turns that are running may be
	// waiting for a disk.
	longTurn = 10 * time.Millisecond
)

// Job is one piece of long work, on any number of goroutines. It needs no closing.
type Job struct {
	queue  *queue
	weight Weight

	// These are under queue.mu.
	running int // turns
	prompt  int // those of them that did not queue
	wanting int // turns that run or wait
	spreads bool
	since   time.Time     // when used was last brought up to date
	used    time.Duration // by all its turns
	virtual time.Duration // its place in the queue; this advances by used over weight
}

// NewJob returns a job that has had no time yet.
func NewJob(weight Weight) Job { return Job{queue: &process, weight: weight} }

// Run waits for a core, and does a turn of work on it.
func (j *Job) Run(work func() error) error {
	j.queue.begin(j)
	defer j.queue.end(j)
	return work()
}

// Wait is called during a turn. It lets other jobs have the core during a step that may block.
func (j *Job) Wait(step func() error) error {
	j.queue.end(j)
	defer j.queue.begin(j)
	return step()
}

// Yield is called during a turn. It ends the turn and starts another, for work that is one long loop.
func (j *Job) Yield() { j.queue.yield(j) }

// Spread is called before a job takes turns on several goroutines. They all queue, or many short jobs could crowd out requests.
func (j *Job) Spread() {
	j.queue.mu.Lock()
	defer j.queue.mu.Unlock()
	j.spreads = true
}

func (j *Job) isPrompt() bool { return j.used < promptTime && !j.spreads }

// Cores returns how many turns run at once. Use it in place of runtime.GOMAXPROCS, which may be higher.
func Cores() int {
	process.mu.Lock()
	defer process.mu.Unlock()
	return process.spare.cores()
}

// process is the one queue, since all the nodes in a process share its cores.
var process queue

type queue struct {
	mu      sync.Mutex
	running int           // turns that have queued
	waiting []waiter      // in order of arrival
	weights Weight        // of the jobs that have a turn or wait for one
	virtual time.Duration // at least that of the last job to leave the queue; see Job.spend
	moved   bool          // a waiter has left since the watch last looked
	watch   *time.Timer   // runs while there are waiters
	spare   spareThreads
}

type waiter struct {
	job   *Job
	start chan struct{}
}

func (q *queue) begin(j *Job) {
	q.mu.Lock()
	j.charge()
	if j.wanting++; j.wanting == 1 {
		q.weights += j.weight
	}
	if j.isPrompt() {
		j.running, j.prompt = j.running+1, j.prompt+1
		q.mu.Unlock()
		return
	}
	q.enqueue(j)
}

func (q *queue) end(j *Job) {
	q.mu.Lock()
	j.charge()
	if j.wanting--; j.wanting == 0 {
		q.weights -= j.weight
	}
	q.stop(j)
	q.admit()
	q.mu.Unlock()
}

// yield queues before the core is given away, so a job that is still the furthest behind keeps it.
func (q *queue) yield(j *Job) {
	q.mu.Lock()
	if j.charge(); j.isPrompt() {
		q.mu.Unlock()
		return
	}
	q.stop(j)
	q.enqueue(j)
}

func (q *queue) stop(j *Job) {
	if j.running--; j.prompt > 0 {
		j.prompt--
	} else {
		q.running--
	}
}

// enqueue unlocks q.mu, and returns when the job has a core.
func (q *queue) enqueue(j *Job) {
	start, shared := q.add(j), !q.spare.enabled && j.used >= promptTime
	if q.admit(); len(q.waiting) > 0 && q.watch == nil {
		q.watch = time.AfterFunc(longTurn, q.unstick)
	}
	q.mu.Unlock()
	<-start
	GiveWay()
	if shared {
		guest.letRequestsRun()
	}
}

func (q *queue) add(j *Job) (start chan struct{}) {
	front := q.virtual - headStart
	if j.virtual, start = max(j.virtual, front), make(chan struct{}); j.weight == Flush {
		j.virtual = min(j.virtual, front+flushLag)
	}
	q.waiting = append(q.waiting, waiter{j, start})
	return start
}

func (q *queue) takeNext() waiter {
	next := slices.MinFunc(q.waiting, func(a, b waiter) int { return cmp.Compare(a.job.virtual, b.job.virtual) })
	q.waiting = slices.DeleteFunc(q.waiting, func(w waiter) bool { return w == next })
	q.virtual, q.moved = max(q.virtual, next.job.virtual), true
	return next
}

func (q *queue) admit() {
	for len(q.waiting) > 0 && q.running < q.spare.cores() {
		q.startNext()
	}
}

func (q *queue) startNext() {
	next := q.takeNext()
	next.job.charge()
	q.running, next.job.running = q.running+1, next.job.running+1
	q.spare.cover(q.running)
	close(next.start)
}

func (q *queue) unstick() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == 0 {
		q.watch = nil
		return
	}
	if !q.moved {
		q.startNext()
	}
	q.moved = false
	q.watch.Reset(longTurn)
}

// charge counts the time since the last call against each of the job's turns.
func (j *Job) charge() {
	now := time.Now()
	if j.running > 0 {
		j.spend(now.Sub(j.since) * time.Duration(j.running))
	}
	j.since = now
}

// spend also moves the queue on, by three quarters of what each job's place would move if the time were shared fairly. So new
// jobs cannot keep ahead of a waiting one for ever, and a job that runs on still uses up its head start.
func (j *Job) spend(spent time.Duration) {
	j.used, j.virtual = j.used+spent, j.virtual+spent/time.Duration(j.weight)
	j.queue.virtual += spent * 3 / 4 / time.Duration(j.queue.weights)
}
