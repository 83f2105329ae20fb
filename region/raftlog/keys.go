package raftlog

import "encoding/binary"

// The first byte of a key says what it holds. All but the node's values and the witness continue with a region id.
const (
	commitPrefix    = 'c'
	entryPrefix     = 'e' // then index and term, so that loading a log reads no entry's data
	floorPrefix     = 'f'
	hardStatePrefix = 'h'
	manifestPrefix  = 'm'
	nodePrefix      = 'n'
	tombstonePrefix = 't'
)

var witnessKey = []byte{'w'}

func appendNumbers(dst []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		dst = binary.BigEndian.AppendUint64(dst, n)
	}
	return dst
}

func (s *Store) decodeNumbers(data []byte, targets ...*uint64) error {
	if len(data) != 8*len(targets) {
		return s.corrupt("a record of %d numbers has %d bytes", len(targets), len(data))
	}
	for i, target := range targets {
		*target = binary.BigEndian.Uint64(data[8*i:])
	}
	return nil
}

func regionKey(prefix byte, region uint64) []byte { return appendNumbers([]byte{prefix}, region) }

// entryBound sorts before the entry at index and after all earlier ones.
func entryBound(region, index uint64) []byte {
	return appendNumbers([]byte{entryPrefix}, region, index)
}

func nodeKey(name string) []byte { return append([]byte{nodePrefix}, name...) }
