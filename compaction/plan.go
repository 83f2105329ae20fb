// Package compaction decides which of a family's runs to merge, and merges them.
//
// Runs are tiered by size. Only runs that are adjacent in age are ever merged, because a tombstone masks whatever is
// older than its own layer. Regions split as they grow, which bounds the cost of merging all of one family.
//
// For example, with runs of [1 1 1 1 1 1 40] MiB from new to old, the six small ones are a tier, and are merged to give
// [6 40]. If the oldest had only 5 MiB, the newer ones would outweigh it, and all seven would be merged.
package compaction

import (
	"encoding/json"
	"hash/crc32"
	"slices"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
	"github.com/tartandb/tartan/sstable"
)

const (
	tierRuns = 6  // runs of like size that make a merge worth its cost
	maxRuns  = 10 // bounds the runs that a read visits
	// BacklogRuns is the number of runs at which writers should wait for compaction to catch up.
	BacklogRuns = 2 * maxRuns
)

// Input is one family of one region, as its manifest has it.
type Input struct {
	Layers  []family.Layer  // from new to old
	Keys    model.Range     // the region's
	Clock   int64           // by which cells expire
	Options sstable.Options // for new files; FileBytes must be set
	Auto    bool            // their layout was chosen by ChooseLayout, so a file in the layout both will do too
	Idle    bool            // writes have all but stopped
	// Drops, if not nil, picks more cells to leave out of the files that are written.
	Drops func(model.Cell) bool
}

// Plan replaces the layers from From up to but not including To by one run.
type Plan struct {
	From, To   int
	RewriteAll bool // otherwise a file that overlaps no other is moved as it is, unless it is stale or small
	Purge      bool // a file is also rewritten if any of it has expired
	Reason     string
}

// Everything returns the plan that rewrites the whole family.
func (in *Input) Everything(reason string) Plan {
	return Plan{To: len(in.Layers), RewriteAll: true, Reason: reason}
}

// Choose returns the most pressing compaction, or false if none is due. It reads no file.
func (in *Input) Choose() (Plan, bool) {
	if len(in.Layers) == 0 {
		return Plan{}, false
	}
	if slices.ContainsFunc(in.Layers, func(l family.Layer) bool { return l.Frozen != nil }) {
		return in.Everything("rule changed"), true
	}
	sizes := make([]int64, len(in.Layers))
	var total, masked, stale int64
	firstStale, shapes := -1, in.shapes()
	for i, l := range in.Layers {
		sizes[i] = l.Run.Bytes()
		total += sizes[i]
		for _, file := range l.Run.Files {
			masked += file.MaskedBytes
			if in.stale(file, shapes, i == len(in.Layers)-1) {
				stale += file.OwnBytes
				if firstStale < 0 {
					firstStale = i
				}
			}
		}
	}
	runs, oldest := len(sizes), sizes[len(sizes)-1]
	switch {
	case runs > 1 && masked > total/4:
		return Plan{To: runs, Reason: "deletes"}, true
	case runs > 1 && stale > total/2:
		return Plan{To: runs, Reason: "stale files"}, true
	}
	if i, found := in.freeToJoin(sizes); found {
		return Plan{From: i, To: i + 2, Reason: "disjoint runs"}, true
	}
	if runs >= tierRuns && total-oldest >= oldest {
		return Plan{To: runs, Reason: "space"}, true
	}
	if plan, found := chooseTier(sizes); found {
		return plan, true
	}
	if plan, found := in.forWaste(); found {
		return plan, true
	}
	if plan, found := ForReads(in.Layers); found {
		return plan, true
	}
	return Plan{From: firstStale, To: firstStale + 1, Reason: "stale files"}, firstStale >= 0
}

const (
	// bytesPerMicrosecond is how much merging a microsecond of read overhead earns. That takes about a hundred times as long,
	// but it is paid once, in the background, and reads that have been this heavy mostly go on.
	bytesPerMicrosecond = 32 << 10
	// maxReadSkew keeps a trickle of writes from having a large run rewritten again and again.
	maxReadSkew = 8
)

