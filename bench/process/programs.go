package process

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// Programs finds the binaries that the suites run. One that the user did not name is built on first use.
type Programs struct {
	TartanPath string
	EtcdPath   string
	BuildDir   string
}

// Tartan returns the path of the tartan binary.
func (p *Programs) Tartan(ctx context.Context) (string, error) {
	return p.find(ctx, &p.TartanPath, "tartan", ".", "./cmd/tartan")
}

// Etcd returns the path of the etcd binary.
func (p *Programs) Etcd(ctx context.Context) (string, error) {
	return p.find(ctx, &p.EtcdPath, "etcd", "bench/etcd", "go.etcd.io/etcd/server/v3")
}

func (p *Programs) find(ctx context.Context, path *string, name, module, pkg string) (string, error) {
	if *path != "" {
		return *path, nil
	}
	root, err := Output(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/tartandb/tartan")
	if err != nil {
		return "", fmt.Errorf("run from bench/, or name a binary with -%s: %w", name, err)
	}
	built := filepath.Join(p.BuildDir, name)
	if _, err := Output(ctx, "go", "build", "-C", filepath.Join(strings.TrimSpace(root), module), "-o", built, pkg); err != nil {
		return "", err
	}
	*path = built
	return built, nil
}

// Output runs a program to its end and returns its standard output. An error quotes its standard error.
func Output(ctx context.Context, program string, args ...string) (string, error) {
	var stdout, stderr strings.Builder
	command := exec.CommandContext(ctx, program, args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); err != nil {
		return "", fmt.Errorf("%s %.200s: %w: %s", filepath.Base(program), strings.Join(args, " "), err, stderr.String())
	}
	return stdout.String(), nil
}
