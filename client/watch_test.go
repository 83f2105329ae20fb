package client_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/internal/nodetest"
)

func TestWatchStartsFromACopyAndGoesOnFromACursor(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx, table := t.Context(), newTable(t, db)
		fails(t, errOf(client.Collect(table.Watch(ctx, client.Range{}))), client.ErrFailedPrecondition)
		fill(t, table, 100, "1")
		check(t, table.SetHistory(ctx, time.Hour))
		equal(t, must(table.Schema(ctx)).History, time.Hour)

		var cursor string
		read := func() (lines []string) {
			for change, err := range table.Watch(ctx, client.Range{Start: key(29), End: key(31)}, client.WithCopy(), client.From(cursor), client.UntilNow()) {
				check(t, err)
				switch cursor = change.Cursor; change.Kind {
				case client.ChangeCopy, client.ChangeRow:
					lines = append(lines, change.Key+"="+change.Mutations[0].Value)
				case client.ChangeCopied:
					lines = append(lines, "copied")
				case client.ChangeDeleteRange:
					lines = append(lines, "deleted "+change.Keys.String())
				}
			}
			return lines
		}
		equal(t, read(), []string{"k00029=1", "k00030=1", "copied"})
		must(table.Increment(ctx, key(29), "f", "q", 5))
		must(table.Increment(ctx, key(28), "f", "q", 5))
		check(t, table.DeleteRange(ctx, client.Range{Start: key(0), End: key(30)}))
		equal(t, read(), []string{"k00029=6", `deleted ["k00029", "k00030")`})
		equal(t, read(), nil)
	})
}

func TestWatchResumesABrokenConnectionWithNoGapOrRepeat(t *testing.T) {
	n := nodetest.Open(t)
	server, local := serve(t, n), newTable(t, client.NewDB(n, nil))
	check(t, local.SetHistory(t.Context(), time.Hour))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	count := int64(0)
	for change, err := range dial(t, server.addr).Table("t").Watch(ctx, client.Range{}) {
		if check(t, err); change.Kind == client.ChangeRow {
			equal(t, change.Mutations[0].Value, fmt.Sprint(count))
		} else if count > 0 {
			continue
		}
		if count == 9 {
			break
		} else if count%3 == 0 {
			server.dropConnections()
		}
		count = must(local.Increment(ctx, "k", "f", "q", 1))
	}
}
