package harness

import (
	"context"

	"github.com/tartandb/tartan/bench/process"
)

// StartTartan runs the real binary as so many nodes on empty directories, with further flags of `tartan serve`. The
// first node becomes the server that is profiled.
func (r *Run) StartTartan(ctx context.Context, count int, args ...string) (process.Nodes, error) {
	program, err := r.Programs.Tartan(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := r.Scratch()
	if err != nil {
		return nil, err
	}
	if r.ProfileDir != "" {
		args = append(args, "--profiling")
	}
	nodes, err := process.StartNodes(ctx, program, dir, count, args...)
	if err == nil {
		r.ProfileServer(nodes[0])
	}
	return nodes, err
}

// ProfileServer makes Profiled fetch a node's profile too, or none if node is nil.
func (r *Run) ProfileServer(node *process.Node) { r.profiled = node }
