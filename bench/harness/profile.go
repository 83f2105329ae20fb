package harness

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime/pprof"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/bench/process"
)

var notInFileName = regexp.MustCompile(`[^a-z0-9]+`)

// Profiled takes one of Tartan's measurements. If the user asked for profiles, it writes this process's under the
// work's name, and beside it the server's for the first few rounds.
func (r *Run) Profiled(ctx context.Context, work string, measure func() (float64, error)) (float64, error) {
	if r.ProfileDir == "" {
		return measure()
	}
	name := notInFileName.ReplaceAllString(strings.ToLower(r.Section.Suite+" "+work), "-")
	path := filepath.Join(r.ProfileDir, strings.Trim(name, "-"))
	if err := os.MkdirAll(r.ProfileDir, 0o755); err != nil {
		return 0, err
	}
	file, err := os.Create(path + ".pprof")
	if err != nil {
		return 0, err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return 0, errors.Join(err, file.Close())
	}
	var server errgroup.Group
	if r.profiled != nil {
		url := fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%.0f", r.profiled.HTTP, math.Ceil(rounds*r.Round.Seconds()))
		server.Go(func() error { return download(ctx, url, path+".server.pprof") })
	}
	value, err := measure()
	pprof.StopCPUProfile()
	return value, errors.Join(err, file.Close(), server.Wait())
}

func download(ctx context.Context, url, path string) error {
	body, err := process.Fetch(ctx, url)
	if err != nil {
		return err
	}
	return os.WriteFile(path, body, 0o644)
}
