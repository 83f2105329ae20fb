package sstable

import (
	"encoding/binary"

	"github.com/bits-and-blooms/bloom/v3"
	"github.com/cespare/xxhash/v2"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
)

// The Bloom filter holds the hash of each row that has a cell. It is cut into partitions by hash, so that a cache miss
// reads little however many rows the file has. A partition is its bits, as little-endian 64-bit words.
const (
	bloomBitsPerRow       = 12
	bloomProbes           = 5 // with 12 bits, 0.5% false positives
	bloomRowsPerPartition = 16 << 10
)

// HashRow returns the hash by which every file's Bloom filter knows a row.
func HashRow(row string) uint64 { return xxhash.Sum64String(row) }

func bloomPartition(hash uint64, partitions int) int {
	return int(hash >> 32 * uint64(partitions) >> 32)
}

func bloomKey(hash uint64) (key [8]byte) {
	binary.LittleEndian.PutUint64(key[:], hash)
	return key
}

// writeBloom stores a filter of the hashes, of which there is at least one, and returns the section's root.
func writeBloom(frames *frameWriter, hashes []uint64) string {
	filters := make([]*bloom.BloomFilter, (len(hashes)+bloomRowsPerPartition-1)/bloomRowsPerPartition)
	words := len(hashes)/len(filters)*bloomBitsPerRow/64 + 1
	for i := range filters {
		filters[i] = bloom.From(make([]uint64, words), bloomProbes)
	}
	for _, hash := range hashes {
		key := bloomKey(hash)
		filters[bloomPartition(hash, len(filters))].Add(key[:])
	}
	var root, payload []byte
	for _, filter := range filters {
		payload = payload[:0]
		for _, word := range filter.BitSet().Words() {
			payload = binary.LittleEndian.AppendUint64(payload, word)
		}
		root = frames.write(payload, model.CompressionNone).append(root)
	}
	return string(root)
}

type bloomPart struct {
	at     handle
	filter Slot[bloom.BloomFilter]
}

func decodeBloomRoot(root string) ([]bloomPart, error) {
	var parts []bloomPart
	for fields := codec.NewReader(root); fields.Len() > 0; {
		if parts = append(parts, bloomPart{at: readHandle(fields)}); fields.Err() != nil {
			return nil, errMalformed
		}
	}
	return parts, nil
}

// MayHoldRow reports false if the file has no cell in the row access.Row. It says nothing of tombstones.
func (r *Reader) MayHoldRow(access *layer.Access) (bool, error) {
	if len(r.bloom) == 0 {
		return false, nil
	}
	return r.bloomHolds(r.bloom, access.RowHash, access)
}

func (r *Reader) bloomHolds(parts []bloomPart, hash uint64, access *layer.Access) (bool, error) {
	part := &parts[bloomPartition(hash, len(parts))]
	filter, err := part.filter.Load(r, access, func() (*bloom.BloomFilter, int64, error) { return r.readBloom(part.at) })
	if err != nil {
		return false, err
	}
	key := bloomKey(hash)
	return filter.Test(key[:]), nil
}

func (r *Reader) readBloom(at handle) (*bloom.BloomFilter, int64, error) {
	payload, err := r.readFrame(at)
	if err != nil {
		return nil, 0, err
	}
	if len(payload) == 0 || len(payload)%8 != 0 {
		return nil, 0, r.damaged(at, errMalformed)
	}
	words := make([]uint64, len(payload)/8)
	for i := range words {
		words[i] = binary.LittleEndian.Uint64(payload[8*i:])
	}
	return bloom.From(words, bloomProbes), int64(len(payload)), nil
}
