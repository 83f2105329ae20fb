package peer

import "github.com/tartandb/tartan/model"

// Reads and writes find their table in a cache of schemas, which may not have heard of a rename. So they name it by an address:
// its id, with its count of renames in the top bits. A region that has seen more renames refuses them. A table that was never
// renamed has its id as its address.

const idBits = 48

// Address returns the address of a table.
func Address(table *model.Table) uint64 { return table.ID | uint64(table.Renames)<<idBits }

// ParseAddress undoes Address.
func ParseAddress(address uint64) (table uint64, renames uint16) {
	return address & (1<<idBits - 1), uint16(address >> idBits)
}
