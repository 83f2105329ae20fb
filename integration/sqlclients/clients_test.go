// Package sqlclients runs other people's PostgreSQL clients against the real binary, on the demo's flights.
//
// The answers were computed from the demo's CSV file. The programs in testdata need the folder that .ci/install-sql-clients
// fills, named by SQL_CLIENTS, and are skipped without it.
package sqlclients

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tartandb/tartan/internal/proctest"
)

// startDemo returns the address of the port, once the flights are loaded.
func startDemo(t *testing.T) string {
	address := proctest.FreeAddr(t)
	server := proctest.Start(t, "--demo", "--postgres", address)
	proctest.Eventually(t, func() error {
		if !strings.Contains(server.Log(), "psql postgres://"+address+"/tartan") {
			return errors.New("the demo has not printed its psql line")
		}
		return nil
	})
	return address
}

func TestClients(t *testing.T) {
	clients := os.Getenv("SQL_CLIENTS")
	if clients == "" {
		t.Skip("SQL_CLIENTS does not name the folder of .ci/install-sql-clients")
	}
	address := startDemo(t)
	host, port, _ := net.SplitHostPort(address)
	run := func(t *testing.T, program string, args ...string) string {
		command := exec.CommandContext(t.Context(), program, args...)
		command.Env = append(os.Environ(), "PGHOST="+host, "PGPORT="+port, "PGDATABASE=tartan", "PGUSER=ada", "LC_ALL=C.UTF-8",
			"TZ=America/New_York", "NODE_PATH="+filepath.Join(clients, "node_modules"))
		out, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return string(out)
	}

	t.Run("psql", func(t *testing.T) {
		want, err := os.ReadFile("testdata/psql.out")
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(want), run(t, "psql", "--no-psqlrc", "--echo-all", "--file=testdata/psql.sql")); diff != "" {
			t.Errorf("(-want +got)\n%s", diff)
		}
	})
	t.Run("python", func(t *testing.T) { run(t, filepath.Join(clients, "python/bin/python"), "testdata/python.py") })
	t.Run("node", func(t *testing.T) { run(t, "node", "testdata/node.js") })
	t.Run("jdbc", func(t *testing.T) {
		run(t, "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", filepath.Join(clients, "jdbc/usr/share/java/postgresql.jar"), "testdata/Jdbc.java", "jdbc:postgresql://"+address+"/tartan")
	})
}
