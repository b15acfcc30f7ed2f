package main

import (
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
func (b *bench) measure(command []string) (c cost, err error) {
	var log strings.Builder
	cmd := exec.CommandContext(b.ctx, b.self, append([]string{"measure"}, command...)...)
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
	return json.NewEncoder(os.Stdout).Encode(costOf(time.Since(began), cmd.ProcessState.SysUsage().(*syscall.Rusage)))
}

func costOf(wall time.Duration, usage *syscall.Rusage) cost {
	c := cost{Wall: wall, CPU: time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), PeakBytes: usage.Maxrss}
	if runtime.GOOS != "darwin" { // the others count in KiB
		c.PeakBytes <<= 10
	}
	return c
}

func ownUsage() *syscall.Rusage {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for bad arguments
	return &usage
}

func ownCPU() time.Duration { return costOf(0, ownUsage()).CPU }
