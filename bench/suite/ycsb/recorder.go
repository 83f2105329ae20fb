package ycsb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/magiconair/properties"
	_ "github.com/pingcap/go-ycsb/pkg/workload" // registers the core workload
	"github.com/pingcap/go-ycsb/pkg/ycsb"

	"github.com/tartandb/tartan/bench/workload"
)

func newGenerator(records int, settings string) (ycsb.Workload, error) {
	// The zipfian range includes insertcount itself, which must be a record that exists. Only the generator's keys are
	// used, so its values are short.
	loaded, err := properties.LoadString(fmt.Sprintf(`recordcount=%d
		insertcount=%d
		requestdistribution=zipfian
		fieldlength=1
		readproportion=0
		updateproportion=0
		%s`, records, records-1, strings.ReplaceAll(settings, " ", "\n")))
	if err != nil {
		return nil, err
	}
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = nil // Create prints a line, which would land among the figures
	return ycsb.GetWorkloadCreator("core").Create(loaded)
}

// recordLoad returns the script that inserts the records, in batches of 1,000.
func recordLoad(ctx context.Context, records int) (workload.Script, error) {
	generator, err := newGenerator(records, "")
	if err != nil {
		return nil, err
	}
	script, thread, db := make(workload.Script, 1), generator.InitThread(ctx, 0, 1), &recorder{inserted: map[string]bool{}}
	for left := records - 1; left >= 0 && err == nil; left-- {
		if err = generator.DoInsert(thread, db); left%1000 != 0 {
			db.step.Action = workload.Add
		}
		script.Append(0, db.step)
	}
	return script, err
}

// recordMix returns a script of so many transactions. Callers run at their own pace, so each has its own generator and
// its own keys for new records, and reads none that another inserts.
func recordMix(ctx context.Context, records, transactions int, settings string) (workload.Script, error) {
	script := make(workload.Script, workload.Callers)
	for caller := range script {
		generator, err := newGenerator(records, settings)
		if err != nil {
			return nil, err
		}
		thread, db := generator.InitThread(ctx, caller, len(script)), &recorder{suffix: fmt.Sprint("-", caller), inserted: map[string]bool{}}
		for range max(1, transactions/len(script)) {
			db.step.Action = 0
			if err := generator.DoTransaction(thread, db); err != nil {
				return nil, err
			}
			script.Append(caller, db.step)
		}
	}
	return script, nil
}

// recorder is a ycsb.DB that notes each transaction as a step.
type recorder struct {
	suffix   string
	inserted map[string]bool
	step     workload.Step
	steps    int
}

func (r *recorder) note(action workload.Action, key string) {
	if r.inserted[key] {
		key += r.suffix
	}
	r.steps++
	r.step = workload.Step{Action: action, N: r.steps, Key: key}
}

func (r *recorder) Read(_ context.Context, _, key string, _ []string) (map[string][]byte, error) {
	r.note(workload.Get, key)
	return nil, nil
}

func (r *recorder) Scan(_ context.Context, _, start string, count int, _ []string) ([]map[string][]byte, error) {
	r.note(workload.Scan, start)
	r.step.N = count
	return nil, nil
}

func (r *recorder) Insert(_ context.Context, _, key string, _ map[string][]byte) error {
	r.inserted[key] = true
	r.note(workload.Put, key)
	return nil
}

func (r *recorder) Update(_ context.Context, _, key string, _ map[string][]byte) error {
	action := workload.Update
	if r.step.Action == workload.Get {
		action = workload.ReadUpdate
	}
	r.note(action, key)
	return nil
}

// No core workload deletes, and a recorder holds nothing to set up or release.

func (*recorder) Delete(context.Context, string, string) error             { return errors.ErrUnsupported }
func (*recorder) InitThread(ctx context.Context, _, _ int) context.Context { return ctx }
func (*recorder) CleanupThread(context.Context)                            {}
func (*recorder) Close() error                                             { return nil }
