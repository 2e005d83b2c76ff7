package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/ramjet/ramjet/internal/wake"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// askWitness returns nil if a transaction was committed, and a [*LossError] if it was not or nothing tells.
func (c *cluster) askWitness(ctx context.Context, p prepared) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for {
		committed, err := c.peek(ctx, p.Witness, p.WitnessOffset, true)
		switch {
		case errors.Is(err, kerr.OffsetOutOfRange):
			return p.loss(true)
		case err != nil:
			return err
		case p.witnessIn(committed):
			return nil
		case committed.LastStableOffset > p.WitnessOffset:
			all, err := c.peek(ctx, p.Witness, p.WitnessOffset, false)
			if err != nil {
				return err
			}
			return p.loss(!p.witnessIn(all)) // if it is gone, compaction may have taken it
		case !wake.After(ctx, retryAfter):
			return fmt.Errorf("an open transaction hides offset %d of %v", p.WitnessOffset, p.Witness)
		}
	}
}

func (p prepared) witnessIn(fetched kgo.FetchPartition) bool {
	return len(fetched.Records) > 0 && fetched.Records[0].Offset == p.WitnessOffset && fetched.Records[0].ProducerID == p.ProducerID
}

// peek makes one fetch at an offset, with control records. Unlike a consumer, it also answers when there is nothing to read.
func (c *cluster) peek(ctx context.Context, at place, offset int64, committed bool) (kgo.FetchPartition, error) {
	topics, err := c.describe(ctx, at.Topic)
	if err != nil {
		return kgo.FetchPartition{}, err
	}
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = at.Partition, offset, 64<<10
	request := kmsg.NewPtrFetchRequest()
	request.Topics = []kmsg.FetchRequestTopic{{Topic: at.Topic, TopicID: topics[at.Topic].ID, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	options := kgo.ProcessFetchPartitionOpts{KeepControlRecords: true, Offset: offset, Topic: at.Topic, Partition: at.Partition}
	if committed {
		request.IsolationLevel, options.IsolationLevel = 1, kgo.ReadCommitted()
	}

	response, err := request.RequestWith(ctx, c.client.Broker(int(topics[at.Topic].Partitions[at.Partition].Leader)))
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err == nil && (len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1) {
		err = errors.New("the broker has not answered for it")
	}
	if err != nil {
		return kgo.FetchPartition{}, fmt.Errorf("fetching from %v: %w", at, err)
	}
	fetched, _ := kgo.ProcessFetchPartition(options, &response.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
	return fetched, fetched.Err
}
