package client_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const outsideProgram = `package main

import (
	"context"

	"github.com/tartandb/tartan/client"
)

func main() {
	db, _ := client.Dial(context.Background(), client.DefaultAddr)
	db.Table("t").Apply(context.Background(), "k", client.Set("f", "q", "v"))
}
`

func TestAnotherModuleBuildsWithoutTheStorageEngine(t *testing.T) {
	t.Parallel()
	root, dir := must(filepath.Abs("..")), t.TempDir()
	// The program's module requires the versions that this one does, so the build needs no network.
	for name, content := range map[string][]byte{
		"main.go": []byte(outsideProgram),
		"go.mod":  must(os.ReadFile(filepath.Join(root, "go.mod"))),
		"go.sum":  must(os.ReadFile(filepath.Join(root, "go.sum"))),
	} {
		check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	run := func(args ...string) string {
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Dir, command.Env = dir, append(os.Environ(), "GOWORK=off", "GOPROXY=off")
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, output)
		}
		return string(output)
	}
	const tartan = "github.com/tartandb/tartan"
	run("mod", "edit", "-module=example.com/outside", "-require="+tartan+"@v0.0.0", "-replace="+tartan+"="+root)
	run("build", "-o", os.DevNull, ".")
	compiled := run("list", "-deps", ".")
	if !strings.Contains(compiled, tartan+"/client\n") {
		t.Fatalf("the program's packages are:\n%s", compiled)
	}
	for _, heavy := range []string{"pebble", "raft", "memberlist", tartan + "/node", tartan + "/sstable"} {
		if strings.Contains(compiled, heavy) {
			t.Errorf("importing the client compiles %s", heavy)
		}
	}
}
