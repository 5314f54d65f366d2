package main

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

const topic, partitions, messages = "messages", 5, 100

func startBroker(t *testing.T) (addr string) {
	t.Helper()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(partitions, topic))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	addr = cluster.ListenAddrs()[0]
	producer, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		t.Fatal(err)
	}
	defer producer.Close()
	records := make([]*kgo.Record, messages)
	for i := range records {
		records[i] = &kgo.Record{Topic: topic, Partition: int32(i % partitions)}
	}
	if err := producer.ProduceSync(t.Context(), records...).FirstErr(); err != nil {
		t.Fatal(err)
	}
	return addr
}

func consume(t *testing.T, broker, echoURL string) *consumer {
	t.Helper()
	c, err := startConsumer(broker, topic, "group", newEchoClient(echoURL, time.Minute))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func await(t *testing.T, calls *atomic.Int64, want int64) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); calls.Load() < want; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("%d calls, want %d", calls.Load(), want)
			return
		}
	}
}

func TestAStuckCallHoldsUpItsOwnPartitionOnly(t *testing.T) {
	var calls atomic.Int64
	unstuck := make(chan struct{})
	c := consume(t, startBroker(t), startEcho(t, func(http.ResponseWriter, *http.Request) {
		if calls.Add(1) == 1 {
			<-unstuck
		}
	}))
	defer c.close()

	const others = messages - messages/partitions
	await(t, &calls, others+1)
	time.Sleep(50 * time.Millisecond)
	if calls.Load() != others+1 {
		t.Errorf("%d calls: the stuck partition went on", calls.Load())
	}
	close(unstuck)
	await(t, &calls, messages)
}

func TestOneCallForEachMessageDespiteFailuresAndARestart(t *testing.T) {
	var calls atomic.Int64
	broker, echoURL := startBroker(t), startEcho(t, func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(10 * time.Millisecond)
		if calls.Add(1)%10 == 0 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	for _, until := range []int64{messages / 4, messages} {
		c := consume(t, broker, echoURL)
		await(t, &calls, until)
		if until == messages {
			time.Sleep(100 * time.Millisecond) // A repeat would show now.
		}
		c.close()
	}
	if calls.Load() != messages {
		t.Errorf("%d calls, want %d", calls.Load(), messages)
	}
}
