package function

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func sameMatch(t interface{ Fatalf(string, ...any) }, source, text string) {
	p, err := newPattern(source)
	if err != nil {
		return
	}
	if got, want := p.first(text, new([mostBounds]int)), p.FindStringSubmatchIndex(text); !slices.Equal(got, want) {
		t.Fatalf("%q in %q is at %v, want %v", source, text, got, want)
	}
}

func TestBacktrackingFindsWhatRegexpDoes(t *testing.T) {
	var part func(t *rapid.T, depth int) string
	part = func(t *rapid.T, depth int) string {
		forms := []string{"a", "b", "ab", "/", ".", "[^/]", "[a-k]", `\w`, "^", "$", `\b`, "", "é", "(?i:K)", "(?s:.)", "(?m:$)"}
		if depth > 0 {
			forms = []string{"##", "##", "###", "(#)", "(#)", "(?:#|#)", "(?:#)*", "(?:#)+", "(?:#)?", "(?:#)*?", "(#)+?", "(?:#){1,3}"}
		}
		form := rapid.SampledFrom(forms).Draw(t, "form")
		for range strings.Count(form, "#") {
			form = strings.Replace(form, "#", part(t, rapid.IntRange(0, depth-1).Draw(t, "depth")), 1)
		}
		return form
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			source := part(t, 4)
			sameMatch(t, source, rapid.StringOfN(rapid.SampledFrom([]rune("aaabbk//K \n")), 0, 12, -1).Draw(t, "text"))
			sameMatch(t, source, rapid.StringOfN(rapid.SampledFrom([]rune("ab/é\u212a")), 0, 4, -1).Draw(t, "wide text"))
		}
	})
	sameMatch(t, "(a*)*(a|aa)+b", strings.Repeat("a", 2000)) // this would not end without the budget
}

func FuzzBacktracking(f *testing.F) {
	f.Add(`^https?://(?:www\.)?([^/]+)/.*$`, "http://www.example.com/a")
	f.Fuzz(func(t *testing.T, source, text string) { sameMatch(t, source, text) })
}
