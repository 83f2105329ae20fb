package rest

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strconv"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

// listing identifies a sequence of pages: what is listed, within which bounds and in which direction. A cursor is the
// last key of a page with a checksum over the listing, so a cursor that is cut short or given to another listing is an
// error and not a wrong page. It holds no state of the server's, so any node takes it, at any time.
type listing struct {
	checksum uint32
	span     model.Range
	reverse  bool
}

func newListing(span model.Range, reverse bool, names ...string) listing {
	var identity []byte
	for _, part := range slices.Concat([]string{span.Start, span.End, strconv.FormatBool(reverse)}, names) {
		identity = codec.AppendText(identity, part)
	}
	return listing{crc32.ChecksumIEEE(identity), span, reverse}
}

func (l listing) cursor(last string) string {
	position := []byte(last)
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(position, crc32.Update(l.checksum, crc32.IEEETable, position)))
}

// remaining returns the part of the span that follows a cursor, or all of it for none.
func (l listing) remaining(cursor string) (model.Range, error) {
	if cursor == "" {
		return l.span, nil
	}
	decoded, err := base64.RawURLEncoding.DecodeString(cursor)
	last := string(decoded[:max(0, len(decoded)-crc32.Size)])
	switch {
	case err != nil || l.cursor(last) != cursor:
		return nothing, model.ErrInvalid.Errorf(
			`the cursor is not a "next" of this request; send it whole, with the prefix, start, end, key and reverse that it came from`)
	case !l.reverse:
		return intersect(l.span, model.Range{Start: model.After(last)}), nil
	case last == "":
		return nothing, nil
	}
	return intersect(l.span, model.Range{End: last}), nil
}
