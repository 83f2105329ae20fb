package tartan_test

import (
	"go/build"
	"io/fs"
	"os"
	"path"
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

// nearestListed returns the deepest listed folder that holds dir, or false if there is none.
func nearestListed(ranks map[string]int, dir string) (string, bool) {
	for folder := path.Clean("./" + dir); ; folder = path.Dir(folder) {
		if _, listed := ranks[folder]; listed {
			return folder, true
		}
		if !strings.Contains(folder, "/") {
			return folder, false
		}
	}
}

func TestImportsPointDownTheDocumentedOrder(t *testing.T) {
	const module = "github.com/tartandb/tartan"
	ranks := documentedRanks(t)
	err := filepath.WalkDir(".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if dir == "bench" || dir == "tools" || dir == ".git" || entry.Name() == "testdata" {
			return fs.SkipDir
		}
		pkg, _ := build.ImportDir(dir, 0) // a folder with no Go files has no imports
		from, listed := nearestListed(ranks, filepath.ToSlash(dir))
		if !listed && len(pkg.GoFiles) > 0 {
			t.Errorf("docs/architecture.md does not list %s", dir)
		}
		for _, imported := range pkg.Imports {
			inside, ours := strings.CutPrefix(imported, module)
			if to, _ := nearestListed(ranks, inside); ours && to != from && ranks[to] <= ranks[from] {
				t.Errorf("%s imports %s, which is not below it", dir, imported)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
