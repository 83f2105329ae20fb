//go:build !unix

package proctest

// Pause skips the test, since this system cannot freeze a process.
func (s *Server) Pause() { s.t.Skip("pausing a process needs Unix") }

// Resume does nothing.
func (s *Server) Resume() {}
