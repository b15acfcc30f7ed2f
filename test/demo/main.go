// Command demo runs the real daemon against the simulator, changes a table of
// images, and compares the sink with the source. It fails on any difference.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"redotap/test/rig"
)

func main() {
	kind := flag.String("sink", "kafka", "kafka, file or mysql")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *kind)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, kind string) (err error) {
	dir, err := os.MkdirTemp("", "redotap-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	d := &demo{ctx: ctx}
	if d.sink, err = openSink(kind, dir); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.sink.close()) }()

	fmt.Println("Building redotap and oraclesim, a simulated Oracle")
	if d.binary, err = rig.Build(dir, "redotap"); err != nil {
		return err
	}
	simulator, address, err := startSimulator(dir)
	if err != nil {
		return err
	}
	defer simulator.Kill()
	if d.source, err = openSource(address); err != nil {
		return err
	}
	defer d.source.Close()

	if d.config, err = rig.WriteConfig(dir, pipeline, "oracle://cdc:cdc@"+address+"/ORCL", "APP."+table, d.sink.url); err != nil {
		return err
	}
	text, err := os.ReadFile(d.config)
	if err != nil {
		return err
	}
	fmt.Printf("\nThe whole configuration:\n\n    %s\n", strings.ReplaceAll(string(text), "\n", "\n    "))
	return d.play()
}

// startSimulator returns the process and the address that it serves.
func startSimulator(dir string) (*rig.Process, string, error) {
	binary, err := rig.Build(dir, "oraclesim")
	if err != nil {
		return nil, "", err
	}
	p, err := rig.Start(binary, "--listen", "127.0.0.1:0")
	if err != nil {
		return nil, "", err
	}
	for {
		if address, whole := strings.CutSuffix(p.Out.String(), "\n"); whole {
			return p, address, nil
		}
		select {
		case <-p.Done:
			return nil, "", fmt.Errorf("the simulator did not start: %s", p.Log.String())
		case <-time.After(10 * time.Millisecond):
		}
	}
}
