package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tartandb/tartan/model"
)

// Clients append unique words to a few rows, and read them. Each answer shows a row's whole history, so checking it needs
// no search. If one client has seen "1,4," then every later answer starts with that, or a write was lost or a read was stale.

var rowKeys = []string{"b", "d", "f", "h"}

// table is what clients know of one table. Names are not used twice.
type table struct {
	name string
	// created and dropped are set when the call has succeeded, and dropping when it is first made.
	created, dropping, dropped bool

	longest map[string]string // by row: the latest value that any client has seen
	// seenBefore has, for each word, what longest was when its write began.
	seenBefore map[string]map[string]string
	refused    []string // words whose writes definitely failed

	consumer *consumer // nil if it has no history
}

// request runs a client's call on a server. It passes the outcome to done, if that is not nil, unless the server loses
// power first. A server that is closing takes no call.
func (s *simulation) request(v *server, name string, call func(context.Context, model.Store) error, done func(error)) {
	if v != nil && v.tasks.Go(func() {
		ctx, cancel := v.process.WithTimeout(v.tasks.Context(), 5*time.Second)
		defer cancel()
		s.tracef("%s begins: %s", v, name)
		err := call(ctx, v.services.Store)
		if s.requests--; v.online() {
			if s.tracef("%s ends: %s: %v", v, name, err); done != nil {
				done(err)
			}
		}
	}) {
		s.requests++
	}
}

// anyServer returns nil if every node is down.
func (s *simulation) anyServer() *server {
	servers := s.servers()
	if len(servers) == 0 {
		return nil
	}
	return pick(s.random, servers)
}

func (s *simulation) servers() (servers []*server) {
	for _, n := range s.nodes {
		if n.server != nil && !n.server.closing {
			servers = append(servers, n.server)
		}
	}
	return servers
}

// anyTable prefers one that has not been dropped.
func (s *simulation) anyTable() *table {
	if t := pick(s.random, s.tables); !t.dropping {
		return t
	}
	return pick(s.random, s.tables)
}

func (s *simulation) createTable() {
	s.createTableWith([]string{"e", "g"}[:s.random.IntN(3)], pick(s.random, []time.Duration{0, 0, time.Hour}))
}

func (s *simulation) createTableWith(splits []string, history time.Duration) {
	t := &table{name: fmt.Sprintf("t%d", len(s.tables)), longest: map[string]string{}, seenBefore: map[string]map[string]string{}}
	s.tables = append(s.tables, t)
	schema := model.Table{Name: t.name, Families: []model.Family{{Name: "f", Rule: model.Rule{MaxVersions: 1}}}, History: history}
	if history > 0 {
		t.consumer = &consumer{first: pick(s.random, []model.Watch{{Since: 1}, {Copy: true}}), rows: map[string]string{}}
	}
	s.request(s.anyServer(), "create "+t.name, func(ctx context.Context, store model.Store) error {
		_, err := store.CreateTable(ctx, schema, splits)
		return err
	}, func(err error) { t.created = s.count("tables created", err) })
}

// dropTable leaves the clients some table to use.
func (s *simulation) dropTable() {
	t := s.anyTable()
	t.dropping = true
	if !slices.ContainsFunc(s.tables, func(other *table) bool { return !other.dropping }) {
		s.createTable()
	}
	s.request(s.anyServer(), "drop "+t.name, func(ctx context.Context, store model.Store) error {
		return store.DropTable(ctx, t.name)
	}, func(err error) { t.dropped = s.count("tables dropped", err) || t.dropped })
}

// count adds a success to the stats, and reports whether it was one.
func (s *simulation) count(what string, err error) bool {
	if err == nil {
		s.stats[what]++
	}
	return err == nil
}

func (s *simulation) sendRequest() {
	if s.random.IntN(4) == 0 {
		s.consume(s.anyTable(), 0, nil)
	}
	if t, key := s.anyTable(), pick(s.random, rowKeys); s.random.IntN(3) > 0 {
		s.appendWord(t, key)
	} else {
		s.readRows(t, []string{key}, nil)
	}
}

func (s *simulation) appendWord(t *table, key string) {
	s.stats["writes begun"]++
	word, before := fmt.Sprintf("<%d>", s.stats["writes begun"]), t.snapshot()
	t.seenBefore[word] = before.longest
	var value string
	s.request(s.anyServer(), "append "+word+" to "+t.name+"/"+key, func(ctx context.Context, store model.Store) error {
		results, err := store.Write(ctx, t.name, []model.Write{{Key: key, Mutations: []model.Mutation{model.Append("f", "q", word)}}})
		if err == nil {
			if err = results[0].Err; err == nil {
				value = results[0].Cells[0].Value
			}
		}
		return err
	}, func(err error) {
		if s.checkOutcome(t, before, err); s.count("writes", err) {
			if s.checkValue(t, key, before.longest[key], value); strings.Count(value, word) != 1 || !strings.HasSuffix(value, word) {
				s.failf("appending %s to %s/%s made %q", word, t.name, key, value)
			}
		} else if !errors.Is(err, model.ErrOutcomeUnknown) {
			t.refused = append(t.refused, word)
		}
	})
}

// readRows passes the read's outcome to done, if that is not nil.
func (s *simulation) readRows(t *table, keys []string, done func(error)) {
	before, values := t.snapshot(), map[string]string{}
	s.request(s.anyServer(), "read "+t.name+"/"+strings.Join(keys, ","), func(ctx context.Context, store model.Store) error {
		_, err := store.Read(ctx, t.name, model.Read{Keys: keys}, func(row model.Row) error {
			values[row.Key] = row.Cells[0].Value
			return nil
		})
		return err
	}, func(err error) {
		if s.checkOutcome(t, before, err); s.count("reads", err) {
			for _, key := range keys {
				s.checkValue(t, key, before.longest[key], values[key])
			}
		}
		if done != nil {
			done(err)
		}
	})
}
