package sched

import (
	"sync/atomic"
	"time"
)

// A thread of its own is not quite enough for a request. The operating system owes nothing to a thread that was busy with long
// work a moment ago, so one request in fifty finds both cores taken and waits for the next tick of the kernel, up to 4 ms. While
// requests are arriving, long work therefore offers its core many times in a millisecond.
//
// The offer costs a system call if no thread wants the core. Another busy process would take every one and starve the work, so
// the offers pause once they have cost a quarter of the time.

const (
	// requestPeriods is for how many periods of spareLife a request counts as recent.
	requestPeriods = 2
	// Offers may cost one part of the time in offerShare, as judged over offerWindow.
	offerShare  = 4
	offerWindow = 20 * time.Millisecond
	offerGap    = 30 * time.Microsecond // the least between two
)

var offers = offerer{yield: yieldThread, cover: coverCores, start: time.Now()}

type offerer struct {
	yield func()
	cover func() // gives requests processors of their own for this period, also beside work that takes no turns
	start time.Time

	enabled  atomic.Bool
	covered  atomic.Bool
	requests atomic.Int32 // periods until the last request is no longer recent
	paidAt   atomic.Int64 // the time since start by which the offers so far are within their share
	lastAt   atomic.Int64
}

// NoteRequest is called for each short read or write.
func NoteRequest() {
	offers.noteRequest()
	guest.noteRequest()
}

// GiveWay lets any thread that is waiting have this core for a moment. Long work should call it every 100 µs or sooner.
func GiveWay() { offers.offer() }

func (o *offerer) noteRequest() {
	if o.requests.Load() != requestPeriods && o.enabled.Load() { // a store for each would make cores contend
		o.requests.Store(requestPeriods)
	}
}

func (o *offerer) endPeriod() {
	o.covered.Store(false)
	if left := o.requests.Load(); left > 0 {
		o.requests.CompareAndSwap(left, left-1)
	}
}

func (o *offerer) enable(enabled bool) {
	o.enabled.Store(enabled)
	o.covered.Store(false)
	o.requests.Store(0)
}

func (o *offerer) offer() {
	if o.requests.Load() == 0 {
		return
	}
	if !o.covered.Load() && !o.covered.Swap(true) {
		o.cover()
	}
	before, paidAt := time.Since(o.start), time.Duration(o.paidAt.Load())
	if before >= max(paidAt, time.Duration(o.lastAt.Load())+offerGap) {
		o.lastAt.Store(int64(before))
		o.yield()
		o.paidAt.Store(int64(max(paidAt, before-offerWindow) + offerShare*(time.Since(o.start)-before)))
	}
}
