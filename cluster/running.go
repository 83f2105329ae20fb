package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tartandb/tartan/cluster/membership"
	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/cluster/route"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// runningQueries are the queries that this node has taken and not finished. It is safe for concurrent use.
type runningQueries struct {
	mu      sync.Mutex
	queries map[*runningQuery]struct{}
}

type runningQuery struct {
	number  uint64 // random, so that an ID from before a restart, or from another node, names no query here
	query   model.Query
	started time.Time
	rows    atomic.Int64
	cancel  context.CancelCauseFunc
}

func (q *runningQuery) id() string { return fmt.Sprintf("%012x", q.number) }

var errKilled = model.ErrCanceled.Errorf("the query was killed")

// run lists a query for as long as work runs it.
func (r *runningQueries) run(ctx context.Context, query model.Query, work func(context.Context, *runningQuery) error) error {
	q := &runningQuery{number: rand.Uint64N(1 << 48), query: query, started: task.Now(ctx)}
	ctx, q.cancel = context.WithCancelCause(ctx)
	r.mu.Lock()
	r.queries[q] = struct{}{}
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		delete(r.queries, q)
		r.mu.Unlock()
		q.cancel(nil)
	}()
	err := work(ctx, q)
	if err != nil && errors.Is(context.Cause(ctx), errKilled) {
		return errKilled
	}
	return err
}

func (r *runningQueries) list(self region.NodeID, now time.Time) (listed []model.RunningQuery) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for q := range r.queries {
		// The text may be in a buffer that is reused once the query has ended.
		sql := strings.Clone(strings.ToValidUTF8(q.query.SQL[:min(len(q.query.SQL), model.MaxListedSQLBytes)], "\uFFFD"))
		listed = append(listed, model.RunningQuery{
			ID: q.id(), Node: self.String(), Origin: q.query.Origin, SQL: sql, Elapsed: now.Sub(q.started), Rows: q.rows.Load(),
		})
	}
	return listed
}

func (r *runningQueries) kill(id string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for q := range r.queries {
		if q.id() == id {
			q.cancel(errKilled)
			return nil
		}
	}
	return model.NoQuery(id)
}

// activity is the calls that show what the cluster is doing.
type activity struct {
	router     *route.Router
	members    *membership.View
	directory  *gossip.Directory
	operations *operations
}

// activityTimeout keeps a node that hangs from hiding what the others are doing.
const activityTimeout = 3 * time.Second

func (a *activity) askAll(ctx context.Context, command peer.Command) ([]peer.Reply, []error) {
	ctx, cancel := task.WithTimeout(ctx, activityTimeout)
	defer cancel()
	return a.router.Gather(ctx, a.members.UpNodes(), command)
}

// Queries implements model.Store.
func (a *activity) Queries(ctx context.Context) (all []model.RunningQuery, _ error) {
	replies, _ := a.askAll(ctx, peer.Command{Op: peer.OpListQueries})
	for _, reply := range replies {
		all = append(all, reply.Queries...)
	}
	slices.SortFunc(all, func(a, b model.RunningQuery) int { return cmp.Compare(b.Elapsed, a.Elapsed) })
	return all, ctx.Err()
}

// KillQuery implements model.Store.
func (a *activity) KillQuery(ctx context.Context, id string) error {
	_, errs := a.askAll(ctx, peer.Command{Op: peer.OpKillQuery, Query: id})
	if slices.Contains(errs, nil) {
		return nil
	}
	for _, err := range errs {
		if !errors.Is(err, model.ErrNotFound) {
			return model.ErrUnavailable.Errorf("query %s is on none of the nodes that answered: %v", model.Quote(id), err)
		}
	}
	return model.NoQuery(id)
}
