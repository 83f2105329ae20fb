package lsm

import (
	"context"
	"errors"
	"time"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/memtable"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/filter"
)

// applier carries out the writes of one entry on a draft. Whatever it decides depends only on the draft's logical
// contents and clock, so every replica and every replay decides the same.
//
// For "if f:n is 1, set f:n to 2" with a token, it checks the write against the range and the schema, and looks for a receipt of
// the token. If there is none it reads the row from the draft, which shows the entry's earlier writes too. It then has a
// rowChange apply the branch that the condition chose, and stores a receipt.
//
// A write that the user got wrong fails alone, through its result. A returned error is this replica's own failure.
type applier struct {
	advisor  *advisor
	engine   *Engine
	draft    *draft
	version1 bool             // the entry keeps the rules of the first release
	bytes    int64            // of memory taken
	appended int              // bytes of the values that appends have made
	stamps   map[string]int64 // the clock at each row's last write in this entry, once keys are not ascending
	damage   error            // of a file, for which a write has failed
	row      rowChange
	// caughtUp is when real time will have moved as far as stamp has moved the clock. It is zero if stamp has not.
	caughtUp time.Time
}

func (a *applier) apply(engine *Engine, d *draft, at Position, writes []model.Write, results []model.WriteResult) (bytes int64, err error) {
	a.engine, a.draft, a.bytes, a.appended, a.damage = engine, d, 0, 0, nil
	a.version1, a.caughtUp = at.Version < version.V2, time.Time{}
	var largest, small int // bytes of one write, and of all those that memtables copy whole
	for i := range writes {
		if i%64 == 63 {
			sched.GiveWay()
		}
		w := &writes[i]
		size := w.Size()
		if largest = max(largest, size); size < memtable.SharedValueBytes {
			small += size
		}
		a.stamp(writes, i)
		if refusal := a.check(w); refusal != nil {
			results[i] = model.WriteResult{Err: refusal}
			continue
		}
		if results[i], err = a.write(writes[i : i+1]); err != nil && at.Alone && errors.Is(err, model.ErrCorrupt) {
			results[i], a.damage, err = model.WriteResult{Err: err}, err, nil
		} else if err != nil {
			break
		}
	}
	if largest >= memtable.SharedValueBytes {
		a.bytes += int64(small) // a value that is not copied keeps the whole entry alive
	}
	a.stamps = nil
	a.row.release()
	return a.bytes, err
}

func (a *applier) check(w *model.Write) error {
	if !a.draft.keys.Contains(w.Key) {
		return ErrMoved
	}
	if err := w.Validate(a.draft.schema); err != nil || w.If == nil {
		return err
	}
	return filter.ValidateCondition(w.If)
}

// stamp moves the clock on if the row of write i was written at this very time, so that neither version is lost.
func (a *applier) stamp(writes []model.Write, i int) {
	key := writes[i].Key
	if a.stamps == nil {
		if i == 0 || writes[i-1].Key < key {
			return
		}
		a.stamps = make(map[string]int64, len(writes))
		for earlier := range i {
			a.stamps[writes[earlier].Key] = a.draft.clock
		}
	}
	if stamp, found := a.stamps[key]; found && stamp == a.draft.clock {
		if a.draft.clock++; a.caughtUp.IsZero() {
			a.caughtUp = time.Now()
		}
		a.caughtUp = a.caughtUp.Add(time.Microsecond)
	}
	a.stamps[key] = a.draft.clock
}

// awaitRealTime keeps thousands of writes to one row from being acknowledged with timestamps that are still in the future,
// where they would hide a client's next write at its own clock's time. A lead that is shorter than a sync needs no wait.
func (a *applier) awaitRealTime() {
	if !a.caughtUp.IsZero() {
		if lead := time.Until(a.caughtUp); lead > 100*time.Microsecond {
			time.Sleep(lead)
		}
	}
}

// write carries out the only write of a list.
func (a *applier) write(one []model.Write) (result model.WriteResult, err error) {
	w, tokens := &one[0], len(a.draft.stacks)-1
	var hash uint64
	if w.Token != "" {
		if !a.version1 {
			hash = fingerprint(one)
		}
		if cell, found, err := a.newest(tokens, w.Key, w.Token, model.TimeRange{}); err != nil {
			return result, err
		} else if found {
			first, err := decodeReceipt(cell.Value)
			return first.answer(w, hash), err
		}
	}
	result.Matched = true
	if w.If != nil {
		if result.Matched, result.Err, err = a.holds(w.Key, w.If); result.Err != nil || err != nil {
			return model.WriteResult{Err: result.Err}, err
		}
	}
	mutations := w.Mutations
	if !result.Matched {
		mutations = w.Else
	}
	if result.Cells, result.Err, err = a.row.change(a, w.Key, mutations); result.Err != nil || err != nil {
		return model.WriteResult{Err: result.Err}, err
	}
	if w.Token != "" {
		value := receipt{result, hash}.encode()
		cell := memtable.Cell{Qualifier: w.Token, Timestamp: a.draft.clock, Value: codec.String(value)}
		a.bytes += a.draft.tables[tokens].Put(w.Key, []memtable.Cell{cell}, &tokenFamily.Rule)
	}
	return result, nil
}

// holds evaluates a condition. A refusal is the filter's own error.
func (a *applier) holds(key string, condition *model.Condition) (holds bool, refusal, err error) {
	test := rowTest{condition: condition}
	defer test.release()
	defer a.advisor.noteCondition(&test)
	scope := testScope{ctx: context.Background(), engine: a.engine, state: &a.draft.state}
	if holds, refusal = test.holds(&scope, key); scope.failure != nil {
		return false, nil, scope.failure
	}
	return holds, refusal, nil
}

// newest returns a column's newest visible version in a range of time.
func (a *applier) newest(stack int, row, qualifier string, times model.TimeRange) (model.Cell, bool, error) {
	return a.last(&a.draft.stacks[stack], row, qualifier, times, 1)
}

// last returns the oldest of a column's newest visible versions in a range of time.
func (a *applier) last(stack *family.Stack, row, qualifier string, times model.TimeRange, versions int) (model.Cell, bool, error) {
	r := acquireReader(a.engine)
	defer r.release()
	defer a.advisor.noteWriteRead(r)
	return r.lastOfColumn(stack, a.draft.clock, row, qualifier, times, versions)
}
