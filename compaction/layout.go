package compaction

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/model"
)

// This file chooses the layout of a family whose option is auto, from how it is read.
//
// Rows or columns are added as soon as their absence has cost enough, and files are rewritten for that. They are dropped only
// after days without use, and no file is rewritten for that, since one in the layout both serves every choice. So however reads
// alternate, a file that no write touches is rewritten twice at most:
//
//	it is loaded, and a query scans it   row    becomes column   the files are rewritten
//	gets begin                           column becomes both     the files are rewritten
//	ten days of gets alone               both   becomes row      only new files are affected
//	a query scans it                     row    becomes both     only those new files are rewritten

const (
	// demandHalfLife is how long it takes for the cost of past reads to count half.
	demandHalfLife = time.Hour
	// unusedFor is how long rows or columns are kept without use. It outlasts the gap between weekly reports.
	unusedFor = 10 * 24 * time.Hour
	// leastScanned is the rows that queries must scan before columns could save them a millisecond or two.
	leastScanned = 4096
)

// Demand is how a family has been read lately. The zero Demand is no reads.
type Demand struct {
	scanned            float64 // rows, by queries
	readLoss           float64 // nanoseconds that reads of whole rows have lost to the layout column
	asOf               time.Time
	lastScan, lastRead time.Time
}

// AddScan counts the rows that a query has scanned.
func (d *Demand) AddScan(rows int64, now time.Time) {
	d.decay(now)
	d.scanned, d.lastScan = d.scanned+float64(rows), now
}

// AddReads counts gets or scans of whole rows, with the time that they lost if they had to rebuild those from columns.
func (d *Demand) AddReads(lost time.Duration, now time.Time) {
	d.decay(now)
	d.readLoss, d.lastRead = d.readLoss+float64(lost), now
}

func (d *Demand) decay(now time.Time) {
	left := math.Exp2(-float64(max(now.Sub(d.asOf), 0)) / float64(demandHalfLife))
	d.scanned, d.readLoss, d.asOf = d.scanned*left, d.readLoss*left, now
}

// Choice is a layout other than auto, and why it was chosen.
type Choice struct {
	Layout model.Layout
	Reason string
}

// FirstChoice returns the layout that most of a family's bytes have, so that a restart, a split or a clone rewrites nothing. Its
// demand is as if the reads that led to that layout had just happened.
func (in *Input) FirstChoice(now time.Time) (Choice, Demand) {
	bytes := map[model.Layout]int64{model.LayoutRow: 0}
	for _, layout := range []model.Layout{model.LayoutRow, model.LayoutColumn, model.LayoutBoth} {
		shape := in.shapeIn(layout)
		for _, file := range family.Files(in.Layers) {
			if file.Shape == shape {
				bytes[layout] += file.OwnBytes
			}
		}
	}
	most := slices.MaxFunc(slices.Sorted(maps.Keys(bytes)), func(a, b model.Layout) int { return int(bytes[a] - bytes[b]) })
	const found = "its files were in this layout"
	switch most {
	case model.LayoutColumn:
		return Choice{most, found}, Demand{lastScan: now}
	case model.LayoutBoth:
		return Choice{most, found}, Demand{lastScan: now, lastRead: now}
	default:
		return Choice{most, "no query has scanned much of it"}, Demand{}
	}
}

// ChooseLayout returns the choice that should follow the present one. It depends on its arguments alone.
func ChooseLayout(present Choice, d Demand, f *model.Family, layers []family.Layer, now time.Time) Choice {
	d.decay(now)
	scanned, read := now.Sub(d.lastScan) < unusedFor, now.Sub(d.lastRead) < unusedFor
	indexed := len(f.BitmapIndexes)+len(f.Projections) > 0
	switch present.Layout {
	case model.LayoutRow:
		switch {
		case indexed:
			return Choice{model.LayoutBoth, "its indexes need columns"}
		case d.scanned < float64(max(leastScanned, mostRows(layers)/2)):
		case read:
			return Choice{model.LayoutBoth, "queries scan it, and its rows are read by key"}
		default:
			return Choice{model.LayoutColumn, "queries scan it, and its rows are seldom read by key"}
		}
	case model.LayoutColumn:
		if d.readLoss > float64(max(time.Millisecond, RewriteTime(layers)/8)) {
			return Choice{model.LayoutBoth, "reads by key lost too much time to rebuilding rows from columns"}
		}
	default:
		switch {
		case !scanned && !indexed:
			return Choice{model.LayoutRow, "no query has scanned it for ten days"}
		case !read && !d.lastRead.IsZero():
			return Choice{model.LayoutColumn, "its rows have not been read by key for ten days"}
		}
	}
	return present
}

// mostRows returns the rows of the largest run, within the region.
func mostRows(layers []family.Layer) (most int64) {
	for _, l := range layers {
		if l.Run != nil {
			most = max(most, l.Run.Rows())
		}
	}
	return most
}
