package driver

import (
	"fmt"
	"hash/maphash"

	"github.com/tartandb/tartan/model"
)

// Tally sums up the result of a read. It keeps none of the strings that it is given.
type Tally struct {
	// Exact also hashes every byte and the order of the rows. It is for checks; timed reads only count.
	Exact bool

	Rows, Cells, Bytes int
	hash               uint64
}

var tallySeed = maphash.MakeSeed()

// StartRow counts a row, whose cells follow in any order.
func (t *Tally) StartRow(key string) {
	t.Rows++
	if t.Exact {
		t.hash = maphash.Comparable(tallySeed, t.hash) + maphash.String(tallySeed, key)
	}
}

// AddCell counts a cell of the current row.
func (t *Tally) AddCell(qualifier, value string) {
	t.Cells++
	t.Bytes += len(value)
	if t.Exact {
		t.hashCell(qualifier, value)
	}
}

func (t *Tally) hashCell(qualifier, value string) {
	t.hash += maphash.Comparable(tallySeed, [2]string{qualifier, value})
}

// AddWrite counts the row that a write of new cells leaves.
func (t *Tally) AddWrite(write model.Write) {
	t.StartRow(write.Key)
	for i := range write.Mutations {
		t.AddCell(write.Mutations[i].Qualifier, write.Mutations[i].Value)
	}
}

// Check returns an error unless the two tallies are of the same answer.
func (t Tally) Check(want Tally) error {
	if t == want {
		return nil
	}
	return fmt.Errorf("wrong answer: got %s, want %s", t, want)
}

func (t Tally) String() string {
	return fmt.Sprintf("%d rows, %d cells, %d bytes, hash %x", t.Rows, t.Cells, t.Bytes, t.hash)
}
