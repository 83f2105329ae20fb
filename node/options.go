package node

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
)

// Options configure a Node. Each zero value but Dir stands for a default.
type Options struct {
	Dir          string
	MemoryBytes  int64         // shared by the block cache, the memtables, the log and queries
	ReserveBytes int64         // the free disk space below which writes are refused
	SplitBytes   int64         // the size at which a region splits
	MergeAfter   time.Duration // how long small neighbours are idle before they merge
	QueryTimeout time.Duration // of a query whose context has no deadline
	Logger       *slog.Logger
	// HugeReadBytes is as in lsm.Options. It is for a server, since a read from within a read would wait for seconds.
	HugeReadBytes int64

	// HTTPAddr and GRPCAddr are where clients reach this node, as told to the others.
	HTTPAddr, GRPCAddr string

	Gossip    string // the address to bind for all traffic between nodes; empty for a node on its own
	Advertise string // the same address as other nodes reach it, if that differs
	Zone      string // nodes that may fail together share one
	Join      []string
	// BootstrapExpect has the first nodes of a cluster form it together, once this many of those in Join have started.
	BootstrapExpect        int
	Secret                 []byte
	Replicas               int // this and DeadAfter only seed the settings of a new cluster
	DeadAfter              time.Duration
	ElectionTimeout        time.Duration
	SnapshotBytesPerSecond int64

	// The rest are for tests.
	FS         vfs.FS
	Now        func() time.Time
	Dial       peer.Dialer
	Tuning     lsm.Tuning
	Versions   version.Range // those of an older or newer binary
	TrustClock bool          // see region.Options
	StaleReads bool          // see region.Options

	salvage bool // see region.Options
}

func (o Options) withDefaults() (Options, error) {
	o.MemoryBytes = cmp.Or(o.MemoryBytes, 1<<30)
	o.SplitBytes = cmp.Or(o.SplitBytes, 512<<20)
	o.MergeAfter = cmp.Or(o.MergeAfter, 24*time.Hour)
	o.QueryTimeout = cmp.Or(o.QueryTimeout, 10*time.Minute)
	o.Replicas = cmp.Or(o.Replicas, model.DefaultReplicas)
	o.DeadAfter = cmp.Or(o.DeadAfter, model.DefaultDeadAfter)
	o.Versions = cmp.Or(o.Versions, version.Supported())
	o.ElectionTimeout = cmp.Or(o.ElectionTimeout, time.Second)
	o.SnapshotBytesPerSecond = cmp.Or(o.SnapshotBytesPerSecond, 128<<20)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if o.FS == nil {
		o.FS = privateFS{vfs.Default}
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Dial == nil {
		o.Dial = func(ctx context.Context, addr string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", addr)
		}
	}
	switch seeds := len(slices.Compact(slices.Sorted(slices.Values(o.Join)))); {
	case o.Dir == "":
		return o, model.ErrInvalid.Errorf("no data directory is given")
	case o.MemoryBytes < minMemoryBytes:
		return o, model.ErrInvalid.Errorf("memory of %d bytes is under the minimum of %d", o.MemoryBytes, minMemoryBytes)
	case o.BootstrapExpect != 0 && (o.BootstrapExpect > seeds || 2*o.BootstrapExpect <= seeds):
		return o, model.ErrInvalid.Errorf("--bootstrap-expect is %d and --join has %d addresses; list all the first nodes, this one too, and expect all or most of them",
			o.BootstrapExpect, seeds)
	case len(o.Join) > 0 && o.Gossip == "":
		return o, model.ErrInvalid.Errorf("joining a cluster needs a gossip address")
	}
	return o, o.flags().Validate()
}

func (o *Options) flags() model.ClusterSettings {
	return model.ClusterSettings{Replicas: o.Replicas, DeadAfter: o.DeadAfter}
}

const minMemoryBytes = 1 << 20

// The shares of the memory setting. The block cache (25%) and the memtables (40%) are one pool with queries and other long work,
// which may take up to 50%; see lsm's budget. The log's cache has 6%, and the rest is for requests and garbage.
func (o *Options) cacheBytes() int64    { return o.MemoryBytes / 4 }
func (o *Options) memtableBytes() int64 { return o.MemoryBytes * 2 / 5 }
func (o *Options) workBytes() int64     { return max(o.MemoryBytes/2, 16<<20) }
func (o *Options) logCacheBytes() int64 { return o.MemoryBytes / 16 }

// logSegmentBytes follows the memory, as the live part of the log does: most of that is what the memtables hold.
func (o *Options) logSegmentBytes() int64 { return min(o.MemoryBytes/16, 64<<20) }
