package main

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/tartandb/tartan/transfer"
)

// progressBar shows a transfer's phases on a terminal, and nothing elsewhere.
type progressBar struct {
	labels     map[transfer.Phase]string
	readsBytes bool
	phase      transfer.Phase
	bar        *progressbar.ProgressBar
}

func newProgressBar(reading, writing string) *progressBar {
	return &progressBar{labels: map[transfer.Phase]string{transfer.Reading: reading, transfer.Writing: writing}}
}

// progress returns the function to report to, or nil if nobody is watching.
func (p *progressBar) progress() transfer.Progress {
	if !isTerminal(os.Stderr) {
		return nil
	}
	return func(phase transfer.Phase, done, total int64) {
		if p.bar == nil || phase != p.phase {
			p.start(phase, total)
		}
		if total > 0 {
			done = min(done, total)
		}
		_ = p.bar.Set64(done) // a bar that cannot be drawn must not stop the work
	}
}

func (p *progressBar) start(phase transfer.Phase, total int64) {
	p.clear()
	if total == 0 {
		total = -1 // a spinner
	}
	p.phase, p.bar = phase, progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(p.labels[phase]),
		progressbar.OptionShowBytes(p.readsBytes && phase == transfer.Reading), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionSetWidth(20), progressbar.OptionClearOnFinish())
}

// clear takes the bar off the screen.
func (p *progressBar) clear() {
	if p.bar != nil {
		_ = p.bar.Clear() // as above
		p.bar = nil
	}
}
