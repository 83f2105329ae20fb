package codec

import (
	"strings"
	"unsafe"
)

// String returns frozen as a string without a copy. The bytes must never change again.
//
// Keys, qualifiers and values are strings throughout Tartan, and most are substrings of a block, a log entry or a received
// message. Whoever gets one may keep it, as a memtable does, and need not ask for how long. That rests on this one rule: a
// buffer that has been through String is not written again, pooled, or handed to a library that may reuse it. Appending past
// its end is fine. The garbage collector frees it with its last substring.
//
// A break of the rule would change stored values and give no error, so it is checked. Built with -tags checkstrings, String
// remembers recent buffers, and panics with the place of the call if one has changed.
func String(frozen []byte) string {
	watch(frozen)
	return Borrow(frozen)
}

// Borrow returns a string that is valid only until the buffer changes. It is for a buffer that will be reused, and the caller
// must know all the code that sees the string, and that none of it keeps a part. It must not reach a model.Store or its caller.
func Borrow(buffer []byte) string { return unsafe.String(unsafe.SliceData(buffer), len(buffer)) }

// Bytes returns the bytes of a string without a copy, for code that only reads them.
func Bytes(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// Allocate returns a buffer whose capacity is the memory that it really takes. It is not cleared, which would cost nearly
// as much as reading into it, and only strings.Builder offers that.
func Allocate(size int) []byte {
	var memory strings.Builder
	memory.Grow(size)
	memory.WriteByte(0) // an empty string need not point at its buffer
	return unsafe.Slice(unsafe.StringData(memory.String()), memory.Cap())[:size]
}
