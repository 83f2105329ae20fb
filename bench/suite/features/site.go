package features

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/bench/workload"
	"github.com/tartandb/tartan/model"
)

// entrance is one interface to a site.
type entrance struct {
	name   string
	stores []driver.Store // a connection to each node, or one that finds its own way
}

// site is one database, with its interfaces and the fixtures that have been loaded into it.
type site struct {
	run       *harness.Run
	admin     driver.Tartan // loads the fixtures
	nodes     process.Nodes // none for the embedded database
	entrances []entrance
	loaded    map[string]*workload.Rows // by table
	names     int                       // how many unique names have been given out
}

func newSite(run *harness.Run, admin driver.Tartan, nodes process.Nodes, entrances ...entrance) *site {
	return &site{run: run, admin: admin, nodes: nodes, entrances: entrances, loaded: map[string]*workload.Rows{}}
}

func (s *site) measureAll(ctx context.Context) {
	for _, feature := range catalog {
		for _, entrance := range s.entrances {
			feature.record(s.run, entrance.name, func(size int) (float64, error) { return s.measure(ctx, feature, entrance, size) })
		}
	}
	s.measureAmongTables(ctx)
}

func (s *site) measure(ctx context.Context, feature feature, entrance entrance, size int) (float64, error) {
	t := &trial{site: s, size: size, random: workload.Random(size)}
	t.name = fmt.Sprint(feature.fixture.name, "_", size)
	if err := s.load(ctx, feature.fixture, t); err != nil {
		return 0, err
	}
	// The node after the leader always has to forward, so both sizes take the same path.
	t.store = entrance.stores[0]
	if len(entrance.stores) > 1 {
		leader, err := s.admin.Leader(ctx, t.name, s.nodes)
		if err != nil {
			return 0, err
		}
		t.store = entrance.stores[(leader+1)%len(s.nodes)]
	}
	t.table = t.store.Table(t.name)
	return s.run.Profiled(ctx, fmt.Sprintf(feature.name+" %s", fmt.Sprint(size), entrance.name), func() (float64, error) {
		if feature.before == nil {
			return s.run.Latency(ctx, func(ctx context.Context) error { return feature.call(t, ctx) })
		}
		return harness.MedianOfRounds(func() (float64, error) {
			if err := feature.before(t, ctx); err != nil {
				return 0, err
			}
			return harness.Timed(ctx, func(ctx context.Context) error { return feature.call(t, ctx) })
		})
	})
}

func (s *site) load(ctx context.Context, fixture *fixture, t *trial) error {
	if t.rows = s.loaded[t.name]; t.rows != nil {
		return nil
	}
	t.rows = fixture.rows(t.size)
	if err := s.create(ctx, fixture.schema(t)); err != nil {
		return err
	}
	if err := fixture.fill(t, ctx, s.admin.Table(t.name)); err != nil {
		return err
	}
	s.loaded[t.name] = t.rows
	return s.admin.Flush(ctx, t.name)
}

func (s *site) create(ctx context.Context, schema model.Table) error {
	if err := s.admin.CreateTable(ctx, schema); err != nil {
		return err
	}
	_, err := s.admin.AwaitReplicas(ctx, schema.Name, max(1, len(s.nodes)))
	return err
}

func (s *site) uniqueName() string {
	s.names++
	return fmt.Sprintf("n%06d", s.names)
}

// trial is a feature at one size through one interface.
type trial struct {
	site   *site
	store  driver.Store
	name   string // of the fixture's table
	table  driver.Table
	rows   *workload.Rows
	size   int
	random *rand.Rand
	made   string // the path or name of what the feature's before has made
}

func (t *trial) anyRow() int { return t.random.IntN(t.rows.Count) }

func (t *trial) expect(ctx context.Context, read model.Read, want driver.Tally) error {
	return workload.Expect(ctx, t.table, read, want)
}

// expectCells checks a read of one row, whose cells all have the size of the fixture's fields.
func (t *trial) expectCells(ctx context.Context, read model.Read, cells int) error {
	return t.expect(ctx, read, driver.Tally{Rows: 1, Cells: cells, Bytes: cells * t.rows.FieldBytes})
}

func (t *trial) apply(ctx context.Context, key string, mutations ...model.Mutation) error {
	return t.table.Write(ctx, []model.Write{{Key: key, Mutations: mutations}})
}

// command runs the tartan command, if that is the trial's interface.
func (t *trial) command(ctx context.Context, args ...string) error {
	cli, isCLI := t.store.(driver.CLI)
	if !isCLI {
		return errors.ErrUnsupported
	}
	_, err := cli.Run(ctx, args...)
	return err
}
