package durability

import (
	"context"
	"strconv"

	"github.com/tartandb/tartan/model"
)

// consumer is what the stream of the table's changes has delivered. That is a promise too: a change that was delivered must not be
// lost with the power, and its cursor must lead on to just those that follow.
type consumer struct {
	cursor string
	writes [rows + loadedRows]int
}

var rowOfKey = func() map[string]int {
	numbers := map[string]int{}
	for row := range rows + loadedRows {
		numbers[workloadKey(row)] = row
	}
	return numbers
}()

// consume goes on from the promised cursor, until a time if that is not 0.
func (w *workload) consume(ctx context.Context, store model.Store, until int64) error {
	c := w.promisesSoFar().consumer
	watch := model.Watch{Cursor: c.cursor, Until: until}
	if c.cursor == "" {
		watch.Since = 1
	}
	return store.Watch(ctx, "t", watch, func(changes []model.Change) error {
		for _, change := range changes {
			if c.cursor = change.Cursor; change.Kind != model.ChangeRow {
				continue
			}
			row := rowOfKey[change.Key]
			for _, m := range change.Mutations {
				if m.Qualifier == "count" {
					n, _ := strconv.Atoi(m.Value)
					if n > c.writes[row]+1 {
						return wrong("the stream of row %d went from write %d to %d", row, c.writes[row], n)
					}
					c.writes[row] = n // it goes back only if a cursor of many regions repeats some
				}
			}
		}
		w.note(func(p *promises) { p.consumer = c })
		return nil
	})
}

// checkConsumer brings the consumer up to date with a recovered node, whose rows have had so many writes.
func (w *workload) checkConsumer(ctx context.Context, store model.Store, writes [rows + loadedRows]int) error {
	err := w.consume(ctx, store, model.ServerTime)
	if got := w.promisesSoFar().consumer.writes; err == nil && got != writes {
		return wrong("the consumer has the writes %v, and the table %v", got, writes)
	}
	return err
}
