package integration

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/internal/proctest"
	"github.com/tartandb/tartan/model"
)

// These tests make an operator's slips on real processes.

var quickElections = []string{"--election-timeout", "500ms", "--memory", "128MiB"}

// clusterWithARow starts the three nodes of docs/cluster.md, and puts a row on all of them.
func clusterWithARow(t *testing.T) []*proctest.Server {
	t.Parallel()
	servers := proctest.StartCluster(t, 3, quickElections...)
	putARow(servers[0])
	return servers
}

func putARow(server *proctest.Server) {
	server.Run("table", "create", "t", "--family", "f")
	server.Run("put", "t", "k", "f:q=kept")
	server.WaitForReplicas("t", 3)
}

func wantTheRow(t *testing.T, server *proctest.Server) {
	t.Helper()
	if row := server.Run("get", "t", "k"); !strings.Contains(row, "kept") {
		t.Fatalf("the row is %q", row)
	}
}

func wipe(t *testing.T, server *proctest.Server) {
	server.Kill()
	if err := os.RemoveAll(server.Dir); err != nil {
		t.Fatal(err)
	}
}

func wantExit(t *testing.T, server *proctest.Server, reason string) {
	t.Helper()
	if code := server.Wait(); code == 0 || !strings.Contains(server.Log(), reason) {
		t.Fatalf("the server exited with %d, and did not say %q", code, reason)
	}
}

func awaitLog(t *testing.T, server *proctest.Server, text string) {
	t.Helper()
	proctest.Eventually(t, func() error {
		if !strings.Contains(server.Log(), text) {
			return fmt.Errorf("the log does not say %q", text)
		}
		return nil
	})
}

