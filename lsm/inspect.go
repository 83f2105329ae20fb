package lsm

import (
	"context"
	"io"
	"slices"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/model"
)

// Verify reads every file from disk and checks it against its checksum. It passes the bytes to sink, which may pace it.
func (t *Tree) Verify(ctx context.Context, sink io.Writer) error {
	s, err := t.buffer.pin((*fileSet).pin)
	if err != nil {
		return err
	}
	defer s.files.unpin()
	for _, file := range s.files.files {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := file.CopyTo(sink); err != nil {
			return t.hooks.report(err)
		}
	}
	return nil
}

// Files describes the files of the published manifest.
func (t *Tree) Files() (files []family.FileMeta) {
	for _, file := range t.publisher.current.Load().files {
		files = append(files, file.FileMeta)
	}
	return files
}

// Usage returns the space that each family's files take, by name, and then its history's. A file that a split shares counts in part.
// With it comes what the family's reads call for.
func (t *Tree) Usage() ([]model.FamilyUsage, error) {
	s, err := t.buffer.pin((*fileSet).pin)
	if err != nil {
		return nil, err
	}
	defer s.files.unpin()
	stacks := s.stacks
	if s.schema.History != 0 {
		stacks = append(slices.Clip(stacks), family.Stack{Family: &historyFamily, Layers: s.files.layers[historyID]})
	}
	usages := make([]model.FamilyUsage, len(stacks))
	for i := range stacks {
		if usages[i], err = usageOf(&stacks[i]); err != nil {
			return nil, t.hooks.report(err)
		}
		f := stacks[i].Family
		if choice := t.advisor.choose(f, stacks[i].Layers); f.Layout == model.LayoutAuto {
			usages[i].Layouts = []model.LayoutChoice{{Layout: choice.Layout, Reason: choice.Reason, Regions: 1}}
		}
		usages[i].Suggestions = t.advisor.suggestions(f)
	}
	return usages, nil
}

func usageOf(stack *family.Stack) (model.FamilyUsage, error) {
	usage := model.FamilyUsage{Name: stack.Family.Name}
	for _, file := range family.Files(stack.Layers) {
		reader, err := file.Reader()
		if err != nil {
			return usage, err
		}
		columns, err := reader.ColumnUsage()
		if err != nil {
			return usage, err
		}
		part := model.FamilyUsage{Files: 1, DiskBytes: file.OwnBytes, RawBytes: file.Own(file.RawBytes)}
		for _, column := range columns {
			column.DiskBytes, column.RawBytes = file.Own(column.DiskBytes), file.Own(column.RawBytes)
			part.Columns = append(part.Columns, column)
		}
		usage.Add(part)
	}
	return usage, nil
}
