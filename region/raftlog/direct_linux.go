package raftlog

import (
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

// bypassPageCache sends a file's writes straight to the disk, if its file system says that whole blocks will do for that.
// The log is seldom read, so caching it only costs a copy and the memory of pages that reads could use.
func bypassPageCache(file vfs.File) {
	var stat unix.Statx_t
	fd := file.Fd()
	if fd == vfs.InvalidFd || unix.Statx(int(fd), "", unix.AT_EMPTY_PATH, unix.STATX_DIOALIGN, &stat) != nil {
		return
	}
	if stat.Dio_offset_align > 0 && max(stat.Dio_offset_align, stat.Dio_mem_align) <= blockBytes {
		_, _ = unix.FcntlInt(fd, unix.F_SETFL, unix.O_DIRECT) // if it fails, writes are only slower
	}
}
