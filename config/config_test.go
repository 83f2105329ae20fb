package config

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
)

func load(arguments ...string) (Config, error) {
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	Bind(flags)
	if err := flags.Parse(arguments); err != nil {
		return Config{}, err
	}
	return Load(flags)
}

func file(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFlagsBeatVariablesBeatTheFile(t *testing.T) {
	t.Setenv("TARTAN_CONFIG", file(t, `
		data = "from-file"
		memory = "2GiB"
		replicas = 5
		profiling = true
		dead-after = "1h"
		gossip = "127.0.0.1:7000"
		join = ["127.0.0.1:7001", "127.0.0.1:7002"]
		allow-host = ["from-file"]`))
	t.Setenv("TARTAN_DATA", "from-variable")
	t.Setenv("TARTAN_MEMORY", "3GiB")
	t.Setenv("TARTAN_LOG_LEVEL", "warn")
	t.Setenv("TARTAN_SECRET", "from-variable-0123456789")
	got, err := load("--memory=1234567890", "--allow-host=a,b", "--allow-host=c", "--secret-file", file(t, "from-file-0123456789\n"))
	want := Default()
	want.Dir, want.Memory, want.Replicas, want.Profiling, want.DeadAfter = "from-variable", 1234567890, 5, true, time.Hour
	want.Gossip, want.Join, want.Secret = "127.0.0.1:7000", []string{"127.0.0.1:7001", "127.0.0.1:7002"}, "from-file-0123456789"
	want.Hosts, want.LogLevel = []string{"a", "b", "c"}, slog.LevelWarn
	if difference := cmp.Diff(want, got); err != nil || difference != "" {
		t.Errorf("error %v, -want +got:\n%s", err, difference)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	tls, tokens := "--tls-cert=c --tls-key=k", "--tokens-file="+file(t, "read 0123456789abcdef")
	for arguments, want := range map[string]string{
		"":                                      "",
		"--http=[::1]:0 --grpc=localhost:0":     "",
		"--http=:8480 --insecure":               "",
		"--http=:8480 " + tls + " " + tokens:    "",
		"--http=:8480":                          "--insecure",
		"--grpc=0.0.0.0:8086 " + tls:            "--insecure",
		"--http=db.example:8480 " + tokens:      "--insecure",
		"--gossip=10.0.0.1:7000 --insecure":     "--secret-file",
		"--join=127.0.0.1:7000":                 "need --gossip",
		"--http=8480":                           "HOST:PORT",
		"--http=localhost:99999":                "HOST:PORT",
		"--tls-cert=c":                          "--tls-key",
		"--memory=512":                          "at least 64 MiB",
		"--memory=1,5GB":                        "such as 512MiB",
		"--split-size=512":                      "at least 16 KiB",
		"--election-timeout=1ns":                "at least 10ms",
		"--bootstrap-expect=1":                  "need --gossip",
		"--replicas=2":                          "odd",
		"--log-format=xml":                      "text or json",
		"--allow-origin=*":                      "--allow-origin",
		"--allow-host=db:8480":                  "no port",
		"--secret-file=" + file(t, "short"):     "at least 16 bytes",
		"--tokens-file=" + file(t, "\n"):        "is empty",
		"--config=" + file(t, `memroy = "1GB"`): `unknown key "memroy"`,
		"--config=" + file(t, `secret = "x"`):   `unknown key "secret"`,
		"--config=" + file(t, `data = ["a"]`):   "single value",
		"--config=" + file(t, `replicas = 1.5`): "replicas",
		"--config=" + file(t, `data = here`):    "line 1",
	} {
		_, err := load(strings.Fields(arguments)...)
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", arguments, err, want)
		}
	}
	t.Setenv("TARTAN_DEAD_AFTER", "soon")
	if _, err := load(); !strings.Contains(fmt.Sprint(err), "TARTAN_DEAD_AFTER") {
		t.Errorf("a bad variable: got %v", err)
	}
}

func TestSecretsDoNotPrint(t *testing.T) {
	var output bytes.Buffer
	for _, format := range []string{"text", "json"} {
		c := Config{Secret: "hunter2", Tokens: "hunter2", LogFormat: format}
		c.Logger(&output).Info("settings", "all", c, "secret", c.Secret)
		fmt.Fprintf(&output, "%v %#v", c, c)
	}
	if strings.Contains(output.String(), "hunter2") || !strings.Contains(output.String(), `"msg":"settings"`) {
		t.Error(output.String())
	}
}

func TestBootstrapExpectTakesTheGossipPortFromTheSeeds(t *testing.T) {
	line := []string{"--bootstrap-expect=3", "--join=n1:7000,n2:7000,n3:7000"}
	if _, err := load(line...); !strings.Contains(fmt.Sprint(err), "secret") {
		t.Errorf("without a secret the error is %v", err)
	}
	if c, err := load(append(line, "--secret-file="+file(t, "sixteen bytes at least"))...); err != nil || c.Gossip != ":7000" {
		t.Errorf("the gossip address is %q: %v", c.Gossip, err)
	}
}
