package server

import (
	"cmp"
	"context"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tartandb/tartan/api/metrics"
	"github.com/tartandb/tartan/model"
)

// healthCollector reports what an operator's alerts are built on: regions, nodes, tables and the certificate. It asks no other
// node, so it works without a quorum.
type healthCollector struct{ *Server }

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(metrics.Namespace+"_"+name, help, labels, nil)
}

var (
	nodesByState      = gauge("nodes", "Members of the cluster, by the state in which this node sees them.", "state")
	tableBytes        = gauge("table_bytes", "Size of one replica of a table.", metrics.TableLabel)
	tableRegions      = gauge("table_regions", "Regions of a table, by state.", metrics.TableLabel, "state")
	certificateExpiry = gauge("certificate_expiry_timestamp_seconds", "When the TLS certificate in use expires.")
	reloadFailed      = gauge("reload_failed", "1 if the last SIGHUP found a fault in the tokens or the certificate.")
)

// Describe implements prometheus.Collector.
func (healthCollector) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{nodesByState, tableBytes, tableRegions, certificateExpiry, reloadFailed} {
		descriptions <- description
	}
}

// Collect implements prometheus.Collector.
func (c healthCollector) Collect(out chan<- prometheus.Metric) {
	report := func(description *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, float64(value), labels...)
	}
	if certificate := c.access.certificate.Load(); certificate != nil {
		report(certificateExpiry, certificate.Leaf.NotAfter.Unix())
	}
	if c.reloadFailed.Load() {
		report(reloadFailed, 1)
	} else {
		report(reloadFailed, 0)
	}

	// These two fail only on a node that has been removed, which has nothing to say of the cluster.
	nodes, _ := c.node.Nodes(context.Background())
	health, _ := c.node.Health(context.Background())
	counts := map[model.NodeState]int64{model.NodeAlive: 0, model.NodeDiskFull: 0, model.NodeDraining: 0, model.NodeDead: 0}
	for _, node := range nodes {
		counts[node.State]++
	}
	for state, count := range counts {
		report(nodesByState, count, string(state))
	}
	c.registry.Tables.Keep(func(name string) bool {
		_, found := slices.BinarySearchFunc(health.Tables, name, func(t model.TableHealth, name string) int { return cmp.Compare(t.Name, name) })
		return found
	})
	for _, table := range largestTables(health.Tables) {
		report(tableBytes, table.Bytes, table.Name)
		report(tableRegions, int64(table.Healthy), table.Name, string(model.RegionHealthy))
		report(tableRegions, int64(table.UnderReplicated), table.Name, string(model.RegionUnderReplicated))
		report(tableRegions, int64(table.Unavailable), table.Name, string(model.RegionUnavailable))
	}
}

// largestTables sums all but metrics.MaxTables of the tables into one more. It reorders its argument.
func largestTables(tables []model.TableHealth) []model.TableHealth {
	if len(tables) <= metrics.MaxTables {
		return tables
	}
	slices.SortStableFunc(tables, func(a, b model.TableHealth) int { return cmp.Compare(b.Bytes, a.Bytes) })
	others := model.TableHealth{Name: metrics.OtherTables}
	for _, table := range tables[metrics.MaxTables:] {
		others.Bytes += table.Bytes
		others.Healthy += table.Healthy
		others.UnderReplicated += table.UnderReplicated
		others.Unavailable += table.Unavailable
	}
	return append(tables[:metrics.MaxTables], others)
}
