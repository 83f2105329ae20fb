package config

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/spf13/pflag"
)

// settings is a Config with the paths from which the rest of it is read.
type settings struct {
	Config
	file, secretFile string
}

// flags returns the one list of settings. The names of variables and of the file's keys derive from it.
func (s *settings) flags() *pflag.FlagSet {
	f := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	f.SortFlags = false
	f.StringVar(&s.file, "config", "", "TOML `file` whose keys are the names of these flags")
	f.StringVar(&s.Dir, "data", s.Dir, "data `directory`")
	f.Var(&s.Memory, "memory", "memory that the process aims to stay within")
	f.Var(&s.Reserve, "disk-reserve", "free disk space below which writes are refused")
	f.StringVar(&s.HTTP, "http", s.HTTP, "`address` of the REST API and the console")
	f.StringVar(&s.GRPC, "grpc", s.GRPC, "`address` of the native and Bigtable gRPC services")
	f.StringVar(&s.Postgres, "postgres", "", "`address` on which to speak PostgreSQL's protocol, such as 127.0.0.1:5433")

	f.StringVar(&s.Gossip, "gossip", "", "`address` for traffic between nodes; setting it makes this node part of a cluster")
	f.StringVar(&s.Advertise, "advertise", "", "`address` at which other nodes reach --gossip, if it differs")
	f.StringVar(&s.Zone, "zone", "", "`name` of the rack or availability zone; a region's replicas are spread over zones")
	f.StringSliceVar(&s.Join, "join", nil, "gossip `addresses` of nodes in the cluster to join")
	f.IntVar(&s.BootstrapExpect, "bootstrap-expect", 0, "form a new cluster once this `many` of the nodes in --join have started")
	f.StringVar(&s.secretFile, "secret-file", "", "`file` holding the cluster's secret (or set TARTAN_SECRET)")
	f.IntVar(&s.Replicas, "replicas", s.Replicas, "copies of each region in a new cluster; see \"tartan cluster set\"")
	f.Var(&s.SplitSize, "split-size", "size at which a region splits")
	f.DurationVar(&s.MergeAfter, "merge-after", 0, "time for which small neighbouring regions are idle before they merge")
	f.Var(&s.SnapshotRate, "snapshot-rate", "bytes a second at which regions are copied to other nodes")
	f.DurationVar(&s.DeadAfter, "dead-after", 0, "time after which a silent node's replicas are rebuilt elsewhere, in a new cluster")
	f.DurationVar(&s.ElectionTimeout, "election-timeout", 0, "time after which a silent leader is replaced")

	f.StringVar(&s.TLSCert, "tls-cert", "", "PEM `file` with the certificate chain for REST and gRPC")
	f.StringVar(&s.TLSKey, "tls-key", "", "PEM `file` with the certificate's private key")
	f.StringVar(&s.TokensFile, "tokens-file", "", "`file` of \"read|write|admin TOKEN [name=N] [tables=T,...]\" lines (or set TARTAN_TOKENS)")
	f.BoolVar(&s.Insecure, "insecure", false, "listen off loopback without both TLS and tokens")
	f.StringSliceVar(&s.Hosts, "allow-host", nil, "host `names` by which a server without tokens may be addressed")
	f.StringSliceVar(&s.Origins, "allow-origin", nil, "web `origins` whose pages may call the REST API")

	f.IntVar(&s.MaxRequests, "max-requests", s.MaxRequests, "requests that may run at once")
	f.DurationVar(&s.RequestTimeout, "request-timeout", s.RequestTimeout, "time limit of a query, or of a page of a REST scan")
	f.DurationVar(&s.StallTimeout, "stall-timeout", s.StallTimeout, "time for which a client may stop sending or receiving")
	f.DurationVar(&s.ShutdownTimeout, "shutdown-timeout", s.ShutdownTimeout, "time that running requests get at shutdown")

	f.DurationVar(&s.SlowRequest, "slow-request", s.SlowRequest, "log reads, writes and queries that take this long; 0 logs none")
	f.BoolVar(&s.Profiling, "profiling", false, "serve Go profiles at /debug/pprof/")
	f.TextVar(&s.LogLevel, "log-level", s.LogLevel, "least `level` that is logged: debug, info, warn or error")
	f.StringVar(&s.LogFormat, "log-format", s.LogFormat, "`format` of the log: text or json")
	return f
}

