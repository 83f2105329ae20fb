package simulation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/time/rate"

	"github.com/tartandb/tartan/cluster"
	"github.com/tartandb/tartan/cluster/membership"
	"github.com/tartandb/tartan/cluster/placement"
	"github.com/tartandb/tartan/gossip"
	files "github.com/tartandb/tartan/internal/disk"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
	"github.com/tartandb/tartan/region/raftlog"
)

// node is a machine, which outlives the servers that run on it.
type node struct {
	sim    *simulation
	id     region.NodeID
	files  *vfs.MemFS
	boots  uint64
	known  []gossip.Member // the nodes that its directory lists
	server *server         // nil while it is down

	leaving bool // its removal has been asked for
	gone    bool // it never starts again
}

// server is one start of a node. It is wired as package node wires a real one.
type server struct {
	*node
	process *process
	disk    *disk
	tasks   *task.Group

	store     *raftlog.Store
	engine    *lsm.Engine
	host      *region.Host
	roster    *gossip.Roster
	directory *gossip.Directory
	services  *cluster.Services

	changing     map[uint64]uint64 // by region: the index of a change of members that it has sent and not yet committed
	diskFull     bool              // above its reserve, so it stores entries but should lead no writes
	outbox       []region.Hint     // not yet announced
	hints, beats int               // that it has been sent
	closing      bool
	offline      bool // it has left the network
}

// addNode starts a node with an empty disk. The first founds the cluster, and the others join a node that is up.
func (s *simulation) addNode() {
	n := &node{sim: s, id: region.NodeID(len(s.nodes) + 1), files: vfs.NewCrashableMem()}
	if len(s.nodes) > 0 {
		seed := s.anyServer()
		if seed == nil {
			return
		}
		n.known = seed.roster.Members()
		seed.roster.Learn(n.member(1))
	}
	s.nodes = append(s.nodes, n)
	n.start()
}

func (n *node) member(boot uint64) gossip.Member {
	flags := model.ClusterSettings{Replicas: n.sim.config.Replicas, DeadAfter: deadAfter}
	return gossip.Member{ID: n.id, Boot: boot, Zone: n.zone(), Version: version.Newest, Flags: flags}
}

func (n *node) zone() string { return fmt.Sprint(int(n.id) % n.sim.config.Zones) }

func (n *node) String() string { return fmt.Sprintf("n%d", n.id) }

func (n *node) start() {
	if n.server != nil || n.gone {
		return
	}
	n.sim.tracef("%s starts", n)
	n.boots++
	v := &server{node: n, process: n.sim.loop.newProcess(), disk: &disk{files: n.files}, changing: map[uint64]uint64{}}
	v.tasks = task.NewGroup(task.WithScheduler(context.Background(), v.process))
	if err := v.open(); err != nil {
		n.sim.failf("%s cannot start: %w", n, err)
		return
	}
	n.server, v.process.afterStep = v, v.afterStep
	v.afterStep()
	v.host.Start()
	v.startChores()
}

func (v *server) open() (err error) {
	fs, logger := v.disk.fs(), slog.New(&logHandler{server: v})
	if err := errors.Join(files.MakeDir(fs, "log"), files.MakeDir(fs, "sstables")); err != nil {
		return err
	}
	v.store, err = raftlog.Open(raftlog.Options{
		FS: fs, Dir: "log", WitnessPath: "witness", SegmentBytes: 16 << 10, CacheBytes: 4 << 10, Logger: logger,
	})
	if err != nil {
		return err
	}
	// The engine's goroutines are real ones, so what they log would make traces differ.
	if v.engine, err = lsm.OpenEngine(lsm.Options{FS: fs, Dir: "sstables"}); err != nil {
		return err
	}
	v.directory = gossip.NewDirectory()
	v.roster = gossip.NewRoster(func(gossip.Member) {
		if v.online() {
			v.known = v.roster.Members()
		}
	})
	v.roster.Learn(append(v.known, v.member(v.boots))...)
	endpoint := endpoint{v}
	v.host, err = region.Open(region.Options{
		Node: v.id, Store: v.store, Engine: v.engine, Transport: endpoint, ElectionTimeout: electionTimeout,
		SnapshotRate: rate.NewLimiter(rate.Inf, 1<<20), Now: v.process.Now, Scheduler: v.process, Logger: logger,
		Announce: endpoint.announce, HasRoom: func(uint64) bool { return true },
		Halt: func(cause error) { v.sim.failf("%s halted: %w", v, cause) },
	})
	if err != nil {
		return err
	}
	members := membership.NewView(v.tasks.Context(), membership.Options{
		Self: v.id, Roster: v.roster, Peers: v.host.Peers(), Link: endpoint.link,
		Policy: placement.Policy(v.member(v.boots).Flags),
	})
	v.services = cluster.New(cluster.Options{
		Host: v.host, Members: members, Directory: v.directory, Admit: v.admit, ClusterID: func() string { return "simulated" },
		Disk: func() files.Space { return files.Space{} }, SplitBytes: 1 << 30, MergeAfter: v.sim.config.MergeAfter, ElectionTimeout: electionTimeout, Logger: logger,
	})
	if err := v.engine.RemoveUnreferenced(); err != nil || v.id != 1 || v.boots > 1 {
		return err
	}
	return v.services.Found()
}

