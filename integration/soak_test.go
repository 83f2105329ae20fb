package integration

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/internal/proctest"
	"github.com/tartandb/tartan/model"
)

var (
	soakTime        = flag.Duration("soak", 5*time.Second, "how long the mixed load runs")
	soakRows        = flag.Int("soak-rows", 5000, "how many rows of 1 KB the mixed load overwrites")
	soakConnections = flag.Int("soak-connections", 100, "how many connections the mixed load holds open")
)

// soak is a mixed load on a cluster. Its first server is never killed, so that a leak there would show.
type soak struct {
	t       *testing.T
	servers []*proctest.Server
	db      *client.DB
	table   *client.Table

	rowsWritten, rowsScanned, queries, increments, unknownIncrements, refusals atomic.Int64
}

func soakKey(i int) string { return fmt.Sprintf("%08d", i) }

// soakWrite fills a row so that a reader can tell whether its two families belong together.
func soakWrite(row int, random *rand.ChaCha8) model.Write {
	body := make([]byte, 1000)
	_, _ = random.Read(body)
	return model.Write{Key: soakKey(row), Mutations: []model.Mutation{
		model.Set("body", "b", string(body)), model.Set("meta", "sum", checksum(string(body))), model.Set("meta", "one", "1"),
	}}
}

func checksum(body string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(body))) }

// repeat runs a step at an interval. Only the errors that a kill or a busy node may cause are allowed.
func (s *soak) repeat(ctx context.Context, interval time.Duration, step func(context.Context) error) {
	for ; ctx.Err() == nil; time.Sleep(interval) {
		err := step(ctx)
		if errors.Is(err, model.ErrUnavailable) || errors.Is(err, model.ErrOutcomeUnknown) || errors.Is(err, model.ErrBusy) {
			s.refusals.Add(1)
		} else if err != nil && ctx.Err() == nil {
			s.t.Error(err)
			return
		}
	}
}

func (s *soak) overwrite(ctx context.Context, random *rand.ChaCha8) error {
	writes := make([]model.Write, 50)
	for i := range writes {
		writes[i] = soakWrite(int(random.Uint64()%uint64(*soakRows)), random)
	}
	results, err := s.table.WriteBatch(ctx, writes)
	for _, result := range results {
		if err = errors.Join(err, result.Err); result.Err == nil {
			s.rowsWritten.Add(1)
		}
	}
	return err
}

func (s *soak) incrementHotRow(ctx context.Context) error {
	_, err := s.table.Increment(ctx, "hot", "meta", "n", 1)
	if err == nil {
		s.increments.Add(1)
	} else if errors.Is(err, model.ErrOutcomeUnknown) {
		s.unknownIncrements.Add(1)
	}
	return err
}

func (s *soak) scan(ctx context.Context, from, to int) error {
	for row, err := range s.table.Scan(ctx, model.Range{Start: soakKey(from), End: soakKey(to)}) {
		if err != nil {
			return err
		}
		body, _ := row.Value("body", "b")
		if sum, _ := row.Value("meta", "sum"); row.Key != soakKey(from) || sum != checksum(body) {
			return fmt.Errorf("a scan met row %s with sum %q where it expected a whole row %d", row.Key, sum, from)
		}
		from++
		s.rowsScanned.Add(1)
	}
	if from != to {
		return fmt.Errorf("a scan ended %d rows early", to-from)
	}
	return nil
}

func (s *soak) query(ctx context.Context) error {
	_, err := s.db.Store().Query(ctx, model.Query{SQL: "SELECT sum(meta.one) FROM t"}, func(batch model.QueryBatch) error {
		if s.queries.Add(1); batch.Rows[0][0].Text != strconv.Itoa(*soakRows) {
			return fmt.Errorf("a query counted %s rows", batch.Rows[0][0].Text)
		}
		return nil
	})
	return err
}

// dawdle starts a scan of everything, reads a little of it, and vanishes.
func (s *soak) dawdle(ctx context.Context) error {
	conn, err := net.Dial("tcp", s.servers[0].HTTP)
	if err != nil {
		return err
	}
	defer conn.Close()
	fmt.Fprintf(conn, "GET /v1/tables/t/rows HTTP/1.1\r\nHost: %s\r\nAccept: application/x-ndjson\r\n\r\n", s.servers[0].HTTP)
	for i := 0; i < 20 && ctx.Err() == nil && err == nil; i++ {
		time.Sleep(*soakTime / 400)
		_, err = conn.Read(make([]byte, 1000))
	}
	return nil
}

