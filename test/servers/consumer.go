package servers

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ReadCommitted returns all that a read-committed consumer can read of a topic
// now, by partition and then by offset. It uses franz-go, which shares no code with the sink.
func (b Broker) ReadCommitted(t testing.TB, topic string) []*kgo.Record {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	client := b.client(t, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), kgo.FetchMaxWait(50*time.Millisecond))
	defer client.Close()

	// A commit returns a moment before its markers are written. So wait, but not
	// for long, until the records that are written now are stable.
	written := ends(ctx, t, client, topic, 0)
	stable := ends(ctx, t, client, topic, 1)
	behind := func(partition int32) bool { return stable[partition] < written[partition] }
	for start := time.Now(); slices.ContainsFunc(slices.Collect(maps.Keys(written)), behind) && time.Since(start) < time.Second; {
		time.Sleep(10 * time.Millisecond)
		stable = ends(ctx, t, client, topic, 1)
	}

	var records []*kgo.Record
	for len(stable) > 0 {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			t.Fatalf("read %s: %v", topic, err)
		}
		for r := range fetches.RecordsAll() {
			if r.Offset < stable[r.Partition] && !r.Attrs.IsControl() {
				records = append(records, r)
			}
			if r.Offset+1 >= stable[r.Partition] {
				delete(stable, r.Partition)
			}
		}
	}
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return cmp.Compare(a.Partition, b.Partition) })
	return records
}

// Await returns as soon as a committed record of the topic matches.
func (b Broker) Await(t testing.TB, topic string, matches func(*kgo.Record) bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	client := b.client(t, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	defer client.Close()
	for !slices.ContainsFunc(client.PollFetches(ctx).Records(), matches) {
		if ctx.Err() != nil {
			t.Fatalf("%s did not get the record", topic)
		}
	}
}

// ends returns where each partition that is not empty ends, at this isolation level.
func ends(ctx context.Context, t testing.TB, client *kgo.Client, topic string, isolation int8) map[int32]int64 {
	t.Helper()
	for {
		found, err := tryEnds(ctx, client, topic, isolation)
		if err == nil {
			return found
		}
		if time.Sleep(50 * time.Millisecond); ctx.Err() != nil || errors.Is(err, kerr.UnknownTopicOrPartition) {
			t.Fatalf("find the end of %s: %v", topic, err)
		}
	}
}

func tryEnds(ctx context.Context, client *kgo.Client, topic string, isolation int8) (map[int32]int64, error) {
	listed, err := (&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}}).RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	if err := kerr.ErrorForCode(listed.Topics[0].ErrorCode); err != nil {
		return nil, err
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel, request.Topics = isolation, []kmsg.ListOffsetsRequestTopic{{Topic: topic}}
	for _, p := range listed.Topics[0].Partitions {
		request.Topics[0].Partitions = append(request.Topics[0].Partitions,
			kmsg.ListOffsetsRequestTopicPartition{Partition: p.Partition, CurrentLeaderEpoch: -1, Timestamp: -1})
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	found := map[int32]int64{}
	for _, answered := range response.Topics {
		for _, p := range answered.Partitions {
			if err = errors.Join(err, kerr.ErrorForCode(p.ErrorCode)); p.Offset > 0 {
				found[p.Partition] = p.Offset
			}
		}
	}
	return found, err
}
