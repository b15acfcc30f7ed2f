// Command oraclesim serves a simulated Oracle database with LogMiner, for tests and demonstrations.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	_ "time/tzdata" // for sessions that name a region

	"redotap/internal/oraclesim"
)

func main() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(6 << 30) // all data is in memory, and a bulk load would otherwise double it
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	fail := func(status int, err error) int {
		_, _ = fmt.Fprintln(stderr, "oraclesim:", err) // nowhere else to report to
		return status
	}
	address, config, err := parseFlags(args, stderr)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return fail(2, err)
	}
	sim, err := oraclesim.New(config)
	if err != nil {
		return fail(2, err)
	}
	defer sim.Close()
	ln, err := net.Listen("tcp", address)
	if err != nil {
		return fail(1, err)
	}
	if _, err := fmt.Fprintln(stdout, ln.Addr()); err != nil {
		return fail(1, errors.Join(err, ln.Close()))
	}
	defer context.AfterFunc(ctx, sim.Close)()
	if err := sim.Serve(ln); err != nil {
		return fail(1, err)
	}
	return 0
}
