package lsm

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/model"
)

// Verify reads every file from disk and checks it against its checksum.
func (t *Tree) Verify(ctx context.Context) error {
	s, err := t.pin()
	if err != nil {
		return err
	}
	defer s.files.unpin()
	for _, file := range s.files.files {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := file.CopyTo(io.Discard); err != nil {
			return t.failed(err)
		}
	}
	return nil
}

// Usage returns the space that each family's files take, by name. A file that a split shares counts in part.
func (t *Tree) Usage() ([]model.FamilyUsage, error) {
	s, err := t.pin()
	if err != nil {
		return nil, err
	}
	defer s.files.unpin()
	usages := make([]model.FamilyUsage, len(s.stacks))
	for i := range s.stacks {
		if usages[i], err = usageOf(&s.stacks[i]); err != nil {
			return nil, t.failed(err)
		}
	}
	return usages, nil
}

func usageOf(stack *family.Stack) (model.FamilyUsage, error) {
	usage := model.FamilyUsage{Name: stack.Family.Name}
	columns := map[string]model.ColumnUsage{}
	for _, file := range family.Files(stack.Layers) {
		usage.Files++
		usage.DiskBytes += file.OwnBytes
		usage.RawBytes += share(file.RawBytes, file.OwnBytes, file.Bytes)
		reader, err := file.Reader()
		if err != nil {
			return usage, err
		}
		chunked, err := reader.ColumnUsage()
		if err != nil {
			return usage, err
		}
		for _, column := range chunked {
			sum := columns[column.Qualifier]
			sum.Qualifier = column.Qualifier
			sum.DiskBytes += share(column.DiskBytes, file.OwnBytes, file.Bytes)
			sum.RawBytes += share(column.RawBytes, file.OwnBytes, file.Bytes)
			sum.Encodings = slices.Compact(slices.Sorted(slices.Values(append(sum.Encodings, column.Encodings...))))
			columns[column.Qualifier] = sum
		}
	}
	for _, qualifier := range slices.Sorted(maps.Keys(columns)) {
		usage.Columns = append(usage.Columns, columns[qualifier])
	}
	return usage, nil
}
