package kafka

import (
	"errors"
	"os"
	"strings"
	"syscall"
)

// process identifies a lease holder to operators, and to a successor on the same machine.
type process struct {
	Host string `json:"host"`
	PID  int    `json:"pid"`
	// Space is equal where PIDs mean the same: one boot of one Linux kernel, and
	// one PID namespace. It is "" on other systems.
	Space string `json:"space,omitempty"`
}

func thisProcess() process {
	p := process{PID: os.Getpid()}
	p.Host, _ = os.Hostname()
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, namespaceErr := os.Readlink("/proc/self/ns/pid")
	if bootErr == nil && namespaceErr == nil {
		p.Space = strings.TrimSpace(string(boot)) + " " + namespace
	}
	return p
}

// outlives reports whether p can see for certain that other has ended, so that
// a restart after a crash need not wait out the lease. Signal 0 only asks.
func (p process) outlives(other process) bool {
	return p.Space != "" && p.Space == other.Space && p.Host == other.Host && other.PID > 0 &&
		errors.Is(syscall.Kill(other.PID, 0), syscall.ESRCH)
}
