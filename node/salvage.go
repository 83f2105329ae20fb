package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tartandb/tartan/cluster/membership"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
	"github.com/tartandb/tartan/region/raftlog"
)

const (
	notHeld = "this node has no replica of these keys"
	// catalogPatience bounds a question to the catalog, which may be damaged or on other nodes.
	catalogPatience = time.Second
)

// Loss is something that Salvage could not copy.
type Loss struct {
	Table  string // empty if it is not known
	Family string // empty for all
	Keys   model.Range
	Reason string
}

// SalvagedTable is a table that Salvage has copied, whole or in part.
type SalvagedTable struct {
	Name  string
	Cells int64
}

// Salvaged is the outcome of Salvage.
type Salvaged struct {
	Tables []SalvagedTable
	Losses []Loss
}

// Salvage copies all that can be read of a stopped node's tables into a new database, and lists what cannot. It does not change
// dir, and needs neither its catalog nor its peers.
//
// It first builds a scratch node from links to the SSTables and the readable part of the log, and lets that replay the log. Rows
// are then copied from each of its replicas.
func Salvage(ctx context.Context, dir, to string) (result Salvaged, err error) {
	options, err := stoppedOptions(dir)
	if err != nil {
		return result, err
	}
	if names, err := os.ReadDir(to); len(names) > 0 || (err != nil && !errors.Is(err, fs.ErrNotExist)) {
		return result, model.ErrFailedPrecondition.Errorf("%s is not an empty directory; salvage into a new one", to)
	}
	lock, err := lockDir(options.FS, dir)
	if err == nil {
		defer lock.Close()
	} else if errors.Is(err, model.ErrFailedPrecondition) { // otherwise dir is read-only, as a failing disk may be
		return result, err
	}
	remains, err := raftlog.ReadRemains(options.FS, filepath.Join(dir, logDir), filepath.Join(dir, witnessFile))
	if err != nil || len(remains.Regions()) == 0 {
		return result, errors.Join(model.ErrCorrupt.Errorf("nothing can be salvaged without %s, which says what each SSTable is for", filepath.Join(dir, logDir)), err)
	}
	if remains.LostFrames > 0 {
		result.Losses = append(result.Losses, Loss{Reason: fmt.Sprintf(
			"%d writes to the log cannot be read, so any table may lack some of its latest changes", remains.LostFrames)})
	}

	options.Dir, options.salvage = filepath.Join(to, "salvage.tmp"), true
	defer func() { err = errors.Join(err, os.RemoveAll(options.Dir)) }()
	lostEntries, err := buildScratch(&options, remains, filepath.Join(dir, sstableDir))
	if err != nil {
		return result, err
	}
	scratch, err := load(options)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, scratch.Close()) }()
	target, err := Open(Options{Dir: to})
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, target.Close()) }()
	s := salvager{from: scratch, to: target, lostEntries: lostEntries, Salvaged: &result}
	err = s.run(ctx)
	for i := range result.Losses { // the damaged files were read through links, which are about to go
		result.Losses[i].Reason = strings.ReplaceAll(result.Losses[i].Reason, filepath.Join(options.Dir, sstableDir), filepath.Join(dir, sstableDir))
	}
	return result, err
}

func buildScratch(options *Options, remains *raftlog.Remains, sstables string) (lostEntries map[uint64]int, err error) {
	d, err := openDataDir(options)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, d.close()) }()
	if err := d.identity.Update(func(id *membership.Identity) { id.Secede(); id.Version = version.Newest }); err != nil {
		return nil, err
	}
	if sstables, err = filepath.Abs(sstables); err != nil {
		return nil, err
	}
	files, _ := os.ReadDir(sstables) // those that are not listed are reported as missing
	for _, file := range files {
		if err := os.Symlink(filepath.Join(sstables, file.Name()), filepath.Join(options.Dir, sstableDir, file.Name())); err != nil {
			return nil, err
		}
	}
	return region.Salvage(remains, d.store, d.identity.Get().Node)
}

type salvager struct {
	from, to    *Node
	lostEntries map[uint64]int // by region
	*Salvaged
}

func (s *salvager) run(ctx context.Context) error {
	s.from.host.Start()
	failures := map[*region.Replica]error{}
	for len(failures) < len(s.from.host.Replicas()) { // replaying a split adds one
		for _, replica := range s.from.host.Replicas() {
			failures[replica] = replica.AwaitReplay(ctx)
		}
	}
	var tables []uint64
	for replica := range failures {
		if table := replica.Descriptor().Table; table != region.CatalogTable && !slices.Contains(tables, table) {
			tables = append(tables, table)
		}
	}
	slices.Sort(tables)
	slices.Reverse(tables) // of two with one name, the later is the one that was not dropped
	for _, table := range tables {
		if err := cmp.Or(ctx.Err(), s.copyTable(ctx, s.from.host.TableReplicas(table), failures)); err != nil {
			return err
		}
	}
	slices.SortFunc(s.Tables, func(a, b SalvagedTable) int { return cmp.Compare(a.Name, b.Name) })
	s.loseAbsentTables(ctx)
	return nil
}

