package main

import (
	"fmt"
	"strings"
)

const line = "%-15s %-15s %8s %10s %14s %12s %8s  %s"

func printLine(cells ...any) { fmt.Println(strings.TrimSpace(fmt.Sprintf(line, cells...))) }

func printHeader() {
	printLine("workload", "into", "seconds", "changes/s", "CPU µs/change", "simulator µs", "peak MB", "rate")
}

func printResult(s *source, into string, c cost, remark string) {
	changes := float64(s.changes)
	cpu, servers, peak := "-", "-", "-"
	if c.PeakBytes > 0 {
		cpu = fmt.Sprintf("%.1f", c.CPU.Seconds()*1e6/changes)
		servers = fmt.Sprintf("%.1f", c.servers.Seconds()*1e6/changes)
		peak = fmt.Sprintf("%.0f", float64(c.PeakBytes)/1e6)
	}
	printLine(s.workload, into, fmt.Sprintf("%.2f", c.Wall.Seconds()), fmt.Sprintf("%.0f", changes/c.Wall.Seconds()), cpu, servers, peak, remark)
}

// share gives one rate as a percentage of another, for the same changes.
func share(ours, other cost, name string) string {
	return fmt.Sprintf("%.0f%% of %s", 100*other.Wall.Seconds()/ours.Wall.Seconds(), name)
}