// Bind adds a flag for each setting.
func Bind(flags *pflag.FlagSet) {
	flags.AddFlagSet((&settings{Config: Default()}).flags())
}

// Load returns the validated settings, given parsed flags that were passed to Bind.
func Load(given *pflag.FlagSet) (Config, error) {
	s := settings{Config: Default()}
	own := s.flags()
	var problems []error
	own.VisitAll(func(flag *pflag.Flag) { problems = append(problems, setFromCaller(own, flag, given.Lookup(flag.Name))) })
	if err := errors.Join(problems...); err != nil {
		return Config{}, err
	}
	if s.file != "" {
		if err := setFromFile(own, s.file); err != nil {
			return Config{}, fmt.Errorf("config file %s: %w", s.file, err)
		}
	}
	if s.Gossip == "" && s.BootstrapExpect > 0 && len(s.Join) > 0 { // so that every machine can have the same command line
		_, port, _ := net.SplitHostPort(s.Join[0]) // Validate reports a bad one
		s.Gossip = ":" + port
	}
	var err error
	if s.Secret, err = readSecret(s.secretFile, "TARTAN_SECRET"); err != nil {
		return Config{}, fmt.Errorf("--secret-file: %w", err)
	}
	if s.Tokens, err = readSecret(s.TokensFile, "TARTAN_TOKENS"); err != nil {
		return Config{}, fmt.Errorf("--tokens-file: %w", err)
	}
	return s.Config, s.Validate()
}

// setFromCaller sets a flag from the command line or, failing that, from the environment.
func setFromCaller(own *pflag.FlagSet, flag, given *pflag.Flag) error {
	if given != nil && given.Changed {
		switch value := given.Value.(type) {
		case *Size: // its text is rounded
			return own.Set(flag.Name, fmt.Sprint(int64(*value)))
		case pflag.SliceValue:
			return own.Set(flag.Name, strings.Join(value.GetSlice(), ","))
		}
		return own.Set(flag.Name, given.Value.String())
	}
	variable := "TARTAN_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
	if text := os.Getenv(variable); text != "" {
		if err := own.Set(flag.Name, text); err != nil {
			return fmt.Errorf("%s: %w", variable, err)
		}
	}
	return nil
}

// setFromFile sets the flags that are not yet set.
func setFromFile(own *pflag.FlagSet, path string) error {
	var file map[string]any
	if _, err := toml.DecodeFile(path, &file); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(file)) {
		flag := own.Lookup(key)
		if flag == nil || key == "config" {
			return fmt.Errorf("unknown key %q; the keys are the names of the flags of \"tartan serve\"", key)
		}
		if flag.Changed {
			continue
		}
		items, isList := file[key].([]any)
		_, isTable := file[key].(map[string]any)
		if _, takesList := flag.Value.(pflag.SliceValue); isTable || (isList && !takesList) {
			return fmt.Errorf("key %q takes a single value", key)
		}
		if !isList {
			items = []any{file[key]}
		}
		for _, item := range items {
			if err := own.Set(key, fmt.Sprint(item)); err != nil {
				return err
			}
		}
	}
	return nil
}

// readSecret reads a file or, if none is named, a variable. Secrets have no flag, since any user can list a process's.
func readSecret(path, variable string) (Secret, error) {
	if path == "" {
		return Secret(strings.TrimSpace(os.Getenv(variable))), nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	secret := Secret(strings.TrimSpace(string(content)))
	if secret == "" {
		return "", fmt.Errorf("%s is empty", path)
	}
	return secret, nil
}
