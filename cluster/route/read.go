package route

import (
	"context"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/resume"
	"github.com/tartandb/tartan/region"
)

// Read serves a valid read from each region in turn, and resumes after the last row if one fails.
func (r *Router) Read(ctx context.Context, table *model.Table, read model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	read, some := read.Normalized()
	if !some {
		return model.ReadStats{}, nil
	}
	// Most reads are of one region, and on a single node it is led here. They need none of a scan's bookkeeping.
	if replica := r.options.Replica(table.ID, spotAt(resume.Start(&read))); replica != nil && replica.Leads() &&
		replica.CheckName(ctx, table.Renames) == nil {
		stats, err := replica.Read(ctx, read, yield)
		if _, isRefusal := err.(*region.Refusal); !isRefusal { //nolint:errorlint // one that yield wrapped is not the replica's
			return stats, err
		}
	}
	var total model.ReadStats
	scan := resume.NewScan(read, yield, nil)
	visit := func(to Target) error {
		stats, err := to.Service.Read(ctx, peer.Address(table), scan.Begin(to.Bounds), scan.Take)
		total.Add(stats)
		switch {
		case scan.YieldErr() != nil:
			return Final(scan.YieldErr())
		case err == nil:
			scan.Finish()
		case !peer.Refused(err) || !scan.Resumable():
			return Final(err)
		case !scan.Advanced():
			return err
		default:
			scan.Resume() // with fresh patience
		}
		return nil
	}
	for scan.More() {
		if err := r.route(ctx, table, spotAt(scan.Next()), visit); err != nil {
			return total, err
		}
	}
	return total, nil
}

func spotAt(key string, before bool) region.SeekKey { return region.SeekKey{Key: key, Before: before} }
