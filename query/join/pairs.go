package join

import (
	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/vector"
)

// maxPairs is the most matches in one batch.
const maxPairs = 8192

// pairs is a batch of joined rows, as a vector.Source.
type pairs struct {
	table *Table
	count int
	frame *vector.Frame // of the probe side; nil if its columns are NULL
	probe []int32       // its row for each pair; nil if they are the same
	build []int32       // nil if the build side's columns are NULL

	rooms [][]int64 // memory for columns, which each batch uses again
	used  int
}

func (p *pairs) room() []int64 {
	if p.used == len(p.rooms) {
		p.rooms = append(p.rooms, nil)
	}
	if p.used++; cap(p.rooms[p.used-1]) < p.count {
		p.rooms[p.used-1] = make([]int64, p.count+p.count/4)
	}
	return p.rooms[p.used-1]
}

// Column implements vector.Source.
func (p *pairs) Column(index int) (vector.Column, error) {
	position, built := vector.Position(p.table.node.Inputs[p.table.node.Build].Carries, index)
	switch {
	case (built && p.build == nil) || (!built && p.frame == nil):
		return vector.Column{Vector: column.Absent(p.count)}, nil
	case built:
		return p.table.stack.At(position).Select(p.build, p.room()), nil
	case p.probe == nil:
		return p.frame.Column(index), p.frame.Err()
	}
	return p.frame.Column(index).Select(p.probe, p.room()), p.frame.Err()
}

// Stats implements vector.Source.
func (*pairs) Stats(int) *column.Stats { return nil }

// marked is the probe side with the column of a Mark.
type marked struct {
	frame *vector.Frame
	index int
	mark  vector.Column
}

// Column implements vector.Source.
func (m *marked) Column(index int) (vector.Column, error) {
	if index == m.index {
		return m.mark, nil
	}
	return m.frame.Column(index), m.frame.Err()
}

// Stats implements vector.Source.
func (*marked) Stats(int) *column.Stats { return nil }
