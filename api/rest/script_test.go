package rest

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestScripts plays the conversations in testdata. A request is a method, a target and perhaps a body, in which "\n" after
// a brace breaks the line. The next line is the status and the whole reply, in which "…" stands for anything. Every reply
// must also fit the OpenAPI document.
func TestScripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			script, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			f := start(t)
			lines := strings.Split(string(script), "\n")
			for i := 0; i < len(lines); i++ {
				if lines[i] != "" && lines[i][0] != '#' {
					f.play(fmt.Sprintf("%s:%d", path, i+1), lines[i], lines[i+1])
					i++
				}
			}
		})
	}
}

func (f *fixture) play(place, request, want string) {
	method, rest, _ := strings.Cut(request, " ")
	target, body, _ := strings.Cut(rest, " ")
	body = strings.ReplaceAll(body, `}\n`, "}\n")
	got := f.send(method+" "+target, strings.NewReader(body), "Content-Type", "application/x-www-form-urlencoded")
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + "$"
	if text := strings.TrimSpace(fmt.Sprint(got.status, " ", got.body)); !regexp.MustCompile(pattern).MatchString(text) {
		f.Errorf("%s: %s\n got %s\nwant %s", place, request, text, want)
	}
	if err := conforms(method, target, got); err != nil {
		f.Errorf("%s: the reply does not fit the OpenAPI document: %v", place, err)
	}
}
