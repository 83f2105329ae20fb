package compaction

import (
	"context"
	"slices"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/memtable"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// Result is a new run.
type Result struct {
	Files   []*family.File // in order; perhaps none
	Written []*family.File // those that are new, each with a reference for the caller to release
}

// WrittenBytes returns the size of the new files.
func (r Result) WrittenBytes() (bytes int64) {
	for _, file := range r.Written {
		bytes += file.Bytes
	}
	return bytes
}

// Flush writes a memtable as a run that is newer than the input's layers. The files are synced, but not their
// directory. After a failure none is left.
func (in *Input) Flush(ctx context.Context, directory *family.Directory, table *memtable.Snapshot) (Result, error) {
	job := in.newJob(directory, []family.Layer{{Memtable: table}}, in.Layers, false)
	job.turns = sched.NewJob(sched.Flush)
	return job.run(ctx, []group{{bounds: layer.Rows(in.Keys)}})
}

// Run carries out a plan. Its files are as those of Flush.
func (in *Input) Run(ctx context.Context, directory *family.Directory, plan Plan) (Result, error) {
	return in.newJob(directory, in.Layers[plan.From:plan.To], in.Layers[plan.To:], plan.From > 0).run(ctx, in.groups(plan))
}

// group is a stretch of keys that is rewritten, or else the one file that is moved.
type group struct {
	bounds layer.Span
	moved  *family.File
}

func (in *Input) groups(plan Plan) []group {
	files := family.Files(in.Layers[plan.From:plan.To])
	slices.SortFunc(files, func(a, b *family.File) int { return a.Bounds.Start.Compare(&b.Bounds.Start) })
	var groups []group
	shapes := in.shapes()
	for _, file := range files {
		switch last := len(groups) - 1; {
		case last >= 0 && groups[last].bounds.Overlaps(file.Bounds):
			groups[last] = group{bounds: groups[last].bounds.Hull(file.Bounds)}
		case plan.RewriteAll || in.stale(file, shapes, plan.To == len(in.Layers)) ||
			(plan.Purge && ExpiredShare(file, &in.Options.Family.Rule, in.Clock) > 0):
			groups = append(groups, group{bounds: file.Bounds})
		default:
			groups = append(groups, group{file.Bounds, file})
		}
	}
	// A small file is rewritten if it has a neighbour to share a file with, so that small files do not pile up.
	open := func(i int) bool {
		return i >= 0 && i < len(groups) && (groups[i].moved == nil || in.small(groups[i].moved.Bytes, groups[i].moved.Rows))
	}
	for i := range groups {
		if open(i) && (open(i-1) || open(i+1)) {
			groups[i].moved = nil
		}
		groups[i].bounds = groups[i].bounds.Intersect(layer.Rows(in.Keys))
	}
	return groups
}

// job merges layers into an output.
type job struct {
	turns      sched.Job
	access     layer.Access
	cells      family.Merge
	tombstones family.Merge
	versions   family.VersionFilter
	drops      func(model.Cell) bool
	output     output
}

const (
	batchCells = 1024
	turnSteps  = 256 // each of up to batchCells, but mostly one row
	offerSteps = 32
)

func (in *Input) newJob(directory *family.Directory, inputs, older []family.Layer, omitsNewer bool) *job {
	j := &job{
		turns:  sched.NewJob(sched.Compaction),
		access: layer.Access{Once: true},
		drops:  in.Drops,
		output: output{directory: directory, options: in.Options, shape: in.Shape(), older: older},
	}
	j.output.turns, j.output.options.Yield = &j.turns, j.turns.Yield
	j.cells.WholeRows = true
	j.cells.Reset(inputs, &j.access)
	if len(older) > 0 {
		j.tombstones.Reset(inputs, &j.access)
	}
	retention := family.Retention{Rule: &in.Options.Family.Rule, Now: in.Clock, OmitsNewer: omitsNewer}
	j.versions.Reset(retention, model.TimeRange{}, model.AllVersions)
	return j
}

func (j *job) run(ctx context.Context, groups []group) (result Result, err error) {
	err = j.turns.RunApart(func() error {
		for i := 0; i < len(groups) && err == nil; i++ {
			if groups[i].moved != nil {
				err = j.output.move(groups[i].moved)
			} else {
				err = j.rewrite(ctx, groups[i].bounds)
			}
		}
		result, err = j.output.finish(err)
		return err
	})
	return result, err
}

// rewrite copies what is live in a span to the output.
func (j *job) rewrite(ctx context.Context, span layer.Span) error {
	tombstones := tombstoneQueue{source: &j.tombstones, rest: span}
	if err := tombstones.advance(); err != nil {
		return err
	}
	var cells []model.Cell
	var row string
	for head, steps := j.cells.Seek(span.Start), 0; head != nil && head.Less(&span.End); steps++ {
		if steps%turnSteps == 0 {
			j.turns.Yield()
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		if steps%offerSteps == 0 {
			sched.GiveWay()
		}
		if head.Row != row {
			row = head.Row
			j.versions.StartRow()
		}
		if cells, head = j.versions.Take(&j.cells, row, cells[:0], &span.End, batchCells); j.drops != nil {
			cells = slices.DeleteFunc(cells, j.drops)
		}
		if len(cells) > 0 {
			if err := j.output.add(row, cells, &tombstones); err != nil {
				return err
			}
			clear(cells) // or a huge value would stay in memory while the next is read
		}
	}
	if err := j.cells.Err(); err != nil {
		return err
	}
	return j.output.addTombstones(&span.End, &tombstones)
}
