package node_test

import (
	"errors"
	"testing"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// Its neighbour may have absorbed it elsewhere, and be taking writes that a mark of progress would pass over.
func TestAFrozenRegionEndsItsStreams(t *testing.T) {
	n := newHistoryNode(t, "m")
	table, err := n.DescribeTable(t.Context(), "t")
	must(t, err)
	replicas := n.RegionHost().TableReplicas(table.ID)
	left, right := replicas[0], replicas[1]
	if left.Descriptor().Range.Start != "" {
		left, right = right, left
	}
	request := region.WatchRequest{Mode: region.WatchSurvey, Keys: model.Range{Start: "m"}, After: region.Unbounded, BatchBytes: 1 << 10}
	eventually(t, func() error {
		return right.Watch(t.Context(), request, func(batch region.ChangeBatch) error { request.After = batch.Through; return nil })
	})
	request.Mode = region.WatchChanges
	var frozenAt uint64
	err = right.Watch(t.Context(), request, func(region.ChangeBatch) error {
		d := *right.Descriptor()
		if d.Frozen() && d.Generation == frozenAt {
			return errors.New("a frozen region sent a batch")
		}
		// The node's upkeep may thaw it, and then it is frozen again.
		d.Freeze, frozenAt = region.Freeze{Into: left.Descriptor().ID, Generation: left.Descriptor().Generation, SchemaVersion: table.Version}, d.Generation+1
		return right.TakeMergeStep(t.Context(), region.StepFreeze, d)
	})
	if _, refused := errors.AsType[*region.Refusal](err); !refused {
		t.Errorf("got %v", err)
	}
}
