package analytics

import "testing"

func TestWithOneAnswer(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT a, b FROM t": "SELECT a, b FROM t ORDER BY 1, 2",
		"SELECT * FROM t ORDER BY abs(c) DESC\nLIMIT 10 OFFSET 5": "SELECT a, b FROM t ORDER BY abs(c) DESC, 1, 2\nLIMIT 10 OFFSET 5",
		"SELECT a, b FROM (SELECT * FROM t ORDER BY c LIMIT 3)":   "SELECT a, b FROM (SELECT * FROM t ORDER BY c LIMIT 3) ORDER BY 1, 2",
	} {
		if got := withOneAnswer(sql, []string{"a", "b"}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
