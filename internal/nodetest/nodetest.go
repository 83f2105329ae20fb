// Package nodetest starts real nodes for tests.
package nodetest

import (
	"testing"

	"github.com/tartandb/tartan/node"
)

// Open starts a node in a temporary directory, and closes it when the test ends.
func Open(t testing.TB) *node.Node {
	t.Helper()
	return OpenWith(t, node.Options{})
}

// OpenWith is Open with other options.
func OpenWith(t testing.TB, options node.Options) *node.Node {
	t.Helper()
	if options.Dir == "" {
		options.Dir = t.TempDir()
	}
	n, err := node.Open(options)
	if err != nil {
		t.Fatalf("open a node: %v", err)
	}
	t.Cleanup(func() {
		if err := n.Close(); err != nil {
			t.Errorf("close a node: %v", err)
		}
	})
	return n
}
