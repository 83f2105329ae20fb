package sqlclients

import (
	"database/sql"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/tartandb/tartan/internal/proctest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, want string, got ...any) {
	t.Helper()
	if text := fmt.Sprintln(got...); text != want+"\n" {
		t.Errorf("got %s, want %s", text, want)
	}
}

const (
	late       = "SELECT count(*), sum(distance), min(time_hour) FROM flights WHERE carrier = $1 AND dep_delay > $2 AND time_hour >= $3"
	lateAnswer = "28 50914 2013-01-03 17:00:00 +0000 UTC"
)

var since = time.Date(2013, 1, 3, 0, 0, 0, 0, time.UTC)

func TestGoDrivers(t *testing.T) {
	url := "postgres://ada@" + startDemo(t) + "/tartan"
	var count, miles int
	var first time.Time

	for _, mode := range []string{"cache_statement", "cache_describe", "describe_exec", "exec", "simple_protocol"} {
		t.Run("pgx "+mode, func(t *testing.T) {
			db, err := pgx.Connect(t.Context(), url+"?default_query_exec_mode="+mode)
			must(t, err)
			defer db.Close(t.Context())
			texts := func(sql string, args ...any) []string {
				rows, _ := db.Query(t.Context(), sql, args...)
				all, err := pgx.CollectRows(rows, pgx.RowTo[string])
				must(t, err)
				return all
			}
			expect(t, "[flights planes]", texts("SELECT table_name FROM information_schema.tables WHERE table_schema = $1", "public"))
			expect(t, "[dep_delay bigint dest text]", texts("SELECT column_name || ' ' || data_type FROM information_schema.columns "+
				"WHERE table_name = $1 AND column_name = ANY($2) ORDER BY 1", "flights", []string{"dest", "dep_delay"}))

			batch := &pgx.Batch{}
			for _, key := range texts("SELECT _key FROM flights WHERE tailnum = $1 LIMIT $2", "N14228", 1) {
				for range 2 {
					batch.Queue("SELECT * FROM flights WHERE _key = $1", key).Query(func(rows pgx.Rows) error {
						row, err := pgx.CollectExactlyOneRow(rows, pgx.RowToMap)
						expect(t, "20 true true", len(row), row["dest"] == "IAH", row["flight"] == int64(1545))
						return err
					})
				}
			}
			batch.Queue(late, "UA", 60, since).QueryRow(func(row pgx.Row) error { return row.Scan(&count, &miles, &first) })
			count = 0
			must(t, db.SendBatch(t.Context(), batch).Close())
			expect(t, "3 "+lateAnswer, batch.Len(), count, miles, first.UTC())
		})
	}

	t.Run("database/sql", func(t *testing.T) {
		db, err := sql.Open("pgx", url)
		must(t, err)
		defer db.Close()
		tx, err := db.BeginTx(t.Context(), &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelReadCommitted})
		must(t, err)
		var tables string
		must(t, tx.QueryRow("SELECT string_agg(tablename, ' ') FROM pg_tables").Scan(&tables))
		must(t, tx.QueryRow(late, "UA", 60, since).Scan(&count, &miles, &first))
		expect(t, "flights planes "+lateAnswer, tables, count, miles, first.UTC())
		rows, err := tx.Query("SELECT dest, dep_delay, time_hour FROM flights")
		must(t, err)
		defer rows.Close()
		types, err := rows.ColumnTypes()
		must(t, err)
		for count = 0; rows.Next(); count++ {
			must(t, rows.Scan(new(string), new(sql.NullInt64), new(time.Time)))
		}
		must(t, rows.Err())
		expect(t, "TEXT INT8 TIMESTAMPTZ 6099", types[0].DatabaseTypeName(), types[1].DatabaseTypeName(), types[2].DatabaseTypeName(), count)
		must(t, tx.Commit())
	})
}

func TestAnyNodeAnswers(t *testing.T) {
	addresses := []string{proctest.FreeAddr(t), proctest.FreeAddr(t)}
	first := proctest.StartMember(t, nil, "--postgres", addresses[0], "--election-timeout", "300ms")
	first.Run("table", "create", "t", "--family", "f")
	first.Run("put", "t", "a", "f:n=1")
	first.Run("put", "t", "z", "f:n=2")
	first.Run("table", "split", "t", "m")
	proctest.StartMember(t, first, "--postgres", addresses[1], "--election-timeout", "300ms")
	for _, address := range addresses {
		db, err := pgx.Connect(t.Context(), "postgres://ada@"+address+"/tartan")
		must(t, err)
		var a, z, sum, columns int
		const byKey = "SELECT n FROM t WHERE _key = $1"
		must(t, db.QueryRow(t.Context(), byKey, "a").Scan(&a))
		must(t, db.QueryRow(t.Context(), byKey, "z").Scan(&z))
		must(t, db.QueryRow(t.Context(), "SELECT sum(n), (SELECT count(*) FROM information_schema.columns WHERE table_name = 't') FROM t").Scan(&sum, &columns))
		expect(t, "1 2 3 2 no rows in result set", a, z, sum, columns, db.QueryRow(t.Context(), byKey, "none").Scan(&a))
		must(t, db.Close(t.Context()))
	}
}
