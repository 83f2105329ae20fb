package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/suite/analytics"
	"github.com/tartandb/tartan/bench/suite/bound"
	"github.com/tartandb/tartan/bench/suite/changes"
	"github.com/tartandb/tartan/bench/suite/cluster"
	"github.com/tartandb/tartan/bench/suite/embedded"
	"github.com/tartandb/tartan/bench/suite/features"
	"github.com/tartandb/tartan/bench/suite/layouts"
	"github.com/tartandb/tartan/bench/suite/network"
	"github.com/tartandb/tartan/bench/suite/ycsb"
)

type suite struct {
	name string
	run  func(context.Context, *harness.Run) error
}

var suites = []suite{
	{"embedded", embedded.Table{Rows: 200_000, MemoryBytes: embedded.MemoryBytes}.Compare},
	{"embedded-large", embedded.Table{Rows: 1_000_000, MemoryBytes: embedded.MemoryBytes}.Compare},
	{"embedded-skewed", embedded.Table{Rows: 1_000_000, MemoryBytes: embedded.MemoryBytes, Skewed: true}.Compare},
	{"embedded-tenfold", embedded.Table{Rows: 1_000_000, MemoryBytes: embedded.MemoryBytes / 4}.Compare},
	{"wide-row", embedded.WideRow},
	{"memory", embedded.Memory},
	{"memory-bound", bound.Run},
	{"sql", analytics.Lineitem},
	{"sql-flights", analytics.Flights},
	{"sql-second", analytics.SecondSet},
	{"live", analytics.Live},
	{"tpch", analytics.TPCH},
	{"clickbench", analytics.ClickBench},
	{"tpch-small", analytics.SmallTPCH},
	{"clickbench-small", analytics.SmallClickBench},
	{"rides", analytics.Questions("rides")},
	{"shop", analytics.Questions("shop")},
	{"clinic", analytics.Questions("clinic")},
	{"join-by-key", analytics.JoinByKey},
	{"import", analytics.Import},
	{"parquet", analytics.Parquet},
	{"layouts", layouts.Run},
	{"bigtable", network.Bigtable},
	{"rest", network.REST},
	{"postgres", network.Postgres},
	{"changes", changes.Run},
	{"cluster", cluster.Run},
	{"clones", cluster.Clones},
	{"ycsb", ycsb.Run},
	{"features", features.OneNode},
	{"features-cluster", features.ThreeNodes},
}

func suiteNames() string {
	var names []string
	for _, suite := range suites {
		names = append(names, suite.name)
	}
	return strings.Join(names, ", ")
}

// chooseSuites reads a list of names, or "all", or "none".
func chooseSuites(list string) ([]suite, error) {
	switch list {
	case "all":
		return suites, nil
	case "none":
		return nil, nil
	}
	var chosen []suite
	for name := range strings.SplitSeq(list, ",") {
		i := slices.IndexFunc(suites, func(s suite) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("no suite is called %q; the suites are %s", name, suiteNames())
		}
		chosen = append(chosen, suites[i])
	}
	return chosen, nil
}
