// Package memory chooses a default for the memory setting that fits the container or the machine.
package memory

import (
	"math"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// MinBytes leaves the engine room beside what the Go runtime and the Raft log need.
	MinBytes = 64 << 20
	// usualBytes is the default wherever there is room for it.
	usualBytes = 1 << 30
)

// Available returns the most bytes that this process may use: its container's limit, or else what the machine has.
func Available() int64 {
	available := uint64(math.MaxInt64)
	for _, limit := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if bytes, err := limit(); err == nil { // an error means that there is no such limit, or none that can be read
			available = min(available, bytes)
		}
	}
	return int64(available)
}

// ForServer leaves a quarter of what is available, since the setting is a target that a server can pass.
func ForServer() int64 { return within(Available() / 4 * 3) }

// ForEmbedded is for a database inside another program. It is at most a quarter of what is available, since the garbage
// collector there lets the heap grow to twice what is in use, and the program needs its own share.
func ForEmbedded() int64 { return within(Available() / 4) }

func within(share int64) int64 { return max(min(share, usualBytes), MinBytes) }
