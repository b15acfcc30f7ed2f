package rig

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
)

// ScanTopic visits the committed values of a topic that has one partition and at
// least one record, with a client that the sink does not use. It leaves out tombstones.
func ScanTopic(ctx context.Context, broker, topic string, visit func(value []byte) error) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.ConsumeTopics(topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	if err != nil {
		return err
	}
	defer client.Close()
	for done := false; !done; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		var end int64
		fetches.EachPartition(func(p kgo.FetchTopicPartition) { end = p.LastStableOffset })
		for record := range fetches.RecordsAll() {
			if done = record.Offset+1 >= end; record.Attrs.IsControl() || record.Value == nil {
				continue
			}
			if err := visit(record.Value); err != nil {
				return err
			}
		}
	}
	return nil
}
