package region

import (
	"encoding/binary"
	"slices"
)

// readRound is one exchange of heartbeats, by which a leader proves that it still leads (Raft's ReadIndex).
type readRound struct {
	index uint64 // what must be applied first, once confirmed
	done  chan struct{}
	err   error
}

// readQueue lets reads share rounds. A read may not join a round that is under way, since a write can have been
// acknowledged by another leader between the round's start and the read's. So if read 1 starts a round, and reads 2 and 3
// arrive before it is confirmed, those two share the next.
type readQueue struct {
	next      *readRound
	asking    *readRound
	serial    uint64 // of asking
	confirmed []*readRound
}

func (q *readQueue) empty() bool { return q.next == nil && q.asking == nil && len(q.confirmed) == 0 }

// join returns the round that a new read must wait for.
func (q *readQueue) join() *readRound {
	if q.next == nil {
		q.next = &readRound{done: make(chan struct{})}
	}
	return q.next
}

// startRound returns the name of a round to start, or nil if one is under way or no read waits.
func (q *readQueue) startRound() []byte {
	if q.asking != nil || q.next == nil {
		return nil
	}
	q.asking, q.next = q.next, nil
	q.serial++
	return binary.BigEndian.AppendUint64(nil, q.serial)
}

// confirm takes the commit index at the start of a named round. It reports false if that round has been given up.
func (q *readQueue) confirm(name []byte, index uint64) bool {
	if q.asking == nil || binary.BigEndian.Uint64(name) != q.serial {
		return false
	}
	q.asking.index = index
	q.confirmed, q.asking = append(q.confirmed, q.asking), nil
	return true
}

// release ends the confirmed rounds that need no entry after applied.
func (q *readQueue) release(applied uint64) {
	count := 0
	for ; count < len(q.confirmed) && q.confirmed[count].index <= applied; count++ {
		close(q.confirmed[count].done)
	}
	q.confirmed = slices.Delete(q.confirmed, 0, count)
}

func (q *readQueue) fail(err error) {
	for _, round := range append(q.confirmed, q.asking, q.next) {
		if round != nil {
			round.err = err
			close(round.done)
		}
	}
	*q = readQueue{serial: q.serial}
}