func nodesOf(t *testing.T, server *proctest.Server) []model.Node {
	t.Helper()
	nodes, err := server.Dial().Store().Nodes(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return nodes
}

func TestAWipedFirstNodeRejoinsItsCluster(t *testing.T) {
	servers := clusterWithARow(t)
	wipe(t, servers[0])
	servers[0].Start()
	wantTheRow(t, servers[0])
}

func TestMembersRestartIntoTheirOwnClusterAndStopAnImpostor(t *testing.T) {
	servers := clusterWithARow(t)
	servers[1].Run("table", "check", "t")
	servers[1].Kill()
	servers[2].Kill()
	wipe(t, servers[0])
	servers[0].Start() // with nobody to tell it otherwise, it founds a cluster
	servers[1].Launch()
	servers[2].Start()
	wantTheRow(t, servers[2])
	wantExit(t, servers[0], "take its address for one of theirs")
	servers[0].Launch()
	wantExit(t, servers[0], "Keep its directory")
}

func TestAClientNeverUsesTwoClusters(t *testing.T) {
	t.Parallel()
	one, other := proctest.Start(t), proctest.Start(t)
	if _, err := client.Dial(t.Context(), one.GRPC+","+other.GRPC); !errors.Is(err, client.ErrFailedPrecondition) {
		t.Errorf("dialling two clusters returned %v", err)
	}

	other.Stop()
	db, err := client.Dial(t.Context(), one.GRPC+","+other.GRPC, client.WithRetryTimeout(500*time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	other.Start()
	one.Kill()
	proctest.Eventually(t, func() error {
		_, err := db.Store().ListTables(t.Context())
		if err == nil {
			t.Fatal("the other cluster answered")
		}
		if !strings.Contains(err.Error(), "now belongs to cluster") {
			return err
		}
		return nil
	})
}

func TestNodesWithOneCommandLineFormOneClusterOnce(t *testing.T) {
	t.Parallel()
	addrs := []string{proctest.FreeAddr(t), proctest.FreeAddr(t), proctest.FreeAddr(t)}
	slices.Sort(addrs)
	var servers []*proctest.Server
	for _, addr := range addrs {
		server := proctest.New(t, append([]string{"--bootstrap-expect", "3", "--join", strings.Join(addrs, ",")}, quickElections...)...)
		server.Gossip = addr
		server.Launch()
		servers = append(servers, server)
	}
	servers[0].WaitReady()
	if nodes := nodesOf(t, servers[0]); len(nodes) != 3 {
		t.Fatalf("the cluster began with %+v", nodes)
	}
	putARow(servers[0])

	// The founder loses its disk while the others are down, and must wait for them.
	servers[1].Run("table", "check", "t")
	servers[1].Kill()
	servers[2].Kill()
	wipe(t, servers[0])
	servers[0].Launch()
	awaitLog(t, servers[0], "1 of 3 nodes are ready")
	servers[1].Launch()
	servers[2].Launch()
	servers[0].WaitReady()
	wantTheRow(t, servers[0])
}

func TestRecoverRefusesAMemberOfARunningCluster(t *testing.T) {
	servers := clusterWithARow(t)
	servers[1].Stop()
	output, err := proctest.Command(t, "node", "recover", "--data", servers[1].Dir).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "still running") {
		t.Fatalf("recover returned %v: %s", err, output)
	}
	servers[1].Start()
	wantTheRow(t, servers[1])
}

func TestACopyOfARunningMemberDoesNotStart(t *testing.T) {
	servers := clusterWithARow(t)
	original, duplicate := servers[1], proctest.New(t, quickElections...)
	duplicate.Gossip = proctest.FreeAddr(t)
	original.Stop()
	if err := os.CopyFS(duplicate.Dir, os.DirFS(original.Dir)); err != nil {
		t.Fatal(err)
	}
	original.Start()
	duplicate.Launch()
	wantExit(t, duplicate, "is already running")
	wantTheRow(t, original)

	// While the original is paused, nothing shows that it runs. It is then the one that must stop.
	original.Pause()
	duplicate.Start()
	original.Resume()
	wantExit(t, original, "from a copy of this data directory")
	wantTheRow(t, duplicate)
}

func TestOnlyClusterSetChangesTheNumberOfReplicas(t *testing.T) {
	servers := clusterWithARow(t)
	for _, server := range servers { // so that whichever leads the catalog has the flag
		server.Stop()
		server.Args = append(slices.Clone(server.Args), "--replicas", "1")
		server.Start()
	}
	servers[0].Run("table", "create", "later", "--family", "f")
	store := servers[0].Dial().Store()
	ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond) // three rounds of planning
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		for _, table := range []string{"t", "later"} {
			if regions, err := store.Regions(t.Context(), table); err == nil && len(regions[0].Replicas) != 3 {
				t.Fatalf("table %s is on %v", table, regions[0].Replicas)
			}
		}
	}
	awaitLog(t, servers[0], "only seed a new cluster")
	servers[1].Run("cluster", "set", "replicas=1")
	servers[2].WaitForReplicas("t", 1)
	wantTheRow(t, servers[2])
}

func TestARemovedNodeStaysOutOfTheList(t *testing.T) {
	servers := clusterWithARow(t)
	leaver := proctest.StartMember(t, servers[0], quickElections...)
	nodes := nodesOf(t, leaver)
	servers[0].Run("node", "remove", nodes[slices.IndexFunc(nodes, func(n model.Node) bool { return n.Gossip == leaver.Gossip })].ID)
	leaver.Stop()
	for _, server := range servers {
		server.Stop()
		server.Start()
		if nodes := nodesOf(t, server); len(nodes) != 3 {
			t.Fatalf("after a restart the nodes are %+v", nodes)
		}
	}
}

func TestANodeThatAdvertisesAnotherNodesAddressDoesNotJoin(t *testing.T) {
	t.Parallel()
	first := proctest.StartMember(t, nil, quickElections...)
	// That is what a name means to its peers when it is a loopback address on every machine.
	second := proctest.New(t, "--join", strings.Replace(first.Gossip, "127.0.0.1", "localhost", 1), "--advertise", first.Gossip)
	second.Gossip = proctest.FreeAddr(t)
	second.Launch()
	wantExit(t, second, "--advertise")
	if nodes := nodesOf(t, first); len(nodes) != 1 {
		t.Errorf("the nodes are %+v", nodes)
	}
}
