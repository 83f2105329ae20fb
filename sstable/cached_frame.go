package sstable

import (
	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
)

// cachedFrame is a frame, if its handle is not zero, and the place in the cache for what it decodes to.
type cachedFrame[T any] struct {
	at   handle
	slot Slot[T]
}

func (p *cachedFrame[T]) exists() bool { return p.at.size != 0 }

// load calls decode on a miss, for the value and the memory that it takes.
func (p *cachedFrame[T]) load(r *Reader, access *layer.Access, decode func(*codec.Reader) (*T, int, error)) (*T, error) {
	access.BytesRead += p.at.size
	return p.slot.Load(r, access, func() (*T, int64, error) {
		payload, err := r.readFrame(p.at)
		if err != nil {
			return nil, 0, r.inGroup(p.at, err)
		}
		fields := codec.NewReader(codec.String(payload))
		value, size, err := decode(fields)
		if err != nil || fields.Finish() != nil {
			return nil, 0, r.inGroup(p.at, r.damaged(p.at, errMalformed))
		}
		return value, int64(max(size, cap(payload))), nil
	})
}

// inGroup narrows a frame's damage to the rows of its group, if it has one.
func (r *Reader) inGroup(at handle, err error) error {
	for _, g := range r.groups {
		if g.start <= at.offset && at.offset < g.end {
			return layer.Affecting(g.Range(), err)
		}
	}
	return err
}

// loadInts loads count integers from zero to most.
func loadInts(p *cachedFrame[column.Ints], r *Reader, access *layer.Access, count int, most int64) (*column.Ints, error) {
	return p.load(r, access, func(fields *codec.Reader) (*column.Ints, int, error) {
		numbers, err := column.ReadInts(fields, count, 0, most)
		if err != nil {
			return nil, 0, err
		}
		return &numbers, numbers.Size(), nil
	})
}
