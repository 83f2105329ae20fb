package driver

import (
	"context"
	"slices"
	"strings"

	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/model"
)

// CLI is the tartan command. Each call starts a process, as a script's would.
type CLI struct {
	Program string
	Target  []string // --server ADDR or --data DIR
}

// Run runs a command and returns what it printed.
func (c CLI) Run(ctx context.Context, args ...string) (string, error) {
	return process.Output(ctx, c.Program, slices.Concat(args, c.Target)...)
}

// CreateTable gives each family the default options.
func (c CLI) CreateTable(ctx context.Context, schema model.Table) error {
	args := []string{"table", "create", schema.Name}
	for _, family := range schema.Families {
		args = append(args, "--family", family.Name)
	}
	_, err := c.Run(ctx, args...)
	return err
}

// CountResults runs a statement whose result holds no line breaks.
func (c CLI) CountResults(ctx context.Context, sql string) (int, error) {
	output, err := c.Run(ctx, "query", sql, "--format", "csv")
	return strings.Count(output, "\n") - 1, err
}

// Table returns a handle.
func (c CLI) Table(name string) Table { return cliTable{c, name} }

// Close does nothing.
func (c CLI) Close() error { return nil }

type cliTable struct {
	cli  CLI
	name string
}

func (t cliTable) Write(ctx context.Context, writes []model.Write) error {
	const maxArgumentBytes = 128 << 10 // Linux's
	write := writes[0]
	if len(writes) > 1 || write.If != nil {
		return unsupported("batches and conditions")
	}
	args := []string{"put", t.name, write.Key}
	for _, mutation := range write.Mutations {
		switch {
		case mutation.Kind == model.MutationDeleteRow:
			args[0] = "delete"
		case mutation.Kind == model.MutationSet && mutation.Size() < maxArgumentBytes:
			args = append(args, mutation.Family+":"+mutation.Qualifier+"="+mutation.Value)
		default:
			return unsupported("this mutation")
		}
	}
	_, err := t.cli.Run(ctx, args...)
	return err
}

func (t cliTable) Read(ctx context.Context, read *model.Read, tally *Tally) error {
	if len(read.Keys) > 1 || read.ColumnLimit > 0 {
		return unsupported("several keys, or a page of columns")
	}
	options, err := readOptions(read)
	if err != nil {
		return err
	}
	args := []string{"scan", t.name}
	if len(read.Keys) == 1 {
		args = []string{"get", t.name, read.Keys[0]}
	}
	for name, value := range options {
		args = append(args, "--"+name+"="+value)
	}
	output, err := t.cli.Run(ctx, append(args, "--format", "json")...)
	if err != nil {
		return err
	}
	return tallyJSON(strings.NewReader(output), read, tally)
}
