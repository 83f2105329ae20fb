package lsm

import (
	"maps"
	"slices"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/model"
)

// Manifest is a tree on disk, with everything as of the log entry Index. One with no Families is an empty tree.
// docs/formats/manifest.md describes its JSON.
type Manifest struct {
	Range    model.Range      `json:"range"`
	Schema   model.Table      `json:"schema"`
	Index    uint64           `json:"index"`
	Clock    int64            `json:"clock"`
	Meta     []byte           `json:"meta,omitempty"`
	Families []FamilyManifest `json:"families,omitempty"` // those with files, by ID
	ClockGuard
	History History `json:"history,omitzero"`
}

// FamilyManifest lists one family's layers from new to old.
type FamilyManifest struct {
	ID     uint32          `json:"id"`
	Layers []LayerManifest `json:"layers"`
}

// LayerManifest is a run of files, or a frozen rule.
type LayerManifest struct {
	Files  []family.FileMeta `json:"files,omitempty"`
	Frozen *family.Frozen    `json:"frozen,omitempty"`
}

// stacks holds layers by family ID.
type stacks map[uint32][]family.Layer

// load builds the manifest's layers from a file for each FileMeta, which it asks for in order.
func (m *Manifest) load(open func(family.FileMeta) (*family.File, error)) (stacks, error) {
	loaded := stacks{}
	for _, f := range m.Families {
		for _, l := range f.Layers {
			if l.Frozen != nil {
				loaded[f.ID] = append(loaded[f.ID], family.Layer{Frozen: l.Frozen})
				continue
			}
			files := make([]*family.File, len(l.Files))
			for i, meta := range l.Files {
				var err error
				if files[i], err = open(meta); err != nil {
					return nil, err
				}
			}
			loaded[f.ID] = append(loaded[f.ID], family.RunOf(files)...)
		}
	}
	return loaded, nil
}

// with returns the manifest of these layers.
func (m Manifest) with(layers stacks) Manifest {
	m.Families = nil
	for _, id := range slices.Sorted(maps.Keys(layers)) {
		f := FamilyManifest{ID: id}
		for _, l := range layers[id] {
			described := LayerManifest{Frozen: l.Frozen}
			for _, file := range family.Files([]family.Layer{l}) {
				described.Files = append(described.Files, file.FileMeta)
			}
			f.Layers = append(f.Layers, described)
		}
		m.Families = append(m.Families, f)
	}
	return m
}

// set stores a family's layers, or removes the family if they hold no file.
func (s stacks) set(id uint32, layers []family.Layer) {
	if slices.ContainsFunc(layers, func(l family.Layer) bool { return l.Run != nil }) {
		s[id] = layers
	} else {
		delete(s, id)
	}
}

// files lists every file, in the order of a manifest.
func (s stacks) files() (files []*family.File) {
	for _, id := range slices.Sorted(maps.Keys(s)) {
		files = append(files, family.Files(s[id])...)
	}
	return files
}
