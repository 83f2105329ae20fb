//go:build unix

package sqltest

import (
	"context"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tartandb/tartan/internal/proctest"
	"github.com/tartandb/tartan/model"
)

// Postgres is a connection to a PostgreSQL server of the test's own.
type Postgres struct{ conn *pgconn.PgConn }

// StartPostgres starts Debian's PostgreSQL on a Unix socket, and stops it when the test ends. If it is not installed the
// test is skipped, or fails if SQLTEST_NEED_POSTGRES is set.
func StartPostgres(t *testing.T) *Postgres {
	installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if installed == nil && os.Getenv("SQLTEST_NEED_POSTGRES") == "" {
		t.Skip("PostgreSQL is not installed")
	} else if installed == nil {
		t.Fatal("PostgreSQL is not installed")
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "postgres") // t.TempDir is too long for a socket, and closed to other users
	check(err)
	t.Cleanup(func() { check(os.RemoveAll(dir)) })
	owner, err := giveAway(dir)
	check(err)
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(filepath.Dir(installed[len(installed)-1]), name), append(args, "-D", filepath.Join(dir, "data"))...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
	if out, err := command("initdb", "--no-sync", "--auth=trust", "--username=test", "--locale=C.UTF-8").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	server := command("postgres", "-k", dir, "-p", "5432", "--listen_addresses=", "--fsync=off", "--jit=off", "--timezone=UTC", "--statement_timeout=60s")
	check(server.Start())
	t.Cleanup(func() {
		check(server.Process.Signal(syscall.SIGINT))
		check(server.Wait())
	})
	p := &Postgres{}
	proctest.Eventually(t, func() (err error) {
		p.conn, err = pgconn.Connect(t.Context(), "port=5432 user=test dbname=postgres host="+dir)
		return err
	})
	t.Cleanup(func() { check(p.conn.Close(context.Background())) })
	p.exec(t, missingAggregates)
	for _, d := range differences {
		p.exec(t, d.setup)
	}
	return p
}

// giveAway hands a directory to the user nobody if the test runs as root, which PostgreSQL refuses to.
func giveAway(dir string) (*syscall.Credential, error) {
	if os.Getuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, os.Chown(dir, uid, gid)
}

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
