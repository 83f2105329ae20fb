package placement

import (
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tartandb/tartan/internal/disk"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

func hint(id, table uint64, voters ...region.NodeID) region.Hint {
	return region.Hint{Descriptor: region.NewDescriptor(id, table, model.Range{}, voters), Leader: voters[0]}
}

func upNodes(count int) (nodes []Node) {
	for id := range count {
		nodes = append(nodes, Node{ID: region.NodeID(id + 1), Up: true})
	}
	return nodes
}

// converge makes the planned moves until there are none. It reports false if they do not end.
func converge(nodes []Node, regions []region.Hint, replicas int) bool {
	for range 20 * len(regions) {
		moves := NewCluster(nodes, regions, replicas).Plan(4, func(uint64) bool { return false })
		if len(moves) == 0 {
			return true
		}
		for _, move := range moves {
			voters := slices.DeleteFunc(append(move.Region.Voters(), move.Add...), func(id region.NodeID) bool { return id == move.Remove })
			next := hint(move.Region.ID, move.Region.Table, voters...)
			if next.Leader = move.Region.Leader; move.Lead != 0 {
				next.Leader = move.Lead
			}
			next.Bytes, next.Load, next.ReadOnly = move.Region.Bytes, move.Region.Load, move.Region.ReadOnly
			regions[move.Region.ID] = next
			for i := range nodes {
				if slices.Contains(move.Add, nodes[i].ID) {
					nodes[i].Disk.Free -= next.Bytes
				} else if move.Remove == nodes[i].ID {
					nodes[i].Disk.Free += next.Bytes
				}
			}
		}
	}
	return false
}

func TestRepairs(t *testing.T) {
	down, dead := Node{ID: 9}, Node{ID: 9, Leaving: true}
	for _, test := range []struct {
		name         string
		nodes        []Node
		voters, want []region.NodeID
	}{
		{"two nodes keep one voter", upNodes(2), []region.NodeID{1}, []region.NodeID{1}},
		{"three nodes give three", upNodes(3), []region.NodeID{1}, []region.NodeID{1, 2, 3}},
		{"growth waits for a third live node", append(upNodes(2), down), []region.NodeID{1}, []region.NodeID{1}},
		{"a node that is down keeps its place", append(upNodes(3), down), []region.NodeID{1, 2, 9}, []region.NodeID{1, 2, 9}},
		{"a dead node is replaced", append(upNodes(3), dead), []region.NodeID{1, 2, 9}, []region.NodeID{1, 2, 3}},
		{"a dead node with no heir stays", append(upNodes(2), dead), []region.NodeID{1, 2, 9}, []region.NodeID{1, 2, 9}},
		{"a fourth voter that is down goes", append(upNodes(3), down), []region.NodeID{1, 2, 3, 9}, []region.NodeID{1, 2, 3}},
		{"two voters keep both copies", append(upNodes(2), down), []region.NodeID{1, 2}, []region.NodeID{1, 2}},
		{"a sole voter drains", append(upNodes(1), Node{ID: 9, Up: true, Leaving: true}), []region.NodeID{9}, []region.NodeID{1}},
	} {
		regions := []region.Hint{hint(0, 2, test.voters...)}
		if !converge(test.nodes, regions, 3) || !slices.Equal(slices.Sorted(slices.Values(regions[0].Voters())), test.want) {
			t.Errorf("%s: voters are %v, want %v", test.name, regions[0].Voters(), test.want)
		}
	}
}

func TestBalancingEndsEven(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := upNodes(rapid.IntRange(3, 8).Draw(t, "nodes"))
		regions := make([]region.Hint, rapid.IntRange(1, 60).Draw(t, "regions"))
		for i := range regions {
			regions[i] = hint(uint64(i), rapid.Uint64Range(2, 4).Draw(t, "table"), region.NodeID(rapid.IntRange(1, 2).Draw(t, "node")))
		}
		if !converge(nodes, regions, 3) {
			t.Fatal("the moves do not end")
		}
		held := map[region.NodeID]int{}
		for _, r := range regions {
			if voters := r.Voters(); len(voters) != 3 || !slices.Contains(voters, r.Leader) {
				t.Fatalf("region %+v", r)
			}
			for _, node := range nodes {
				if _, holds := r.Member(node.ID); holds {
					held[node.ID]++
				}
			}
		}
		counts := slices.Collect(maps.Values(held))
		if slices.Max(counts)-slices.Min(counts) > 2 {
			t.Fatalf("replicas by node: %v", held)
		}
	})
}

