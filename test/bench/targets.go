package main

import (
	"bufio"
	"context"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"redotap/test/rig"
)

// target is an empty sink, for one run.
type target struct {
	binary, pipeline, url string
	read                  func(*source) (digest, error)
	close                 func() error
}

// targets opens each kind of sink. dir is the run's own.
var targets = map[string]func(b *bench, dir string) (*target, error){
	"file": (*bench).fileTarget, "mysql": (*bench).mysqlTarget, "kafka": (*bench).kafkaTarget,
}

func (b *bench) newTarget(url string) *target {
	return &target{binary: b.binary, pipeline: rig.UniqueName("bench"), url: url, close: func() error { return nil }}
}

func (b *bench) fileTarget(dir string) (*target, error) {
	path := filepath.Join(dir, "changes.jsonl")
	t := b.newTarget("file://" + path)
	t.read = func(s *source) (digest, error) {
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

func (b *bench) mysqlTarget(string) (*target, error) {
	db, err := rig.NewScratchMySQL()
	if err != nil {
		return nil, err
	}
	t := b.newTarget(db.URL)
	t.close = db.Drop
	t.read = func(s *source) (digest, error) {
		rows, err := rig.ReadMySQL(db, table, s.columns)
		return digestRows(rows), err
	}
	return t, nil
}

// kafkaTarget uses the broker of REDOTAP_TEST_KAFKA, or else an embedded one.
func (b *bench) kafkaTarget(string) (*target, error) {
	t := b.newTarget(os.Getenv("REDOTAP_TEST_KAFKA"))
	if t.url == "" {
		cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
		if err != nil {
			return nil, err
		}
		t.url, t.close = "kafka://"+cluster.ListenAddrs()[0], func() error { cluster.Close(); return nil }
	}
	broker, err := url.Parse(t.url)
	t.read = func(s *source) (digest, error) {
		ctx, cancel := context.WithTimeout(b.ctx, 5*time.Minute)
		defer cancel()
		return digestEvents(s, func(visit func([]byte) error) error {
			return rig.ScanTopic(ctx, broker.Host, t.pipeline+"."+qualifiedTable, visit)
		})
	}
	return t, err
}
