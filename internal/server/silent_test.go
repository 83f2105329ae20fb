package server

import (
	"io"
	"net"
	"testing"
	"time"

	"github.com/tartandb/tartan/internal/proctest"
)

func TestSilentConnectionsDoNotHoldUpShutdown(t *testing.T) {
	for _, secure := range []bool{false, true} {
		settings := testSettings(t)
		settings.ShutdownTimeout, settings.Gossip = 50*time.Millisecond, proctest.FreeAddr(t)
		settings.Replicas, settings.Secret = 1, "a secret of the cluster"
		if secure {
			certify(t, &settings)
		}
		r := start(t, settings, nil)
		for _, addr := range []string{r.HTTPAddr(), r.GRPCAddr(), settings.Gossip} {
			for _, greeting := range []string{"", "\x16"} { // nothing, or the first byte of a TLS handshake
				conn, err := net.Dial("tcp", addr)
				must(t, err)
				defer conn.Close()
				_, err = io.WriteString(conn, greeting)
				must(t, err)
			}
		}
		time.Sleep(100 * time.Millisecond) // nothing shows that they were accepted, and any that was not cannot fail the test
		stopped := make(chan error, 1)
		go func() { stopped <- r.stop() }()
		select {
		case err := <-stopped:
			must(t, err)
		case <-time.After(time.Minute):
			t.Fatal("the server is still running")
		}
	}
}