// loseAbsentTables lists the tables of which only the catalog tells.
func (s *salvager) loseAbsentTables(ctx context.Context) {
	asking, cancel := context.WithTimeout(ctx, catalogPatience)
	defer cancel()
	tables, err := s.from.ListTables(asking)
	if err != nil {
		s.Losses = append(s.Losses, Loss{Reason: "this node has no readable catalog, so a table of which it has no replica is not listed here"})
	}
	for _, table := range tables {
		if len(s.from.host.TableReplicas(table.ID)) == 0 {
			s.Losses = append(s.Losses, Loss{Table: table.Name, Reason: notHeld})
		}
	}
}

// copyTable takes a table's replicas in key order.
func (s *salvager) copyTable(ctx context.Context, replicas []*region.Replica, failures map[*region.Replica]error) error {
	schema := *slices.MaxFunc(replicas, func(a, b *region.Replica) int {
		return cmp.Compare(a.Tree().Schema().Version, b.Tree().Schema().Version)
	}).Tree().Schema()
	name := schema.Name
	if model.Hidden(name) || slices.ContainsFunc(s.Tables, func(t SalvagedTable) bool { return t.Name == name }) {
		return nil
	}
	if schema.Unfinished != "" {
		s.Losses = append(s.Losses, Loss{Table: name, Reason: "the table was still being loaded, and is not copied"})
		return nil
	}
	// The history starts once the rows are in. So do the declared types, which older versions of a cell need not fit.
	families := slices.Clone(schema.Families)
	for i := range families {
		families[i].Columns, families[i].Proposed = nil, nil
	}
	if _, err := s.to.CreateTable(ctx, model.Table{Name: name, Families: families, Protected: schema.Protected, Milliseconds: schema.Milliseconds}, nil); err != nil {
		return err
	}
	c, next := tableCopy{to: s.to, table: name}, ""
	lose := func(keys model.Range, reason string) {
		c.losses = append(c.losses, Loss{Table: name, Keys: keys, Reason: reason})
	}
	for i, replica := range replicas {
		keys := replica.Tree().Range()
		if keys.Start > next {
			lose(model.Range{Start: next, End: keys.Start}, notHeld)
		}
		if i+1 < len(replicas) && keys.Contains(replicas[i+1].Tree().Range().Start) { // it has lost a split
			keys.End = replicas[i+1].Tree().Range().Start
		}
		if lost := s.lostEntries[replica.Descriptor().ID]; lost > 0 {
			lose(keys, fmt.Sprintf("%d entries of the log cannot be read, so some of these rows lack their latest changes", lost))
		}
		if err := failures[replica]; err != nil {
			lose(keys, err.Error())
		} else if err := c.copyTree(ctx, replica.Tree(), &schema, keys); err != nil {
			return err
		}
		next = keys.End
	}
	if next != "" {
		lose(model.Range{Start: next}, notHeld)
	}
	s.Tables, s.Losses = append(s.Tables, SalvagedTable{Name: name, Cells: c.cells}), append(s.Losses, c.losses...)
	return s.finishTable(ctx, &schema)
}

func (s *salvager) finishTable(ctx context.Context, schema *model.Table) error {
	asking, cancel := context.WithTimeout(ctx, catalogPatience)
	defer cancel()
	if types, err := s.from.StatedTypes(asking, schema.Name); err == nil && len(types) > 0 { // or else they are learned again
		if err := s.to.StateTypes(ctx, schema.Name, types); err != nil {
			return err
		}
	}
	for _, family := range schema.Families {
		if len(family.Columns) == 0 {
			continue
		}
		if _, err := s.to.AlterTable(ctx, schema.Name, model.Alteration{Families: []model.FamilyChange{{Name: family.Name, Columns: family.Columns}}}); err != nil {
			s.Losses = append(s.Losses, Loss{Table: schema.Name, Family: family.Name, Reason: "its types could not be declared again: " + err.Error()})
		}
	}
	if schema.History > 0 {
		if _, err := s.to.AlterTable(ctx, schema.Name, model.Alteration{History: &schema.History}); err != nil {
			return err
		}
	}
	return s.to.Flush(ctx, schema.Name)
}
