package sqltest

import (
	"strings"
	"testing"

	"github.com/tartandb/tartan/query/bind"
)

func TestEveryFunctionIsGenerated(t *testing.T) {
	var all strings.Builder
	g := New(1)
	for range 100 {
		for _, q := range g.EveryForm() {
			all.WriteString(strings.ToLower(q.SQL) + "\n")
		}
	}
	words := map[string]bool{}
	for _, word := range strings.FieldsFunc(all.String(), func(r rune) bool { return strings.ContainsRune(" \n),", r) }) {
		for part := range strings.SplitAfterSeq(word, "(") {
			words[part] = true
		}
	}
	for _, name := range bind.Functions() {
		if called := name[0] >= 'a' && name[0] <= 'z' && !strings.Contains(name, "current_") && name != "localtimestamp"; called {
			name += "("
		}
		if !words[name] {
			t.Errorf("no query has %s; add it to the forms", name)
		}
	}
}
