package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tartandb/tartan/client"
)

// routes takes arguments from the query or from a form, and answers in JSON.
func (c Chat) routes() http.Handler {
	mux := http.NewServeMux()
	handle(mux, "PUT /users/{user}", func(r *http.Request) (bool, error) {
		if strings.Contains(r.PathValue("user"), "/") {
			return false, errForbidden
		}
		return true, c.Register(r.Context(), r.PathValue("user"), r.FormValue("email"))
	})
	handle(mux, "GET /users/{user}/rooms", func(r *http.Request) ([]string, error) {
		return client.Collect(c.roomsOf(r.PathValue("user")).All(r.Context()))
	})
	handle(mux, "GET /rooms", func(r *http.Request) ([]Room, error) {
		posts, err := strconv.Atoi(cmp.Or(r.FormValue("posts"), "0"))
		if err != nil {
			return nil, client.ErrInvalid.Errorf("posts: %w", err)
		}
		return c.BusyRooms(r.Context(), posts)
	})
	handle(mux, "PUT /rooms/{room}/members/{user}", func(r *http.Request) (bool, error) {
		return true, c.Join(r.Context(), r.PathValue("room"), r.PathValue("user"))
	})
	handle(mux, "DELETE /rooms/{room}/members/{user}", func(r *http.Request) (bool, error) {
		return true, c.Leave(r.Context(), r.PathValue("room"), r.PathValue("user"))
	})
	handle(mux, "PUT /rooms/{room}/topic", func(r *http.Request) (bool, error) {
		return true, c.SetTopic(r.Context(), r.PathValue("room"), r.FormValue("user"), r.FormValue("topic"))
	})
	handle(mux, "POST /rooms/{room}/messages", func(r *http.Request) (string, error) {
		return c.Post(r.Context(), r.PathValue("room"), Message{From: r.FormValue("user"), Text: r.FormValue("text")})
	})
	handle(mux, "GET /rooms/{room}/messages", func(r *http.Request) (client.Page[client.ListEntry[Message]], error) {
		return c.messages(r.PathValue("room")).Page(r.Context(), client.PageRequest{Limit: 20, Reverse: true, Cursor: r.FormValue("cursor")})
	})
	handle(mux, "GET /rooms/{room}/unread", func(r *http.Request) (int, error) {
		var seen time.Time
		if text := r.FormValue("seen"); text != "" && seen.UnmarshalText([]byte(text)) != nil {
			return 0, client.ErrInvalid.Errorf("seen must be the Time of a message")
		}
		return c.Unread(r.Context(), r.PathValue("room"), seen)
	})
	mux.HandleFunc("GET /rooms/{room}/events", c.serveEvents)
	return http.NewCrossOriginProtection().Handler(mux)
}

func handle[T any](mux *http.ServeMux, pattern string, serve func(*http.Request) (T, error)) {
	mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		answer, err := serve(r)
		if err != nil {
			fail(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer) // the caller has gone
	})
}

func fail(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	for kind, code := range map[error]int{
		errTaken: http.StatusConflict, errForbidden: http.StatusForbidden, client.ErrNoRow: http.StatusNotFound,
		client.ErrInvalid: http.StatusBadRequest, client.ErrFailedPrecondition: http.StatusGone,
	} {
		if errors.Is(err, kind) {
			status = code
		}
	}
	http.Error(w, err.Error(), status)
}

// serveEvents sends server-sent events. A browser that loses the connection sends the last id back, and so misses nothing.
func (c Chat) serveEvents(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	begun := false
	for event, err := range c.Follow(r.Context(), r.PathValue("room"), r.Header.Get("Last-Event-ID")) {
		if err != nil {
			if !begun {
				fail(w, err)
			}
			return
		}
		for _, entry := range event.Messages {
			data, _ := json.Marshal(entry) // strings and a time always can be
			fmt.Fprintf(w, "data: %s\n", data)
		}
		fmt.Fprintf(w, "id: %s\n\n", event.Cursor)
		if begun = true; http.NewResponseController(w).Flush() != nil {
			return
		}
	}
}
