package integration

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

var (
	fencedCode   = regexp.MustCompile("(?ms)^```.*?^```")
	inlineCode   = regexp.MustCompile("`[^`]*`")
	relativeLink = regexp.MustCompile(`\]\(([^):]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)
)

// hasAnchor reports whether a Markdown page has a heading that GitHub gives this anchor.
func hasAnchor(page []byte, anchor string) bool {
	for _, title := range heading.FindAllStringSubmatch(fencedCode.ReplaceAllString(string(page), ""), -1) {
		if strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestRelativeLinksInTheDocsResolve(t *testing.T) {
	tree, links := os.DirFS(".."), 0
	checkPage := func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".md" {
			return err
		}
		page, err := fs.ReadFile(tree, name)
		prose := inlineCode.ReplaceAllString(fencedCode.ReplaceAllString(string(page), ""), "")
		for _, link := range relativeLink.FindAllStringSubmatch(prose, -1) {
			links++
			file, anchor, _ := strings.Cut(link[1], "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			if _, err := fs.Stat(tree, target); err != nil {
				t.Errorf("%s links to %s: %v", name, link[1], err)
			} else if linked, err := fs.ReadFile(tree, target); anchor != "" && (err != nil || !hasAnchor(linked, anchor)) {
				t.Errorf("%s links to %s, which has no such heading", name, link[1])
			}
		}
		return err
	}
	for _, root := range []string{"README.md", "docs"} {
		if err := fs.WalkDir(tree, root, checkPage); err != nil {
			t.Fatal(err)
		}
	}
	if links == 0 {
		t.Error("found no links")
	}
}
