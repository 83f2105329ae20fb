//go:build unix

package sqltest

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tartandb/tartan/internal/pgserver"
	"github.com/tartandb/tartan/internal/proctest"
	"github.com/tartandb/tartan/model"
)

// Postgres is a connection to a PostgreSQL server of the test's own.
type Postgres struct{ conn *pgconn.PgConn }

// StartPostgres starts Debian's PostgreSQL on a Unix socket, and stops it when the test ends. If it is not installed the
// test is skipped, or fails if SQLTEST_NEED_POSTGRES is set.
func StartPostgres(t *testing.T) *Postgres {
	server, err := pgserver.Start(t.Context(), "-p", "5432", "--listen_addresses=", "--fsync=off", "--jit=off", "--timezone=UTC", "--statement_timeout=60s")
	if errors.Is(err, pgserver.ErrNotInstalled) && os.Getenv("SQLTEST_NEED_POSTGRES") == "" {
		t.Skip(err)
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(err)
	t.Cleanup(func() { check(server.Stop()) })
	p := &Postgres{}
	proctest.Eventually(t, func() (err error) {
		p.conn, err = pgconn.Connect(t.Context(), "port=5432 user=test dbname=postgres host="+server.Dir)
		return err
	})
	t.Cleanup(func() { check(p.conn.Close(context.Background())) })
	p.exec(t, missingAggregates)
	for _, d := range differences {
		p.exec(t, d.setup)
	}
	return p
}

// Conn returns the connection.
func (p *Postgres) Conn() *pgconn.PgConn { return p.conn }

func (p *Postgres) exec(t *testing.T, sql string) {
	t.Helper()
	if _, err := p.conn.Exec(t.Context(), sql).ReadAll(); err != nil {
		t.Fatalf("%.200s: %v", sql, err)
	}
}

// Load replaces a table. PostgreSQL reads each value from the spelling that Tartan stores.
func (p *Postgres) Load(t *testing.T, table *Table) {
	columns := "_key text PRIMARY KEY"
	for _, f := range fields {
		if columns += ", " + f.name + " " + postgresTypes[f.kind]; f.hasSpelling() {
			columns += ", " + f.name + "_spelling text"
		}
	}
	p.exec(t, fmt.Sprintf("DROP TABLE IF EXISTS %s, %[1]s_cells; CREATE TABLE %[1]s (%s); CREATE TABLE %[1]s_cells (_key text, _column text, _value text)",
		table.Schema.Name, columns))
	var sql strings.Builder
	for key, row := range table.rows {
		values := []string{quote(key)}
		for c, f := range fields {
			v, present := row[c]
			if f.kind == bytes {
				v = `\x` + hex.EncodeToString([]byte(v))
			}
			if v = quote(v); !present {
				v = "NULL"
			} else if f.family == cellsFamily {
				fmt.Fprintf(&sql, "INSERT INTO %s_cells VALUES ('%s', '%s', %s);", table.Schema.Name, key, f.name, v)
			}
			if values = append(values, v); f.hasSpelling() {
				values = append(values, v)
			}
		}
		fmt.Fprintf(&sql, "INSERT INTO %s VALUES (%s);", table.Schema.Name, strings.Join(values, ", "))
	}
	p.exec(t, sql.String()+"ANALYZE "+table.Schema.Name+", "+table.Schema.Name+"_cells")
}

// Ask runs a query's PostgreSQL text.
func (p *Postgres) Ask(ctx context.Context, q Query) Answer {
	result := p.conn.ExecParams(ctx, q.Postgres, nil, nil, nil, nil).Read()
	a := Answer{Err: result.Err}
	for _, row := range result.Rows {
		values := make([]model.Value, len(row))
		for i, field := range row {
			if field == nil {
				continue
			}
			if q.kinds[i] == bytes {
				field, _ = hex.AppendDecode(nil, field[len(`\x`):])
			}
			values[i] = model.Value{Kind: model.KindText, Text: string(field)}
		}
		a.Rows = append(a.Rows, values)
	}
	return a
}