func (v *server) admit(int) error {
	if v.diskFull {
		return model.ErrDiskFull
	}
	return nil
}

func (v *server) startChores() {
	endpoint{v}.start()
	v.services.StartUpkeep(v.tasks)
	v.services.StartMoves(v.tasks)
	v.services.Chore(v.tasks, "free the log's space", electionTimeout, func(ctx context.Context) error {
		defer v.disk.armed.Store(v.disk.armed.Swap(false))
		return v.store.Reclaim(ctx, false)
	})
	if tamper := v.sim.config.Tamper; tamper != nil {
		v.tasks.Every(10*time.Millisecond, func(context.Context) { tamper(v.host) })
	}
}

// afterStep waits for the flushes and compactions that a step began. They run on real goroutines, and this makes each a part
// of its step.
func (v *server) afterStep() {
	if busy := func() bool { return v.engine.Metrics().Backlog > 0 }; busy() {
		for began := time.Now(); busy(); runtime.Gosched() {
			if time.Since(began) > time.Minute {
				v.sim.failf("a flush or a compaction on %s does not end", v)
				return
			}
		}
	}
	if !v.disk.powered() && v.server == v {
		v.sim.stats["losses of power in a sync"]++
		v.crash()
	}
}

func (v *server) online() bool { return !v.offline && v.disk.powered() }

// crash cuts a node's power. Its server is then closed unheard, which frees its threads.
func (n *node) crash() {
	v := n.server
	if v == nil {
		return
	}
	n.sim.tracef("%s loses power", n)
	v.disk.losePower()
	n.server, n.files, v.process.pausedUntil = nil, v.disk.remains.Load(), 0
	v.stop()
}

// stop shuts a server down as a signal would.
func (v *server) stop() {
	if v.closing {
		return
	}
	v.closing = true
	v.process.Go(func() {
		v.tasks.Close()
		if v.online() {
			ctx, cancel := v.process.WithTimeout(context.WithoutCancel(v.tasks.Context()), electionTimeout)
			v.host.TransferLeads(ctx)
			cancel()
			endpoint{v}.disconnect()
		}
		v.offline = true
		if v.host.Close(); !v.disk.powered() {
			_ = v.store.Fail(errors.New("the power failed")) // which spares it tidying up
		}
		if err := errors.Join(v.engine.Close(), v.store.Close()); err != nil && v.disk.powered() {
			v.sim.failf("%s cannot close: %w", v, err)
		}
		if v.server == v && v.disk.powered() {
			v.sim.tracef("%s has stopped", v)
			v.server = nil
		}
	})
}

// logHandler traces a server's log. No disk is damaged in a run, so an error there is a failure.
type logHandler struct {
	server *server
	attrs  []slog.Attr
}

func (h *logHandler) Enabled(_ context.Context, level slog.Level) bool {
	return h.server.disk.powered() && (level >= slog.LevelWarn || h.server.sim.tracing())
}

func (h *logHandler) Handle(_ context.Context, record slog.Record) error {
	record.AddAttrs(h.attrs...)
	line := record.Message
	record.Attrs(func(attr slog.Attr) bool {
		if attr.Key != "file" { // the log's files have random names
			line += " " + attr.String()
		}
		return true
	})
	if record.Level >= slog.LevelError {
		h.server.sim.failf("%s logged an error: %s", h.server, line)
	} else if record.Level == slog.LevelWarn {
		h.server.sim.stats[fmt.Sprintf("warnings %.40q", record.Message)]++
	}
	h.server.sim.tracef("%s logs: %s", h.server, line)
	return nil
}

func (h *logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &logHandler{server: h.server, attrs: append(attrs[:len(attrs):len(attrs)], h.attrs...)}
}

func (h *logHandler) WithGroup(string) slog.Handler { return h }
