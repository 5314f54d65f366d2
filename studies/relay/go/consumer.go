package main

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// commitEvery and fetchWait are the Java client's max.poll.records and fetch.max.wait.ms.
	commitEvery = 500
	fetchWait   = 500 * time.Millisecond
	// backlog is the number of fetches by which a partition may fall behind before polling waits.
	backlog       = 8
	commitTimeout = 5 * time.Second
)

// consumer relays a topic with one goroutine for each assigned partition.
type consumer struct {
	client *kgo.Client
	echo   *echoClient
	// workers needs no lock: BlockRebalanceOnPoll keeps the rebalance callbacks and poll apart.
	workers map[int32]*worker
	stop    context.CancelFunc
	stopped chan struct{}
}

type worker struct {
	fetches chan []*kgo.Record
	stop    context.CancelFunc
	stopped chan struct{}
}

func startConsumer(broker, topic, group string, echo *echoClient) (*consumer, error) {
	c := &consumer{echo: echo, workers: map[int32]*worker{}, stopped: make(chan struct{})}
	client, err := kgo.NewClient(
		kgo.SeedBrokers(broker),
		kgo.ConsumeTopics(topic),
		kgo.ConsumerGroup(group),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.FetchMaxWait(fetchWait),
		kgo.DisableAutoCommit(),
		kgo.DisableClientMetrics(),
		kgo.BlockRebalanceOnPoll(),
		kgo.OnPartitionsRevoked(c.release),
		kgo.OnPartitionsLost(c.release),
	)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	c.client, c.stop = client, stop
	go c.poll(ctx)
	return c, nil
}

func (c *consumer) poll(ctx context.Context) {
	defer close(c.stopped)
	for ctx.Err() == nil {
		fetches := c.client.PollFetches(ctx)
		fetches.EachError(func(_ string, partition int32, err error) {
			if !errors.Is(err, context.Canceled) {
				slog.Warn("fetch failed", "partition", partition, "error", err)
			}
		})
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			if len(p.Records) == 0 || ctx.Err() != nil {
				return
			}
			select {
			case c.worker(ctx, p.Partition).fetches <- p.Records:
			case <-ctx.Done():
			}
		})
		c.client.AllowRebalance()
	}
}

// worker returns the partition's worker, and starts it if need be.
func (c *consumer) worker(ctx context.Context, partition int32) *worker {
	w, ok := c.workers[partition]
	if !ok {
		ctx, stop := context.WithCancel(ctx)
		w = &worker{fetches: make(chan []*kgo.Record, backlog), stop: stop, stopped: make(chan struct{})}
		c.workers[partition] = w
		go c.work(ctx, w)
	}
	return w
}

func (c *consumer) work(ctx context.Context, w *worker) {
	defer close(w.stopped)
	for {
		select {
		case records := <-w.fetches:
			for batch := range slices.Chunk(records, commitEvery) {
				c.relay(ctx, batch)
			}
		case <-ctx.Done():
			return
		}
	}
}

// relay calls the echo once for each record, until ctx ends, and commits as far as it got.
func (c *consumer) relay(ctx context.Context, batch []*kgo.Record) {
	done := 0
	for ; done < len(batch) && ctx.Err() == nil; done++ {
		if err := c.echo.call(); err != nil {
			slog.Warn("echo failed", "error", err)
		}
	}
	if done == 0 {
		return
	}
	committing, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	if err := c.client.CommitRecords(committing, batch[done-1]); err != nil {
		slog.Warn("commit failed", "error", err)
	}
}

// release stops the workers of partitions that go to another member, and waits for their commits.
func (c *consumer) release(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
	var leaving []*worker
	for _, partitions := range topics {
		for _, partition := range partitions {
			if w, ok := c.workers[partition]; ok {
				delete(c.workers, partition)
				w.stop()
				leaving = append(leaving, w)
			}
		}
	}
	for _, w := range leaving {
		<-w.stopped
	}
}

// close leaves the group, which releases every partition.
func (c *consumer) close() {
	c.stop()
	<-c.stopped
	c.client.Close()
}
