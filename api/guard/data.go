package guard

import (
	"cmp"
	"context"
	"time"

	"github.com/tartandb/tartan/api/auth"
	"github.com/tartandb/tartan/api/metrics"
	"github.com/tartandb/tartan/model"
)

func (s *Store) Write(ctx context.Context, table string, writes []model.Write) (results []model.WriteResult, err error) {
	start, c := time.Now(), on("Write", table)
	err = s.runFrom(ctx, start, &c, func(ctx context.Context) (err error) {
		results, err = s.store.Write(ctx, table, writes)
		return err
	})
	failure, written := err, 0
	for i := range results {
		if failure = cmp.Or(failure, results[i].Err); results[i].Err == nil {
			written++
		}
	}
	s.measure(ctx, &c, metrics.Writing, written, time.Since(start), failure)
	return results, err
}

// Read records only the store's own failures. An adapter also ends a read with an error when it has all that it wants.
func (s *Store) Read(ctx context.Context, table string, read model.Read, yield func(model.Row) error) (stats model.ReadStats, err error) {
	start, c, r := time.Now(), on("Read", table), &reading{token: auth.TokenOf(ctx), yield: yield}
	failure := s.runFrom(ctx, start, &c, func(ctx context.Context) error {
		if stats, err = s.store.Read(ctx, table, read, r.pass); r.stopped {
			return nil
		}
		return err
	})
	s.measure(ctx, &c, metrics.Reading, r.rows, time.Since(start), failure)
	return stats, cmp.Or(failure, err)
}

// reading passes on the rows of one read while its token holds. That is cheaper for a get than a context that ends with the token.
type reading struct {
	token   *auth.Token
	yield   func(model.Row) error
	rows    int
	midRow  bool
	stopped bool // by yield
}

func (r *reading) pass(row model.Row) error {
	if err := r.token.Err(); err != nil {
		return err
	}
	if len(row.Cells) > 0 && !r.midRow {
		r.rows++
	}
	r.midRow = row.Partial
	err := r.yield(row)
	r.stopped = err != nil
	return err
}

// measure counts a read or a write for its table, and logs it if it was slow.
func (s *Store) measure(ctx context.Context, c *call, kind metrics.Kind, rows int, took time.Duration, err error) {
	table := c.tables[0]
	s.options.Metrics.Tables.Record(model.Owner(table), kind, rows, took, err != nil)
	if s.isSlow(took) {
		s.options.Metrics.Slow(ctx, s.options.API, c.method, took, err, "table", metrics.Clip(table), "rows", rows)
	}
}

func (s *Store) isSlow(took time.Duration) bool { return s.options.Slow > 0 && took >= s.options.Slow }

// Query leaves the tables to the engine, which alone knows what the text names. It finds the caller in the context.
func (s *Store) Query(ctx context.Context, query model.Query, yield func(model.QueryBatch) error) (stats model.QueryStats, err error) {
	start, c, token := time.Now(), call{method: "Query", long: true}, auth.TokenOf(ctx)
	query.Origin = model.Origin{Token: token.Name(), Address: auth.AddressOf(ctx), API: s.options.API}
	err = s.runFrom(ctx, start, &c, func(ctx context.Context) (err error) {
		stats, err = s.store.Query(ctx, query, func(batch model.QueryBatch) error { return cmp.Or(yield(batch), token.Err()) })
		return err
	})
	if took := time.Since(start); s.isSlow(took) {
		s.options.Metrics.Slow(ctx, s.options.API, c.method, took, err,
			"sql", metrics.Clip(query.SQL), "rows_scanned", stats.RowsScanned, "bytes_read", stats.BytesRead)
	}
	return stats, err
}
