package proctest

import (
	"os/exec"
	"syscall"
)

// dieWithParent keeps a test that crashes or times out from leaving its servers behind.
func dieWithParent(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
