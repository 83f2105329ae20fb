package sched

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/tartandb/tartan/internal/task"
)

// While every one of the Go runtime's processors is busy, nothing polls the network but a monitor that wakes every 10 ms, and
// a goroutine that becomes ready waits out another's time slice. So a get beside a query would take tens of milliseconds.
// Yielding does not help, since a goroutine that yields runs again before the network is polled.
//
// A server therefore raises GOMAXPROCS by one for each turn of long work. Requests keep all the processors that they had, and
// the operating system wakes their threads ahead of the busy ones, as it would if the long work were in another process. A large batch of
// writes takes no turn, but is as long, so it has the same effect when it first gives way to a request.

const (
	// spareLife is how long the added processors outlast the work. Each change stops the world for a moment.
	spareLife = time.Second
	// mostSparePerCore bounds them when many turns have overstayed.
	mostSparePerCore = 3
)

// AddThreads lets long work raise GOMAXPROCS and GiveWay, until the returned function is called. It is for a process that is
// Tartan's own.
func AddThreads() (restore func()) {
	process.changeSpare(func(s *spareThreads) { s.enabled = true })
	offers.enable(true)
	watching := task.NewGroup(context.Background())
	watching.Every(spareLife, func(context.Context) {
		process.changeSpare(func(s *spareThreads) {
			s.set(min(s.added, max(s.needed, process.running)))
			s.needed = 0
		})
		offers.endPeriod()
	})
	return func() {
		watching.Close()
		offers.enable(false)
		process.changeSpare(func(s *spareThreads) {
			s.enabled, s.needed = false, 0
			s.set(0)
		})
	}
}

// RunApart is Run for work that takes many milliseconds. In a server it has a thread to itself, which ends with it. The operating
// system makes a thread that was busy wait when it next wakes, and that should not be one which then serves a request.
func (j *Job) RunApart(work func() error) (err error) {
	if !offers.enabled.Load() {
		return j.Run(work)
	}
	panicked := make(chan string)
	go func() {
		defer close(panicked)
		defer func() {
			if cause := recover(); cause != nil {
				panicked <- fmt.Sprintf("%v\n%s", cause, debug.Stack())
			}
		}()
		runtime.LockOSThread()
		err = j.Run(work)
	}()
	if cause, did := <-panicked; did {
		panic(cause) // for the caller's guard
	}
	return err
}

func coverCores() { process.changeSpare(func(s *spareThreads) { s.cover(1) }) }

func (q *queue) changeSpare(change func(*spareThreads)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change(&q.spare)
}

// spareThreads is what has been added to GOMAXPROCS. The queue's lock guards it.
type spareThreads struct {
	enabled bool
	added   int
	needed  int // the most that were wanted in this period of spareLife
}

func (s *spareThreads) cores() int { return runtime.GOMAXPROCS(0) - s.added }

// cover adds processors for so many turns, and at once for all the cores, since most work soon spreads over them.
func (s *spareThreads) cover(turns int) {
	if s.enabled && turns > s.needed {
		cores := s.cores()
		s.needed = min(max(turns, cores), mostSparePerCore*cores)
		s.set(max(s.added, s.needed))
	}
}

func (s *spareThreads) set(added int) {
	if added != s.added {
		runtime.GOMAXPROCS(s.cores() + added)
		s.added = added
	}
}
