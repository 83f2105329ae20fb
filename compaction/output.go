package compaction

import (
	"cmp"
	"io"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
	"github.com/tartandb/tartan/sstable"
)

// tombstoneQueue yields the tombstones within a span, joining those that touch.
type tombstoneQueue struct {
	source  layer.Tombstones
	rest    layer.Span // what lies after next
	next    layer.Span
	hasNext bool
}

func (q *tombstoneQueue) advance() error {
	for q.hasNext = false; ; {
		span, found, err := q.source.After(q.rest.Start)
		if span = span.Intersect(q.rest); !found || span.Empty() || (q.hasNext && span.Start != q.next.End) {
			return err
		}
		if !q.hasNext {
			q.next.Start = span.Start
		}
		q.next.End, q.rest.Start, q.hasNext = span.End, span.End, true
	}
}

// output cuts a stream of cells and tombstones into files whose bounds are disjoint.
type output struct {
	turns     *sched.Job // its methods are called in one
	directory *family.Directory
	options   sstable.Options
	shape     uint32
	older     []family.Layer // what a tombstone could still mask
	result    Result

	// The file being written, if writer is not nil.
	writer   *sstable.Writer
	file     *family.File
	handle   io.Closer
	lastCell layer.Key
}

func (o *output) add(row string, cells []model.Cell, tombstones *tombstoneQueue) error {
	first := layer.Key{Row: row, Qualifier: cells[0].Qualifier, Timestamp: cells[0].Timestamp}
	if err := o.addTombstones(&first, tombstones); err != nil {
		return err
	}
	if o.writer != nil && o.writer.Full(row) {
		if tombstones.hasNext && tombstones.next.Start.Less(&first) {
			if err := o.addTombstone(layer.Span{Start: tombstones.next.Start, End: first}); err != nil {
				return err
			}
			tombstones.next.Start = first
		}
		if err := o.endFile(); err != nil {
			return err
		}
	}
	if err := o.needFile(); err != nil {
		return err
	}
	last := &cells[len(cells)-1]
	o.lastCell = layer.Key{Row: row, Qualifier: last.Qualifier, Timestamp: last.Timestamp}
	return o.writer.Add(row, cells)
}

// addTombstones writes those that end at or before key. The one that reaches past it waits, since a file may end inside it.
func (o *output) addTombstones(key *layer.Key, tombstones *tombstoneQueue) error {
	for tombstones.hasNext && !key.Less(&tombstones.next.End) {
		if start := &tombstones.next.Start; o.writer != nil && o.lastCell.Less(start) && o.writer.Full(start.Row) {
			if err := o.endFile(); err != nil {
				return err
			}
		}
		if err := cmp.Or(o.addTombstone(tombstones.next), tombstones.advance()); err != nil {
			return err
		}
	}
	return nil
}

func (o *output) addTombstone(span layer.Span) error {
	if !family.MayHold(o.older, span) {
		return nil
	}
	if err := o.needFile(); err != nil {
		return err
	}
	// The estimate only steers compaction, so an unreadable older file must not hold up this one.
	masked, _ := family.BytesIn(o.older, span)
	o.file.MaskedBytes += masked
	return o.writer.AddTombstone(span)
}

func (o *output) move(file *family.File) error {
	err := o.endFile()
	o.result.Files = append(o.result.Files, file)
	return err
}

func (o *output) needFile() error {
	if o.writer != nil {
		return nil
	}
	file, handle, err := o.directory.Create()
	if err != nil {
		return err
	}
	o.writer, o.file, o.handle = sstable.NewWriter(handle, o.options), file, handle
	o.result.Files, o.result.Written = append(o.result.Files, file), append(o.result.Written, file)
	return nil
}

func (o *output) endFile() error {
	if o.writer == nil {
		return nil
	}
	info, err := o.writer.Finish()
	o.file.Info, o.file.OwnBytes, o.file.Shape = info, info.Bytes, o.shape
	o.writer = nil
	return cmp.Or(err, o.turns.Wait(o.handle.Close))
}

// finish ends the run or, if writing it failed, deletes its files.
func (o *output) finish(err error) (Result, error) {
	if err == nil {
		err = o.endFile()
	} else if o.writer != nil {
		_ = o.handle.Close() // the file is about to be deleted
	}
	if err != nil {
		o.directory.Release(o.result.Written)
		return Result{}, err
	}
	return o.result, nil
}