// crowd keeps many connections open, and makes a request on one after another.
func (s *soak) crowd(ctx context.Context) {
	clients := make([]http.Client, *soakConnections)
	for i := range clients {
		clients[i].Transport = &http.Transport{}
		defer clients[i].CloseIdleConnections()
	}
	turn := 0
	s.repeat(ctx, 10*time.Millisecond, func(context.Context) error {
		turn++
		reply, err := clients[turn%len(clients)].Get(s.servers[0].URL() + "/v1/tables/t/rows/" + soakKey(turn%*soakRows))
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, reply.Body)
		if reply.StatusCode != http.StatusOK && reply.StatusCode != http.StatusServiceUnavailable {
			err = fmt.Errorf("a get returned %s", reply.Status)
		}
		return errors.Join(err, reply.Body.Close())
	})
}

// footprint is what the first server holds.
type footprint struct{ MemoryMiB, Goroutines, Files, DiskMiB int }

func (s *soak) footprint() (f footprint) {
	reply, err := http.Get(s.servers[0].URL() + "/metrics")
	if err != nil {
		s.t.Fatal(err)
	}
	defer reply.Body.Close()
	gauges := map[string]float64{}
	for lines := bufio.NewScanner(reply.Body); lines.Scan(); {
		name, value, _ := strings.Cut(lines.Text(), " ")
		gauges[name], _ = strconv.ParseFloat(value, 64)
	}
	var disk int64
	_ = filepath.Walk(s.servers[0].Dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil { // files come and go
			disk += info.Size()
		}
		return nil
	})
	return footprint{int(gauges["process_resident_memory_bytes"]) >> 20, int(gauges["go_goroutines"]), int(gauges["process_open_fds"]), int(disk >> 20)}
}

func (s *soak) load(random *rand.ChaCha8) {
	bulk := s.table.NewBulkWriter(s.t.Context())
	for row := range *soakRows {
		if err := bulk.AddWrite(soakWrite(row, random)); err != nil {
			s.t.Fatal(err)
		}
	}
	if err := bulk.Close(); err != nil {
		s.t.Fatal(err)
	}
}

func TestAMixedLoadWithKillsStaysRightAndLeaksNothing(t *testing.T) {
	s := &soak{t: t, servers: proctest.StartCluster(t, 3, "--memory", "128MiB", "--split-size", "64MiB")}
	s.db = s.servers[0].Dial()
	newest := model.Rule{MaxVersions: 1}
	var err error
	s.table, err = s.db.CreateTableFrom(t.Context(), model.Table{Name: "t", Families: []model.Family{
		{Name: "body", Rule: newest}, {Name: "meta", Rule: newest, Layout: model.LayoutColumn},
	}}, soakKey(*soakRows/3), soakKey(*soakRows/3*2))
	if err != nil {
		t.Fatal(err)
	}
	s.servers[0].WaitForReplicas("t", 3)
	random := rand.NewChaCha8([32]byte{})
	s.load(random)
	before := s.footprint()

	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	clients.Go(func() {
		s.repeat(ctx, 40*time.Millisecond, func(ctx context.Context) error { return s.overwrite(ctx, random) })
	})
	clients.Go(func() {
		s.repeat(ctx, 200*time.Millisecond, func(ctx context.Context) error {
			from := rand.IntN(*soakRows)
			return s.scan(ctx, from, min(from+1000, *soakRows))
		})
	})
	clients.Go(func() { s.repeat(ctx, time.Second, s.query) })
	clients.Go(func() { s.crowd(ctx) })
	for range 4 {
		clients.Go(func() { s.repeat(ctx, 20*time.Millisecond, s.incrementHotRow) })
		clients.Go(func() { s.repeat(ctx, time.Second, s.dawdle) })
	}
	kills := max(2, int(*soakTime/(90*time.Second)))
	for i := range kills {
		period := *soakTime / time.Duration(kills)
		time.Sleep(period * 4 / 5)
		t.Logf("%s: %+v", period*time.Duration(i+1), s.footprint())
		s.servers[1+i%2].Kill()
		time.Sleep(period / 5)
		s.servers[1+i%2].Start()
	}
	stop()
	clients.Wait()
	t.Logf("%d rows written, %d scanned, %d queries, %d increments, %d kills, %d calls refused or of unknown outcome",
		s.rowsWritten.Load(), s.rowsScanned.Load(), s.queries.Load(), s.increments.Load(), kills, s.refusals.Load())

	hot, err := s.table.Increment(t.Context(), "hot", "meta", "n", 0)
	if extra := hot - s.increments.Load(); err != nil || extra < 0 || extra > s.unknownIncrements.Load() {
		t.Errorf("the hot row counts %d after %d increments and %d of unknown outcome: %v", hot, s.increments.Load(), s.unknownIncrements.Load(), err)
	}
	if err := s.scan(t.Context(), 0, *soakRows); err != nil {
		t.Error(err)
	}
	proctest.Eventually(t, func() error { return s.db.Store().CheckReplicas(t.Context(), "t") })
	proctest.Eventually(t, func() error {
		if after := s.footprint(); after.Goroutines > before.Goroutines+40 {
			return fmt.Errorf("the server had %+v before the load and %+v after it", before, after)
		}
		return nil
	})
	t.Logf("before: %+v; after: %+v", before, s.footprint())
}
