//go:build checkstrings

package codec

import (
	"fmt"
	"hash/crc32"
	"runtime"
	"sync"
)

// watched holds the buffers of the latest calls of String.
var watched struct {
	sync.Mutex
	ring  [256]watchedBuffer
	calls int
}

type watchedBuffer struct {
	bytes    []byte
	checksum uint32
	caller   [1]uintptr
}

// watch adds a buffer to the ring. It first checks those from 1, 2, 4 and so on calls ago, so that it notices both a buffer that
// is reused at once and one that comes back from a pool later.
func watch(frozen []byte) {
	if len(frozen) >= 8<<20 { // no pool keeps such a buffer, and the ring should not either
		return
	}
	watched.Lock()
	defer watched.Unlock()
	size := len(watched.ring)
	for age := 1; age <= size; age *= 2 {
		if old := &watched.ring[(watched.calls+size-age)%size]; checksumOfEnds(old.bytes) != old.checksum {
			frame, _ := runtime.CallersFrames(old.caller[:]).Next()
			*old = watchedBuffer{}
			panic(fmt.Sprintf("the buffer that %s:%d gave to codec.String has changed", frame.File, frame.Line))
		}
	}
	next := &watched.ring[watched.calls%size]
	next.bytes, next.checksum = frozen, checksumOfEnds(frozen)
	runtime.Callers(3, next.caller[:])
	watched.calls++
}

// checksumOfEnds takes a bounded time. A buffer that is reused all but always changes near an end.
func checksumOfEnds(bytes []byte) uint32 {
	n := min(len(bytes), 128)
	return crc32.Update(crc32.ChecksumIEEE(bytes[:n]), crc32.IEEETable, bytes[len(bytes)-n:])
}
