package integration

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cloud.google.com/go/bigtable/apiv2/bigtablepb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/tartandb/tartan/internal/proctest"
	"github.com/tartandb/tartan/model"
)

func TestAnUnfinishedTableIsRefusedOnEveryInterface(t *testing.T) {
	const advice = "its load was cut short"
	server, scratch := proctest.Start(t), t.TempDir()
	dir := filepath.Join(scratch, "backup")
	server.Run("table", "create", "t", "--family", "f")
	for _, key := range []string{"a", "b", "c"} {
		server.Run("put", "t", key, "f:q=1")
	}
	server.Run("backup", dir)
	server.Run("table", "drop", "t")
	if _, err := server.Dial().CreateTableFrom(t.Context(), model.Table{Name: "t", Families: []model.Family{{Name: "f"}}, Unfinished: advice}); err != nil {
		t.Fatal(err)
	}
	server.Kill()
	server.Start()

	for _, args := range [][]string{
		{"query", "SELECT count(*) FROM t"}, {"scan", "t"}, {"get", "t", "a"}, {"put", "t", "d", "f:q=1"},
		{"export", "t", filepath.Join(scratch, "t.csv")}, {"backup", filepath.Join(scratch, "second")}, {"table", "create", "t", "--family", "f"},
	} {
		printed, err := exec.Command(proctest.Binary(t), append(args, "--server", server.GRPC)...).CombinedOutput()
		if err == nil || !strings.Contains(string(printed), advice) {
			t.Errorf("%s: got %v and %s", args, err, printed)
		}
	}
	server.Run("table", "show", "t")

	response, err := http.Get(server.URL() + "/v1/tables/t/rows")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusConflict || !strings.Contains(string(body), advice) {
		t.Errorf("REST answered %s: %s", response.Status, body)
	}

	conn, err := grpc.NewClient(server.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	rows, err := bigtablepb.NewBigtableClient(conn).ReadRows(t.Context(), &bigtablepb.ReadRowsRequest{TableName: "projects/local/instances/local/tables/t"})
	if err == nil {
		_, err = rows.Recv()
	}
	if status.Code(err) != codes.FailedPrecondition || !strings.Contains(fmt.Sprint(err), advice) {
		t.Errorf("Bigtable's ReadRows gave %v", err)
	}

	server.Run("restore", dir, "t", "--replace")
	if count := server.Run("query", "SELECT count(*) AS n FROM t", "--format", "csv"); count != "n\n3\n" {
		t.Errorf("after a restore, the count is %q", count)
	}
}
