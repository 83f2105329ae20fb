package server

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/api/metrics"
	"github.com/tartandb/tartan/node"
)

// nodeCollector reports the figures that a node keeps for itself, as of each scrape.
type nodeCollector struct {
	node *node.Node
	gate *admission.Gate
}

var regionsByState = gauge("regions", "Regions of the whole cluster, by the state in which this node sees them.", "state")

// Describe implements prometheus.Collector.
func (c nodeCollector) Describe(descriptions chan<- *prometheus.Desc) {
	prometheus.DescribeByCollect(c, descriptions)
}

// Collect implements prometheus.Collector.
func (c nodeCollector) Collect(out chan<- prometheus.Metric) {
	report := func(name string, value int64, help string) {
		kind := prometheus.GaugeValue
		if strings.HasSuffix(name, "_total") {
			kind = prometheus.CounterValue
		}
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(metrics.Namespace+"_"+name, help, nil, nil), kind, float64(value))
	}
	report("requests_running", c.gate.Running(), "Requests in progress.")

	figures := c.node.Metrics()
	report("disk_free_bytes", figures.Disk.Free, "Free space on the data directory's disk.")
	report("disk_size_bytes", figures.Disk.Total, "Size of that disk.")
	report("disk_reserve_bytes", figures.DiskReserve, "Free space below which writes are refused.")
	for state, count := range figures.Regions {
		out <- prometheus.MustNewConstMetric(regionsByState, prometheus.GaugeValue, float64(count), string(state))
	}

	storage := figures.Storage
	report("cache_hits_total", storage.CacheHits, "Blocks that were found in the cache.")
	report("cache_misses_total", storage.CacheMisses, "Blocks that had to be read from disk.")
	report("cache_bytes", storage.CacheBytes, "Size of the blocks in the cache.")
	report("read_bytes_total", storage.BytesRead, "Stored size of the blocks that reads used, cached or not.")
	report("memtable_bytes", storage.MemtableBytes, "Size of the writes that are not yet flushed.")
	report("flushes_total", storage.Flushes, "Memtables that were written to SSTables.")
	report("flushed_bytes_total", storage.FlushedBytes, "Bytes that flushes wrote.")
	report("compactions_total", storage.Compactions, "Merges of SSTables.")
	report("compacted_bytes_total", storage.CompactedBytes, "Bytes that compactions wrote.")
	report("storage_backlog", storage.Backlog, "Replicas with a flush or a compaction running or waiting.")
	report("write_stalls_total", storage.Stalls, "Writes that had to wait for a flush or a compaction.")

	raft := figures.Raft
	report("damaged_replicas", int64(raft.Damaged), "Replicas on this node with a damaged file, until they are rebuilt or mended.")
	report("scrubbed_bytes_total", figures.ScrubbedBytes, "Bytes of SSTables that the scrub has checked.")
	report("raft_replicas", int64(raft.Replicas), "Replicas on this node.")
	report("raft_leaders", int64(raft.Leaders), "Regions that this node leads.")
	report("raft_sleeping_replicas", int64(raft.Sleeping), "Replicas of idle regions, which send no heartbeats.")
	report("raft_proposals_total", raft.Proposals, "Log entries proposed, each holding many writes.")
	report("raft_log_bytes_total", raft.LogBytes, "Bytes of entries written to the log.")
	report("raft_log_syncs_total", raft.LogSyncs, "Syncs of the log.")
	report("raft_elections_won_total", raft.Elections, "Elections that this node won.")
	report("raft_snapshots_sent_total", raft.SnapshotsSent, "Regions copied to other nodes.")
	report("raft_snapshots_received_total", raft.SnapshotsReceived, "Regions copied from other nodes.")
}