// ForReads returns the merge of the newest runs, once reads have spent enough on visiting them apart. A flush starts the
// count again, so under heavy writes it is never due.
func ForReads(layers []family.Layer) (Plan, bool) {
	plan := Plan{Reason: "reads"}
	var newer, merged int64
	for i, l := range layers {
		if l.Run == nil {
			return Plan{}, false
		}
		size := l.Run.Bytes()
		if i > 0 && size <= maxReadSkew*newer {
			plan.To, merged = i+1, newer+size
		}
		newer += size
	}
	return plan, plan.To > 0 && layers[0].Run.ReadOverhead.Excess().Microseconds() > merged/bytesPerMicrosecond
}

// freeToJoin finds a run that joins the next older one by moving files, as under sequential keys.
func (in *Input) freeToJoin(sizes []int64) (int, bool) {
	for i := range len(sizes) - 1 {
		overlaps := func(file *family.File) bool { return len(in.Layers[i+1].Run.Overlapping(file.Bounds)) > 0 }
		if !in.small(sizes[i], in.Layers[i].Run.Rows()) && !slices.ContainsFunc(in.Layers[i].Run.Files, overlaps) {
			return i, true
		}
	}
	return 0, false
}

// chooseTier looks for enough runs in a row of which none is much larger than the newer ones together. Failing that, it
// keeps the number of runs down by the most even merge, which moves the most data up a tier for each byte written.
func chooseTier(sizes []int64) (Plan, bool) {
	for from := range sizes {
		to, sum := from+1, sizes[from]
		for ; to < len(sizes) && sizes[to] <= min(sum+sum/4, 2*slices.Max(sizes[from:to])); to++ {
			sum += sizes[to]
		}
		if to-from >= tierRuns {
			return Plan{From: from, To: to, Reason: "tier"}, true
		}
	}
	excess := len(sizes) - maxRuns
	if excess <= 0 {
		return Plan{}, false
	}
	best, leastSkew := Plan{Reason: "too many runs"}, 2.0
	for from := range sizes {
		var sum, largest int64
		for to := from + 1; to <= min(from+excess+tierRuns, len(sizes)); to++ {
			sum, largest = sum+sizes[to-1], max(largest, sizes[to-1])
			if skew := float64(largest) / float64(sum); to-from > excess && skew < leastSkew {
				best.From, best.To, leastSkew = from, to, skew
			}
		}
	}
	return best, true
}

// small reports whether a file or a run is better merged than moved. A narrow column packs many rows into few bytes.
func (in *Input) small(bytes, rows int64) bool {
	return bytes < in.Options.FileBytes/16 && rows < 32<<10
}

// stale reports whether a file is worth rewriting for its own sake.
func (in *Input) stale(file *family.File, shapes []uint32, inOldestRun bool) bool {
	return !slices.Contains(shapes, file.Shape) || (inOldestRun && file.Tombstones > 0) ||
		layer.Rows(in.Keys).Intersect(file.Bounds) != file.Bounds || ExpiredShare(file, &in.Options.Family.Rule, in.Clock) >= StaleExpiry
}

// StaleExpiry is the ExpiredShare at which a file is rewritten, however busy its family.
const StaleExpiry = 0.5

// shapes returns those that a file may have without being stale.
func (in *Input) shapes() []uint32 {
	if in.Auto {
		return []uint32{in.Shape(), in.shapeIn(model.LayoutBoth)}
	}
	return []uint32{in.Shape()}
}

// Shape returns the family.FileMeta.Shape of new files.
func (in *Input) Shape() uint32 { return in.shapeIn(in.Options.Family.Layout) }

func (in *Input) shapeIn(layout model.Layout) uint32 {
	f := in.Options.Family
	options, _ := json.Marshal(model.Family{ // cannot fail: it holds only strings and numbers
		Layout: layout, Compression: f.Compression, BitmapIndexes: f.BitmapIndexes, Projections: f.Projections,
	})
	if chunks := layout == model.LayoutColumn || layout == model.LayoutBoth; chunks && !in.Options.Format1 {
		options = append(options, sstable.FormatVersion) // row blocks are the same in every version
	}
	return crc32.ChecksumIEEE(options)
}
