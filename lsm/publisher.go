package lsm

import (
	"sync"
	"sync/atomic"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/internal/task"
)

// publisher owns a tree's current set of files, and replaces it one manifest at a time.
//
// A new set is stored first, then used, and only then are the old files let go. If storing reports an error, the manifest may
// have reached the disk all the same, and a restart would need its files. So they are kept until a later one is stored.
type publisher struct {
	work    *task.Group // the tree's; nothing is published once it has stopped
	current atomic.Pointer[fileSet]

	mu          sync.Mutex // held from reading current to replacing it
	unconfirmed []*fileSet // those whose storing failed
}

// newPublisher takes over a pin of files.
func newPublisher(work *task.Group, files *fileSet) *publisher {
	p := &publisher{work: work}
	p.current.Store(files)
	family.CountOwner(files.files, 1)
	return p
}

// publish derives a set from the current one, stores its manifest, and passes it to install. If derive returns nil, there is
// nothing to do.
func (p *publisher) publish(derive func(current *fileSet) *fileSet, store func(Manifest) error, install func(*fileSet)) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.work.Stopped() {
		return ErrMoved
	}
	next := derive(p.current.Load())
	if next == nil {
		return nil
	}
	if err := store(next.manifest); err != nil {
		p.unconfirmed = append(p.unconfirmed, next)
		return err
	}
	family.CountOwner(p.current.Load().files, -1)
	family.CountOwner(next.files, 1)
	obsolete := append(p.unconfirmed, p.current.Swap(next))
	p.unconfirmed = nil
	install(next)
	for _, set := range obsolete {
		set.unpin()
	}
	return nil
}

// pin returns the current set, which the caller unpins.
func (p *publisher) pin() (*fileSet, error) {
	for !p.work.Stopped() {
		if files := p.current.Load(); files.pin() {
			return files, nil
		}
	}
	return nil, ErrMoved
}

// wait returns once any call of publish that is under way has.
func (p *publisher) wait() {
	p.mu.Lock()
	defer p.mu.Unlock()
}

// close is wait for a tree whose work has stopped. Its files no longer count as shared with it.
func (p *publisher) close() {
	p.wait()
	family.CountOwner(p.current.Load().files, -1)
}

// release lets go of the files of a tree that has stopped.
func (p *publisher) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, set := range append(p.unconfirmed, p.current.Load()) {
		set.unpin()
	}
}
