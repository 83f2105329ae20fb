package changes

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

// origin is the part of a cursor that is not its frontier. docs/formats/history.md gives the bytes of both.
type origin struct {
	cluster uint32 // a hash of its id
	table   uint64
	rewound int64 // the latest lsm.History.Rewound among the regions
	copying bool  // the stream has yet to deliver its ChangeCopied
}

const (
	cursorFollowing = 1
	cursorCopying   = 2
)

// appendCursor appends a cursor's bytes, which cursorText makes fit for a URL.
func appendCursor(dst []byte, o *origin, f *frontier) []byte {
	start, form := len(dst), byte(cursorFollowing)
	if o.copying {
		form = cursorCopying
	}
	dst = binary.AppendUvarint(binary.AppendUvarint(append(dst, form), uint64(o.cluster)), o.table)
	dst = codec.AppendText(binary.AppendVarint(dst, o.rewound), f.end)
	var previous int64
	for _, s := range f.spans {
		dst, previous = binary.AppendVarint(codec.AppendText(dst, s.start), s.time-previous), s.time
	}
	return binary.BigEndian.AppendUint32(dst, crc32.ChecksumIEEE(dst[start:]))
}

var cursorText = base64.RawURLEncoding

func parseCursor(text string) (o origin, f frontier, err error) {
	malformed := model.ErrInvalid.Errorf("%s is not a cursor of a change stream, or not all of one", model.Quote(text))
	data, err := cursorText.DecodeString(text)
	size := len(data) - crc32.Size
	if err != nil || size < 0 || crc32.ChecksumIEEE(data[:size]) != binary.BigEndian.Uint32(data[size:]) {
		return o, f, malformed
	}
	r := codec.NewReader(string(data[:size]))
	form := r.Byte()
	o = origin{cluster: uint32(r.Uvarint()), table: r.Uvarint(), rewound: r.Varint(), copying: form == cursorCopying}
	f.end = r.Text()
	for previous := (span{}); r.Len() > 0; {
		s := span{r.Text(), previous.time + r.Varint()}
		if (len(f.spans) > 0 && s.start <= previous.start) || (f.end != "" && s.start >= f.end) ||
			s.time < uncopied || s.time >= model.MaxTimestamp || (s.time == uncopied && !o.copying) {
			return o, f, malformed
		}
		f.spans, previous = append(f.spans, s), s
	}
	if r.Err() != nil || len(f.spans) == 0 || (form != cursorFollowing && form != cursorCopying) {
		return o, f, malformed
	}
	return o, f, nil
}

func originOf(clusterID string, table uint64) origin {
	return origin{cluster: crc32.ChecksumIEEE([]byte(clusterID)), table: table}
}
