package network

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/peer"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/bench/workload"
	"github.com/tartandb/tartan/model"
)

// REST compares gets and puts with a gorilla/mux handler that does nothing. The timed client neither builds nor parses
// JSON, since time that it spent on both sides would flatter the ratio.
func REST(ctx context.Context, run *harness.Run) error {
	rows := workload.NewRows(run.Scaled(200_000), workload.UsualText)
	run.Title("REST, against a handler that does nothing: %s rows", figures.Count(rows.Count))
	ours, noOp := workload.NewSide("Tartan", true), workload.NewSide("no-op handler", false)
	plan := workload.Plan{
		{Line: workload.ManyGetters, Ours: ours, Peer: noOp, Target: 0.7},
		{Line: workload.ManyPutters, Ours: ours, Peer: noOp, Target: 0.65},
	}
	plan.Assign(run)
	if ours.Busy() {
		run.Failed(ours.Name, measureTartanREST(ctx, ours, workload.Timer{Run: run, Rows: rows}))
	}
	if noOp.Busy() {
		server, err := peer.Start(ctx, run, peer.NoOpREST)
		if err != nil {
			return err
		}
		defer server.Kill()
		measureREST(ctx, noOp, workload.Timer{Run: run, Rows: rows, Canned: true}, driver.NewREST(server.Addr))
	}
	plan.Record(run)
	return nil
}

func measureTartanREST(ctx context.Context, side workload.Side, timer workload.Timer) error {
	nodes, err := timer.Run.StartTartan(ctx, 1)
	if err != nil {
		return err
	}
	defer nodes.Kill()
	rest := driver.NewREST(nodes[0].HTTP)
	if timer.Table, err = driver.Create(ctx, rest, workload.Schema(workload.TableName)); err != nil {
		return err
	}
	if _, err := load(timer, ctx); err != nil {
		return err
	}
	for i := 0; i < timer.Rows.Count; i += 101 {
		if err := workload.Expect(ctx, timer.Table, model.Read{Keys: []string{timer.Rows.Key(i)}}, timer.Rows.Hashed(i, 1)); err != nil {
			return err
		}
	}
	if _, err := process.Settled(ctx, nodes[0].PID()); err != nil {
		return err
	}
	if err := timer.Warm(ctx, nodes[0].PID()); err != nil {
		return err
	}
	measureREST(ctx, side, timer, rest)
	return nil
}

func measureREST(ctx context.Context, side workload.Side, timer workload.Timer, rest driver.REST) {
	defer rest.Close()
	gets, puts := workload.ManyGetters, workload.ManyPutters
	gets.Measure, puts.Measure = bareClient{rest}.gets, bareClient{rest}.puts
	side.Measure(ctx, timer, gets, puts)
}

const rowsPath = "/tables/" + workload.TableName + "/rows/"

type bareClient struct{ driver.REST }

func (c bareClient) gets(t workload.Timer, ctx context.Context) (float64, error) {
	least := int64(t.Rows.Counted(1).Bytes)
	checkLength := func(body io.Reader) error {
		length, err := io.Copy(io.Discard, body)
		if err == nil && length < least {
			err = fmt.Errorf("wrong answer: a reply of %d bytes for a row of %d", length, least)
		}
		return err
	}
	return t.Run.Rate(ctx, workload.Callers, func(caller int) harness.Call {
		random := workload.Random(caller)
		return func(ctx context.Context) error {
			return c.Do(ctx, http.MethodGet, rowsPath+t.Rows.Key(random.IntN(t.Rows.Count)), nil, checkLength)
		}
	})
}

func (c bareClient) puts(t workload.Timer, ctx context.Context) (float64, error) {
	writes, bodies := make([]model.Write, min(t.Rows.Count, 4096)), [][]byte{}
	for i := range writes {
		t.Rows.Fill(&writes[i], i)
		body, err := json.Marshal(driver.JSONCells(writes[i].Mutations))
		if err != nil {
			return 0, err
		}
		bodies = append(bodies, body)
	}
	last := make([]model.Write, workload.Callers)
	rate, err := t.Run.Rate(ctx, workload.Callers, func(caller int) harness.Call {
		random := workload.Random(caller)
		return func(ctx context.Context) error {
			i := random.IntN(len(bodies))
			key := t.Rows.NewKey(random)
			last[caller] = model.Write{Key: key, Mutations: writes[i].Mutations}
			return c.Do(ctx, http.MethodPut, rowsPath+key, bodies[i], nil)
		}
	})
	if err != nil {
		return 0, err
	}
	return rate, t.CheckWritten(ctx, last)
}