func TestPlaceSpreadsANewTable(t *testing.T) {
	cluster, leaders := NewCluster(upNodes(3), nil, 3), map[region.NodeID]int{}
	for range 9 {
		leaders[cluster.Place(2)[0]]++
	}
	if !maps.Equal(leaders, map[region.NodeID]int{1: 3, 2: 3, 3: 3}) {
		t.Errorf("leaders: %v", leaders)
	}
	if voters := NewCluster(append(upNodes(2), Node{ID: 9}), nil, 3).Place(2); !slices.Equal(voters, []region.NodeID{1, 2, 9}) {
		t.Errorf("with one node down, voters are %v", voters)
	}
	if voters := NewCluster(append(upNodes(1), Node{ID: 8}, Node{ID: 9}), nil, 3).Place(2); voters != nil {
		t.Errorf("with two nodes down, voters are %v", voters)
	}
}

func TestAFullNodeIsGivenNothingThatAnotherCanTake(t *testing.T) {
	nodes := append(upNodes(3), Node{ID: 9, Up: true, Full: true})
	regions := []region.Hint{hint(0, 2, 1, 2, 9), hint(1, 2, 1, 2, 3), hint(2, 2, 1, 2, 3), hint(3, 2, 1, 2, 3)}
	if !converge(nodes, regions, 3) {
		t.Fatal("the moves do not end")
	}
	for _, r := range regions {
		if r.Leader == 9 || (r.ID > 0 && slices.Contains(r.Voters(), 9)) {
			t.Errorf("region %+v", r)
		}
	}
	nodes[0].Full = true
	if voters := NewCluster(nodes, nil, 3).Place(2); !slices.Equal(voters, []region.NodeID{2, 3, 1}) {
		t.Errorf("with two nodes of four full, a new region's voters are %v", voters)
	}
}

func TestReadOnlyRegionsAreRepairedButNeitherMoveNorMoveOthersForBalance(t *testing.T) {
	nodes, regions := upNodes(4), []region.Hint{hint(0, 2, 1, 2, 3)}
	for id := range uint64(8) {
		regions = append(regions, hint(id+1, 3, 1, 2, 3))
		regions[id+1].ReadOnly = true
	}
	onFourth := func() int {
		if !converge(nodes, regions, 3) {
			t.Fatal("the moves do not end")
		}
		return len(slices.DeleteFunc(slices.Clone(regions), func(r region.Hint) bool { return !slices.Contains(r.Voters(), 4) }))
	}
	if moved := onFourth(); moved != 0 {
		t.Errorf("%d regions moved to a new node", moved)
	}
	if nodes[0].Leaving = true; onFourth() != len(regions) {
		t.Errorf("without node 1 the regions are %+v", regions)
	}
}

// spread returns the most voters that a region has in one zone.
func spread(nodes []Node, r *region.Hint) (most int) {
	counts := map[string]int{}
	for _, voter := range r.Voters() {
		counts[nodes[voter-1].Zone]++
		most = max(most, counts[nodes[voter-1].Zone])
	}
	return most
}

func TestMovesEndWithNoMajorityInOneZoneWhateverTheDisksAndLoads(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes, replicas := upNodes(rapid.IntRange(6, 10).Draw(t, "nodes")), rapid.SampledFrom([]int{3, 5}).Draw(t, "replicas")
		for i := range nodes {
			nodes[i].Zone = []string{"a", "b", "c"}[i%3]
			if i >= 6 {
				nodes[i].Zone = "a"
			}
			nodes[i].Disk = disk.Space{Total: 100 * gib, Free: rapid.Int64Range(5, 60).Draw(t, "free") * gib}
		}
		regions := make([]region.Hint, rapid.IntRange(1, 40).Draw(t, "regions"))
		for i := range regions {
			regions[i] = hint(uint64(i), rapid.Uint64Range(2, 3).Draw(t, "table"), 1, 4, 2)
			regions[i].Bytes = rapid.Int64Range(0, 512).Draw(t, "size") << 20
			regions[i].Load.Reads = rapid.SampledFrom([]float64{0, 0, 100, 1000, 5000}).Draw(t, "load")
		}
		if !converge(nodes, regions, replicas) {
			t.Fatal("the moves do not end")
		}
		placed := hint(0, 9, NewCluster(nodes, regions, replicas).Place(9)...)
		for _, r := range append(regions, placed) {
			if len(r.Members) != replicas || 2*spread(nodes, &r) > replicas {
				t.Fatalf("region %+v", r)
			}
		}
	})
}

