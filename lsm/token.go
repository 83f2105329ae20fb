package lsm

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

// tokenFamily holds the receipts of writes with idempotency tokens, where no read can see them. The qualifier is the token.
var tokenFamily = model.Family{
	Layout: model.LayoutRow, Compression: model.CompressionFast, Rule: model.Rule{TTL: model.TokenLifetime},
}

// receipt is what a row remembers of a write that had a token. docs/formats/manifest.md gives its bytes.
type receipt struct {
	result model.WriteResult
	// fingerprint tells a retry from another write with the same token. It is 0 under the rules of version 1.
	fingerprint uint64
}

// fingerprintMark starts a receipt that has a fingerprint. Any other starts with 1, the length of its list of results.
const fingerprintMark = 2

// fingerprint hashes all that a write asks for. It is never 0.
func fingerprint(write []model.Write) uint64 {
	return xxhash.Sum64(codec.AppendWrites(make([]byte, 0, write[0].Size()+32), write)) | 1
}

func (r receipt) encode() (data []byte) {
	if r.fingerprint != 0 {
		data = binary.BigEndian.AppendUint64(append(make([]byte, 0, 16), fingerprintMark), r.fingerprint)
	}
	return codec.AppendResults(data, []model.WriteResult{r.result})
}

func decodeReceipt(data string) (r receipt, err error) {
	if len(data) > 8 && data[0] == fingerprintMark {
		r.fingerprint, data = binary.BigEndian.Uint64([]byte(data[1:9])), data[9:]
	}
	results, err := codec.DecodeResults(data)
	if err != nil || len(results) != 1 {
		return r, model.ErrCorrupt.Errorf("the result stored for an idempotency token is malformed")
	}
	r.result = results[0]
	return r, nil
}

// answer returns the result for a later write that has the receipt's token.
func (r receipt) answer(w *model.Write, fingerprint uint64) model.WriteResult {
	if r.fingerprint == 0 || fingerprint == 0 || r.fingerprint == fingerprint {
		return r.result
	}
	return model.WriteResult{Err: model.ErrInvalid.Errorf(
		"idempotency token %s was used for a different write to row %s, so this one was not applied; give each write its own token",
		model.Quote(w.Token), model.Quote(w.Key))}
}
