package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tartandb/tartan/internal/localpath"
	"github.com/tartandb/tartan/internal/memory"
)

const (
	// MinMemory is the least that --memory may be.
	MinMemory Size = memory.MinBytes
	// MinSecretBytes keeps a cluster's secret from being guessed.
	MinSecretBytes = 16
	// minSplitSize catches a size without its unit, such as 512. Regions do not merge, so the splits could not be undone.
	minSplitSize Size = 16 << 10
	// minElectionTimeout leaves a millisecond between beats.
	minElectionTimeout = 10 * time.Millisecond
)

// Validate reports every setting that is wrong, by the name of its flag.
func (c Config) Validate() error {
	var p problems
	pathErr := localpath.Check(c.Dir)
	p.require(pathErr == nil, "--data must name a directory: %v", pathErr)
	p.require(c.Memory >= MinMemory, "--memory is %s; it must be at least %s", c.Memory, MinMemory)
	p.require(c.MaxRequests > 0, "--max-requests must be at least 1")
	p.require(c.RequestTimeout > 0, "--request-timeout must be positive")
	p.require(c.StallTimeout > 0, "--stall-timeout must be positive")
	p.require(c.ShutdownTimeout > 0, "--shutdown-timeout must be positive")
	p.require(c.SlowRequest >= 0, "--slow-request cannot be negative")
	p.require(c.LogFormat == "text" || c.LogFormat == "json", "--log-format is %q; it must be text or json", c.LogFormat)
	c.validateListeners(&p)
	c.validateCluster(&p)
	return errors.Join(p...)
}

func (c Config) validateListeners(p *problems) {
	p.require((c.TLSCert == "") == (c.TLSKey == ""), "--tls-cert and --tls-key go together")
	guarded := c.Insecure || (c.TLSCert != "" && c.Tokens != "")
	listeners := [][2]string{{"--http", c.HTTP}, {"--grpc", c.GRPC}}
	if c.Postgres != "" {
		listeners = append(listeners, [2]string{"--postgres", c.Postgres})
	}
	for _, listener := range listeners {
		flag, address := listener[0], listener[1]
		if host, ok := p.address(flag, address); ok {
			p.require(guarded || IsLoopback(host), "%s %s can be reached from other machines, so it needs both TLS "+
				"(--tls-cert, --tls-key) and tokens (--tokens-file); to do without, pass --insecure", flag, address)
		}
	}
	for _, origin := range c.Origins {
		parsed, err := url.Parse(origin)
		p.require(err == nil && parsed.Host != "" && origin == parsed.Scheme+"://"+parsed.Host,
			"--allow-origin %q must look like https://app.example.com, with no path", origin)
	}
	for _, host := range c.Hosts {
		p.require(host != "" && !strings.ContainsAny(host, ":/ *"), "--allow-host %q must be a host name with no port", host)
	}
}

func (c Config) validateCluster(p *problems) {
	p.require(c.Replicas > 0 && c.Replicas%2 == 1, "--replicas is %d; it must be odd, such as 1, 3 or 5", c.Replicas)
	p.require(c.SplitSize == 0 || c.SplitSize >= minSplitSize, "--split-size is %s; it must be at least %s", c.SplitSize, minSplitSize)
	p.require(len(c.Zone) <= 64 && !strings.ContainsFunc(c.Zone, func(r rune) bool { return r <= ' ' || r > '~' }),
		"--zone %q must be at most 64 ASCII characters, with no spaces", c.Zone)
	p.require(c.MergeAfter >= 0, "--merge-after cannot be negative")
	p.require(c.DeadAfter >= 0, "--dead-after cannot be negative")
	p.require(c.Secret == "" || len(c.Secret) >= MinSecretBytes, "the cluster's secret must be at least %d bytes", MinSecretBytes)
	p.require(c.ElectionTimeout == 0 || c.ElectionTimeout >= minElectionTimeout, "--election-timeout must be at least %s", minElectionTimeout)
	if c.Gossip == "" {
		p.require(len(c.Join) == 0 && c.Advertise == "" && c.BootstrapExpect == 0, "--bootstrap-expect, --join and --advertise need --gossip, this node's own address")
		return
	}
	if host, ok := p.address("--gossip", c.Gossip); ok {
		p.require(c.Secret != "" || IsLoopback(host),
			"--gossip %s can be reached from other machines, so it needs the cluster's secret (--secret-file)", c.Gossip)
	}
	if c.Advertise != "" {
		if host, ok := p.address("--advertise", c.Advertise); ok {
			p.require(host != "" && !net.ParseIP(host).IsUnspecified(), "--advertise %s must name this machine as other nodes reach it", c.Advertise)
		}
	}
	for _, address := range c.Join {
		p.address("--join", address)
	}
}

// IsLoopback reports whether a host name or IP address can only mean this machine.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

type problems []error

func (p *problems) require(holds bool, format string, args ...any) {
	if !holds {
		*p = append(*p, fmt.Errorf(format, args...))
	}
}

func (p *problems) address(flag, address string) (host string, ok bool) {
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	p.require(err == nil, "%s %q must be HOST:PORT, such as 127.0.0.1:7000", flag, address)
	return host, err == nil
}
