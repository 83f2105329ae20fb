package sstable

import (
	"github.com/parquet-go/parquet-go/bloom"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
)

// The Bloom filter holds the hash of each row that has a cell. It is cut into partitions by hash, so that a cache miss
// reads little however many rows the file has. A partition is a split block filter, as in Parquet: a probe touches one
// line of the CPU's cache.
const (
	bloomBitsPerRow       = 12 // 0.5% false positives
	bloomRowsPerPartition = 16 << 10
)

// bloomPartition goes by bits that play no part in a filter's own choice of a block, which is by the highest.
func bloomPartition(hash uint64, partitions int) int { return int(uint16(hash>>32)) * partitions >> 16 }

// writeBloom stores a filter of the hashes, of which there is at least one, and returns the section's root.
func writeBloom(frames *frameWriter, hashes []uint64) string {
	filters := make([]bloom.SplitBlockFilter, (len(hashes)+bloomRowsPerPartition-1)/bloomRowsPerPartition)
	for i := range filters {
		filters[i] = make(bloom.SplitBlockFilter, bloom.NumSplitBlocksOf(int64(len(hashes)/len(filters)), bloomBitsPerRow))
	}
	for _, hash := range hashes {
		filters[bloomPartition(hash, len(filters))].Insert(hash)
	}
	var root []byte
	for _, filter := range filters {
		root = frames.write(filter.Bytes(), model.CompressionNone).append(root)
	}
	return string(root)
}

type bloomPart struct {
	at     handle
	filter Slot[bloom.SplitBlockFilter]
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
	filter, err := part.filter.Load(r, access, func() (*bloom.SplitBlockFilter, int64, error) { return r.readBloom(part.at) })
	if err != nil {
		return false, err
	}
	return filter.Check(hash), nil
}

func (r *Reader) readBloom(at handle) (*bloom.SplitBlockFilter, int64, error) {
	payload, err := r.readFrame(at)
	if err != nil {
		return nil, 0, err
	}
	if len(payload) == 0 || len(payload)%bloom.BlockSize != 0 {
		return nil, 0, r.damaged(at, errMalformed)
	}
	return new(bloom.MakeSplitBlockFilter(payload)), int64(cap(payload)), nil
}
