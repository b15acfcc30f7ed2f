package main

import (
	"bufio"
	"math"
	"os"
	"path/filepath"

	"redotap/test/rig"
)

// target is an empty sink, for one run.
type target struct {
	pipeline, url string
	// run measures redotap with these arguments.
	run   func(args []string) (cost, error)
	read  func() (digest, error)
	close func() error
}

// targets opens each kind of sink. dir is the run's own.
var targets = map[string]func(b *bench, s *source, dir string) (*target, error){
	"file": (*bench).fileTarget, "mysql": (*bench).mysqlTarget, "kafka": (*bench).kafkaTarget, "dameng": (*bench).damengTarget,
}

func (b *bench) newTarget(url string) *target {
	run := func(args []string) (cost, error) { return b.measure(append([]string{b.binary}, args...)) }
	return &target{pipeline: rig.UniqueName("bench"), url: url, run: run, close: func() error { return nil }}
}

func (b *bench) fileTarget(s *source, dir string) (*target, error) {
	path := filepath.Join(dir, "changes.jsonl")
	t := b.newTarget("file://" + path)
	t.read = func() (digest, error) {
		return digestEvents(s, func(visit func([]byte) error) error { return scanLines(path, visit) })
	}
	return t, nil
}

func scanLines(path string, visit func([]byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Buffer(make([]byte, 1<<20), math.MaxInt); lines.Scan(); {
		if err := visit(lines.Bytes()); err != nil {
			return err
		}
	}
	return lines.Err()
}

func (b *bench) mysqlTarget(s *source, _ string) (*target, error) {
	db, err := rig.NewScratchMySQL()
	if err != nil {
		return nil, err
	}
	t := b.newTarget(db.URL)
	t.close = db.Drop
	t.read = func() (digest, error) {
		rows, err := rig.ReadMySQL(db, table, s.columns)
		return digestRows(rows), err
	}
	return t, nil
}
