package main

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"redotap/test/rig"
	"redotap/test/servers"
)

// startKafka provides Apache Kafka under scripts/with-servers. Without it, each run gets an embedded kfake.
func (b *bench) startKafka() (stop func(), err error) {
	host := &testHost{dir: b.dir, cleanup: func() {}}
	if os.Getenv("REDOTAP_TEST_KAFKA")+os.Getenv("REDOTAP_TEST_BROKER_JARS") == "" {
		fmt.Println("Kafka is kfake, whose CPU counts as the simulator's.")
		return host.cleanup, nil
	}
	defer func() {
		if failure := recover(); failure != nil {
			host.cleanup()
			err = fmt.Errorf("start Kafka: %v", failure)
		}
	}()
	b.broker = servers.Kafka(host).Address
	return host.cleanup, nil
}

// testHost is as much of a test as servers.Kafka needs.
type testHost struct {
	testing.TB
	dir     string
	cleanup func()
}

func (h *testHost) Helper()                           {}
func (h *testHost) TempDir() string                   { return h.dir }
func (h *testHost) Cleanup(f func())                  { h.cleanup = f }
func (h *testHost) Fatal(args ...any)                 { panic(fmt.Sprint(args...)) }
func (h *testHost) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

func (b *bench) kafkaTarget(s *source, _ string) (*target, error) {
	broker, stop := b.broker, func() {}
	if broker == "" {
		cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
		if err != nil {
			return nil, err
		}
		broker, stop = cluster.ListenAddrs()[0], cluster.Close
	}
	t := b.newTarget("kafka://" + broker)
	t.close = func() error { stop(); return nil }
	t.read = func() (digest, error) {
		ctx, cancel := context.WithTimeout(b.ctx, 5*time.Minute)
		defer cancel()
		return digestEvents(s, func(visit func([]byte) error) error {
			return rig.ScanTopic(ctx, broker, t.pipeline+"."+qualifiedTable, visit)
		})
	}
	return t, nil
}
