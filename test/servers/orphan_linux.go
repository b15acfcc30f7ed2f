package servers

import (
	"os/exec"
	"runtime"
	"syscall"
)

// dieWithParent keeps a test that panics or times out from leaving cmd behind.
// The kernel watches the thread that starts it, so the calling goroutine must also run it.
func dieWithParent(cmd *exec.Cmd) {
	runtime.LockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
