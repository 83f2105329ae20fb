// Package config holds a server's settings. Each comes from a flag, else a TARTAN_* environment variable, else a TOML
// file, else its default.
package config

import (
	"io"
	"log/slog"
	"time"

	"github.com/tartandb/tartan/internal/memory"
)

// Config is everything that "tartan serve" can be told. Start from Default or Load.
type Config struct {
	Dir     string
	Memory  Size
	Reserve Size // free disk below which writes are refused; 0 leaves it to the node

	HTTP, GRPC string   // addresses to listen on
	Postgres   string   // likewise, or empty for no such listener
	Hosts      []string // further names by which HTTP clients may address a server that has no tokens
	Origins    []string // web origins whose pages may call the REST API

	Gossip          string
	Advertise       string
	Zone            string
	Join            []string
	BootstrapExpect int
	Secret          Secret // shared by the nodes of a cluster
	Replicas        int
	SplitSize       Size // this and the next four are left to the node when 0
	SnapshotRate    Size // a second
	MergeAfter      time.Duration
	DeadAfter       time.Duration
	ElectionTimeout time.Duration

	TLSCert, TLSKey string // paths of PEM files
	Tokens          Secret // in the syntax of auth.Parse
	TokensFile      string // where Tokens came from, unless from the environment
	Insecure        bool

	MaxRequests     int // running at once, over all the listeners together
	RequestTimeout  time.Duration
	StallTimeout    time.Duration
	ShutdownTimeout time.Duration

	SlowRequest time.Duration // 0 logs none
	Profiling   bool
	LogLevel    slog.Level
	LogFormat   string
}

// Default returns the settings of a server that was told nothing.
func Default() Config {
	return Config{
		Dir:             "./tartan-data",
		Memory:          Size(memory.ForServer()),
		HTTP:            "127.0.0.1:8480",
		GRPC:            "127.0.0.1:8086",
		Replicas:        3,
		MaxRequests:     4096,
		RequestTimeout:  10 * time.Minute,
		StallTimeout:    time.Minute,
		ShutdownTimeout: 10 * time.Second,
		SlowRequest:     time.Second,
		LogFormat:       "text",
	}
}

// Logger returns a logger with the configured level and format.
func (c Config) Logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
