package codec

import (
	"encoding/binary"

	"github.com/tartandb/tartan/model"
)

const blockColumnar = 1

// EncodeBlocks returns the blocks of a bulk load.
func EncodeBlocks(blocks []model.Block) []byte {
	size := 0
	for _, b := range blocks {
		size += len(b.First) + len(b.Last) + len(b.Data) + 3*binary.MaxVarintLen32 + 1
	}
	dst := Allocate(size)[:0]
	for _, b := range blocks {
		dst = AppendText(append(AppendText(AppendText(dst, b.First), b.Last), flag(b.Columnar, blockColumnar)), b.Data)
	}
	return dst
}

// DecodeBlocks reads what EncodeBlocks wrote.
func DecodeBlocks(data string) (blocks []model.Block, err error) {
	r := NewReader(data)
	for r.Len() > 0 {
		if len(blocks) == model.MaxMutations {
			return nil, model.ErrTooLarge.Errorf("request is over the limit of %d blocks", model.MaxMutations)
		}
		blocks = append(blocks, model.Block{First: r.Text(), Last: r.Text(), Columnar: r.flags(blockColumnar) != 0, Data: r.Text()})
	}
	return blocks, r.Err()
}
