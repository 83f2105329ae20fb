package analytics

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/model"
)

// liveQueries name those of flights.sql that are timed in each state of the table.
var liveQueries = []string{"sum of one column", "count with an equality filter", "filtered sum like Q6", "group by a string", "summary like Q1"}

const (
	// laterRounds is how long the queries go on, with a pause after each pass, before they are timed again.
	laterRounds = 25
	laterPause  = 20 * time.Millisecond
)

// liveTable is the same rows in Tartan and in DuckDB, which are given the same changes. Nothing is flushed or compacted by hand.
type liveTable struct {
	run     *harness.Run
	data    *dataset
	queries []query
	state   string
	ours    columnStore
	theirs  *duck // nil when peers are skipped
}

func afterChanges(ctx context.Context, run *harness.Run, data *dataset) error {
	states := []struct {
		name  string
		empty bool // Tartan starts with no table
		time  func(*liveTable, context.Context) error
	}{
		{"no options", true, (*liveTable).withNoOptions},
		{"10% updated", false, (*liveTable).updated},
		{"1% deleted", false, (*liveTable).deleted},
		{"five versions", false, (*liveTable).fiveVersions},
		{"cells expiring", true, (*liveTable).expiring},
		{"5,000 updates a second", false, (*liveTable).underUpdates},
	}
	queries, err := readQueries("flights")
	if err != nil {
		return err
	}
	queries = slices.DeleteFunc(queries, func(q query) bool { return !slices.Contains(liveQueries, q.name) })
	for _, state := range states {
		if t := (&liveTable{run: run, data: data, queries: queries, state: state.name}); run.Wants(state.name) {
			run.Failed(state.name, t.open(ctx, state.empty, func() error { return state.time(t, ctx) }))
		}
	}
	return nil
}

func (t *liveTable) open(ctx context.Context, empty bool, use func() error) error {
	dir, err := t.run.Scratch()
	if !empty {
		if dir, err = t.run.Prepared("tartan-queried-"+t.data.id, func(dir string) error { return t.loadAndQuery(ctx, dir) }); err == nil {
			dir, err = t.run.Copy(dir)
		}
	}
	var duckDir string
	if err == nil && !t.run.SkipPeers {
		if duckDir, err = prepareDuck(ctx, t.run, t.data); err == nil {
			duckDir, err = t.run.Copy(duckDir)
		}
	}
	if err != nil {
		return err
	}
	return new(comparison).withBoth(dir, duckDir, func(ours columnStore, theirs *duck) error {
		t.ours, t.theirs = ours, theirs
		return use()
	})
}

// loadAndQuery leaves a table as it is some seconds after its first queries.
func (t *liveTable) loadAndQuery(ctx context.Context, dir string) error {
	return withTartan(dir, func(db columnStore) error {
		t.ours = db
		if err := db.load(ctx, t.data, model.Rule{}); err != nil {
			return err
		}
		return t.goOn(ctx)
	})
}

func (t *liveTable) withNoOptions(ctx context.Context) error {
	if err := t.ours.load(ctx, t.data, model.Rule{}); err != nil {
		return err
	}
	return t.compareLater(ctx)
}

func (t *liveTable) updated(ctx context.Context) error {
	changed := t.data.position(t.data.changed)
	return t.changeEvery(ctx, 10, "UPDATE flights SET distance = distance + 1", func(record []string) model.Mutation {
		return model.Set(oneFamily[0], t.data.changed, plus(record[changed], 1))
	})
}

func (t *liveTable) deleted(ctx context.Context) error {
	return t.changeEvery(ctx, 100, "DELETE FROM flights", func([]string) model.Mutation { return model.DeleteRow() })
}

func plus(number string, more int) string {
	n, _ := strconv.Atoi(number) // a misreading would show as a wrong answer
	return strconv.Itoa(n + more)
}

func (t *liveTable) changeEvery(ctx context.Context, step int, statement string, change func(record []string) model.Mutation) error {
	if err := t.changeTheirs(ctx, "%s WHERE rowid %% %d = 0", statement, step); err != nil {
		return err
	}
	if _, err := t.sample(ctx, t.askOurs, 0); err != nil { // to fill the cache, as DuckDB's change has filled its own
		return err
	}
	var writes []model.Write
	for record := range t.data.every(step) {
		writes = append(writes, model.Write{Key: t.data.key(record), Mutations: []model.Mutation{change(record)}})
	}
	for batch := range slices.Chunk(writes, 2000) {
		if err := t.ours.table(t.data).Write(ctx, batch); err != nil {
			return err
		}
	}
	return t.compareNowAndLater(ctx)
}

