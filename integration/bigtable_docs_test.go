package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tartandb/tartan/internal/proctest"
)

const pythonLargeRow = `
import asyncio
from google.cloud.bigtable.data import BigtableDataClientAsync, SetCell

async def main():
    values = [bytes(range(251)) * 40_000, b"small", b"x" * 3_000_000]
    async with BigtableDataClientAsync(project="local") as client:
        async with client.get_table("local", "t") as table:
            await table.mutate_row(b"k", [SetCell("f", str(i), value) for i, value in enumerate(values)])
            row = await table.read_row(b"k", operation_timeout=60)
            assert [cell.value for cell in row] == values

asyncio.run(main())
`

func TestBigtablePythonDataClientReadsALargeRow(t *testing.T) {
	python := os.Getenv("TARTAN_TEST_PYTHON")
	if python == "" {
		t.Skip("TARTAN_TEST_PYTHON does not say where the client is")
	}
	server := proctest.Start(t)
	server.Run("table", "create", "t", "--family", "f")
	command := exec.CommandContext(t.Context(), python, "-c", pythonLargeRow)
	command.Env = append(os.Environ(), "BIGTABLE_EMULATOR_HOST="+server.GRPC)
	if printed, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
}

// TestBigtableDocsExamples runs the first program in each language on the page against a new server.
func TestBigtableDocsExamples(t *testing.T) {
	page, err := os.ReadFile("../docs/bigtable.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, example := range []struct {
		language, file, needs string
		command               []string
	}{
		{"go", "main.go", "", []string{"go", "run"}},
		{"python", "main.py", "TARTAN_TEST_PYTHON", []string{os.Getenv("TARTAN_TEST_PYTHON")}},
		{"js", "main.js", "TARTAN_TEST_NODE_MODULES", []string{"node"}},
	} {
		t.Run(example.language, func(t *testing.T) {
			if example.needs != "" && os.Getenv(example.needs) == "" {
				t.Skipf("%s does not say where the client is", example.needs)
			}
			_, program, _ := strings.Cut(string(page), "```"+example.language+"\n")
			program, _, _ = strings.Cut(program, "```")
			file := filepath.Join(t.TempDir(), example.file)
			if err := os.WriteFile(file, []byte(program), 0o600); err != nil {
				t.Fatal(err)
			}
			server := proctest.Start(t)
			command := exec.CommandContext(t.Context(), example.command[0], append(example.command[1:], file)...)
			command.Env = append(os.Environ(), "BIGTABLE_EMULATOR_HOST="+server.GRPC, "METADATA_SERVER_DETECTION=none",
				"NODE_PATH="+os.Getenv("TARTAN_TEST_NODE_MODULES"))
			var complaints strings.Builder
			command.Stderr = &complaints
			if printed, err := command.Output(); err != nil || strings.TrimSpace(string(printed)) != "Alice" {
				t.Fatalf("printed %q, %v\n%s", printed, err, &complaints)
			}
			if stored := server.Run("get", "users", "alice"); !strings.Contains(stored, "Alice") {
				t.Errorf("the CLI reads %q", stored)
			}
		})
	}
}