const gib = 1 << 30

func TestASmallDiskIsRelievedAndNotFilledAgain(t *testing.T) {
	nodes, regions := upNodes(4), make([]region.Hint, 40)
	for i := range nodes {
		nodes[i].Disk = disk.Space{Total: 200 * gib, Free: 160 * gib}
	}
	nodes[0].Disk, nodes[3].Disk.Free = disk.Space{Total: 60 * gib, Free: 2 * gib}, 200*gib
	for i := range regions {
		regions[i] = hint(uint64(i), 2, 1, 2, 3)
		regions[i].Bytes = gib
	}
	if !converge(nodes, regions, 3) || nodes[0].Disk.Free < 15*gib {
		t.Errorf("the small disk has %d GiB of 60 free", nodes[0].Disk.Free/gib)
	}
}

func TestANodeWhoseDiskIsNotYetKnownGetsOnlyItsShare(t *testing.T) {
	nodes := upNodes(2)
	nodes[0].Disk = disk.Space{Total: 100 * gib, Free: 20 * gib}
	picture := NewCluster(nodes, nil, 1)
	if first, second := picture.Place(2), picture.Place(2); slices.Equal(first, second) {
		t.Errorf("both regions go to %v", first)
	}
}

func TestBusyRegionsGetLeadersOfTheirOwn(t *testing.T) {
	for _, replicas := range []int{1, 3} {
		nodes, regions := upNodes(3), make([]region.Hint, 9)
		for i := range regions { // the counts are even, but node 1 leads all three that are busy
			first := region.NodeID(i % 3)
			regions[i] = hint(uint64(i), 2, []region.NodeID{first + 1, (first+1)%3 + 1, (first+2)%3 + 1}[:replicas]...)
			if first == 0 {
				regions[i].Load.Writes = 2000
			}
		}
		if !converge(nodes, regions, replicas) {
			t.Fatal("the moves do not end")
		}
		if leaders := map[region.NodeID]bool{regions[0].Leader: true, regions[3].Leader: true, regions[6].Leader: true}; len(leaders) != 3 {
			t.Errorf("with %d replicas, the busy regions are led by %v", replicas, leaders)
		}
	}
}

func TestOnlyIdleNeighboursMergeAndThoseSplitOnPurposeWait(t *testing.T) {
	regions := make([]region.Hint, 7)
	for i := range regions {
		regions[i] = hint(uint64(i+1), 2, 1)
		regions[i].Range = model.Range{Start: string(rune('a' + i)), End: string(rune('b' + i))}
	}
	planner := NewMergePlanner(400, 24*time.Hour)
	plan := func(after time.Duration) (absorbed []uint64) {
		for _, r := range planner.Plan(time.Unix(0, 0).Add(after), regions) {
			absorbed = append(absorbed, r.ID)
		}
		return absorbed
	}
	regions[0].Bytes, regions[1].Bytes, regions[2].Bytes, regions[5].Load.Reads = 300, 300, 300, 1000
	plan(0)
	regions[0].Bytes, regions[1].Bytes = 0, 99 // their rows have expired
	for _, step := range []struct {
		after time.Duration
		want  []uint64
	}{{time.Minute, nil}, {10 * time.Minute, nil}, {11 * time.Minute, []uint64{2}}, {23 * time.Hour, []uint64{2}}, {25 * time.Hour, []uint64{2, 5}}} {
		if got := plan(step.after); !slices.Equal(got, step.want) {
			t.Errorf("after %s the regions to be absorbed are %v, want %v", step.after, got, step.want)
		}
	}
}
