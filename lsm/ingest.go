package lsm

// This file adds whole SSTables to a tree, for a bulk load. The region's leader builds them from a client's blocks, and they
// travel inside one log entry. So a replay, a follower that lags and a snapshot need nothing new.
//
// Cells have no sequence numbers, so the files are just a new top run. Applying the entry seals the memtables with the files
// above them, still in memory, and the next flush writes the files out as they are:
//
//	before   [active] [7.sst]
//	applied  [new active] [the files, in memory] [sealed] [7.sst]
//	flushed  [new active] [9.sst] [8.sst] [7.sst]
//
// The leader must choose a timestamp before it builds. If a cell in the same rows turns out to be as new, it could hide the
// loaded one, which an ordinary write never allows. Every replica then declines the entry, and the leader writes the rows instead.

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/lsm/bulk"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
	"github.com/tartandb/tartan/sstable"
)

const (
	// maxIngestBytes is where an entry stops taking more blocks.
	maxIngestBytes = 12 << 20
	// loadBytes is about what a call of Load holds. It is not reserved, since it would then wait for the slow readers of queries.
	loadBytes = 2 * maxIngestBytes
)

// ErrOvertaken says that a schema or some cells have changed since files were built. Nothing was done.
var ErrOvertaken = errors.New("the ingested files were overtaken")

// ingestHeader starts an entry's body, and the files follow it. See docs/formats/log.md.
type ingestHeader struct {
	SchemaVersion uint64         `json:"schema_version"`
	Timestamp     int64          `json:"timestamp,omitempty"` // that cells got for the server's time, if any asked for it
	Files         []ingestedFile `json:"files"`
}

type ingestedFile struct {
	Family uint32       `json:"family"`
	Info   sstable.Info `json:"info"`
	Shape  uint32       `json:"shape"`
}

// Log is how Load commits its work.
type Log interface {
	// Now returns the leader's time in microseconds.
	Now() int64
	// Ingest commits an entry whose body is these parts, for Tree.Ingest, and returns what that does.
	Ingest(ctx context.Context, body []string) error
	// Write commits ordinary writes.
	Write(ctx context.Context, writes []model.Write) error
}

// Load checks the rows of some blocks that lie in keys, and commits them to the log of the tree's region.
func (t *Tree) Load(ctx context.Context, log Log, keys model.Range, blocks []model.Block) error {
	if err := t.engine.loadSlots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer t.engine.loadSlots.Release(1)
	t.engine.WorkMemory().Add(loadBytes)
	defer t.engine.WorkMemory().Add(-loadBytes)
	l := &loader{tree: t, log: log, keys: keys, turns: sched.NewJob(sched.Normal)}
	for len(blocks) > 0 {
		var body []string
		var taken int
		err := l.turns.RunApart(func() (err error) {
			body, taken, err = l.build(ctx, blocks)
			return err
		})
		if err == nil && body != nil {
			err = log.Ingest(ctx, body)
		}
		if (err == nil && taken == 0) || errors.Is(err, ErrOvertaken) {
			taken = max(taken, 1)
			err = l.write(ctx, blocks[:taken])
		}
		if err != nil {
			return err
		}
		blocks = blocks[taken:]
	}
	return nil
}

// loader is one call of Load.
type loader struct {
	tree  *Tree
	log   Log
	keys  model.Range
	turns sched.Job
	rows  bulk.Rows // of the block at hand
}

// takesFiles reports whether a table's rows may pass by the code that applies writes, which also records their history.
func (t *Tree) takesFiles(table *model.Table) bool {
	return t.engine.version.Allows(version.V2) && table.History == 0
}

// build makes an entry's body from the first few blocks, or nil if they have no rows here. It takes none if the first needs
// ordinary writes.
func (l *loader) build(ctx context.Context, blocks []model.Block) (body []string, taken int, err error) {
	s := l.tree.buffer.visible.load()
	if !l.tree.takesFiles(s.schema) {
		return nil, 0, nil
	}
	header := ingestHeader{SchemaVersion: s.schema.Version, Timestamp: max(l.log.Now(), l.tree.Clock()+1)}
	if s.schema.Milliseconds {
		header.Timestamp -= header.Timestamp % 1000
	}
	shapes := map[uint32]uint32{}
	builder := bulk.NewBuilder(s.schema, header.Timestamp, func(f *model.Family) sstable.Options {
		input := l.tree.flusher.input(&s.files.manifest, f, s.files.layers[f.ID])
		shapes[f.ID], input.Options.Yield = input.Shape(), l.turns.Yield
		return input.Options
	})
	for ; taken < len(blocks) && builder.Bytes() < maxIngestBytes && (taken == 0 || blocks[taken-1].Last < blocks[taken].First); taken++ {
		err := l.rows.Decode(blocks[taken], s.schema, l.keys, l.turns.Yield)
		if err == nil && !l.rows.OnlySets() {
			break
		}
		if err == nil {
			err = builder.Add(&l.rows, l.turns.Yield)
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, 0, err
		}
	}
	files, stamped, err := builder.Finish()
	if len(files) == 0 {
		return nil, taken, err
	}
	if body = []string{""}; !stamped {
		header.Timestamp = 0
	}
	for _, file := range files {
		header.Files, body = append(header.Files, ingestedFile{file.Family, file.Info, shapes[file.Family]}), append(body, file.Parts...)
	}
	encoded, err := json.Marshal(header)
	body[0] = string(append(binary.AppendUvarint(nil, uint64(len(encoded))), encoded...))
	return body, taken, err
}

