package region

import (
	"bytes"
	"context"
	"errors"
	"testing"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region/raftlog"
)

func put(key string) []model.Write {
	return []model.Write{{Key: key, Mutations: []model.Mutation{model.Set("f", "q", key)}}}
}

func TestWritesShareAnEntryButDoNotPassACommand(t *testing.T) {
	var q proposalQueue
	a, _ := q.addWrites(draftWrites(put("a")), 1)
	b, place := q.addWrites(draftWrites(put("b")), 1)
	q.addCommand(&command{Checkpoint: true})
	c, _ := q.addWrites(draftWrites(put("c")), 1)
	if a != b || place != 1 || c == a || len(q.waiting) != 3 {
		t.Errorf("a put, a put, a command and a put make %d entries, with the second put at %d", len(q.waiting), place)
	}
}

// Raft does not promise to copy what it is given, so this keeps every entry as a Raft without the copy would.
func TestAnEntryNeverChangesOnceItIsProposed(t *testing.T) {
	var q proposalQueue
	var given, copies [][]byte
	for key := range 100 {
		p, _ := q.addWrites(draftWrites(put(string(rune('A'+key)))), 1)
		data := p.takeData(entryStamp{time: int64(key), writes: entryWrites})
		q.launch()
		given, copies = append(given, data), append(copies, bytes.Clone(data))
	}
	for i := range given {
		if !bytes.Equal(given[i], copies[i]) {
			t.Fatalf("entry %d was %q, and is now %q", i, copies[i], given[i])
		}
	}
}

func TestOnlyALaterTermOrAnotherEntryRefusesAProposal(t *testing.T) {
	var q proposalQueue
	at := func(index, term uint64) raftlog.Point { return raftlog.Point{Index: index, Term: term} }
	for _, point := range []raftlog.Point{at(5, 2), at(6, 2), at(9, 2)} {
		q.inFlight = append(q.inFlight, &proposal{at: point, done: make(chan struct{})})
	}
	first, second, third := q.inFlight[0], q.inFlight[1], q.inFlight[2]
	refusal := func() error { return model.ErrUnavailable }
	if q.claim(at(4, 1), refusal) != nil || q.claim(at(5, 2), refusal) != first || second.err != nil {
		t.Fatal("an earlier entry decided a later proposal")
	}
	if q.claim(at(6, 3), refusal) != nil || second.err == nil || third.err == nil || !q.empty() {
		t.Fatal("proposals that cannot commit are still waiting")
	}
}

func TestProposalsInFlightAreRefusedOnlyIfTheyCannotTakeEffect(t *testing.T) {
	for void, want := range map[error]error{nil: model.ErrOutcomeUnknown, model.ErrUnavailable: model.ErrUnavailable} {
		q := proposalQueue{void: void}
		p, _ := q.addWrites(draftWrites(put("a")), 1)
		q.launch()
		if q.abandon(context.Canceled); !errors.Is(p.err, want) {
			t.Errorf("got %v, want %v", p.err, want)
		}
	}
}
