package analytics

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/model"
)

const (
	loopingQuery = `SELECT tailnum, dest, sum(distance) AS miles FROM flights GROUP BY tailnum, dest ORDER BY miles DESC LIMIT 10`
	heavyQuery   = `SELECT tailnum, time_hour, count(DISTINCT dest) AS n, avg(arr_delay) AS late FROM flights
		GROUP BY tailnum, time_hour ORDER BY n DESC, late DESC LIMIT 10`

	// besideRounds is how long requests are timed beside each kind of work.
	besideRounds = 3
	// besideTurns is how often the work moves between the two servers, so that a change in the machine's speed falls on both.
	// It also gives each p99 some forty slower calls to rest on.
	besideTurns = 6
	// thinkTime is the pause before each request, so that the requests are too few to take the cores themselves.
	thinkTime = time.Millisecond
)

// server is a `tartan serve` that holds the flights.
type server struct {
	columnStore
	node *process.Node
}

func (s server) importFlights(ctx context.Context, table, path string) error {
	_, err := process.Output(ctx, s.node.Program, "import", "--server", s.node.GRPC, "--key", "carrier,flight,time_hour", table, path)
	return err
}

// neighbours times requests to one server while other work runs. As a control the same work goes to a second server, so that
// it shares the cores with the requests but not the process. Either way it has a connection of its own.
type neighbours struct {
	run         *harness.Run
	data        *dataset
	keys        []string
	main, other server
	requester   columnStore // a further client of main
	loads       int         // tables that have been loaded
}

// work is one piece of work for a server, which is done again and again.
type work func(context.Context, server) error

func besideOtherWork(ctx context.Context, run *harness.Run, data *dataset) error {
	const query, imported, batches, byKey = "a looping query", "an import", "batches of writes", "a query by key beside a heavy query"
	if !run.Wants("beside "+query, "beside "+imported, "beside "+batches, byKey) {
		return nil
	}
	n := &neighbours{run: run, data: data}
	for record := range data.every(97) {
		n.keys = append(n.keys, data.key(record))
	}
	loaded, err := prepareTartan(ctx, run, data, oneFamily)
	if err != nil {
		return err
	}
	for _, s := range []*server{&n.main, &n.other} {
		if *s, err = serveCopy(ctx, run, loaded); err != nil {
			return err
		}
		defer s.node.Kill()
		defer s.Close()
	}
	if n.requester.Tartan, err = driver.DialTartan(ctx, process.Nodes{n.main.node}.GRPC()); err != nil {
		return err
	}
	defer n.requester.Close()
	run.ProfileServer(n.main.node)
	defer run.ProfileServer(nil)

	if run.Wants(byKey) {
		run.Failed(byKey, n.queryByKey(ctx, byKey))
	}
	if run.Wants("beside " + query) {
		run.Failed(query, n.besideQuery(ctx, query))
	}
	if run.Wants("beside " + imported) {
		run.Failed(imported, n.besideImport(ctx, imported))
	}
	if run.Wants("beside " + batches) {
		_, err := n.getsAndPuts(ctx, batches, n.writeBatches)
		run.Failed(batches, err)
	}
	return nil
}

func serveCopy(ctx context.Context, run *harness.Run, loaded string) (server, error) {
	program, err := run.Programs.Tartan(ctx)
	if err != nil {
		return server{}, err
	}
	dir, err := run.Scratch()
	if err != nil {
		return server{}, err
	}
	if err := os.CopyFS(filepath.Join(dir, "node0"), os.DirFS(loaded)); err != nil {
		return server{}, err
	}
	nodes, err := process.StartNodes(ctx, program, dir, 1, "--profiling")
	if err != nil {
		return server{}, err
	}
	db, err := driver.DialTartan(ctx, nodes.GRPC())
	if err != nil {
		nodes.Kill()
	}
	return server{columnStore{db}, nodes[0]}, err
}

func statement(sql string) work {
	return func(ctx context.Context, s server) error {
		_, _, err := s.query(ctx, sql)
		return err
	}
}

func (n *neighbours) queryByKey(ctx context.Context, name string) error {
	byKey := func(ctx context.Context) error {
		key := model.Value{Kind: model.KindText, Text: n.keys[rand.N(len(n.keys))]}
		rows, _, err := n.requester.query(ctx, "SELECT dest, distance FROM flights WHERE _key = ?", key)
		if err == nil && len(rows) != 1 {
			err = fmt.Errorf("wrong answer: %d rows for one key", len(rows))
		}
		return err
	}
	if err := errors.Join(n.warm(ctx, byKey), statement(heavyQuery)(ctx, n.main)); err != nil {
		return err
	}
	alone, err := n.sample(ctx, byKey)
	if err != nil {
		return err
	}
	beside, _, err := n.sampleBeside(ctx, n.main, statement(heavyQuery), byKey)
	if err == nil {
		recordPercentiles(n.run, figures.Figure{Work: name, Peer: "alone", Target: 0.2}, beside[0], alone[0])
	}
	return err
}

