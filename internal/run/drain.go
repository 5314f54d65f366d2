package run

import (
	"context"
	"errors"
	"time"

	"abreast/internal/echo"
	"abreast/internal/kafkaload"
	"abreast/internal/result"
	"abreast/internal/study"
)

// runDrain fills a topic, starts the subject, and times from outside how it empties the topic.
func (r *Runner) runDrain(ctx context.Context, b *batch, s *subject) error {
	cell := b.cells[0]
	r.doingIn(b, cell, "draining with "+s.Name)
	spec := cell.Kafka

	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	var topic *kafkaload.Preloaded
	var watch *kafkaload.Watch
	// A subject that is given long to get ready is given as long to reach its first message.
	options := kafkaload.WatchOptions{Patience: max(s.Ready.Timeout.D(), time.Minute)}
	var usage meter
	v, err := r.start(ctx, s, launch{
		cell: cell, vars: b.vars,
		before: func(v *service) (vars map[string]string, err error) {
			if topic, vars, err = v.fillTopic(ctx, cell, spec.Messages); err != nil {
				return nil, err
			}
			if spec.Calls != "" {
				options.Calls = callsOf(v.dependency(spec.Calls))
			}
			return vars, usage.begin(ctx, v)
		},
		just: func() { watch = topic.Watch(watching, options) },
	})
	t := v.newTrial(b, cell)
	t.meter = usage
	if err == nil {
		err = t.drain(ctx, watch, stopWatching)
	} else if stopWatching(); watch != nil {
		_, _ = watch.Wait() // it has nothing to tell
	}
	if err = firstError(err, v.stop()); topic != nil {
		err = firstError(err, topic.Close(ctx))
	}
	if err := firstError(ctx.Err(), t.fail(err)); err != nil {
		return err
	}
	return r.keep([]*trial{t})
}

// fillTopic makes a cell's topic, and gives the variables by which the subject finds it.
func (v *service) fillTopic(ctx context.Context, cell *study.Cell, messages int) (*kafkaload.Preloaded, map[string]string, error) {
	spec, broker := *cell.Kafka, v.dependency(cell.Kafka.Broker)
	spec.Value, spec.Messages = study.Expand(spec.Value, cell.Params.Get), messages
	topic, err := kafkaload.Prepare(ctx, broker.addr, spec)
	if err != nil {
		return nil, nil, firstError(ctx.Err(), v.runner.blame(broker.Dependency, err))
	}
	return topic, map[string]string{"KAFKA_TOPIC": topic.Topic, "KAFKA_GROUP": topic.Group}, nil
}

func callsOf(d *dependency) func(context.Context) (kafkaload.Calls, error) {
	return func(ctx context.Context) (kafkaload.Calls, error) {
		stats, err := echo.ReadStats(ctx, d.url())
		return kafkaload.Calls{Answered: stats.Answered, First: stats.First, Last: stats.Last}, err
	}
}

// drain waits for the watch.
func (t *trial) drain(ctx context.Context, watch *kafkaload.Watch, stopWatching func()) error {
	_, t.meter.measured = t.service.usage()
	t.meter.sample(0)
	err := t.service.guard(ctx, func(ctx context.Context) error {
		defer context.AfterFunc(ctx, stopWatching)()
		defer t.meter.sampleEvery(window)()
		drain, err := watch.Wait()
		t.Drain = &drain
		return err
	})
	if errors.Is(err, kafkaload.ErrNothingHandled) {
		return &result.Failure{Kind: result.FailedStart, Message: "The subject " + t.Subject + " handled no message: it must read $KAFKA_TOPIC " +
			"from the earliest offset, in the group $KAFKA_GROUP, and commit its offsets or call the echo."}
	}
	if err != nil {
		return err
	}
	t.Usage, t.Replicas = t.meter.usage(), t.meter.replicas()
	if t.Usage != nil {
		t.Usage.CPUSeconds -= cpuBefore(t.Usage.Series, t.Drain.JoinSeconds-t.Start.StartupMillis/1000)
		t.Usage.CompilerSeconds = 0 // it would count from the start
	}
	if t.Dependencies, err = t.meter.dependencies(ctx); err != nil {
		return err
	}
	return t.finish(ctx)
}

// cpuBefore is what a consumer had used when its first message came, some seconds after it was
// ready: starting and joining are no cost of a message. Of one that was at work before it was
// ready, that is not known.
func cpuBefore(series []result.UsageSample, firstMessage float64) (seconds float64) {
	for _, sample := range series {
		if sample.At <= firstMessage {
			seconds = sample.CPUSeconds
		}
	}
	return seconds
}
