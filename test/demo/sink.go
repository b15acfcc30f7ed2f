package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"redotap/internal/oraclesim"
	"redotap/sink/event/eventtest"
	"redotap/test/rig"
)

// sink is where the daemon writes, and a way to read the table back from there.
type sink struct {
	url   string
	rows  func(context.Context) ([]oraclesim.Row, error)
	close func() error
}

func openSink(kind, dir string) (*sink, error) {
	switch kind {
	case "file":
		return fileSink(filepath.Join(dir, "changes.jsonl")), nil
	case "kafka":
		return kafkaSink()
	case "mysql":
		return mysqlSink()
	}
	return nil, fmt.Errorf("the sink is one of kafka, file and mysql, not %q", kind)
}

func fileSink(path string) *sink {
	rows := func(context.Context) ([]oraclesim.Row, error) {
		events, err := rig.ReadEvents(path)
		return rig.Fold(events, "APP."+table, columns), err
	}
	return &sink{"file://" + path, rows, func() error { return nil }}
}

func kafkaSink() (*sink, error) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		return nil, err
	}
	broker := cluster.ListenAddrs()[0]
	rows := func(ctx context.Context) ([]oraclesim.Row, error) {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		var events []eventtest.Event
		err := rig.ScanTopic(ctx, broker, pipeline+".APP."+table, func(value []byte) error {
			e, err := eventtest.Decode(value)
			events = append(events, e)
			return err
		})
		return rig.Fold(events, "APP."+table, columns), err
	}
	return &sink{"kafka://" + broker, rows, func() error { cluster.Close(); return nil }}, nil
}

func mysqlSink() (*sink, error) {
	db, err := rig.NewScratchMySQL()
	if err != nil {
		return nil, err
	}
	rows := func(context.Context) ([]oraclesim.Row, error) { return rig.ReadMySQL(db, table, columns) }
	return &sink{db.URL, rows, db.Drop}, nil
}