func (t *liveTable) changeTheirs(ctx context.Context, format string, args ...any) error {
	if t.theirs == nil {
		return nil
	}
	return t.theirs.exec(ctx, format, args...)
}

// fiveVersions writes every cell four more times. DuckDB keeps no versions, so it has only the column that differs updated.
func (t *liveTable) fiveVersions(ctx context.Context) error {
	changed := t.data.position(t.data.changed)
	for version := 1; version < 5; version++ {
		records := func(yield func([]string) bool) {
			for record := range t.data.records {
				if record[changed] = plus(record[changed], version); !yield(record) {
					return
				}
			}
		}
		err := t.changeTheirs(ctx, "UPDATE flights SET distance = distance + 1")
		if err := errors.Join(err, t.ours.write(ctx, t.data, oneFamily, records)); err != nil {
			return err
		}
	}
	return t.compareNowAndLater(ctx)
}

// expiring has one row in 200 expire in each second. DuckDB has the rows that have expired deleted before it is timed.
func (t *liveTable) expiring(ctx context.Context) error {
	const ttl, parts = time.Hour, 200
	data, flight, start := *t.data, t.data.position("flight"), time.Now()
	data.timestamp = func(record []string) int64 {
		number, _ := strconv.Atoi(record[flight]) // a misreading would show as a wrong answer
		return start.Add(time.Duration(number%parts)*time.Second - ttl).UnixMicro()
	}
	if err := t.ours.load(ctx, &data, model.Rule{TTL: ttl}); err != nil {
		return err
	}
	if err := t.goOn(ctx); err != nil {
		return err
	}
	catchUp := func() (expired string, err error) {
		rows, _, err := t.ours.query(ctx, fmt.Sprintf("SELECT min(flight %% %d) FROM flights", parts))
		if err != nil {
			return "", err
		}
		return rows[0][0].Text, t.changeTheirs(ctx, "DELETE FROM flights WHERE flight %% %d < %s", parts, rows[0][0].Text)
	}
	for tries := 1; ; tries++ { // the answers can be compared only if nothing expires meanwhile
		before, err := catchUp()
		wrong := t.check(ctx)
		after, later := catchUp()
		if err = errors.Join(err, later); err == nil && wrong == nil {
			return t.time(ctx, "within a minute", 2, 1, nil)
		}
		if err != nil || before == after || tries == 10 {
			return errors.Join(err, wrong)
		}
	}
}

// underUpdates gives each side the same batches of scattered updates while it is timed.
func (t *liveTable) underUpdates(ctx context.Context) error {
	const perSecond, batchRows, rounds = 5000, 250, 8
	var keys []byte // in one piece, since millions of strings would slow the garbage collector
	starts := []int32{0}
	for record := range t.data.records {
		keys = append(keys, t.data.key(record)...)
		starts = append(starts, int32(len(keys)))
	}
	apply := func(ours bool, batch int) error {
		var writes []model.Write
		var rowids []string
		for i := range batchRows {
			row := (batch*batchRows + i) * 7919 % (len(starts) - 1)
			set := model.Set(oneFamily[0], t.data.changed, strconv.Itoa(100+batch))
			writes = append(writes, model.Write{Key: string(keys[starts[row]:starts[row+1]]), Mutations: []model.Mutation{set}})
			rowids = append(rowids, strconv.Itoa(row))
		}
		if ours {
			return t.ours.table(t.data).Write(ctx, writes)
		}
		return t.changeTheirs(ctx, "UPDATE flights SET distance = %d WHERE rowid IN (%s)", 100+batch, strings.Join(rowids, ","))
	}
	const pause = time.Second * batchRows / perSecond
	err := t.time(ctx, "throughout", 1, rounds, func(ours bool) (err error) {
		for batch, start := 0, time.Now(); batch <= int(rounds*t.run.Round/pause) && err == nil; batch++ {
			time.Sleep(time.Until(start.Add(time.Duration(batch) * pause)))
			err = apply(ours, batch)
		}
		return err
	})
	return errors.Join(err, t.check(ctx))
}

