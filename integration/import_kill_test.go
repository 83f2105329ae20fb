package integration

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/tartandb/tartan/internal/proctest"
	"github.com/tartandb/tartan/model"
)

const killedImportRows = 40_000

// noiseFile writes records that hardly compress, so that an import of them takes several calls and log entries.
func noiseFile(t *testing.T) string {
	text, noise, random := []byte("n,noise\n"), make([]byte, 900), rand.NewChaCha8([32]byte{})
	for n := range killedImportRows {
		_, _ = random.Read(noise) // it never fails
		text = append(base64.StdEncoding.AppendEncode(fmt.Append(text, n, ","), noise), '\n')
	}
	path := filepath.Join(t.TempDir(), "noise.csv")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// hasLargeFileSince reports whether a node has written the SSTable of some loaded rows.
func hasLargeFileSince(server *proctest.Server, since time.Time) (found bool) {
	_ = filepath.WalkDir(filepath.Join(server.Dir, "sstables"), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			info, err := entry.Info() // files come and go
			found = found || (err == nil && info.Size() > 1<<20 && info.ModTime().After(since))
		}
		return nil
	})
	return found
}

// importAndKill calls kill once some of the rows are on a node's disk, and reports whether the import succeeded all the same.
func importAndKill(t *testing.T, server *proctest.Server, file string, kill func(importer *exec.Cmd)) bool {
	var said bytes.Buffer
	importer, started, ended := proctest.Command(t, "import", "t", file, "--server", server.GRPC), time.Now(), make(chan error, 1)
	if importer.Stderr = &said; importer.Start() != nil {
		t.Fatal("the import did not start")
	}
	go func() { ended <- importer.Wait() }()
	for len(ended) == 0 && !hasLargeFileSince(server, started) {
		time.Sleep(time.Millisecond)
	}
	kill(importer)
	err := <-ended
	t.Logf("the import ended with %v: %s", err, &said)
	return err == nil
}

// wholeOrUnfinished fails the test if the table can be read and lacks a row.
func wholeOrUnfinished(t *testing.T, server *proctest.Server) (whole bool) {
	store, got := server.Dial().Store(), ""
	query := model.Query{SQL: "SELECT concat(count(*), ' ', sum(n), ' ', sum(length(noise))) FROM t"}
	proctest.Eventually(t, func() error {
		_, err := store.Query(t.Context(), query, func(batch model.QueryBatch) error {
			for _, row := range batch.Rows {
				got = row[0].Text
			}
			return nil
		})
		if whole = err == nil; errors.Is(err, model.ErrFailedPrecondition) {
			return nil
		}
		return err
	})
	if want := fmt.Sprint(killedImportRows, killedImportRows*(killedImportRows-1)/2, killedImportRows*1200); whole && got != want {
		t.Fatalf("the table can be read, and its count and sums are %s, not %s", got, want)
	}
	return whole
}

func TestAnImportIsWholeOrUnseenAfterAKill(t *testing.T) {
	file := noiseFile(t)
	for _, nodes := range []int{1, 3} {
		t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) {
			servers := proctest.StartCluster(t, nodes, "--split-size", "16MiB")
			first, last := servers[0], servers[nodes-1]
			first.Run("table", "create", "ready", "--family", "f")
			first.WaitForReplicas("ready", nodes)
			for _, kill := range []func(*exec.Cmd){
				func(importer *exec.Cmd) { _ = importer.Process.Kill() }, // it may have ended
				func(*exec.Cmd) { first.Kill(); first.Start() },
			} {
				succeeded := importAndKill(t, first, file, kill)
				if whole := wholeOrUnfinished(t, last); whole {
					first.Run("table", "drop", "t")
				} else if succeeded {
					t.Fatal("the import succeeded, and its table is unfinished")
				}
			}
			first.Run("import", "t", file)
			for _, server := range servers {
				server.Kill()
			}
			for _, server := range servers {
				server.Launch()
			}
			if last.WaitReady(); !wholeOrUnfinished(t, last) {
				t.Fatal("a finished import did not outlive a kill of every node")
			}
		})
	}
}
