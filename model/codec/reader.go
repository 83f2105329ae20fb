// Package codec is the one binary form of writes, reads, rows and results. The log, the wire and backups all use it,
// and docs/formats/batch.md describes it.
//
// Decoders copy nothing: the strings that they return are substrings of their input. Malformed input is
// model.ErrCorrupt.
package codec

import (
	"encoding/binary"
	"unsafe"

	"github.com/tartandb/tartan/model"
)

// AppendText appends text after its length, for Reader.Text.
func AppendText(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

var (
	errTruncated = model.ErrCorrupt.Errorf("encoded data ends too early")
	errOverflow  = model.ErrCorrupt.Errorf("encoded number is longer than 64 bits")
	errFlags     = model.ErrCorrupt.Errorf("encoded data has unknown flags")
	errTrailing  = model.ErrCorrupt.Errorf("encoded data has bytes after its end")
)

// Reader takes values from the front of a string. After its first failure it returns zeros, so a caller may read a
// whole record and check Err once.
type Reader struct {
	data string
	at   int // an offset rather than a shrinking string, so that reading writes no pointer
	err  error
}

// NewReader returns a reader at the start of data.
func NewReader(data string) *Reader { return &Reader{data: data} }

// Len is the number of bytes left. It is zero after a failure.
func (r *Reader) Len() int { return len(r.data) - r.at }

// Err returns the first failure.
func (r *Reader) Err() error { return r.err }

// Fail records err, unless there was an earlier failure, and drops the remaining bytes.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.at = len(r.data)
}

// Finish returns Err, or an error if any bytes are left.
func (r *Reader) Finish() error {
	if r.Len() > 0 {
		r.Fail(errTrailing)
	}
	return r.err
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if r.at >= len(r.data) {
		r.Fail(errTruncated)
		return 0
	}
	r.at++
	return r.data[r.at-1]
}

// Uvarint reads what binary.AppendUvarint wrote.
func (r *Reader) Uvarint() uint64 {
	if r.at < len(r.data) && r.data[r.at] < 0x80 {
		return uint64(r.Byte())
	}
	value, size := binary.Uvarint(unsafe.Slice(unsafe.StringData(r.data), len(r.data))[r.at:])
	switch {
	case size == 0:
		r.Fail(errTruncated)
	case size < 0:
		r.Fail(errOverflow)
	default:
		r.at += size
	}
	return value
}

// Varint reads what binary.AppendVarint wrote.
func (r *Reader) Varint() int64 {
	zigzag := r.Uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// Count reads a Uvarint that counts the items which follow, each of at least one byte. It is never more than Len.
func (r *Reader) Count() int {
	count := r.Uvarint()
	if count > uint64(r.Len()) {
		r.Fail(errTruncated)
		return 0
	}
	return int(count)
}

// Text reads what AppendText wrote.
func (r *Reader) Text() string {
	size := r.Count()
	r.at += size
	return r.data[r.at-size : r.at]
}

// Rest reads all the bytes that are left.
func (r *Reader) Rest() string {
	rest := r.data[r.at:]
	r.at = len(r.data)
	return rest
}

// flags reads a byte in which only the known bits may be set.
func (r *Reader) flags(known byte) byte {
	flags := r.Byte()
	if flags&^known != 0 {
		r.Fail(errFlags)
		return 0
	}
	return flags
}

// flag returns bit if set is true.
func flag(set bool, bit byte) byte {
	if set {
		return bit
	}
	return 0
}

func appendCount(dst []byte, count int) []byte { return binary.AppendUvarint(dst, uint64(count)) }

// quota bounds the items of one kind that a decoder builds, since an item takes far more memory than encoded bytes.
type quota struct {
	what        string
	limit, used int
}

// count reads a Count and charges it to the quota.
func (q *quota) count(r *Reader) int {
	count := r.Count()
	if count > q.limit-q.used {
		r.Fail(model.ErrTooLarge.Errorf("request is over the limit of %d %s", q.limit, q.what))
		return 0
	}
	q.used += count
	return count
}