func (t *liveTable) compareNowAndLater(ctx context.Context) error {
	if err := errors.Join(t.time(ctx, "at once", 1, 1, nil), t.check(ctx)); err != nil {
		return err
	}
	return t.compareLater(ctx)
}

func (t *liveTable) compareLater(ctx context.Context) error {
	if err := t.goOn(ctx); err != nil {
		return err
	}
	return errors.Join(t.time(ctx, "within a minute", 2, 1, nil), t.check(ctx))
}

// goOn queries Tartan for a while, and then waits for whatever that has set off. It fails if that takes over a minute.
func (t *liveTable) goOn(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for start := time.Now(); time.Since(start) < laterRounds*t.run.Round; time.Sleep(laterPause) {
		if _, err := t.sample(ctx, t.askOurs, 0); err != nil {
			return err
		}
	}
	_, err := process.Settled(ctx, process.Self)
	return err
}

func (t *liveTable) askOurs(ctx context.Context, sql string) error {
	_, _, err := t.ours.query(ctx, sql)
	return err
}

func (t *liveTable) askTheirs(ctx context.Context, sql string) error {
	_, err := t.theirs.query(ctx, sql)
	return err
}

// sample runs the queries in turn, once and then for so many rounds more, and returns the times of each.
func (t *liveTable) sample(ctx context.Context, ask func(context.Context, string) error, rounds time.Duration) ([]latencies, error) {
	times := make([]latencies, len(t.queries))
	for end := (time.Time{}); end.IsZero() || time.Now().Before(end); {
		for i, query := range t.queries {
			seconds, err := harness.Timed(ctx, func(ctx context.Context) error { return ask(ctx, query.sql) })
			if err != nil {
				return nil, fmt.Errorf("%s: %w", query.name, err)
			}
			times[i] = append(times[i], seconds)
		}
		if end.IsZero() {
			end = time.Now().Add(rounds * t.run.Round)
		}
	}
	return times, nil
}

// time records each query's median. For reference it records the first run of all five, and the percentiles of all runs. If beside
// is not nil, it runs meanwhile for each side.
func (t *liveTable) time(ctx context.Context, when string, target float64, rounds time.Duration, beside func(ours bool) error) error {
	sample := func(ours bool, ask func(context.Context, string) error) ([]latencies, error) {
		ended := make(chan error, 1)
		if beside == nil {
			close(ended)
		} else {
			go func() { ended <- beside(ours) }()
		}
		times, err := t.sample(ctx, ask, rounds)
		return times, errors.Join(err, <-ended)
	}
	name := t.state + ", " + when
	var ours, theirs []latencies
	_, err := t.run.Profiled(ctx, name, func() (_ float64, err error) {
		ours, err = sample(true, t.askOurs)
		return 0, err
	})
	if err == nil && t.theirs != nil {
		if _, err = process.Settled(ctx, process.Self); err == nil { // so that Tartan's compactions do not slow DuckDB
			theirs, err = sample(false, t.askTheirs)
		}
	}
	if err != nil {
		return err
	}
	first := figures.Figure{Work: name + ": all five, the first time", Unit: figures.Seconds, Peer: "DuckDB"}
	for i, query := range t.queries {
		if first.Ours += ours[i][0]; theirs != nil {
			first.Theirs += theirs[i][0]
		}
		figure := figures.Figure{Work: name + ": " + query.name, Unit: figures.Seconds, Peer: "DuckDB", Target: target, Rival: true}
		if figure.Ours = ours[i].percentile(50); theirs != nil {
			figure.Theirs = theirs[i].percentile(50)
		}
		t.run.Record(figure)
	}
	t.run.Record(first)
	recordPercentiles(t.run, figures.Figure{Work: name + ": all five", Peer: "DuckDB"}, slices.Concat(ours...), slices.Concat(theirs...))
	return nil
}

func (t *liveTable) check(ctx context.Context) error {
	for i := 0; i < len(t.queries) && t.theirs != nil; i++ {
		got, _, err := t.ours.query(ctx, t.queries[i].sql)
		want, theirs := t.theirs.query(ctx, t.queries[i].sql)
		if err = errors.Join(err, theirs); err == nil {
			err = got.check(want)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", t.queries[i].name, err)
		}
	}
	return nil
}