// write commits blocks as ordinary writes.
func (l *loader) write(ctx context.Context, blocks []model.Block) error {
	for _, block := range blocks {
		err := l.turns.Run(func() error { return l.rows.Decode(block, l.tree.Schema(), l.keys, l.turns.Yield) })
		if err == nil {
			err = l.rows.Writes(func(writes []model.Write) error { return l.log.Write(ctx, writes) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Ingest applies an entry that Load made, and keeps its body until the next flush. The refusal is ErrMoved or ErrOvertaken.
// As in Apply, a damaged file that the entry needs is a refusal too if the entry is Alone, and otherwise an error.
func (t *Tree) Ingest(at Position, body string) (refusal, err error) {
	var damage error
	err = t.buffer.apply(at, func(d *draft) (flushNeed, error) {
		var header ingestHeader
		fields := codec.NewReader(body)
		if err := json.Unmarshal(codec.Bytes(fields.Text()), &header); err != nil {
			return noFlush, model.ErrCorrupt.Errorf("%w", err)
		}
		var err error
		if refusal, err = header.check(t.engine, d); at.Alone && errors.Is(err, model.ErrCorrupt) {
			if refusal, damage, err = err, err, nil; t.engine.salvage {
				refusal = nil // or rows far from the damage would be lost, with no report
			}
		}
		if refusal != nil || err != nil {
			return noFlush, err
		}
		d.ingested = stacks{}
		data := fields.Rest()
		for _, f := range header.Files {
			if int64(len(data)) < f.Info.Bytes {
				return noFlush, model.ErrCorrupt.Errorf("it ends within a file")
			}
			own := data[:f.Info.Bytes]
			if len(header.Files) > 1 {
				own = strings.Clone(own) // or spilling one file would free nothing
			}
			file, err := family.InMemory(family.FileMeta{Info: f.Info, OwnBytes: f.Info.Bytes, Shape: f.Shape}, own, d.seals)
			if err != nil {
				return noFlush, err
			}
			d.ingested[f.Family], data = family.RunOf([]*family.File{file}), data[f.Info.Bytes:]
			d.newestIngested = max(d.newestIngested, f.Info.Newest)
		}
		t.account.charge(int64(len(body)))
		return sealNow, nil
	})
	if err != nil || damage == nil {
		return refusal, t.hooks.report(err)
	}
	_ = t.hooks.report(damage)
	// Without a flush, a replay after the file is put back would apply a load that was reported to have failed.
	return refusal, t.Flush(t.work.Context())
}

// check decides from the draft's schema, range and visible cells alone, so every replica agrees.
func (h *ingestHeader) check(engine *Engine, d *draft) (refusal, err error) {
	if h.SchemaVersion != d.schema.Version {
		return ErrOvertaken, nil
	}
	for _, f := range h.Files {
		if !d.keys.Covers(f.Info.Bounds.RowRange()) {
			return ErrMoved, nil
		}
	}
	for _, f := range h.Files {
		if found, err := h.meetsNewerCell(engine, d, f); found || err != nil {
			return ErrOvertaken, err
		}
	}
	return nil, nil
}

// meetsNewerCell reports whether the file's family has a cell in its rows that is not older than the header's timestamp.
func (h *ingestHeader) meetsNewerCell(engine *Engine, d *draft, f ingestedFile) (found bool, err error) {
	i := slices.IndexFunc(d.schema.Families, func(family model.Family) bool { return family.ID == f.Family })
	if h.Timestamp == 0 || i < 0 {
		return i < 0, nil
	}
	rows, recent := f.Info.Bounds.RowRange(), d.state
	recent.stacks = make([]family.Stack, len(d.stacks))
	recent.stacks[i] = d.stacks[i]
	recent.stacks[i].Layers = family.LayersSince(d.stacks[i].Layers, layer.Rows(rows), h.Timestamp)
	r := acquireReader(engine)
	defer r.release()
	read := model.Read{Ranges: []model.Range{rows}, Times: model.TimeRange{Start: h.Timestamp}}
	if err = r.read(context.Background(), &recent, &read, func(model.Row) error { return ErrOvertaken }); errors.Is(err, ErrOvertaken) {
		return true, nil
	}
	return false, err
}
