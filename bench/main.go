// Bench times Tartan beside its peers, checks that their answers agree, and prints each ratio beside its target. It
// fails on an error or a wrong answer, but not on a missed target. docs/performance.md describes the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/peer"
)

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string, out io.Writer) error {
	if len(args) == 3 && args[0] == peer.Command {
		return peer.Serve(peer.Kind(args[1]), args[2])
	}
	options, err := parseOptions(args)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if options.Programs.BuildDir, err = os.MkdirTemp("", "tartan-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(options.Programs.BuildDir)

	var measured figures.Report
	var failures []error
	for _, suite := range options.suites {
		section, err := runSuite(ctx, suite, options, out)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", suite.name, err))
		} else if len(section.Figures) > 0 {
			measured.Put(section)
			failures = append(failures, save(section, options.saveFile))
		}
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	if len(options.suites) > 0 {
		if len(measured.Sections) == 0 {
			return errors.New("nothing was measured: check -suite and -line")
		}
		_, _ = fmt.Fprintf(out, "\n%s\n", measured.Score())
	}
	return draw(options.saveFile, options.drawPage)
}

func runSuite(ctx context.Context, suite suite, options options, out io.Writer) (*figures.Section, error) {
	scratch, err := os.MkdirTemp("", "tartan-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	run := harness.Start(suite.name, options.Settings, scratch, out)
	run.Section.Command = strings.Join(append([]string{"go run . -suite", suite.name}, options.shaping...), " ")
	run.Section.Machine = machine()

	start := time.Now()
	err = suite.run(ctx, run)
	if reason, skipped := errors.AsType[harness.Skipped](err); skipped {
		run.Say("\n%s: skipped, as %s", suite.name, reason)
		return &run.Section, nil
	}
	run.Say("%s took %s", suite.name, time.Since(start).Round(100*time.Millisecond))
	return &run.Section, errors.Join(err, run.Err())
}

func machine() string {
	processor := runtime.GOARCH
	if proc, err := procfs.NewDefaultFS(); err == nil {
		if cpus, err := proc.CPUInfo(); err == nil && len(cpus) > 0 && cpus[0].ModelName != "" {
			processor = cpus[0].ModelName
		}
	}
	return fmt.Sprintf("%d cores of %s, %s", runtime.NumCPU(), processor, runtime.Version())
}

// save puts a section into the saved report, if there is to be one.
func save(section *figures.Section, file string) error {
	if file == "" {
		return nil
	}
	report, err := figures.Load(file)
	if err != nil {
		return err
	}
	report.Put(section)
	return report.Save(file)
}

// draw draws the saved report into the page, if there is one.
func draw(file, page string) error {
	if page == "" {
		return nil
	}
	report, err := figures.Load(file)
	if err != nil {
		return err
	}
	return report.Draw(page)
}
