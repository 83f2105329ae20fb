package placement

import (
	"slices"
	"testing"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

func TestADeadNodeIsReplacedOnceItsTimeIsUp(t *testing.T) {
	nodes := []Node{{ID: 1, Up: true}, {ID: 2, Up: true}, {ID: 3}, {ID: 4, Up: true}}
	regions := []region.Hint{{Descriptor: region.NewDescriptor(9, 2, model.Range{}, []region.NodeID{1, 2, 3}), Leader: 1}}
	b := NewBalancer(10 * time.Second)
	plan := func(second int64) []Move {
		return b.Plan(time.Unix(second, 0), nodes, regions, Policy{Replicas: 3, DeadAfter: time.Minute})
	}
	if moves := slices.Concat(plan(0), plan(60)); len(moves) > 0 {
		t.Fatalf("moves before the time: %+v", moves)
	}
	moves := plan(61)
	want := []region.Change{
		{Kind: region.AddLearner, Node: 4, Generation: 1}, {Kind: region.Promote, Node: 4, Generation: 2}, {Kind: region.Remove, Node: 3, Generation: 3},
	}
	if len(moves) != 1 || !slices.Equal(moves[0].Steps(), want) {
		t.Fatalf("the moves are %+v", moves)
	}
	if len(plan(62)) > 0 {
		t.Error("a region got two moves at once")
	}
	b.Done(time.Unix(63, 0), 9, false)
	if len(plan(70)) > 0 || len(plan(74)) != 1 {
		t.Error("a failed move was not tried again after just its pause")
	}
}
