package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// peeked is the answer to one fetch.
type peeked struct {
	kgo.FetchPartition
	end int64 // of its batches, or else the offset that was asked for
}

func (p peeked) firstRecordOrEnd() int64 {
	if len(p.Records) > 0 {
		return p.Records[0].Offset
	}
	return p.end
}

// peek makes one fetch at an offset, with control records. Unlike a consumer, it also answers when there is nothing to read.
func (c *cluster) peek(ctx context.Context, at place, offset int64, committed bool) (peeked, error) {
	topics, err := c.describe(ctx, at.Topic)
	if err != nil {
		return peeked{}, err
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
		return peeked{}, fmt.Errorf("fetching from %v: %w", at, err)
	}
	fetched, end := kgo.ProcessFetchPartition(options, &response.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
	return peeked{fetched, end}, fetched.Err
}
