//go:build unix

package proctest

import "syscall"

// Pause freezes the process, as a long stall would. Its connections stay open.
func (s *Server) Pause() { s.signal(syscall.SIGSTOP) }

// Resume lets a paused process go on.
func (s *Server) Resume() { s.signal(syscall.SIGCONT) }
