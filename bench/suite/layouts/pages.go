package layouts

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/workload"
	"github.com/tartandb/tartan/model"
)

// pages stores each HTML file under its path with compression=high.
func pages(ctx context.Context, run *harness.Run) error {
	size := figures.Figure{Work: "web pages on disk, compression=high", Unit: figures.Bytes, Peer: "the files", Target: 15}
	get := figures.Figure{Work: "get of a web page, not cached", Unit: figures.Seconds, Peer: "the limit", Theirs: 0.005, Target: 1}
	if run.Pages == "" || !run.Wants(size.Work, get.Work) {
		return nil
	}
	writes, err := readPages(run.Pages)
	if err != nil {
		return err
	}
	for _, write := range writes {
		size.Theirs += float64(len(write.Mutations[0].Value))
	}
	dir, diskBytes, err := store(ctx, run, model.Family{Compression: model.CompressionHigh}, func(table driver.Table) (err error) {
		for i := 0; i < len(writes) && err == nil; i++ {
			err = table.Write(ctx, writes[i:i+1])
		}
		return err
	})
	if err != nil {
		return err
	}
	size.Ours = diskBytes
	run.Record(size)

	// Opening the database again empties its cache. A read of a key that is not there opens the table's files.
	times := make([]float64, max(5, run.Scaled(41)))
	random := workload.Random(0)
	for i := range times {
		page := writes[random.IntN(len(writes))]
		err := driver.WithTartan(dir, memoryBytes, func(db driver.Tartan) (err error) {
			table := db.Table(workload.TableName)
			if err := workload.Expect(ctx, table, model.Read{Keys: []string{page.Key + "~"}}, driver.Tally{}); err != nil {
				return err
			}
			times[i], err = harness.Timed(ctx, func(ctx context.Context) error { return workload.ExpectWritten(ctx, table, page) })
			return err
		})
		if err != nil {
			return err
		}
	}
	get.Ours = harness.Median(times)
	run.Record(get)
	return nil
}

func readPages(dir string) (writes []model.Write, err error) {
	files := os.DirFS(dir)
	err = fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".html" {
			return err
		}
		page, err := fs.ReadFile(files, name)
		writes = append(writes, model.Write{Key: name, Mutations: []model.Mutation{model.Set(workload.Family, "html", string(page))}})
		return err
	})
	if err == nil && len(writes) == 0 {
		err = fmt.Errorf("%s holds no .html file", dir)
	}
	return writes, err
}
