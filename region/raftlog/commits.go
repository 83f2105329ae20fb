package raftlog

import "sync"

// commitQueue lets the batches that arrive during one sync share the next. So however many regions are storing manifests, a
// write waits for two syncs at most.
type commitQueue struct {
	turn   chan struct{}  // is full while some caller writes; a mutex would let newcomers pass those that wait
	joined []placedRecord // belongs to the caller whose turn it is

	mu      sync.Mutex
	waiting []*Batch
}

// commit returns once write has been given the batch's records, by this call or by another.
func (q *commitQueue) commit(b *Batch, write func([]placedRecord) error) error {
	q.mu.Lock()
	q.waiting = append(q.waiting, b)
	q.mu.Unlock()
	select {
	case err := <-b.written:
		return err
	case q.turn <- struct{}{}:
	}
	q.mu.Lock()
	batches := q.waiting
	q.waiting = nil
	q.mu.Unlock()
	for _, batch := range batches {
		q.joined = append(q.joined, batch.records...)
	}
	err := write(q.joined)
	clear(q.joined)
	q.joined = q.joined[:0]
	for _, batch := range batches {
		batch.written <- err
	}
	<-q.turn
	return <-b.written
}
