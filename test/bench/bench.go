package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"redotap/test/rig"
)

type bench struct {
	ctx context.Context
	dir string
	// binary is redotap, and self this executable.
	binary, self string
	// broker is Apache Kafka's address, if there is one.
	broker string
	sinks  []string
	runs   int
	seed   uint64
}

// compare runs one workload through the floors and into each sink, and prints the results.
func (b *bench) compare(w workload) error {
	s, err := w.generate(b.seed)
	if err != nil {
		return err
	}
	defer s.Close()
	drain, err := b.median(func() (cost, error) { return b.drain(s) })
	if err != nil {
		return fmt.Errorf("drain: %w", err)
	}
	printResult(s, "floor: drain", drain, "")
	var file cost
	for _, sink := range b.sinks {
		ours, err := b.median(func() (cost, error) { return b.deliver(s, sink) })
		if err != nil {
			return fmt.Errorf("%s: %w", sink, err)
		}
		ratios := share(ours, drain, "drain")
		switch {
		case sink == "file":
			file = ours
		case sink == "kafka" && file.Wall > 0:
			ratios += fmt.Sprintf(", %s (%.0f%% by CPU)", share(ours, file, "file"), 100*file.CPU.Seconds()/ours.CPU.Seconds())
		case sink == "mysql":
			upserts, err := b.median(func() (cost, error) { return b.upsert(s) })
			if err != nil {
				return fmt.Errorf("upserts: %w", err)
			}
			printResult(s, "floor: upserts", upserts, "")
			ratios += ", " + share(ours, upserts, "upserts")
		}
		printResult(s, sink, ours, ratios)
	}
	return nil
}

func (b *bench) median(once func() (cost, error)) (_ cost, err error) {
	costs := make([]cost, b.runs)
	for i := range costs {
		if costs[i], err = once(); err != nil {
			return cost{}, err
		}
	}
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.Wall, b.Wall) })
	return costs[len(costs)/2], nil
}

// deliver runs the daemon into an empty sink, and checks what arrived.
func (b *bench) deliver(s *source, sink string) (c cost, err error) {
	dir, err := os.MkdirTemp(b.dir, sink)
	if err != nil {
		return c, err
	}
	defer os.RemoveAll(dir)
	t, err := targets[sink](b, s, dir)
	if err != nil {
		return c, err
	}
	defer func() { err = errors.Join(err, t.close()) }()
	config, err := rig.WriteConfig(dir, t.pipeline, s.url, qualifiedTable, t.url)
	if err != nil {
		return c, err
	}
	command := []string{"run", "--once", "-c", config}
	if !s.copy {
		command = append(command, "--start-scn", s.firstSCN)
	}
	if c, err = t.run(command); err != nil {
		return c, err
	}
	got, err := t.read()
	if err == nil && got != s.truth {
		err = fmt.Errorf("the sink has %s, but the source has %s", got, s.truth)
	}
	return c, err
}
