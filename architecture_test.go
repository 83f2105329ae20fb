package tartan_test

import (
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// documentedRanks reads the table of packages in the architecture page, and numbers its folders from the top.
func documentedRanks(t *testing.T) map[string]int {
	page, err := os.ReadFile("docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	ranks := map[string]int{}
	for rank, row := range regexp.MustCompile("(?m)^\\| `[^|]*\\|").FindAllString(string(page), -1) {
		for _, folder := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(row, -1) {
			ranks[folder[1]] = rank
		}
	}
	return ranks
}

func TestImportsPointDownTheDocumentedOrder(t *testing.T) {
	const module = "github.com/tartandb/tartan"
	ranks := documentedRanks(t)
	top := func(dir string) string { return strings.Split(filepath.ToSlash(filepath.Clean("./"+dir)), "/")[0] }
	err := filepath.WalkDir(".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if dir == "bench" || dir == "tools" || dir == ".git" || entry.Name() == "testdata" {
			return fs.SkipDir
		}
		pkg, _ := build.ImportDir(dir, 0) // a folder with no Go files has no imports
		if _, listed := ranks[top(dir)]; !listed && len(pkg.GoFiles) > 0 {
			t.Errorf("docs/architecture.md does not list %s", top(dir))
		}
		for _, path := range pkg.Imports {
			if imported, ours := strings.CutPrefix(path, module); ours && top(imported) != top(dir) && ranks[top(imported)] <= ranks[top(dir)] {
				t.Errorf("%s imports %s, which is not below it", dir, path)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
