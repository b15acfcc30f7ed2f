// Command bench measures the shipped binary against the simulator. docs/performance.md has the method.
//
// This process holds the simulator, whose redo is written beforehand. What is
// measured runs in processes of its own.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"redotap/test/rig"
)

// helpers are the other jobs of this executable, chosen by its first argument.
var helpers = map[string]func(args []string) error{"measure": measureMain, "drain": drainMain, "dameng": damengMain}

func main() {
	var err error
	if len(os.Args) > 1 && helpers[os.Args[1]] != nil {
		err = helpers[os.Args[1]](os.Args[2:])
	} else {
		err = run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	b := &bench{}
	sinks := flag.String("sinks", "file", "some of file, mysql, kafka and dameng, with commas")
	only := flag.String("workload", "", "run only the workloads whose `name` begins like this")
	large := flag.Bool("large", false, "check memory and time on huge transactions and a huge BLOB, into a file")
	flag.IntVar(&b.runs, "runs", 1, "report the median of this many runs")
	flag.Uint64Var(&b.seed, "seed", 1, "of the workloads")
	flag.StringVar(&b.binary, "binary", "", "measure this `program` instead of building redotap")
	flag.Parse()
	if b.runs < 1 {
		return fmt.Errorf("-runs is %d, and must be at least 1", b.runs)
	}
	for name := range strings.SplitSeq(*sinks, ",") {
		if b.sinks = append(b.sinks, name); targets[name] == nil {
			return fmt.Errorf("-sinks has the unknown sink %q", name)
		}
	}

	// Marking the simulator's heap would take a core from what is being measured.
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(8 << 30)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b.ctx = ctx
	if b.dir, err = os.MkdirTemp("", "redotap-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if b.self, err = os.Executable(); err != nil {
		return err
	}
	if b.binary == "" {
		if b.binary, err = rig.Build(b.dir, "redotap"); err != nil {
			return err
		}
	}
	if *large {
		return b.checkLarge()
	}
	chosen := slices.DeleteFunc(workloads, func(w workload) bool { return !strings.HasPrefix(w.String(), *only) })
	if len(chosen) == 0 {
		return fmt.Errorf("no workload begins with %q", *only)
	}
	if slices.Contains(b.sinks, "kafka") {
		stopKafka, err := b.startKafka()
		if err != nil {
			return err
		}
		defer stopKafka()
	}
	printHeader()
	for _, w := range chosen {
		if err := b.compare(w); err != nil {
			return fmt.Errorf("%s: %w", w, err)
		}
	}
	return nil
}
