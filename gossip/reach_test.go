package gossip

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/tartandb/tartan/model"
)

func awaitHints(t *testing.T, g *Gossip, want int, within time.Duration) {
	t.Helper()
	for deadline := time.Now().Add(within); len(g.options.Directory.All()) < want; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("node %s has %d of %d regions", g.options.Self.ID, len(g.options.Directory.All()), want)
		}
	}
}

func TestANodeJoinsWhateverTheSizeOfTheDirectory(t *testing.T) {
	const regions = 2700 // 22 MB of keys
	first, second := start(t, 1, "c", nil), start(t, 2, "c", nil)
	key := func(i int) string { return fmt.Sprintf("%05d", i) + strings.Repeat("k", model.MaxKeyBytes-5) }
	for i := 1; i <= regions; i++ {
		first.options.Directory.Learn(hint(key(i), key(i+1), uint64(i), 1))
	}
	if err := second.Join(first.options.Self.Addr); err != nil {
		t.Fatal(err)
	}
	awaitHints(t, second, regions, time.Minute)
}

// everyName is the address of every name that the hosts file lacks.
var everyName atomic.Pointer[[4]byte]

// TestMain replaces the resolver with one that answers everyName, and sends no packet.
func TestMain(tests *testing.M) {
	everyName.Store(&[4]byte{127, 0, 0, 1})
	answer := func(conn net.Conn) {
		defer conn.Close()
		var size uint16
		var m dnsmessage.Message
		_ = binary.Read(conn, binary.BigEndian, &size)
		query := make([]byte, size)
		if _, err := io.ReadFull(conn, query); err != nil || m.Unpack(query) != nil {
			return
		}
		if m.Response, m.Authoritative = true, true; m.Questions[0].Type == dnsmessage.TypeA {
			header := dnsmessage.ResourceHeader{Name: m.Questions[0].Name, Class: dnsmessage.ClassINET}
			m.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AResource{A: *everyName.Load()}}}
		}
		reply, _ := m.Pack()
		_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...))
	}
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go answer(server)
		return client, nil
	}}
	tests.Run()
}

func TestANodeIsReachedByItsNameThoughThatMeansLoopbackOnItsOwnMachine(t *testing.T) {
	everyName.Store(&[4]byte{127, 0, 1, 1})
	port, err := Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	named, err := Start(Options{
		Port: port, Self: Member{ID: 2, Boot: 1, Addr: fmt.Sprintf("n2.test:%d", port.Addr().(*net.TCPAddr).Port)}, Cluster: "c",
		Roster: NewRoster(func(Member) {}), Directory: NewDirectory(), Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = named.Close(), port.Close() })
	everyName.Store(&[4]byte{127, 0, 0, 1}) // as other machines see it
	other := start(t, 1, "c", nil)
	if err := other.Join(port.Addr().String()); err != nil {
		t.Fatal(err)
	}
	other.Announce(hint("", "", 1, 1)) // its directory lacks this, so no exchange can make up for a lost message
	awaitHints(t, named, 1, 10*time.Second)
}
