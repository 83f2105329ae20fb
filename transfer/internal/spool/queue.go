package spool

import "github.com/tartandb/tartan/model/codec"

// Queue keeps blocks in the order in which they came, in memory up to a limit and then in a temporary file. It does not
// compress them. One goroutine uses it.
type Queue struct {
	room     int // bytes of memory that are left
	inMemory []string
	onDisk   []Extent // all later than inMemory
	file     *Temp    // nil until the first of those
	size     int64
}

// NewQueue returns an empty queue.
func NewQueue(memoryBytes int) *Queue { return &Queue{room: memoryBytes} }

// Add appends a block.
func (q *Queue) Add(block string) (err error) {
	if q.room -= len(block); q.room >= 0 {
		q.inMemory = append(q.inMemory, block)
		return nil
	}
	if q.file == nil {
		if q.file, err = NewTemp(); err != nil {
			return err
		}
	}
	if _, err := q.file.WriteString(block); err != nil {
		return noRoom(err)
	}
	q.onDisk, q.size = append(q.onDisk, Extent{q.size, len(block)}), q.size+int64(len(block))
	return nil
}

// Each calls yield for every block in order. It may be called again.
func (q *Queue) Each(yield func(block string) error) error {
	for _, block := range q.inMemory {
		if err := yield(block); err != nil {
			return err
		}
	}
	for _, extent := range q.onDisk {
		block := codec.Allocate(extent.length)
		if _, err := q.file.ReadAt(block, extent.offset); err != nil {
			return err
		}
		if err := yield(codec.String(block)); err != nil {
			return err
		}
	}
	return nil
}

// Close removes the temporary file.
func (q *Queue) Close() error {
	if q.file == nil {
		return nil
	}
	return q.file.Close()
}
