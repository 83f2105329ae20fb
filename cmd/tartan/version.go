package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set in a release with -ldflags "-X main.version=v1.2.3". Otherwise the Go tool's record of the build counts.
var version string

type buildInfo struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func buildVersion() buildInfo {
	recorded := ""
	if info, found := debug.ReadBuildInfo(); found {
		recorded = info.Main.Version
	}
	return buildInfo{cmp.Or(version, recorded, "(devel)"), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version of this binary", Args: takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			if err := a.console.checkFormat(); err != nil {
				return err
			}
			build, rows := buildVersion(), newListing("version", "go", "platform")
			if a.console.format == formatTable {
				_, err := fmt.Fprintln(a.console.stdout, "tartan", build.Version, build.Go, build.Platform)
				return err
			}
			rows.add(text(build.Version), text(build.Go), text(build.Platform))
			return report(command.Context(), a.console, build, rows)
		},
	}
}
