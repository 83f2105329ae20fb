package lsm

import (
	"slices"
	"sync"
	"time"

	"github.com/tartandb/tartan/internal/task"
)

// writeBuffer is the part of a tree that is in memory. It guards the draft, keeps the state that reads see in step with it,
// and decides when the active memtables are sealed for a flush.
//
// For example, entry 7 puts a cell in the active memtable and takes it past flushBytes. The buffer seals it, hands it to
// onSeal, and starts a new one for entry 8. Reads now search both. When the flush has published a manifest as of entry 7,
// installFlushed swaps the sealed memtable for its file in one step, so no read misses the cell.
type writeBuffer struct {
	work       *task.Group // the tree's
	account    *account
	flushBytes int64
	onSeal     func(*flushable)  // called with mu held
	onChurn    func(total int64) // likewise, if not nil
	visible    readState
	watchers   watchers

	mu            sync.Mutex
	draft         draft
	sealedEntries int64 // the draft's count of entries at the last seal
	sealAgain     bool  // a flush was requested while another was under way
	expiryChecked int64 // the clock at the last look for expired files
}

// expiryCheckInterval is how far the clock moves between looks for files that have expired.
const expiryCheckInterval = time.Minute

// flushNeed is what an entry asks for, beyond the flush that a full memtable gets anyway.
type flushNeed int

const (
	noFlush   flushNeed = iota
	flushSoon           // once any flush that is under way has ended
	sealNow             // the next entry needs new memtables, as after a change of schema
)

func (b *writeBuffer) open(files *fileSet, work *task.Group, account *account, flushBytes int64, onSeal func(*flushable)) {
	b.work, b.account, b.flushBytes, b.onSeal, b.draft = work, account, flushBytes, onSeal, newDraft(files)
	b.visible.replace(&b.draft)
}

// apply runs one entry's change, which charges the account for the memory that it takes. If that fails, reads must not see
// its half-made work, so the tree stops.
func (b *writeBuffer) apply(at Position, change func(*draft) (flushNeed, error)) error {
	defer b.account.budget.sealLargest() // last, since it takes the locks of trees
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.work.Stopped() {
		return ErrMoved
	}
	d := &b.draft
	if d.schema.HeldClock != 0 {
		at.Time = 0
	}
	d.index, d.entries, d.clock = at.Index, d.entries+1, d.guard.advance(d.clock, at)
	need, err := change(d)
	if err != nil {
		b.work.Stop()
		return err
	}
	records, bytes := d.storeRecords()
	if bytes > 0 {
		b.account.charge(bytes)
	}
	for _, i := range d.changed {
		d.churn += d.tables[i].TakeChurn()
	}
	if b.onChurn != nil {
		b.onChurn(d.churn)
	}
	if d.clock-b.expiryChecked >= expiryCheckInterval.Microseconds() || d.clock < b.expiryChecked {
		if b.expiryChecked = d.clock; d.hasExpiredFile() {
			need = max(need, flushSoon) // compaction goes by the clock in the manifest
		}
	}
	if need == sealNow || b.account.active.Load() >= b.flushBytes {
		b.seal()
	} else if need == flushSoon {
		b.sealUnlessFlushing()
	}
	b.visible.noteEntry(d)
	b.watchers.publish(d, records)
	clear(records)
	return nil
}

// skip records an entry that changes nothing.
func (b *writeBuffer) skip(index uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.draft.index = index
	b.draft.entries++
}

// requestFlush sees to it that every entry so far is sealed, now or soon, and returns their count.
func (b *writeBuffer) requestFlush() (entries int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sealUnlessFlushing()
	return b.draft.entries
}

// sealUnlessFlushing does not pile up small flushes behind one that is slow or failing. b.mu is held.
func (b *writeBuffer) sealUnlessFlushing() {
	switch {
	case b.work.Stopped() || b.sealedEntries == b.draft.entries:
	case len(b.draft.sealed) > 0:
		b.sealAgain = true
	default:
		b.seal()
	}
}

// sealForMemory reports whether there was anything to seal.
func (b *writeBuffer) sealForMemory() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.work.Stopped() || b.account.active.Load() == 0 {
		return false
	}
	b.seal()
	return true
}

// seal needs b.mu.
func (b *writeBuffer) seal() {
	sealed := b.draft.seal()
	sealed.bytes, b.sealedEntries, b.sealAgain = b.account.seal(), sealed.entries, false
	b.visible.replace(&b.draft)
	b.onSeal(sealed)
}

// install makes reads and entries use a set of files. If alongside is not nil, it changes the draft in the same step.
func (b *writeBuffer) install(files *fileSet, alongside func(*draft)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.draft.files = files; alongside != nil {
		alongside(&b.draft)
	}
	b.draft.rebuildStacks()
	b.visible.replace(&b.draft)
	b.watchers.publish(&b.draft, nil)
	if b.sealAgain {
		b.sealUnlessFlushing()
	}
}

// installFlushed is install for files that hold the oldest sealed memtables.
func (b *writeBuffer) installFlushed(files *fileSet) {
	b.install(files, func(d *draft) {
		b.account.release(d.sealed[0].bytes)
		if cut := d.sealed[0].cut; cut != nil {
			cut.flushed(files)
		}
		d.sealed, d.flushes = slices.Delete(d.sealed, 0, 1), d.flushes+1
	})
}

// discard lets go of the memtables of a tree that has stopped.
func (b *writeBuffer) discard() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.watchers.close()
	b.draft.tables, b.draft.sealed = nil, nil
	b.draft.rebuildStacks()
	b.visible.replace(&b.draft)
}

// catchUp makes the visible state hold every entry that was applied before the call.
func (b *writeBuffer) catchUp() {
	if b.visible.noteRead() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if !b.work.Stopped() {
			b.visible.refresh(&b.draft)
		}
	}
}

// pin returns the visible state, once hold has succeeded in keeping its files. Its memtables are current only after catchUp.
func (b *writeBuffer) pin(hold func(*fileSet) bool) (*state, error) {
	for {
		s := b.visible.load()
		if b.work.Stopped() { // checked second, since closing discards the memtables
			return nil, ErrMoved
		}
		if hold(s.files) {
			return s, nil
		}
	}
}
