package backup

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

// The first byte of a batch in a file of changes.
const (
	batchOfWrites = 1 // their timestamps, and then a batch of writes
	batchOfRange  = 2 // the timestamp and the keys of one deleted range
)

// changeRecorder turns a change stream into batches, and notes what happens to the schema.
type changeRecorder struct {
	log    *Changes
	schema *model.Table // at the earlier cut
	emit   func(batch []byte) error

	cutKeys    []model.Range // whose history has the earlier cut
	writes     []model.Write
	timestamps []int64
	bytes      int
}

func (r *changeRecorder) record(changes []model.Change) (err error) {
	for i := 0; i < len(changes) && err == nil; i++ {
		switch change := &changes[i]; change.Kind {
		case model.ChangeRow:
			err = r.addWrite(change)
		case model.ChangeDeleteRange:
			r.log.File.Rows++
			batch := binary.AppendVarint([]byte{batchOfRange}, change.Timestamp)
			if err = r.flush(); err == nil {
				err = r.emit(codec.AppendText(codec.AppendText(batch, change.Keys.Start), change.Keys.End))
			}
		case model.ChangeSchema:
			r.noteSchema(change)
		case model.ChangeBackup:
			if change.Timestamp == r.log.From {
				r.cutKeys = append(r.cutKeys, change.Keys)
			}
		}
	}
	return err
}

func (r *changeRecorder) sawEarlierCut() bool {
	return slices.Equal(model.MergeRanges(r.cutKeys), []model.Range{{}})
}

func (r *changeRecorder) addWrite(change *model.Change) error {
	write := model.Write{Key: change.Key, Mutations: slices.Clone(change.Mutations)}
	r.log.File.Rows++
	r.log.File.Cells += int64(len(write.Mutations))
	r.writes, r.timestamps = append(r.writes, write), append(r.timestamps, change.Timestamp)
	if r.bytes += write.Size(); r.bytes < batchBytes {
		return nil
	}
	return r.flush()
}

func (r *changeRecorder) flush() error {
	if len(r.writes) == 0 {
		return nil
	}
	batch := binary.AppendUvarint(append(make([]byte, 0, r.bytes), batchOfWrites), uint64(len(r.timestamps)))
	last := int64(0)
	for _, timestamp := range r.timestamps {
		batch, last = binary.AppendVarint(batch, timestamp-last), timestamp
	}
	batch = codec.AppendWrites(batch, r.writes)
	r.writes, r.timestamps, r.bytes = r.writes[:0], r.timestamps[:0], 0
	return r.emit(batch)
}

// noteSchema takes one region's word of a new version.
func (r *changeRecorder) noteSchema(change *model.Change) {
	if len(change.Dropped) > 0 {
		r.log.Through = min(r.log.Through, change.Timestamp-1)
	}
	i, known := slices.BinarySearchFunc(r.log.Schemas, change.Schema.Version, func(c SchemaChange, version uint64) int {
		return cmp.Compare(c.Schema.Version, version)
	})
	if !known {
		r.log.Schemas = slices.Insert(r.log.Schemas, i, SchemaChange{change.Timestamp, change.Schema.WithoutProposals()})
	}
	r.log.Schemas[i].Time = min(r.log.Schemas[i].Time, change.Timestamp)
}

// finish ends the log before the first schema under which a replay would keep other cells than the table did.
func (r *changeRecorder) finish(now SchemaChange) error {
	last := r.schema
	for _, change := range append(slices.Clip(r.log.Schemas), now) {
		if !keepsRules(last, &change.Schema) {
			r.log.Through = min(r.log.Through, change.Time-1)
		}
		last = &change.Schema
	}
	return r.flush()
}

// keepsRules reports whether a schema has all of an earlier one's families, with the same rules.
func keepsRules(earlier, later *model.Table) bool {
	return !slices.ContainsFunc(earlier.Families, func(family model.Family) bool {
		kept, missing := later.Family(family.Name)
		return missing != nil || !kept.Rule.Equal(family.Rule)
	})
}

// readChanges yields each ChangeRow and ChangeDeleteRange in a log. It can tell that the file is whole only at the end.
func (s *series) readChanges(ctx context.Context, log part, yield func(*model.Change) error) error {
	var decoder changeDecoder
	var found File
	err := s.readBatches(ctx, log.backup, log.Changes.File, func(batch string) error {
		changes, err := decoder.decode(batch)
		if err != nil {
			return errMalformed{err}
		}
		for i := 0; i < len(changes) && err == nil; i++ {
			found.Rows, found.Cells = found.Rows+1, found.Cells+int64(len(changes[i].Mutations))
			err = yield(&changes[i])
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.checkTotals(log.backup, log.Changes.File, found)
}

// changeDecoder reuses its slices for each batch.
type changeDecoder struct {
	writes  codec.WriteDecoder
	changes []model.Change
}

func (d *changeDecoder) decode(batch string) ([]model.Change, error) {
	d.changes = d.changes[:0]
	r := codec.NewReader(batch)
	switch kind := r.Byte(); kind {
	case batchOfRange:
		change := model.Change{Kind: model.ChangeDeleteRange, Timestamp: r.Varint(), Keys: model.Range{Start: r.Text(), End: r.Text()}}
		return append(d.changes, change), r.Finish()
	case batchOfWrites:
	default:
		return nil, fmt.Errorf("a batch is of the unknown kind %d", kind)
	}
	for left, timestamp := r.Count(), int64(0); left > 0 && r.Err() == nil; left-- {
		timestamp += r.Varint()
		d.changes = append(d.changes, model.Change{Kind: model.ChangeRow, Timestamp: timestamp})
	}
	writes, err := d.writes.Decode(r.Rest())
	if err = cmp.Or(r.Err(), err); err == nil && len(writes) != len(d.changes) {
		err = fmt.Errorf("a batch has %d writes and %d timestamps", len(writes), len(d.changes))
	}
	if err != nil {
		return nil, err
	}
	for i := range writes {
		d.changes[i].Key, d.changes[i].Mutations = writes[i].Key, writes[i].Mutations
	}
	return d.changes, nil
}
