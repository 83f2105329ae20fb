package native

import "time"

// workers runs each job at once, on an idle goroutine if there is one. Growing a new goroutine's stack to the depth of
// a read costs more than the read.
type workers struct {
	idle chan job // unbuffered, so a send succeeds only if a worker is waiting
}

// A worker ends after it has had no job for between one and two of these.
const workerIdlePeriod = time.Second

func (w workers) start(j job) {
	select {
	case w.idle <- j:
	default:
		go w.work(j)
	}
}

func (w workers) work(first job) {
	first.run()
	ticker := time.NewTicker(workerIdlePeriod)
	defer ticker.Stop()
	for worked := true; ; {
		select {
		case j := <-w.idle:
			j.run()
			worked = true
		case <-ticker.C:
			if !worked {
				return
			}
			worked = false
		}
	}
}
