// Package layer is the vocabulary that memtables, SSTables and their merge share.
//
// A family's data is a stack of layers from new to old. Each holds cells, sorted by Key, and tombstones. A tombstone is
// a Span of keys that masks the cells of older layers only, so cells need no sequence numbers.
package layer

import (
	"cmp"
	"encoding/json"
	"math"
	"strings"

	"github.com/tartandb/tartan/model"
)

// Key is a place among a family's cells, which sort by ascending row and qualifier and then newest first.
type Key struct {
	Row       string
	Qualifier string
	Timestamp int64
}

var (
	pastRows       = strings.Repeat("\xff", model.MaxKeyBytes+1)
	pastQualifiers = strings.Repeat("\xff", model.MaxQualifierBytes+1)
)

// RowStart returns a key that is before every cell of the row and after those of earlier rows.
func RowStart(row string) Key { return ColumnStart(row, "") }

// RowEnd returns a key that is after every cell of the row and before those of later rows. Its qualifier is long, so
// it is for seeking, not for storing.
func RowEnd(row string) Key { return ColumnStart(row, pastQualifiers) }

// ColumnStart returns the key just before every version of a column.
func ColumnStart(row, qualifier string) Key { return Key{row, qualifier, math.MaxInt64} }

// ColumnEnd returns the key just after every version of a column.
func ColumnEnd(row, qualifier string) Key { return Key{row, qualifier, -1} }

// Compare returns -1, 0 or 1 as k sorts before, with or after other.
func (k *Key) Compare(other *Key) int {
	if order := strings.Compare(k.Row, other.Row); order != 0 {
		return order
	}
	return k.CompareInRow(other.Qualifier, other.Timestamp)
}

// CompareInRow is Compare with a cell of k's own row.
func (k *Key) CompareInRow(qualifier string, timestamp int64) int {
	if order := strings.Compare(k.Qualifier, qualifier); order != 0 {
		return order
	}
	return cmp.Compare(timestamp, k.Timestamp)
}

// Differ is a != b. Neighbours in sorted order mostly differ in their last byte, which spares the call that != makes.
func Differ(a, b string) bool {
	return len(a) != len(b) || (len(a) > 0 && a[len(a)-1] != b[len(a)-1]) || a != b
}

// Less reports whether k sorts before other.
func (k *Key) Less(other *Key) bool { return k.Compare(other) < 0 }

// EndsRow reports whether k is the RowEnd of its row.
func (k *Key) EndsRow() bool { return k.Qualifier == pastQualifiers }

// Next returns the smallest key after k.
func (k Key) Next() Key {
	k.Timestamp--
	return k
}

// Clone returns a key that does not keep the buffers behind k's strings alive.
func (k Key) Clone() Key {
	return Key{strings.Clone(k.Row), strings.Clone(k.Qualifier), k.Timestamp}
}

type keyJSON struct {
	Row       []byte `json:"row"`
	Qualifier []byte `json:"qualifier,omitempty"`
	Timestamp int64  `json:"timestamp"`
}

// MarshalJSON writes the row and qualifier as base64, since JSON strings cannot hold every byte.
func (k Key) MarshalJSON() ([]byte, error) {
	return json.Marshal(keyJSON{[]byte(k.Row), []byte(k.Qualifier), k.Timestamp})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (k *Key) UnmarshalJSON(data []byte) error {
	var stored keyJSON
	err := json.Unmarshal(data, &stored)
	*k = Key{string(stored.Row), string(stored.Qualifier), stored.Timestamp}
	return err
}
