//go:build unix

package family

import "syscall"

// maxOpenFiles leaves most of the process's descriptors to connections and the log.
func maxOpenFiles() int {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // after a failure the lower bound applies
	return int(min(max(limit.Cur/4, 32), 16<<10))
}
