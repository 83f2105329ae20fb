// Package guard stands between every interface and the node. It keeps each token to its tables, ends the calls of one that is
// revoked, counts requests by table, and logs those that change schemas, are refused or are slow.
package guard

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"time"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/api/auth"
	"github.com/tartandb/tartan/api/metrics"
	"github.com/tartandb/tartan/model"
)

// Options are what a Store needs.
type Options struct {
	API     string       // the interface that makes the calls, as logs and metrics name it
	Tokens  *auth.Tokens // nil for a server without tokens
	Metrics *metrics.Registry
	Slow    time.Duration // a read, write or query that takes this long is logged, unless it is 0
	// Gate, if it is given, has each call limited, counted and timed here. REST does that by route instead. Doing so by RPC
	// would miss the gets and puts that travel many to a stream.
	Gate *admission.Gate
	// Serving ends when the server begins to shut down.
	Serving context.Context
}

// Store guards another. It embeds nothing, so a call that is added to model.Store does not compile until it is guarded.
type Store struct {
	store     model.Store
	options   Options
	recorders map[string]*metrics.Call // by the name of the method
}

var _ model.Store = (*Store)(nil)

// New returns a Store for one interface, which must pass it contexts from Tokens.Admit.
func New(store model.Store, options Options) *Store {
	s := &Store{store: store, options: options, recorders: map[string]*metrics.Call{}}
	for method := range reflect.TypeFor[model.Store]().Methods() {
		s.recorders[method.Name] = options.Metrics.Call(options.API, method.Name)
	}
	return s
}

// call says what one call of a method needs, and how it is recorded.
type call struct {
	method       string
	tables       [2]string // an array, so that describing a get allocates nothing
	tableCount   int
	wholeCluster bool
	long         bool // it is cancelled if its token is revoked
	ungated      bool
	audit        bool
	details      []any
}

// on is a call that any token may make if it may use all of these tables.
func on(method string, tables ...string) call {
	c := call{method: method, tableCount: len(tables)}
	copy(c.tables[:len(tables)], tables)
	return c
}

// onCluster is a call that bears on every table, so a token that is limited to some may not make it.
func onCluster(method string) call { return call{method: method, wholeCluster: true} }

// audited has the call logged however it ends, with details that are pairs of name and value. Refusals always are.
func (c call) audited(details ...any) call {
	c.audit, c.details = true, details
	return c
}

// stream is for a call that lasts as long as its caller likes. It takes no place at the gate, and ends with its token.
func (c call) stream() call {
	c.long, c.ungated = true, true
	return c
}

// urgent is for a call that shows or relieves an overload, and so takes no place at the gate.
func (c call) urgent() call {
	c.ungated = true
	return c
}

// run does the work of a call if the caller may, and survives its panic.
func (s *Store) run(ctx context.Context, c call, work func(context.Context) error) error {
	return s.runFrom(ctx, time.Now(), &c, work)
}

// runFrom is run for a method that also needs the time at which it began.
func (s *Store) runFrom(ctx context.Context, start time.Time, c *call, work func(context.Context) error) (err error) {
	gate := s.options.Gate
	defer func() {
		if value := recover(); value != nil {
			err = s.recorders[c.method].Recovered(value)
		}
		s.record(ctx, c, start, err)
	}()
	if err := s.check(ctx, c); err != nil {
		return err
	}
	if gate != nil && !c.ungated {
		if err := gate.Enter(); err != nil {
			return err
		}
		defer gate.Leave()
	}
	if c.long && s.options.Tokens != nil {
		return untilRevoked(ctx, work)
	}
	return work(ctx)
}

// fetch is run for a call with a result.
func fetch[T any](ctx context.Context, s *Store, c call, work func(context.Context) (T, error)) (result T, err error) {
	err = s.run(ctx, c, func(ctx context.Context) (err error) {
		result, err = work(ctx)
		return err
	})
	return result, err
}

func (s *Store) check(ctx context.Context, c *call) error {
	if s.options.Tokens == nil {
		return nil
	}
	token := auth.TokenOf(ctx)
	if token == nil {
		return model.ErrUnauthenticated.Errorf("this server needs a token")
	}
	if err := token.Err(); err != nil {
		return err
	}
	if c.wholeCluster {
		return token.CheckUnlimited()
	}
	for _, table := range c.tables[:c.tableCount] {
		if err := model.CheckUse(ctx, table); err != nil {
			return err
		}
	}
	return nil
}

func untilRevoked(ctx context.Context, work func(context.Context) error) error {
	ctx, stop := auth.UntilRevoked(ctx)
	defer stop()
	err := work(ctx)
	if err != nil && errors.Is(context.Cause(ctx), auth.ErrRevoked) {
		return auth.ErrRevoked
	}
	return err
}

func (s *Store) record(ctx context.Context, c *call, start time.Time, err error) {
	if s.options.Gate != nil {
		s.recorders[c.method].Record(start, err)
	}
	if c.audit || metrics.IsRefusal(err) {
		var details []any
		if c.tableCount > 0 {
			details = []any{"table", metrics.Clip(strings.Join(c.tables[:c.tableCount], ","))}
		}
		s.options.Metrics.Audit(ctx, s.options.API, c.method, err, append(details, c.details...)...)
	}
}