func (n *neighbours) besideQuery(ctx context.Context, name string) error {
	query := statement(loopingQuery)
	if err := errors.Join(query(ctx, n.main), query(ctx, n.other)); err != nil {
		return err
	}
	beside, err := n.getsAndPuts(ctx, name, query)
	if err != nil {
		return err
	}
	alone, err := n.run.Rate(ctx, 1, func(int) harness.Call { return func(ctx context.Context) error { return query(ctx, n.main) } })
	if err == nil {
		n.run.Record(figures.Figure{
			Work: "beside " + name + ": the query's speed", Unit: figures.PerSecond, Ours: beside, Theirs: alone, Peer: "alone", Target: 0.7,
		})
	}
	return err
}

func (n *neighbours) besideImport(ctx context.Context, name string) error {
	_, err := n.getsAndPuts(ctx, name, func(ctx context.Context, s server) error {
		n.loads++
		return s.importFlights(ctx, fmt.Sprint("load", n.loads), n.run.Flights)
	})
	return err
}

func (n *neighbours) writeBatches(ctx context.Context, s server) error {
	n.loads++
	data := *n.data
	data.table = fmt.Sprint("load", n.loads)
	return s.load(ctx, &data, model.Rule{})
}

// getsAndPuts records their times beside some work, and returns how often the work was done in a second.
func (n *neighbours) getsAndPuts(ctx context.Context, name string, background work) (rate float64, err error) {
	table := n.requester.DB.Table(n.data.table)
	get := func(ctx context.Context) error {
		_, err := table.Get(ctx, n.keys[rand.N(len(n.keys))])
		return err
	}
	put := func(ctx context.Context) error {
		return table.Apply(ctx, n.keys[rand.N(len(n.keys))], model.Set(oneFamily[0], "arr_delay", strconv.Itoa(rand.N(100))))
	}
	if err := n.warm(ctx, get); err != nil {
		return 0, err
	}
	var control, ours [2]latencies
	turn := func(s server, all *[2]latencies) (float64, error) {
		times, rate, err := n.sampleBeside(ctx, s, background, get, put)
		for i := range times {
			all[i] = append(all[i], times[i]...)
		}
		return rate, err
	}
	for range besideTurns {
		if _, err := turn(n.other, &control); err != nil {
			return 0, err
		}
		done, err := n.run.Profiled(ctx, "beside "+name, func() (float64, error) { return turn(n.main, &ours) })
		if err != nil {
			return 0, err
		}
		rate += done / besideTurns
	}
	for i, request := range []string{"get", "put"} {
		figure := figures.Figure{Work: fmt.Sprintf("beside %s: %s", name, request), Peer: "the work in another process", Target: 1 / 1.5}
		recordPercentiles(n.run, figure, ours[i], control[i])
	}
	return rate, nil
}

// warm fills the cache for a request.
func (n *neighbours) warm(ctx context.Context, request harness.Call) (err error) {
	for i := 0; i < 1000 && err == nil; i++ {
		err = request(ctx)
	}
	return err
}

// sampleBeside is sample while a server repeats some work. It also returns how often that was done in a second.
func (n *neighbours) sampleBeside(ctx context.Context, s server, background work, requests ...harness.Call) ([]latencies, float64, error) {
	working, stop := context.WithCancel(ctx)
	var rate float64
	ended := make(chan error)
	go func() {
		for start, done := time.Now(), 1.0; ; done++ {
			if err := background(working, s); err != nil {
				if working.Err() != nil {
					err = nil
				}
				ended <- err
				return
			}
			rate = done / time.Since(start).Seconds()
		}
	}()
	times, err := n.sample(ctx, requests...)
	stop()
	if err := errors.Join(err, <-ended); err != nil {
		return nil, 0, err
	}
	_, err = process.Settled(ctx, s.node.PID())
	return times, rate, err
}

// sample makes the requests in turn, and returns the times of each.
func (n *neighbours) sample(ctx context.Context, requests ...harness.Call) ([]latencies, error) {
	times := make([]latencies, len(requests))
	for start := time.Now(); len(times[0]) == 0 || time.Since(start) < besideRounds*n.run.Round; {
		for i, request := range requests {
			time.Sleep(thinkTime)
			seconds, err := harness.Timed(ctx, request)
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], seconds)
		}
	}
	return times, nil
}
