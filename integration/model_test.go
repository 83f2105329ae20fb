package integration

import (
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"pgregory.net/rapid"

	"github.com/tartandb/tartan/internal/modeltest"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/node"
)

// Run it long with: go test ./integration -run TestANodeMatchesTheModel -rapid.checks=10000
func TestANodeMatchesTheModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fs := vfs.NewMem()
		modeltest.Check(t, func(now func() time.Time, tuning lsm.Tuning) (modeltest.Store, error) {
			return node.Open(node.Options{Dir: "/data", FS: fs, Now: now, TrustClock: true, Tuning: tuning})
		})
	})
}
