package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/internal/disk"
	"github.com/tartandb/tartan/internal/localpath"
	"github.com/tartandb/tartan/internal/server"
	"github.com/tartandb/tartan/node"
	"github.com/tartandb/tartan/transfer"
)

var fileFormats = []string{"csv", "tsv", "jsonl", "parquet", "avro"}

// destination is a file that rows or results are exported to.
type destination struct {
	console  *console
	path     string // "-" is stdout
	gzip     bool
	compress transfer.Compressor // or nil
	options  transfer.ExportOptions
}

func (d *destination) bind(flags *pflag.FlagSet) {
	flags.BoolVar(&d.gzip, "gzip", false, "compress the file, as a name that ends in .gz does")
	flags.BoolVar(&d.options.Verbatim, "verbatim", false, "in CSV and TSV, put no apostrophe before text that a spreadsheet would run as a formula")
}

// chooseFormat takes the format from --format, which it uses up, or else from the file's name.
func (d *destination) chooseFormat() (err error) {
	if err := cmp.Or(localpath.Check(d.path), node.CheckNotInside(d.path)); err != nil && d.path != "-" {
		return err
	}
	if d.compress, err = transfer.CompressorOf(d.path, d.gzip); err != nil {
		return err
	}
	d.options.Format = transfer.FormatOf(d.path)
	if d.console.format != "" {
		if d.options.Format, err = transfer.ParseFormat(d.console.format); err != nil {
			return err
		}
		d.console.format = ""
	}
	if d.path == "-" {
		d.options.Format = cmp.Or(d.options.Format, transfer.CSV)
	}
	switch {
	case d.options.Format == "":
		return fmt.Errorf("the name %s does not tell the format; end it in .csv, .tsv, .jsonl, .parquet or .avro, or pass --format", d.path)
	case d.path == "-" && isTerminal(os.Stdout) && (d.gzip || d.options.Format.Binary()):
		return errors.New("the output is binary and stdout is a terminal; name a file or redirect it")
	}
	return nil
}

// write runs an export, with its progress and its summary.
func (d *destination) write(export func(io.Writer, transfer.ExportOptions) (int64, error)) error {
	bar := newProgressBar("reading", "writing")
	if d.path != "-" || !isTerminal(os.Stdout) {
		d.options.Progress = bar.progress()
	}
	var rows int64
	fill := func(out io.Writer) (err error) {
		defer bar.clear()
		if d.compress == nil {
			rows, err = export(out, d.options)
			return err
		}
		packer, err := d.compress(out)
		if err != nil {
			return err
		}
		if rows, err = export(packer, d.options); err != nil {
			return err // with no trailer, what was written cannot pass for the whole
		}
		return packer.Close()
	}
	if d.path == "-" {
		return fill(d.console.stdout)
	}
	if err := replaceFile(d.path, fill); err != nil {
		return err
	}
	d.console.say("Exported %s to %s.", count(rows, "row"), d.path)
	return nil
}

// replaceFile puts a private file at path only once it is whole, so a failure leaves what was there.
func replaceFile(path string, fill func(io.Writer) error) error {
	// /dev/stdout may be a link to a file that the shell has opened, perhaps to append to it.
	if target, err := filepath.EvalSymlinks(path); err == nil && !isDescriptor(path) {
		path = target
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() { // a device or a pipe is written through
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		return cmp.Or(fill(guardTerminal(file)), file.Close())
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := cmp.Or(fill(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return disk.SyncDir(vfs.Default, filepath.Dir(path))
}

func isDescriptor(path string) bool {
	return strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/")
}

func (a *app) exportCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "export TABLE [FILE]", Short: "Write a table as CSV, TSV, JSON Lines, Parquet or Avro",
		Long: `Write a table to a file, in the format that its name or --format (csv, tsv, jsonl, parquet or avro) gives.
A name that ends in .gz, .zst or .xz compresses it. With no FILE, or "-", it goes to stdout.

JSON Lines keeps every byte, version and timestamp. The others have the newest values, and the key in a column _key.`,
		Example: "  tartan export flights out.parquet\n  tartan export flights --prefix UA# --format jsonl | head",
		Args:    takes(1, 2), ValidArgsFunction: a.connection.completeTable,
	}
	rows, out := newSelection(command.Flags(), "rows"), &destination{console: a.console, path: "-"}
	out.bind(command.Flags())
	command.Flags().BoolVar(&out.options.Qualified, "qualified", false, "name every column family:qualifier, so that an import restores the families")
	command.PreRunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 2 {
			out.path = args[1]
		}
		return out.chooseFormat()
	}
	export := a.onDatabase(func(ctx context.Context, db *client.DB, args []string) error {
		read, err := rows.read()
		if err != nil {
			return err
		}
		return out.write(func(file io.Writer, options transfer.ExportOptions) (int64, error) {
			return transfer.Export(ctx, db.Store(), args[0], read, file, options)
		})
	})
	command.RunE = func(command *cobra.Command, args []string) error {
		defer server.LimitMemory(transferBytes)()
		return export(command, args)
	}
	return command
}
