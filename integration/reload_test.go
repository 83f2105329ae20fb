//go:build unix

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/internal/proctest"
)

// Package server tests what a reload does. This shows that the signal brings one about, and does not end the process.
func TestSIGHUPReloadsTheTokens(t *testing.T) {
	t.Parallel()
	const first, second = "the-first-of-the-tokens", "the-second-of-the-tokens"
	file := filepath.Join(t.TempDir(), "tokens")
	write := func(line string) {
		if err := os.WriteFile(file, []byte(line), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("read " + first)
	server := proctest.Start(t, "--tokens-file", file)
	reload := func(line string) {
		write(line)
		if err := syscall.Kill(server.PID(), syscall.SIGHUP); err != nil {
			t.Fatal(err)
		}
	}
	try := func(token string) error {
		db, err := client.Dial(t.Context(), server.GRPC, client.WithToken(token))
		if err != nil {
			return err
		}
		defer db.Close()
		_, err = db.Store().ListTables(t.Context())
		return err
	}

	reload("raed " + second)
	proctest.Eventually(t, func() error {
		if log := server.Log(); !strings.Contains(log, "could not reload the tokens") {
			return fmt.Errorf("the log has %s", log)
		}
		return nil
	})
	if err := try(first); err != nil {
		t.Fatalf("after a bad file, the old token gets %v", err)
	}
	reload("read " + second)
	proctest.Eventually(t, func() error { return try(second) })
	if try(first) == nil {
		t.Error("the old token still works")
	}
}
