package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/config"
	"github.com/tartandb/tartan/internal/proctest"
	"github.com/tartandb/tartan/internal/server"
)

// service is a running instance of the program.
type service struct {
	*testing.T
	url  string
	stop func()
}

func start(t *testing.T, server, dir string) service {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		defer listener.Close()
		if err := run(ctx, server, dir, listener); err != nil {
			t.Error(err)
		}
	})
	s := service{t, "http://" + listener.Addr().String(), func() { cancel(); running.Wait() }}
	t.Cleanup(s.stop)
	return s
}

func (s service) open(line, lastEvent string) *http.Response {
	method, path, _ := strings.Cut(line, " ")
	request, _ := http.NewRequestWithContext(s.Context(), method, s.url+path, nil)
	request.Header.Set("Last-Event-ID", lastEvent)
	response, err := (&http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}).Do(request)
	if err != nil {
		panic(err)
	}
	return response
}

// call returns the status and the body.
func (s service) call(line string) string {
	response := s.open(line, "")
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return strings.TrimSpace(fmt.Sprint(response.StatusCode, " ", string(body)))
}

func (s service) expect(line, want string) string {
	s.Helper()
	got := s.call(line)
	if !strings.HasPrefix(got, want) {
		s.Errorf("%s: got %s, want %s", line, got, want)
	}
	return got
}

func (s service) await(line, want string) {
	s.Helper()
	proctest.Eventually(s, func() error {
		if got := s.call(line); got != want {
			return fmt.Errorf("%s: got %s, want %s", line, got, want)
		}
		return nil
	})
}

// follow reads a room's events until one has a message or, if none is wanted, just the first. It returns their last id.
func (s service) follow(lastEvent, want string) string {
	response := s.open("GET /rooms/go/events", lastEvent)
	defer response.Body.Close()
	data := ""
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if id, found := strings.CutPrefix(lines.Text(), "id: "); found && (want == "" || data != "") {
			if !strings.Contains(data, want) {
				s.Errorf("got the event %s, want %s", data, want)
			}
			return id
		} else if !found {
			data += lines.Text()
		}
	}
	s.Fatalf("the stream ended with %s %s", response.Status, data)
	return ""
}

func TestChat(t *testing.T) {
	t.Run("embedded", func(t *testing.T) { converse(t, "") })
	t.Run("remote", func(t *testing.T) { converse(t, serve(t)) })
}

// serve runs a server until the test ends, and returns its address.
func serve(t *testing.T) string {
	settings := config.Default()
	settings.Dir, settings.HTTP, settings.GRPC = t.TempDir(), "127.0.0.1:0", "127.0.0.1:0"
	tartan, err := server.Start(settings, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := tartan.Wait(t.Context()); err != nil {
			t.Error(err)
		}
	})
	return tartan.GRPCAddr()
}

func converse(t *testing.T, server string) {
	dir := t.TempDir()
	s := start(t, server, dir)
	s.expect("PUT /users/ann?email=ann@example.com", "200")
	s.expect("PUT /users/ann?email=bob@example.com", "409")
	s.expect("PUT /users/bob?email=bob@example.com", "200")
	var callers sync.WaitGroup
	var registered atomic.Int32
	for i := range 8 {
		callers.Go(func() {
			if s.call(fmt.Sprintf("PUT /users/u%d?email=Wanted@example.com", i)) == "200 true" {
				registered.Add(1)
			}
		})
	}
	if callers.Wait(); registered.Load() != 1 {
		t.Errorf("%d users got one address", registered.Load())
	}

	s.expect("PUT /rooms/go/members/nobody", "404")
	for _, member := range []string{"go/members/ann", "go/members/bob", "tea/members/bob"} {
		s.expect("PUT /rooms/"+member, "200")
	}
	s.expect("POST /rooms/tea/messages?user=ann&text=hi", "403")
	s.expect("PUT /rooms/go/topic?user=bob&topic=mine", "403")
	for range 25 {
		callers.Go(func() { s.expect("POST /rooms/go/messages?user=bob&text=hi", "200") })
	}
	s.expect("PUT /rooms/go/topic?user=ann&topic=generics", "200")
	callers.Wait()
	s.expect("GET /rooms?posts=3", `200 [{"name":"go","owner":"ann","topic":"generics","posted":25}]`)
	s.await("GET /users/bob/rooms", `200 ["go","tea"]`)

	var page client.Page[client.ListEntry[Message]]
	if err := json.Unmarshal([]byte(s.expect("GET /rooms/go/messages", "200")[4:]), &page); err != nil {
		t.Fatal(err)
	}
	if rest := s.call("GET /rooms/go/messages?cursor=" + page.Next); strings.Count(rest, `"hi"`) != 5 {
		t.Errorf("the second page is %s", rest)
	}

	// A follower misses nothing while it is away, even across a restart.
	id := s.follow("", "")
	s.expect("POST /rooms/go/messages?user=ann&text=first", "200")
	s.expect("DELETE /rooms/go/members/bob", "200")
	s.stop()
	s = start(t, server, dir)
	s.expect("POST /rooms/go/messages?user=ann&text=second", "200")
	s.follow(s.follow(id, "first"), "second")
	s.expect("GET /rooms/go/unread?seen="+page.Items[0].Time.Format(time.RFC3339Nano), "200 2")
	s.expect("GET /rooms/go/unread", "200 27")
	s.await("GET /users/bob/rooms", `200 ["tea"]`)

	// The index also follows what an operator deletes, even if its cursor is lost with the history.
	s.stop()
	operate(t, server, dir, func(rooms *client.Table) error { return rooms.DeleteRange(t.Context(), client.Prefix("t")) })
	s = start(t, server, dir)
	s.await("GET /users/bob/rooms", "200 null")
	s.stop()
	operate(t, server, dir, func(rooms *client.Table) error {
		return errors.Join(rooms.SetHistory(t.Context(), 0), rooms.Delete(t.Context(), "go"))
	})
	start(t, server, dir).await("GET /users/ann/rooms", "200 null")
}

func operate(t *testing.T, server, dir string, change func(rooms *client.Table) error) {
	db, err := connect(t.Context(), server, dir)
	if err == nil {
		err = errors.Join(change(db.Table("rooms")), db.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
}
