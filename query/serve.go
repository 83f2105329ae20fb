package query

import (
	"context"
	"errors"
	"slices"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/result"
	"github.com/tartandb/tartan/query/syntax"
)

// Serve does a Visitor's task on a region of this node, for a query on another. Send may keep each part.
func (e *Engine) Serve(ctx context.Context, view *lsm.View, task []byte, send func(part []byte) error) error {
	r := &run{engine: e}
	defer r.releaseMemory()
	return guarded(func() error {
		reader := codec.NewReader(string(task))
		switch reader.Byte() {
		case taskSearch:
			s := readSearch(reader)
			if err := finish(reader); err != nil {
				return err
			}
			found, err := s.run(ctx, view)
			if err != nil {
				return err
			}
			return send(appendNames(nil, found))
		case taskQuery:
		default:
			reader.Fail(errUnknownKind)
		}
		t := readTask(reader)
		if err := finish(reader); err != nil {
			return err
		}
		return r.serve(ctx, view, t, send)
	})
}

func (r *run) serve(ctx context.Context, view *lsm.View, t task, send func([]byte) error) error {
	statement, err := syntax.Parse(t.query.SQL)
	if err != nil {
		return err
	}
	p, err := plan.Build(statement, t.table, t.query.Params, plan.NewCatalog(t.columns))
	if err != nil {
		return err
	}
	if r.start(p); p.Reverse {
		if err := send(appendRange([]byte{partBegin}, view.Range())); err != nil {
			return err
		}
	}
	if r.streams() {
		return r.serveRows(ctx, view, send)
	}
	if err := r.process(ctx, view, nil); err != nil {
		return err
	}
	if err := r.merge(ctx, false); err != nil {
		return err
	}
	part := []byte{partRecords}
	for _, w := range r.idle {
		for record := range w.collector.Records() {
			if part = append(part, record...); len(part) >= partBytes {
				if err := send(part); err != nil {
					return err
				}
				part = []byte{partRecords}
			}
		}
	}
	if err := send(part); err != nil {
		return err
	}
	return send(r.report.encode())
}

// serveRows stops at the LIMIT. The rows that reach it go after the report, as the other node listens no further.
func (r *run) serveRows(ctx context.Context, view *lsm.View, send func([]byte) error) error {
	var last []byte
	wanted := r.plan.Offset + r.plan.Limit
	err := r.process(ctx, view, func(rows string) error {
		part := slices.Concat([]byte{partRows}, []byte(rows))
		if wanted -= result.CountRows(rows, r.plan); wanted > 0 {
			return send(part)
		}
		last = part
		return result.ErrEnough
	})
	if err != nil && !errors.Is(err, result.ErrEnough) {
		return err
	}
	if err := send(r.report.encode()); err != nil || last == nil {
		return err
	}
	return send(last)
}
