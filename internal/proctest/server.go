package proctest

import (
	"crypto/tls"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tartandb/tartan/client"
)

const patience = 60 * time.Second

// Server is a "tartan serve" process. It is killed when the test ends, and its log is shown if the test failed. The
// exported fields may be changed while it is stopped.
type Server struct {
	Dir                string
	HTTP, GRPC, Gossip string   // host:port; Gossip is empty outside a cluster
	Args               []string // further flags of serve
	Env                []string // further NAME=value settings

	t       testing.TB
	logPath string
	command *exec.Cmd
	exited  chan struct{}
}

// New describes a server with a new directory and free ports, and does not start it.
func New(t testing.TB, args ...string) *Server {
	t.Helper()
	root := t.TempDir()
	s := &Server{
		Dir: filepath.Join(root, "data"), HTTP: FreeAddr(t), GRPC: FreeAddr(t), Args: args,
		t: t, logPath: filepath.Join(root, "log"),
	}
	t.Cleanup(func() {
		if s.Kill(); t.Failed() {
			const shown = 8 << 10
			log := s.Log()
			t.Logf("end of the log of the server at %s:\n%s", s.GRPC, log[max(0, len(log)-shown):])
		}
	})
	return s
}

// Start starts a single node and waits until it is ready.
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	s := New(t, args...)
	s.Start()
	return s
}

// StartMember starts a member of a cluster and waits until it is ready. With a nil seed it founds the cluster.
func StartMember(t testing.TB, seed *Server, args ...string) *Server {
	t.Helper()
	s := New(t, args...)
	if s.Gossip = FreeAddr(t); seed != nil {
		s.Args = append(slices.Clip(args), "--join", seed.Gossip)
	}
	s.Start()
	return s
}

// StartCluster starts a cluster of this many nodes. Its regions may still be gaining replicas; see WaitForReplicas.
func StartCluster(t testing.TB, nodes int, args ...string) []*Server {
	t.Helper()
	servers := []*Server{StartMember(t, nil, args...)}
	for len(servers) < nodes {
		servers = append(servers, StartMember(t, servers[0], args...))
	}
	return servers
}

// Start starts the process, again after Stop or Kill, and waits until it is ready.
func (s *Server) Start() {
	s.t.Helper()
	s.Launch()
	s.WaitReady()
}

// Launch starts the process and does not wait, as is needed when it cannot be ready until its peers are back.
func (s *Server) Launch() {
	s.t.Helper()
	args := []string{"serve", "--data", s.Dir, "--http", s.HTTP, "--grpc", s.GRPC}
	if s.Gossip != "" {
		args = append(args, "--gossip", s.Gossip)
	}
	log, err := os.OpenFile(s.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		s.t.Fatal(err)
	}
	defer log.Close()
	command, exited := Command(s.t, append(args, s.Args...)...), make(chan struct{})
	command.Env, command.Stdout, command.Stderr = append(command.Env, s.Env...), log, log
	if err := command.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.command, s.exited = command, exited
	go func() {
		_ = command.Wait() // Wait reads the outcome from ProcessState
		close(exited)
	}()
}

// URL is the base of the REST API, with no final slash.
func (s *Server) URL() string {
	if slices.Contains(s.Args, "--tls-cert") {
		return "https://" + s.HTTP
	}
	return "http://" + s.HTTP
}

// WaitReady waits until /readyz succeeds.
func (s *Server) WaitReady() {
	s.t.Helper()
	probe := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{
		DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, // a test's own certificate
	}}
	Eventually(s.t, func() error {
		select {
		case <-s.exited:
			s.t.Fatalf("the server ended before it was ready: %v", s.command.ProcessState)
		default:
		}
		response, err := probe.Get(s.URL() + "/readyz")
		if err != nil {
			return err
		}
		if response.Body.Close(); response.StatusCode != http.StatusOK {
			return fmt.Errorf("/readyz is %s", response.Status)
		}
		return nil
	})
}

// WaitForReplicas waits until every region of a table has a leader and this many voters.
func (s *Server) WaitForReplicas(table string, voters int) {
	s.t.Helper()
	store := s.Dial().Store()
	Eventually(s.t, func() error {
		regions, err := store.Regions(s.t.Context(), table)
		for _, region := range regions {
			if region.Leader == "" || len(region.Replicas) != voters {
				return fmt.Errorf("region %d has leader %q and voters %v", region.ID, region.Leader, region.Replicas)
			}
		}
		return err
	})
}

// Dial returns a client that is closed when the test ends.
func (s *Server) Dial(options ...client.DialOption) *client.DB {
	s.t.Helper()
	db, err := client.Dial(s.t.Context(), s.GRPC, options...)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { db.Close() })
	return db
}

// Run is the package's Run, with this server as --server.
func (s *Server) Run(args ...string) string {
	s.t.Helper()
	return Run(s.t, append([]string{"--server", s.GRPC}, args...)...)
}

// Log returns all that the server has printed, over all its runs.
func (s *Server) Log() string {
	log, _ := os.ReadFile(s.logPath) // there is none before the first start
	return string(log)
}

// PID is the id of the latest process.
func (s *Server) PID() int { return s.command.Process.Pid }

// Stop asks for a graceful shutdown, and fails the test unless the process exits with success.
func (s *Server) Stop() {
	s.t.Helper()
	s.signal(os.Interrupt)
	if code := s.Wait(); code != 0 {
		s.t.Fatalf("the server exited with %d", code)
	}
}

// Kill ends the process as kill -9 does, if it is running.
func (s *Server) Kill() {
	if s.command != nil {
		_ = s.command.Process.Kill() // it fails only if the process has ended
		<-s.exited
	}
}

// Wait waits for the process to end, and returns its exit code.
func (s *Server) Wait() int {
	s.t.Helper()
	select {
	case <-s.exited:
	case <-time.After(patience):
		s.t.Fatalf("the server is still running after %s", patience)
	}
	return s.command.ProcessState.ExitCode()
}

func (s *Server) signal(signal os.Signal) {
	s.t.Helper()
	if err := s.command.Process.Signal(signal); err != nil {
		s.t.Fatal(err)
	}
}

// Eventually polls until check succeeds, and after a minute fails the test with its last error.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %s: %v", patience, err)
		}
	}
}

// These ports are below those that systems give to outgoing connections, so none is taken while its server restarts.
// As many again follow them, for claims.
const firstPort, ports = 10_000, 11_000

var (
	portOffset = rand.Int64N(ports) // so that test processes seldom try the same ports
	portsTried atomic.Int64
)

// FreeAddr returns a loopback address that is free for TCP and UDP, and that it has not returned before.
//
// The port is idle until its server starts, and whenever that restarts. So until the test ends, it is claimed against other test
// processes by a listener on its twin port.
func FreeAddr(t testing.TB) string {
	t.Helper()
	for portsTried.Load() < ports {
		port := firstPort + (portOffset+portsTried.Add(1))%ports
		claim, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port+ports))
		if err != nil {
			continue
		}
		t.Cleanup(func() { claim.Close() })
		if addr := fmt.Sprintf("127.0.0.1:%d", port); isFree(addr) {
			return addr
		}
	}
	t.Fatal("no port is free")
	return ""
}

func isFree(addr string) bool {
	stream, err := net.Listen("tcp", addr)
	if err != nil {
		return false
	}
	defer stream.Close()
	packets, err := net.ListenPacket("udp", addr)
	if err == nil {
		packets.Close()
	}
	return err == nil
}
