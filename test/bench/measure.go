package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// cost is what one run of a program took, from its start to its exit.
type cost struct {
	Wall, CPU time.Duration
	PeakBytes int64
	// servers is the CPU time of this process meanwhile.
	servers time.Duration
}

// measure runs a command. A process inherits the peak RSS of the one that starts
// it, and this one is large, so a small one stands in between.
func measure(ctx context.Context, command ...string) (c cost, err error) {
	self, err := os.Executable()
	if err != nil {
		return c, err
	}
	var log strings.Builder
	cmd := exec.CommandContext(ctx, self, append([]string{"measure"}, command...)...)
	cmd.Stderr, cmd.SysProcAttr = &log, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	runtime.GC()
	before := ownCPU()
	out, err := cmd.Output()
	if err != nil {
		return c, fmt.Errorf("%w\n%s", err, &log)
	}
	c.servers = ownCPU() - before
	err = json.Unmarshal(out, &c)
	return c, err
}

// measureMain is the process in between.
func measureMain(command []string) error {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = os.Stderr
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return err
	}
	state := cmd.ProcessState
	c := cost{Wall: time.Since(began), CPU: state.UserTime() + state.SystemTime(), PeakBytes: state.SysUsage().(*syscall.Rusage).Maxrss}
	if runtime.GOOS != "darwin" { // the others count in KiB
		c.PeakBytes <<= 10
	}
	return json.NewEncoder(os.Stdout).Encode(c)
}

func ownCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
