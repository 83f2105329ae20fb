package exec

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/group"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/vector"
)

// The first byte of a task. A change to what a task or its parts mean takes a new number, so that nodes of different
// versions refuse each other and never disagree in silence.
const (
	taskFragment = 3 // answered by the parts below
	taskSearch   = 4 // answered by one list of fields
	taskEstimate = 5 // answered by one sample
	taskPin      = 6 // answered by the keys that are pinned; it then lasts until it is cancelled
)

// The first byte of a part.
const (
	partBegin   = 1 // the keys that the parts after it cover; sent only when rows come in reverse
	partRows    = 2 // a vector.Batch
	partRecords = 3 // of groups
	partReport  = 4
	partMisfit  = 5 // the text of an expr.ErrMisfit, which ends the task
)

// partBytes is the size at which records are sent.
const partBytes = 256 << 10

var errUnknownKind = errors.New("unknown kind; do the nodes run the same version?")

// finish checks that a whole message was read.
func finish(r *codec.Reader) error {
	if err := r.Finish(); err != nil {
		return model.ErrInternal.Errorf("a query message from another node cannot be read: %v", err)
	}
	return nil
}

func misfit(message string) error { return expr.Misfit(model.ErrInvalid.Errorf("%s", message)) }

func appendFragmentTask(pin uint64, sql string, fragment *plan.Node) []byte {
	return plan.AppendFragment(codec.AppendText(binary.AppendUvarint([]byte{taskFragment}, pin), sql), fragment)
}

// Serve does a Visitor's task on a region of this node, for a query on another. Send may keep each part.
func (e *Executor) Serve(ctx context.Context, view *lsm.View, task []byte, send func(part []byte) error) error {
	return guarded(func() error {
		r := codec.NewReader(string(task))
		var serve func() error
		switch r.Byte() {
		case taskFragment:
			pin, run := r.Uvarint(), e.NewRun(nil, r.Text())
			s := &server{Run: run, view: view, pin: pin, fragment: plan.ReadFragment(r), send: send}
			serve = func() error { return s.serve(ctx) }
		case taskSearch:
			s := readSearch(r)
			serve = func() error { return s.serve(ctx, view, send) }
		case taskEstimate:
			n := plan.ReadFragment(r)
			serve = func() error { return serveSample(ctx, n, view, send) }
		case taskPin:
			pin := r.Uvarint()
			serve = func() error {
				return e.pins.hold(ctx, pin, view, func() error { return send(plan.AppendRange(nil, view.Range())) })
			}
		default:
			r.Fail(errUnknownKind)
		}
		if err := finish(r); err != nil {
			return err
		}
		return serve()
	})
}

// server runs one fragment for another node.
type server struct {
	*Run
	view     *lsm.View
	pin      uint64
	fragment *plan.Node

	sending   sync.Mutex
	send      func(part []byte) error
	gathering sync.Mutex
	pending   []byte // a part that is not yet sent
}

func (s *server) serve(ctx context.Context) (err error) {
	switch s.fragment.Op {
	case plan.Aggregate:
		err = s.serveGroups(ctx)
	case plan.Sort:
		err = s.top(ctx, s.fragment, s.rowSender, func(into sink) error { return s.read(ctx, s.fragment.Inputs[0], into) })
	default:
		err = s.serveRows(ctx)
	}
	if errors.Is(err, expr.ErrMisfit) {
		return s.send(append([]byte{partMisfit}, err.Error()...))
	}
	if err == nil {
		err = s.send(appendStats([]byte{partReport}, s.Stats()))
	}
	if err == nil && s.pending != nil {
		err = s.send(s.pending)
	}
	return err
}

func (s *server) read(ctx context.Context, scan *plan.Node, out sink) error {
	return s.readRegion(ctx, scan, s.view, s.pin, feeders(ctx, out))
}

// sendPart is send for a consumer, of which there may be several at once.
func (s *server) sendPart(part []byte) error {
	return s.Wait(func() error {
		s.sending.Lock()
		defer s.sending.Unlock()
		return s.send(part)
	})
}

func (s *server) rowSender() vector.Consumer {
	return holder(s.fragment.Carries, func(b *vector.Batch) error { return s.sendPart(b.Append([]byte{partRows})) })
}

// serveRows stops at the limit. The rows that reach it go after the report, as the other node listens no further.
func (s *server) serveRows(ctx context.Context) error {
	n := s.fragment
	if n.Source.Reverse {
		if err := s.send(plan.AppendRange([]byte{partBegin}, s.view.Range())); err != nil {
			return err
		}
	}
	if !n.Source.Ordered {
		return s.read(ctx, n, s.rowSender)
	}
	enough, left := errEnough(), n.Limit
	consume := limiter(0, n.Limit, enough, holder(n.Carries, func(b *vector.Batch) error {
		part := b.Append([]byte{partRows})
		if left -= int64(b.Rows); left > 0 {
			return s.sendPart(part)
		}
		s.pending = part
		return nil
	}))
	return unless(enough, s.read(ctx, n, func() vector.Consumer { return consume }))
}

// serveGroups sends groups that outgrow their memory at once, since the other node merges whatever it gets.
func (s *server) serveGroups(ctx context.Context) error {
	a := s.newAggregation(s.fragment, func(g *group.Groups) error {
		for record := range g.Records() {
			if part := s.addRecord(record.Bytes); part != nil {
				if err := s.sendPart(part); err != nil {
					return err
				}
			}
		}
		return nil
	})
	defer a.release()
	if err := s.read(ctx, s.fragment.Inputs[0], a.sink); err != nil {
		return err
	}
	if _, err := a.merge(ctx, false); err != nil {
		return err
	}
	return a.emptyAll(ctx)
}

// addRecord adds a record to the pending part, and returns that if it is full.
func (s *server) addRecord(record []byte) (full []byte) {
	s.gathering.Lock()
	defer s.gathering.Unlock()
	if s.pending == nil {
		s.pending = []byte{partRecords}
	}
	if s.pending = append(s.pending, record...); len(s.pending) >= partBytes {
		full, s.pending = s.pending, nil
	}
	return full
}
