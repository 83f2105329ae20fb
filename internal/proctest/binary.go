// Package proctest runs the real tartan binary for tests: commands, servers and clusters, all on loopback.
package proctest

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Binary returns the path of the binary, which is built once for a test run. PROCTEST_BINARY names one to use instead,
// such as one built with -race.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

var build = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("PROCTEST_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	output, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/tartandb/tartan").Output()
	if err != nil {
		return "", fmt.Errorf("finding the module: %w", err)
	}
	root := strings.TrimSpace(string(output))
	if err := touchSources(root); err != nil {
		return "", err
	}
	// The path is fixed so that go build has nothing to link when nothing has changed.
	dir := filepath.Join(root, "dist", "test") + string(filepath.Separator)
	command := exec.Command("go", "build", "-buildvcs=false", "-o", dir, "./cmd/tartan")
	command.Dir = root
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building tartan: %w\n%s", err, output)
	}
	return exec.LookPath(filepath.Join(dir, "tartan"))
})

// touchSources looks at every source file, which is how go test learns that a cached result depends on them.
func touchSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != root && (entry.Name() == "dist" || strings.HasPrefix(entry.Name(), ".")):
			return filepath.SkipDir
		case strings.HasSuffix(path, ".go"):
			_, err = os.Stat(path)
		}
		return err
	})
}

// Command returns the binary with these arguments, and with none of the caller's TARTAN_* settings.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	command := exec.Command(Binary(t), args...)
	command.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "TARTAN_") })
	dieWithParent(command)
	return command
}

// Run runs the binary to its end and returns its standard output. It fails the test unless the command succeeds.
func Run(t testing.TB, args ...string) string {
	t.Helper()
	command := Command(t, args...)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("tartan %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return string(output)
}
