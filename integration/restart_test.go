package integration

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tartandb/tartan/internal/proctest"
)

func TestAServerSaysThatItDroppedATornWrite(t *testing.T) {
	const value = "the last write before the crash"
	server := proctest.Start(t)
	server.Run("table", "create", "t", "--family", "f")
	server.Run("put", "t", "a", "f:q="+value)
	server.Kill()

	segments, _ := filepath.Glob(filepath.Join(server.Dir, "log", "*")) // fails only for a bad pattern
	for _, segment := range segments {
		data, err := os.ReadFile(segment)
		if at := bytes.Index(data, []byte(value)); at >= 0 {
			err = os.Truncate(segment, int64(at))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	server.Start()
	if rows := server.Run("scan", "t"); strings.Contains(rows, value) {
		t.Fatalf("the write was not torn: %s", rows)
	}
	if !strings.Contains(server.Log(), "dropped an incomplete write") {
		t.Error("the start said nothing of it")
	}
}
