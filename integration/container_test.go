package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/tartandb/tartan/internal/memory"
	"github.com/tartandb/tartan/internal/proctest"
)

// inContainer returns what a command prints when it is shown a control group with a limit of 400 MiB. The group is only
// files, which take the place of /proc in a mount namespace of the command's own.
func inContainer(t *testing.T, command ...string) []byte {
	if err := exec.Command("unshare", "-rm", "mount", "--bind", t.TempDir(), "/proc").Run(); err != nil {
		t.Skipf("no mount namespace can be made here: %v", err)
	}
	dir := t.TempDir()
	for name, content := range map[string]string{
		"self/cgroup":      "0::/\n",
		"self/mountinfo":   "1 0 0:1 / /proc/group rw - cgroup2 cgroup2 rw\n",
		"group/memory.max": fmt.Sprintln(400 << 20),
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	printed, err := exec.Command("unshare", append([]string{"-rm", "sh", "-c", `mount --bind "$0" /proc && exec "$@"`, dir}, command...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	return printed
}

func TestTheDefaultMemoryFitsAContainer(t *testing.T) {
	help := inContainer(t, proctest.Binary(t), "serve", "--help")
	if line := regexp.MustCompile(`--memory .*\(default (.*)\)`).FindSubmatch(help); line == nil || string(line[1]) != "300 MiB" {
		t.Errorf("the default is %q", line)
	}
}

func TestTheDefaultMemoryOfAnEmbeddedDatabaseFitsAContainer(t *testing.T) {
	if os.Getenv("TARTAN_TEST_CONTAINED") == "" {
		inContainer(t, "env", "TARTAN_TEST_CONTAINED=1", os.Args[0], "-test.run=^"+t.Name()+"$")
	} else if got := memory.ForEmbedded(); got != 100<<20 {
		t.Errorf("the default is %d", got)
	}
}
