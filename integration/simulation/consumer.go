package simulation

import (
	"context"
	"errors"
	"maps"
	"strings"

	"github.com/tartandb/tartan/model"
)

// consumer rebuilds a table from its changes. Each of its calls is on any node, and goes on from the cursor of the one before.
// A write appends one word, so a change that is missed, repeated or out of order shows at once.
type consumer struct {
	first    model.Watch
	cursor   string
	rows     map[string]string
	watching bool
}

var errConsumerRestarts = errors.New("the consumer restarts")

// consume starts a call of a table's consumer, unless one is under way. It passes the outcome to done, if that is not nil.
func (s *simulation) consume(t *table, until int64, done func(error)) {
	c, v := t.consumer, s.anyServer()
	if c == nil || c.watching {
		return
	}
	s.request(v, "watch "+t.name, func(ctx context.Context, store model.Store) error {
		if c.watching {
			return errConsumerRestarts
		}
		c.watching = true
		defer func() { c.watching = false }()
		watch := c.first
		if c.cursor != "" {
			watch = model.Watch{Cursor: c.cursor}
		}
		watch.Until = until
		return store.Watch(ctx, t.name, watch, func(changes []model.Change) error {
			for i := range changes {
				if !v.online() || (until == 0 && s.random.IntN(16) == 0) {
					return errConsumerRestarts
				}
				s.takeChange(t, &changes[i])
			}
			return nil
		})
	}, func(err error) {
		if errors.Is(err, model.ErrFailedPrecondition) && strings.Contains(err.Error(), "start again") {
			s.failf("the stream of %s cannot go on: %w", t.name, err)
		}
		if done != nil {
			done(err)
		}
	})
}

func (s *simulation) takeChange(t *table, change *model.Change) {
	c := t.consumer
	switch c.cursor = change.Cursor; change.Kind {
	case model.ChangeDeleteRange:
		maps.DeleteFunc(c.rows, func(key, _ string) bool { return change.Keys.Contains(key) })
	case model.ChangeCopy:
		c.rows[change.Key] = change.Mutations[0].Value
	case model.ChangeRow:
		s.stats["changes"]++
		before, value := c.rows[change.Key], change.Mutations[0].Value
		if word, extends := strings.CutPrefix(value, before); !extends || strings.Count(word, "<") != 1 {
			s.failf("the stream of %s/%s went from %q to %q", t.name, change.Key, before, value)
		}
		c.rows[change.Key] = value
	}
}

// checkConsumer is called once every row has been read back.
func (s *simulation) checkConsumer(t *table) {
	if t.consumer == nil {
		return
	}
	s.awaitSuccess("cannot watch "+t.name, func(done func(error)) {
		s.consume(t, model.ServerTime, func(err error) {
			for _, key := range rowKeys {
				if got := t.consumer.rows[key]; err == nil && !strings.HasPrefix(got, t.longest[key]) {
					s.failf("the consumer of %s/%s ended with %q, and a client has seen %q", t.name, key, got, t.longest[key])
				}
			}
			done(err)
		})
	})
}
