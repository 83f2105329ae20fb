package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/peer"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/bench/workload"
	"github.com/tartandb/tartan/internal/pgserver"
)

// Postgres compares prepared look-ups with PostgreSQL's. Both sides get the same rows, and the same statements from pgx over
// TCP, with a connection for each caller. PostgreSQL has buffers for the whole table. A server that does nothing shows the
// best ratio that the client and the kernel leave room for.
func Postgres(ctx context.Context, run *harness.Run) error {
	rows := workload.NewRows(run.Scaled(200_000), workload.UsualText)
	run.Title("PostgreSQL's protocol, against PostgreSQL: %s rows", figures.Count(rows.Count))
	ours, theirs := workload.NewSide("Tartan", true), workload.NewSide("PostgreSQL", false)
	var plan workload.Plan
	for _, line := range lookupLines(rows, "") {
		plan = append(plan, workload.Comparison{Line: line, Ours: ours, Peer: theirs, Target: 1.5, Rival: true})
	}
	noOp := workload.NewSide("no-op server", false)
	plan = append(plan, workload.Comparison{Line: plan[0].Line, Suffix: ", to a no-op", Ours: ours, Peer: noOp})
	plan.Assign(run)
	addrs, err := process.FreeAddrs(2)
	if err != nil {
		return err
	}
	timer := workload.Timer{Run: run, Rows: rows}
	if theirs.Busy() {
		if err := measurePostgres(ctx, theirs, timer, addrs[0]); errors.Is(err, pgserver.ErrNotInstalled) {
			return harness.Skipped(err.Error())
		} else if err != nil {
			return err
		}
	}
	if ours.Busy() {
		run.Failed(ours.Name, measureTartanPostgres(ctx, ours, timer, addrs[1]))
	}
	if noOp.Busy() {
		server, err := peer.Start(ctx, run, peer.NoOpPostgres)
		if err != nil {
			return err
		}
		defer server.Kill()
		noOp.Measure(ctx, workload.Timer{Run: run, Rows: rows, Canned: true}, lookupLines(rows, tartanURL(server.Addr))...)
	}
	plan.Record(run)
	return nil
}

func tartanURL(addr string) string { return "postgres://test@" + addr + "/tartan?sslmode=disable" }

func fieldNames(rows *workload.Rows) (names []string) {
	for field := range rows.Fields {
		names = append(names, fmt.Sprint("field", field))
	}
	return names
}

func lookupLines(rows *workload.Rows, url string) []workload.Line {
	return []workload.Line{
		{Work: "prepared SELECT by key, 32 callers", Unit: figures.PerSecond, Measure: lookUps(url, "_key, "+strings.Join(fieldNames(rows), ", "))},
		{Work: "prepared SELECT * by key, all columns, 32 callers", Unit: figures.PerSecond, Measure: lookUps(url, "*")},
	}
}

// lookUps times a statement that selects the key and every field. Each answer of a real server is checked byte for byte.
func lookUps(url, columns string) workload.Measure {
	sql := "SELECT " + columns + " FROM " + workload.TableName + " WHERE _key = $1"
	return func(t workload.Timer, ctx context.Context) (_ float64, err error) {
		conns := make([]*pgx.Conn, workload.Callers)
		for i := range conns {
			if conns[i], err = pgx.Connect(ctx, url); err != nil {
				return 0, err
			}
			defer conns[i].Close(ctx)
		}
		return t.Run.Rate(ctx, len(conns), func(caller int) harness.Call {
			random := workload.Random(caller)
			return func(ctx context.Context) error {
				i, right := random.IntN(t.Rows.Count), false
				// pgx prepares the statement at its first use. It would watch a context that can end, which costs more than a query.
				result, err := conns[caller].Query(context.Background(), sql, t.Rows.Key(i))
				for err == nil && result.Next() {
					values := result.RawValues()
					right = len(values) == 1+t.Rows.Fields && (t.Canned || string(values[0]) == t.Rows.Key(i))
					for field := 0; field < t.Rows.Fields && right && !t.Canned; field++ {
						right = string(values[1+field]) == t.Rows.Value(i, field)
					}
				}
				if err = errors.Join(err, result.Err(), ctx.Err()); err == nil && (!right || result.CommandTag().RowsAffected() != 1) {
					err = fmt.Errorf("wrong answer for the key %s", t.Rows.Key(i))
				}
				return err
			}
		})
	}
}

func measureTartanPostgres(ctx context.Context, side workload.Side, timer workload.Timer, addr string) error {
	nodes, err := timer.Run.StartTartan(ctx, 1, "--postgres", addr)
	if err != nil {
		return err
	}
	defer nodes.Kill()
	store, err := driver.DialTartan(ctx, nodes.GRPC())
	if err != nil {
		return err
	}
	defer store.Close()
	if timer.Table, err = driver.Create(ctx, store, workload.Schema(workload.TableName)); err != nil {
		return err
	}
	if _, err := load(timer, ctx); err != nil {
		return err
	}
	if _, err := store.DB.Store().Columns(ctx, workload.TableName); err != nil { // which learns their types, as ANALYZE does
		return err
	}
	if err := timer.Warm(ctx, nodes[0].PID()); err != nil {
		return err
	}
	side.Measure(ctx, timer, lookupLines(timer.Rows, tartanURL(addr))...)
	return nil
}

func measurePostgres(ctx context.Context, side workload.Side, timer workload.Timer, addr string) (err error) {
	host, port, _ := net.SplitHostPort(addr)
	server, err := pgserver.Start(ctx, "-h", host, "-p", port, "--shared_buffers=1GB")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	url, rows, names := "postgres://test@"+addr+"/postgres?sslmode=disable", timer.Rows, fieldNames(timer.Rows)
	conn, err := pgx.Connect(ctx, url)
	for start := time.Now(); err != nil; conn, err = pgx.Connect(ctx, url) {
		if time.Sleep(20 * time.Millisecond); time.Since(start) > time.Minute || ctx.Err() != nil {
			return err
		}
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "CREATE TABLE "+workload.TableName+` (_key text COLLATE "C" PRIMARY KEY, `+strings.Join(names, " text, ")+" text)"); err != nil {
		return err
	}
	if _, err := conn.CopyFrom(ctx, pgx.Identifier{workload.TableName}, append([]string{"_key"}, names...), pgx.CopyFromSlice(rows.Count, func(i int) ([]any, error) {
		values := []any{rows.Key(i)}
		for field := range rows.Fields {
			values = append(values, rows.Value(i, field))
		}
		return values, nil
	})); err != nil {
		return err
	}
	for _, sql := range []string{
		"VACUUM (FREEZE, ANALYZE)", "CHECKPOINT", "CREATE EXTENSION pg_prewarm",
		fmt.Sprintf("SELECT pg_prewarm('%s'), pg_prewarm('%[1]s_pkey')", workload.TableName),
	} {
		if _, err := conn.Exec(ctx, sql); err != nil {
			return err
		}
	}
	side.Measure(ctx, timer, lookupLines(rows, url)...)
	return nil
}
