package placement

import (
	"os"
	"testing"
)

// TestMain seeds the property tests. For a long run, pass -rapid.seed=0 -rapid.checks=100000.
func TestMain(m *testing.M) {
	os.Args = append([]string{os.Args[0], "-rapid.seed=1"}, os.Args[1:]...)
	m.Run()
}
