package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tartandb/tartan/internal/proctest"
)

// firstTableCommands returns the lines of the README's shell example under "A first table".
func firstTableCommands(t *testing.T) []string {
	readme, err := os.ReadFile("../README.md")
	if err != nil {
		t.Fatal(err)
	}
	example := regexp.MustCompile("(?s)\n## A first table\n.*?```sh\n(.*?)\n```").FindSubmatch(readme)
	if example == nil {
		t.Fatal(`the README has no shell example under "A first table"`)
	}
	return strings.Split(string(example[1]), "\n")
}

// The example runs as one script, as if pasted, so its second line races the server's start.
func TestTheReadmesFirstTable(t *testing.T) {
	for _, program := range []string{"sh", "curl"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	commands := firstTableCommands(t)
	if commands[0] != "tartan serve &" {
		t.Fatalf("the example starts with %q, and not with a server", commands[0])
	}
	server := proctest.New(t)
	script := strings.ReplaceAll(strings.Join(commands[1:], "\n"), "127.0.0.1:8480", server.HTTP)
	shell := exec.CommandContext(t.Context(), "sh", "-exc", script)
	shell.Dir = t.TempDir()
	shell.Env = append(proctest.Command(t).Env, "TARTAN_SERVER="+server.GRPC, "no_proxy=*",
		"PATH="+filepath.Dir(proctest.Binary(t))+string(filepath.ListSeparator)+os.Getenv("PATH"))
	var trace strings.Builder
	shell.Stderr = &trace

	server.Launch()
	printed, err := shell.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &trace)
	}
	for _, want := range []string{`orders:2027-01-02 +book`, `alice +Alice\n *bob +Bob`} {
		if !regexp.MustCompile(want).Match(printed) {
			t.Errorf("want %q in the output:\n%s", want, printed)
		}
	}
	const want = `{"key":"alice","cells":{"info":{"name":"Alice"},"orders":{"2027-01-02":"book"}}}
{"key":"bob","cells":{"info":{"name":"Bob"}}}
`
	if got := server.Run("scan", "people", "--format", "json"); got != want {
		t.Errorf("the imported table holds\n%swant\n%s", got, want)
	}
}
