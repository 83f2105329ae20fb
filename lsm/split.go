package lsm

import (
	"slices"
	"strings"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// Split flushes, and cuts the tree before key, which must lie inside it. The halves share the files. In place of
// Hooks.Publish it calls publish, which stores both manifests and may open the right one. Both carry meta. From then on
// t is the left half.
func (t *Tree) Split(at Position, key string, meta []byte, publish func(left, right Manifest) error) error {
	if keys := t.Range(); !keys.Contains(key) || key == keys.Start {
		return model.ErrInvalid.Errorf("key %s does not split the region %s", model.Quote(key), keys)
	}
	if err := t.Flush(t.work.Context()); err != nil {
		return err
	}
	defer t.compactor.pause()()
	var right Manifest
	err := t.publisher.publish(func(whole *fileSet) *fileSet {
		left := whole.manifest
		left.Index, left.Meta = at.Index, slices.Clone(meta)
		left.Clock = left.advance(left.Clock, at)
		right, key = left, strings.Clone(key)
		left.Range.End, right.Range.Start = key, key
		right = right.with(whole.layers.within(right.Range))
		// Reads of the right half stop here before it can take writes elsewhere.
		t.buffer.install(whole, func(d *draft) { d.keys = left.Range })
		return newFileSet(t.engine.directory, left, whole.layers.within(left.Range))
	}, func(left Manifest) error { return publish(left, right) }, t.adopt)
	if err != nil {
		t.work.Stop()
	}
	return err
}

// within returns the layers as a tree with fewer keys has them.
func (s stacks) within(keys model.Range) stacks {
	span, narrowed := layer.Rows(keys), stacks{}
	for id, layers := range s {
		if id == historyID {
			narrowed[id] = halfOfHistory(layers)
			continue
		}
		var kept []family.Layer
		for _, l := range layers {
			if l.Run == nil {
				kept = append(kept, l)
				continue
			}
			var files []*family.File
			for _, file := range l.Run.Overlapping(span) {
				part := *file
				// An unreadable file keeps its size; the reads that need it will report it.
				if start, end, err := file.Offsets(span); err == nil {
					part.OwnBytes = max(end-start, 1)
					part.MaskedBytes = share(file.MaskedBytes, min(part.OwnBytes, file.OwnBytes), file.OwnBytes)
				}
				files = append(files, &part)
			}
			kept = append(kept, family.RunOf(files)...)
		}
		narrowed.set(id, kept)
	}
	return narrowed
}

// share scales an amount by part/whole.
func share(amount, part, whole int64) int64 {
	if part == whole {
		return amount
	}
	return int64(float64(amount) * float64(part) / float64(whole))
}

// rowSample is a row that stands for some bytes around it.
type rowSample struct {
	row   string
	bytes int64
}

const samplesPerPart = 32

// MiddleKey returns a key that cuts the tree into two of about equal size. It reports false if there is none, as when
// the tree is one wide row.
func (t *Tree) MiddleKey() (key string, ok bool, err error) {
	t.buffer.catchUp()
	s, err := t.buffer.pin((*fileSet).pin)
	if err != nil {
		return "", false, err
	}
	defer s.files.unpin()
	samples, err := s.sampleRows()
	if err != nil {
		return "", false, t.hooks.report(err)
	}
	slices.SortFunc(samples, func(a, b rowSample) int { return strings.Compare(a.row, b.row) })
	var total, before, best int64
	for _, sample := range samples {
		total += sample.bytes
	}
	for i, sample := range samples {
		if smaller := min(before, total-before); smaller > best && sample.row != samples[i-1].row {
			key, best = sample.row, smaller
		}
		before += sample.bytes
	}
	return strings.Clone(key), best > 0, nil
}

func (s *state) sampleRows() (samples []rowSample, err error) {
	add := func(row string, bytes int64) {
		if s.keys.Contains(row) {
			samples = append(samples, rowSample{row, bytes})
		}
	}
	for _, stack := range s.stacks {
		for _, l := range stack.Layers {
			if l.Memtable != nil {
				l.Memtable.Sample(samplesPerPart, add)
			}
		}
		for _, file := range family.Files(stack.Layers) {
			if err := sampleFile(file, layer.Rows(s.keys), add); err != nil {
				return nil, err
			}
		}
	}
	return samples, nil
}

func sampleFile(file *family.File, span layer.Span, add func(row string, bytes int64)) error {
	start, end, err := file.Offsets(span)
	if err != nil {
		return err
	}
	reader, err := file.Reader()
	if err != nil {
		return err
	}
	for i := range int64(samplesPerPart) {
		row, found, err := reader.RowAt(start + (end-start)*(2*i+1)/(2*samplesPerPart))
		if !found {
			return err
		}
		add(row, (end-start)/samplesPerPart+1)
	}
	return nil
}
