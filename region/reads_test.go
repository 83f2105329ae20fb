package region

import (
	"testing"

	"github.com/tartandb/tartan/model"
)

func ended(done chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

func TestAReadNeverJoinsARoundThatIsUnderWay(t *testing.T) {
	var q readQueue
	first := q.join()
	name := q.startRound()
	second, third := q.join(), q.join()
	if second == first || second != third || q.startRound() != nil {
		t.Fatal("two reads that came during a round do not share the next")
	}
	q.confirm(name, 7)
	if q.release(6); ended(first.done) {
		t.Fatal("a read was answered before the commit index was applied")
	}
	if q.release(7); !ended(first.done) || ended(second.done) {
		t.Fatal("a round did not answer exactly its own reads")
	}
}

func TestTheAnswerToAFailedRoundConfirmsNoLaterOne(t *testing.T) {
	var q readQueue
	failed := q.join()
	stale := q.startRound()
	q.fail(model.ErrUnavailable)
	q.join()
	q.startRound()
	if !ended(failed.done) || failed.err == nil || q.confirm(stale, 1) {
		t.Fatal("a round outlived its failure")
	}
}
