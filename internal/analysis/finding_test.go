package analysis

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"abreast/internal/result"
)

type change = func(*result.Trial)

func all(changes ...change) change {
	return func(t *result.Trial) {
		for _, c := range changes {
			c(t)
		}
	}
}

// inRounds makes a change in the first few rounds only.
func inRounds(n int, c change) change {
	return func(t *result.Trial) {
		if t.Round <= n {
			c(t)
		}
	}
}

func busyGenerator(generator, subject float64) change {
	return func(t *result.Trial) {
		t.Load.Generator.CPUSeconds, t.Load.Generator.IdleSeconds, t.Usage.CPUSeconds = 5*generator, 5*(1-generator), 5*subject
	}
}

func idle(t *result.Trial)        { busyGenerator(0.1, 0.2)(t) }
func byURL(t *result.Trial)       { t.Usage, t.Start = nil, nil }
func jvm(t *result.Trial)         { t.Start.Settings = map[string]string{"collector": "Serial"} }
func unwarmed(t *result.Trial)    { t.Warmup = nil }
func crowded(t *result.Trial)     { t.Machine.Other = 0.4 }
func failing(n int64) change      { return func(t *result.Trial) { t.Load.Failed.Status = n } }
func taking(ms ...float64) change { return func(t *result.Trial) { setLatency(t, ms...) } }

func thinking(share float64) change {
	return func(t *result.Trial) { t.Load.ThinkSeconds = waitSeconds(t.Load) * share / (1 - share) }
}

// scripted gives a k6 script's trial, whose 16 users wait for this many of their 80 seconds.
func scripted(failedChecks int64, waitSeconds float64) change {
	return func(t *result.Trial) {
		t.Script = &result.Script{ChecksPassed: 9, ChecksFailed: failedChecks}
		setLatency(t, 1000*waitSeconds/float64(t.Load.OK))
	}
}

func using(d result.DependencyUse) change {
	return func(t *result.Trial) { d.Name = "mock"; t.Dependencies = []result.DependencyUse{d} }
}

func calling(each, delay, late float64) change {
	return func(t *result.Trial) {
		using(result.DependencyUse{Calls: new(int64(each * float64(t.Load.OK))), Cores: 1, CPUSeconds: 1, DelayMillis: delay, LateMillis: late})(t)
	}
}

func atRate(started, waited int64, lateMillis float64) change {
	return func(t *result.Trial) {
		t.Load.Pace = &result.Pace{Rate: 10000, Planned: 50000, Started: started, Waited: waited, Lateness: latencyOf(10, lateMillis)}
	}
}

func ramping(points int) change {
	return func(t *result.Trial) {
		for i := range points {
			t.Load.Series[i].Connections = 16 * i / points
		}
	}
}

func replicated(cpuSeconds ...float64) change {
	return func(t *result.Trial) { t.Replicas = &result.Replicas{CPUSeconds: cpuSeconds} }
}

func moving(from, to float64) change {
	return func(t *result.Trial) { setRate(t, func(s float64) float64 { return from + (to-from)*s }) }
}

func growing(megabytes, descriptors func(share float64) float64) change {
	return func(t *result.Trial) {
		setUsage(t, func(s float64) (float64, float64) { return 1e6 * megabytes(s), descriptors(s) })
	}
}

func line(from, to float64) func(float64) float64 {
	return func(s float64) float64 { return from + (to-from)*s }
}

func draining(handled int64, resolution float64) change {
	return func(t *result.Trial) {
		t.Load, t.Drain = nil, &result.Drain{Messages: 1000, Handled: handled, Seconds: 2, From: "offsets", ResolutionSeconds: resolution}
	}
}

func breaking(broke string) change {
	return func(t *result.Trial) { t.Breakpoint = &result.Breakpoint{Connections: 500, Broke: broke} }
}

func differing5(underLoad bool) change {
	return func(t *result.Trial) {
		t.Differences = []result.Difference{{Request: "GET /", Against: "a", UnderLoad: underLoad, Where: "value", Want: "5", Got: `"5"`}}
	}
}

func addingAField(t *result.Trial) {
	t.Differences = []result.Difference{{Request: "GET /", Against: "a", Where: "extra", Want: "nothing", Got: "1", Added: true}}
}

func acknowledging(delayed, immediate float64) change {
	return func(t *result.Trial) {
		t.Load.QuickAck = &result.QuickAck{DelayedMillis: delayed, ImmediateMillis: immediate}
	}
}

func limitedTo(cpus string) change {
	return func(t *result.Trial) { t.Start.Settings = map[string]string{"cpus": cpus} }
}

func deferring(seconds float64) change {
	return func(t *result.Trial) { t.Usage.Deferred = &result.Deferred{CPUSeconds: seconds, LoadCPUSeconds: 2} }
}

func compressing(t *result.Trial) { t.Load.Encodings = []string{"gzip"} }
func sliced(t *result.Trial)      { t.SliceSeconds = 0.05 }

// faulted gives a load the three phases of withPhases. The last misses some of its 10,000 iterations.
func faulted(missed int64) change {
	return func(t *result.Trial) {
		figures := result.Figures{OK: 10000, Latency: latencyOf(1000, 1.6)}
		t.Load.Pace, t.Load.DeadlineMillis = &result.Pace{Rate: 10000, Planned: 30000, Started: 30000}, 100
		t.Load.Phases = []result.Phase{
			{Name: "before", Seconds: 1, Figures: figures, Good: []int64{10000}, Missed: []int64{0}},
			{Name: "outage", Seconds: 1, Figures: figures, Good: []int64{10000}, Missed: []int64{0}, Faults: map[string]string{"db": "down"}},
			{Name: "after", Seconds: 1, Figures: figures, Good: []int64{10000 - missed}, Missed: []int64{missed}},
		}
	}
}

func withPhases(r *result.Run) { r.Workloads[0].Phases = []string{"before", "outage", "after"} }

func dying(kind result.FailureKind) change {
	return inRounds(1, func(t *result.Trial) {
		t.Failure = &result.Failure{Kind: kind, Message: "b exited.", Log: "last words"}
	})
}

// findingCases change both subjects, and then b, of a sound study. A case that wants no finding is
// the near miss of those before it.
var findingCases = []struct {
	name    string
	both, b change
	run     func(*result.Run)
	want    string
	says    string
	voids   string
}{
	{name: "sound"},
	{name: "error pages", b: failing(600), want: "failed-requests invalid", says: "1.2% of its requests", voids: "throughput latency_p95 rss_peak"},
	{name: "a few errors", b: failing(400), want: "failed-requests warning"},
	{name: "failed script checks", b: scripted(1, 75), want: "failed-requests invalid", says: "checks", voids: "throughput latency_p95 rss_peak"},
	{name: "failed study checks", run: func(r *result.Run) { r.Subjects[1].Wrong = []result.Sample{{Request: "GET /x", Problem: "status 404"}} }, want: "failed-requests invalid", says: "GET /x: status 404", voids: "throughput latency_p95 rss_peak"},
	{name: "a waived check", run: func(r *result.Run) { r.Subjects[1].Waived = []string{"empty title"} }, want: "waived-check note", says: "empty title"},
	{name: "a breakpoint's failures", both: all(breaking("errors"), ramping(19), failing(9000), dying(result.FailedMemory)), run: shape(result.ShapeBreakpoint)},
	{name: "text for a number", b: differing5(false), want: "unequal-answers invalid", says: `5 from a, but "5" from b`, voids: "throughput latency_p95 rss_peak"},
	{name: "a revision's changed value", b: differing5(false), run: revisions, want: "unequal-answers invalid", voids: "throughput latency_p95 rss_peak"},
	{name: "a change that is allowed", b: differing5(false), run: func(r *result.Run) { r.Revisions, r.AllowChangedAnswers = true, true }, want: "unequal-answers warning"},
	{name: "a revision's added field", b: addingAField, run: revisions, want: "unequal-answers warning", says: "adds"},
	{name: "a rival's added field", b: addingAField, want: "unequal-answers invalid", voids: "throughput latency_p95 rss_peak"},
	{name: "a revision that saves a call", both: calling(2, 1, 0), b: calling(1, 1, 0), run: revisions, want: "unequal-calls warning"},
	{name: "wrong under load", b: differing5(true), run: revisions, want: "unequal-answers invalid", says: "under load", voids: "throughput latency_p95 rss_peak"},
	{name: "a skipped call", both: calling(2, 1, 0), b: calling(1, 1, 0), want: "unequal-calls invalid", says: "b calls mock 1.00 times", voids: "throughput latency_p95 rss_peak"},
	{name: "calls in flight", both: calling(1, 1, 0), b: calling(1.01, 1, 0)},
	{name: "death", b: dying(result.FailedDied), want: "subject-died invalid", says: "last words", voids: "throughput latency_p95 rss_peak"},
	{name: "out of memory", b: dying(result.FailedMemory), want: "out-of-memory invalid", voids: "throughput latency_p95 rss_peak"},
	{name: "a failed hook", b: dying(result.FailedHook), want: "not-measured invalid", says: "last words", voids: "throughput latency_p95 rss_peak"},
	{name: "out of ports", b: inRounds(1, func(t *result.Trial) { t.Load.Generator.Limit = "ports" }), want: "generator-limit invalid", voids: "throughput latency_p95 rss_peak"},

	{name: "a saturated generator", both: busyGenerator(0.98, 0.6), want: "generator-bound warning", says: "The same goes for b.", voids: "throughput latency_p95"},
	{name: "a saturated generator, by URL", both: all(busyGenerator(0.99, 0), byURL), want: "generator-bound warning", voids: "throughput latency_p95"},
	{name: "a generator that never waits", both: busyGenerator(1, 0.88), want: "generator-bound warning", voids: "throughput latency_p95"},
	{name: "a generator that waits for a core", both: all(idle, func(t *result.Trial) { t.Load.Generator.IdleSeconds = 0 }), want: "generator-bound warning", voids: "throughput latency_p95"},
	{name: "generator pods that outnumber a dependency's cores", both: all(idle, using(result.DependencyUse{CPUSeconds: 1, Cores: 2}), func(t *result.Trial) {
		t.Load.Generator = result.Generator{CPUSeconds: 10, IdleSeconds: 30, Loops: 8, Cores: 8}
	})},
	{name: "a fast, saturated subject", both: busyGenerator(0.95, 0.97)},
	{name: "a fast subject by URL", both: all(busyGenerator(0.93, 0), byURL)},
	{name: "a busy generator in some rounds", both: inRounds(3, busyGenerator(0.98, 0.6))},
	{name: "a subject that shares its core", both: all(busyGenerator(0.95, 0.55), crowded), want: "noisy-machine note", says: "40% of the machine's CPU"},
	{name: "one crowded round", both: inRounds(1, crowded), want: "noisy-machine note", says: "40% of the machine's CPU in round 1"},
	{name: "some other work in one round", both: inRounds(1, func(t *result.Trial) { t.Machine.Other = 0.14 })},
	{name: "a little other work", both: func(t *result.Trial) { t.Machine.Other, t.Machine.Stolen = 0.07, 0.02 }},

	{name: "a late echo", both: all(idle, taking(25), calling(1, 10, 14)), want: "dependency-bound warning", says: "14 ms later", voids: "throughput latency_p95"},
	{name: "a mock with one thread", both: all(idle, using(result.DependencyUse{CPUSeconds: 4.9, Cores: 4})), want: "dependency-bound warning", voids: "throughput latency_p95"},
	{name: "a serial mock", both: all(idle, taking(42), using(result.DependencyUse{IdleMillis: 2.6, LoadedMillis: 41})), want: "dependency-bound warning", says: "at rest", voids: "throughput latency_p95"},
	{name: "a mock that fills the generator's core", both: all(busyGenerator(0.3, 0.5), using(result.DependencyUse{CPUSeconds: 3.3, Cores: 1})), want: "dependency-bound warning", voids: "throughput latency_p95"},
	{name: "waiting for the set delay", both: all(idle, taking(12), calling(1, 10, 1.5))},
	{name: "a busy mock behind a saturated subject", both: using(result.DependencyUse{CPUSeconds: 4.9, Cores: 4})},

	{name: "think time", both: all(idle, thinking(0.95)), want: "pacing-bound warning", says: "95% of their time", voids: "throughput"},
	{name: "think time on a machine with no CPU to spare", both: thinking(0.95), want: "pacing-bound warning", voids: "throughput"},
	{name: "thinking users who saturate the subject", both: thinking(0.6)},
	{name: "a script that sleeps", both: all(idle, scripted(0, 2)), want: "pacing-bound warning", voids: "throughput"},
	{name: "a script that does not", both: all(idle, scripted(0, 75))},
	{name: "a little think time", both: all(idle, thinking(0.2))},
	{name: "a ramp", both: all(idle, moving(1000, 9000), ramping(12)), want: "pacing-bound warning", says: "ramp", voids: "throughput"},
	{name: "a short ramp", both: all(moving(1000, 9000), ramping(2))},
	{name: "a fixed rate", both: all(idle, atRate(50000, 100, 0.05)), want: "pacing-bound note", voids: "throughput"},
	{name: "a server behind the rate", b: atRate(10000, 9900, 0.05), want: "rate-missed warning", says: "2,000 a second of the 10,000 planned. The server"},
	{name: "a rate all but kept", both: atRate(49000, 100, 2), want: "pacing-bound note", voids: "throughput"},
	{name: "a generator behind the rate", b: atRate(40000, 0, 300), want: "rate-missed warning", says: "generator was at fault", voids: "throughput latency_p95"},

	{name: "the 40 ms floor", b: all(idle, taking(41, 44), acknowledging(42, 0.3)), want: "nagle-floor warning", says: "0.3 ms when acknowledged at once", voids: "throughput latency_p95"},
	{name: "the floor for large responses only", b: all(idle, taking(0.2, 0.2, 0.3, 44), acknowledging(11, 0.3)), want: "nagle-floor warning", voids: "throughput latency_p95"},
	{name: "the floor on top of a long wait", b: all(taking(340), acknowledging(340, 301)), want: "nagle-floor warning", voids: "throughput latency_p95"},
	{name: "an honest wait of 40 ms", b: all(idle, taking(41, 44), acknowledging(42, 41))},

	{name: "a command beside a URL", both: limitedTo("1"), b: byURL, want: "unequal-limits warning", says: "a was kept to 1 of", voids: "throughput latency_p95"},
	{name: "an idle command beside a URL", both: all(idle, limitedTo("1")), b: byURL, want: "unequal-limits note"},
	{name: "two URLs", both: byURL},
	{name: "one compresses", b: compressing, want: "unequal-encoding warning", says: "b compresses its responses with gzip", voids: "throughput latency_p95"},
	{name: "both compress", both: compressing},
	{name: "a name with two addresses", b: func(t *result.Trial) {
		t.Load.Address, t.Load.OtherAddresses = "127.0.0.1:80", []string{"127.0.0.2:80"}
	}, want: "several-addresses note", says: "all load went to 127.0.0.1:80"},
	{name: "a mock that drops connections", both: using(result.DependencyUse{Probes: 25}), b: all(failing(400), using(result.DependencyUse{Probes: 25, FailedProbes: 2})), want: "failed-requests warning, dependency-bound warning", says: "", voids: "throughput latency_p95"},

	{name: "warming up", b: moving(5000, 10000), want: "not-steady warning", says: "still warming up", voids: "throughput latency_p95"},
	{name: "warming up a little, beside a steady rival", both: sliced, b: moving(8000, 10000), want: "not-steady warning", voids: "throughput latency_p95"},
	{name: "a machine that speeds both up a little", both: all(sliced, moving(8000, 10000))},
	{name: "quick failures that set in", b: all(failing(30000), moving(10000, 100), func(t *result.Trial) { t.Load.Series[18].Failed = 30000 }), want: "failed-requests invalid", voids: "throughput latency_p95 rss_peak"},
	{name: "slowing down", b: moving(10000, 5000), want: "not-steady warning", says: "slowed down"},
	{name: "a capped warm-up", b: func(t *result.Trial) { t.Warmup.Capped = true }, want: "not-steady warning", says: "cap", voids: "throughput latency_p95"},
	{name: "a JVM with no warm-up", both: unwarmed, b: jvm, want: "not-steady warning", says: "JVM", voids: "throughput latency_p95"},
	{name: "a JVM that still compiles", b: func(t *result.Trial) { t.Usage.CompilerSeconds = 2 }, want: "not-steady warning", says: "took 41% of its CPU", voids: "throughput latency_p95"},
	{name: "a JVM's last compilations", b: func(t *result.Trial) { t.Usage.CompilerSeconds = 0.3 }},
	{name: "cold on purpose", b: all(jvm, unwarmed, moving(5000, 10000)), run: func(r *result.Run) { r.Workloads[0].Cold = true }},
	{name: "a wandering machine", b: all(moving(5000, 10000), inRounds(2, moving(10000, 5000)))},

	{name: "a flush at the stop", b: deferring(9), want: "deferred-work warning", says: "9 s of CPU after its load", voids: "throughput latency_p95"},
	{name: "an ordinary exit", b: deferring(0.3)},
	{name: "windows that miss a known stall", run: func(r *result.Run) { r.Workloads[0].Stalls = map[string]float64{"b": 1000} }, want: "missed-stall warning", voids: "throughput latency_p95"},
	{name: "windows that hold it", b: func(t *result.Trial) { t.Load.Latency.Record(time.Second) }, run: func(r *result.Run) { r.Workloads[0].Stalls = map[string]float64{"b": 1000} }},

	{name: "closing", b: func(t *result.Trial) { t.Load.Connections.Closed = 500 }, want: "unequal-connections warning", says: "1% of its responses"},
	{name: "starving", b: func(t *result.Trial) { t.Load.Connections.Starved = 8 }, want: "unequal-connections warning", says: "8 of 16"},
	{name: "both closing", both: func(t *result.Trial) { t.Load.Connections.Closed = 500 }},
	{name: "closing seldom", b: func(t *result.Trial) { t.Load.Connections.Closed = 50 }},

	{name: "an idle replica", b: replicated(2.5, 2.4, 0), want: "uneven-replicas warning", says: "The 3 replicas of b"},
	{name: "replicas that are about even", both: replicated(2, 1.5, 1.4)},
	{name: "replicas that are all but idle", both: replicated(0.05, 0.01)},

	{name: "a descriptor leak", b: growing(line(20, 20), line(30, 600)), want: "leak warning", says: "30 to 600", voids: "rss_peak"},
	{name: "descriptors at their limit", b: growing(line(20, 20), line(1024, 1024)), want: "leak warning", voids: "rss_peak"},
	{name: "a memory leak", b: growing(line(20, 90), line(24, 24)), want: "leak warning"},
	{name: "a JVM's leak", b: all(jvm, growing(line(200, 900), line(24, 24))), want: "leak warning"},
	{name: "two leaks", both: growing(line(20, 90), line(24, 24)), want: "leak warning, leak warning", voids: "rss_peak"},
	{name: "a pool that fills", b: growing(line(20, 20), line(24, 70))},
	{name: "a plateau", b: growing(func(s float64) float64 { return min(50+400*s, 250) }, line(24, 24))},
	{name: "a JVM's heap that fills", b: all(jvm, growing(line(90, 240), line(24, 24)))},
	{name: "a sawtooth", b: growing(func(s float64) float64 { return 20 + 400*math.Mod(s, 0.2) }, line(24, 24))},
	{name: "more stored for more served", b: all(moving(15000, 15000), growing(line(20, 28), line(24, 24))), want: "unequal-work note", voids: "rss_peak"},
	{name: "more served, nothing stored", b: all(moving(15000, 15000), growing(line(28, 28), line(24, 24)))},

	{name: "a daemon's server", b: func(t *result.Trial) { t.Start.Foreign = true }, want: "not-our-process warning", voids: "rss_peak"},
	{name: "few requests", both: func(t *result.Trial) { t.Load.Latency = latencyOf(60, 2) }, want: "few-samples note", says: "p95 latency and those above"},
	{name: "one request too few", both: func(t *result.Trial) { t.Load.Latency = latencyOf(999, 2) }, want: "few-samples note", says: "its p99.9 latency."},
	{name: "just enough requests", both: func(t *result.Trial) { t.Load.Latency = latencyOf(1000, 2) }},
	{name: "lost messages", both: draining(1000, 0), b: inRounds(1, draining(990, 0)), run: shape(result.ShapeDrain), want: "lost-messages invalid", says: "lost 10 of 1,000", voids: "drain_time rss_peak"},
	{name: "repeated messages", both: draining(1000, 0), b: draining(1001, 0), run: shape(result.ShapeDrain), want: "lost-messages invalid", says: "repeated 1 of", voids: "drain_time rss_peak"},
	{name: "a coarse drain", both: draining(1000, 0.5), run: shape(result.ShapeDrain), want: "coarse-timing note"},
	{name: "a drain on a noisy machine", both: all(draining(1000, 0), crowded), run: shape(result.ShapeDrain), want: "noisy-machine note"},
	{name: "a consumer's memory leak", both: draining(1000, 0), b: growing(line(20, 200), line(24, 24)), run: shape(result.ShapeDrain), want: "leak warning", says: "over 1,000 messages"},
	{name: "a consumer's descriptor leak", both: draining(1000, 0), b: growing(line(20, 20), line(30, 600)), run: shape(result.ShapeDrain), want: "leak warning", says: "over 1,000 messages", voids: "rss_peak"},
	{name: "a consumer that grows until it has joined", both: all(draining(1000, 0), growing(func(s float64) float64 { return min(20+200*s, 160) }, line(24, 24))), run: shape(result.ShapeDrain)},
	{name: "a drain with a late echo", both: all(draining(1000, 0), using(result.DependencyUse{DelayMillis: 10, LateMillis: 30})), run: shape(result.ShapeDrain), want: "dependency-bound warning", says: "30 ms later", voids: "drain_time"},
	{name: "a drain with a slow mock", both: all(draining(1000, 0), using(result.DependencyUse{IdleMillis: 1, LoadedMillis: 40})), run: shape(result.ShapeDrain), want: "dependency-bound warning", says: "took 40 ms", voids: "drain_time"},
	{name: "a drain with failed probes", both: all(draining(1000, 0), using(result.DependencyUse{Probes: 25, FailedProbes: 2})), run: shape(result.ShapeDrain), want: "dependency-bound warning", says: "probes", voids: "drain_time"},
	{name: "a drain with a full accept queue", both: all(draining(1000, 0), using(result.DependencyUse{Dropped: 40})), run: shape(result.ShapeDrain), want: "dependency-bound warning", says: "accept queue", voids: "drain_time"},
	{name: "a drain whose mock used CPU since the start", both: all(draining(1000, 0), using(result.DependencyUse{CPUSeconds: 2, Cores: 1})), run: shape(result.ShapeDrain)},
	{name: "a script's memory leak", both: scripted(0, 80), b: growing(line(20, 90), line(24, 24)), run: shape(result.ShapeK6), want: "leak warning"},
	{name: "a script on a noisy machine", both: all(scripted(0, 80), crowded), run: shape(result.ShapeK6), want: "noisy-machine note"},
	{name: "a fine drain", both: draining(1000, 0.05), run: shape(result.ShapeDrain)},
	{name: "neither broke", both: breaking(""), run: shape(result.ShapeBreakpoint), want: "limit-not-reached note", voids: "breakpoint"},
	{name: "one never broke", both: breaking("errors"), b: all(breaking(""), func(t *result.Trial) { t.Breakpoint.Connections = 900 }), run: shape(result.ShapeBreakpoint), want: "limit-not-reached note"},
	{name: "a fault that both recover from", both: faulted(0), run: withPhases},
	{name: "no recovery", both: faulted(0), b: faulted(5000), run: withPhases, want: "not-recovered warning", says: "after the faults of outage ended"},
	{name: "a fallback under faults", both: faulted(0), b: func(t *result.Trial) {
		t.Differences = []result.Difference{{Request: "GET /", Where: "body", UnderLoad: true, UnderFaults: true}}
	}, run: withPhases, want: "fallback-responses warning", voids: "throughput throughput throughput"},
	{name: "a bypassed proxy", both: faulted(0), b: using(result.DependencyUse{Name: "db", Bypassed: true}), run: withPhases, want: "fault-bypassed invalid",
		voids: strings.TrimSpace(strings.Repeat("throughput latency_p95 rss_peak ", 4))},
	{name: "a search ended by the generator", both: func(t *result.Trial) { t.Capacity = &result.Capacity{Requests: 9e4, Bound: result.BoundByGenerator} }, run: shape(result.ShapeCapacity), want: "generator-bound warning", says: "saturated at 90,000 req/s, before a was,", voids: "capacity"},
}

func shape(s result.Shape) func(*result.Run) { return func(r *result.Run) { r.Workloads[0].Shape = s } }
func revisions(r *result.Run)                { r.Revisions = true }

func TestFindings(t *testing.T) {
	watched := strings.Fields("throughput capacity breakpoint drain_time latency_p95 rss_peak")
	for _, c := range findingCases {
		t.Run(c.name, func(t *testing.T) {
			r := study(6, "a", "b")
			if c.both != nil {
				edit(r, "", c.both)
			}
			if c.b != nil {
				edit(r, "b", c.b)
			}
			if c.run != nil {
				c.run(&r.Run)
			}
			s := analyse(t, r)
			if got := strings.Join(codes(s.Findings), ", "); got != c.want {
				t.Fatalf("found %q, want %q", got, c.want)
			}
			for _, f := range s.Findings {
				if text := f.Message + strings.Join(f.Evidence, ""); !strings.Contains(text, c.says) || f.Advice == "" {
					t.Errorf("%q lacks %q, or advice", text, c.says)
				}
			}
			var voided []string
			for _, comparisonOf := range s.Comparisons {
				if comparisonOf.Verdict == Invalid && slices.Contains(watched, comparisonOf.Metric) {
					voided = append(voided, comparisonOf.Metric)
					if !slices.Contains(comparisonOf.Findings, s.Findings[len(s.Findings)-1].Code) {
						t.Errorf("%s is void without the code beside it", comparisonOf.Metric)
					}
				}
			}
			if got := strings.Join(voided, " "); got != c.voids {
				t.Errorf("voided %q, want %q", got, c.voids)
			}
			if failed := s.ExitStatus() != 0; failed != strings.HasSuffix(c.want, "invalid") {
				t.Errorf("exit status %d", s.ExitStatus())
			}
		})
	}
}

func TestEveryRuleHasACaseAndARowInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/findings.md")
	if err != nil {
		t.Fatal(err)
	}
	// These take several workloads or two runs, and have tests of their own.
	raised := map[string]bool{"unequal-loads": true, "unequal-data": true, codeNewWorkload: true}
	for _, c := range findingCases {
		if code, _, ok := strings.Cut(c.want, " "); ok {
			raised[code] = true
		}
	}
	for _, r := range rules {
		if !raised[r.code] {
			t.Errorf("no case raises %s", r.code)
		}
		if !strings.Contains(string(manual), "\n| `"+r.code+"` |") {
			t.Errorf("docs/findings.md has no row for %s", r.code)
		}
	}
}

func TestFindingsMergeOverCellsAndVoidOnlyTheirs(t *testing.T) {
	s := analyse(t, edit(withCells(study(3, "a", "b"), 3), "b", func(t *result.Trial) {
		if t.Params.String() != "size=0" {
			all(idle, taking(43), acknowledging(43, 1))(t)
		}
	}))
	if len(s.Findings) != 1 || len(s.Findings[0].Cells) != 2 || s.Findings[0].Subject != "b" || s.Findings[0].Workload != "read" {
		t.Fatalf("%+v", s.Findings)
	}
	for _, c := range s.Comparisons {
		if c.Metric == "throughput" && (c.Verdict == Invalid) == (c.Params.String() == "size=0") {
			t.Errorf("%s is %s", c.Params, c.Verdict)
		}
	}
	if v := s.Verdicts[0]; v.Verdict != Unclear || !strings.Contains(v.Sentence, "no verdict in 4 of 6 comparisons: see nagle-floor") {
		t.Errorf("%s: %s", v.Verdict, v.Sentence)
	}
}

func TestLoadFindings(t *testing.T) {
	for _, c := range []struct {
		change change
		want   string
	}{
		{moving(5000, 10000), ""},
		{atRate(50000, 0, 0.05), ""},
		{failing(5000), "failed-requests invalid"},
		{atRate(10000, 9900, 0.05), "rate-missed warning"},
		{busyGenerator(0.99, 0), "generator-bound warning"},
		{taking(120), "threshold-broken invalid"},
		{func(t *result.Trial) { t.Load.Latency = latencyOf(10, 1) }, "few-samples note"},
	} {
		trial := healthy("a", 1)
		c.change(&trial)
		found := LoadFindings(trial.Load, []result.Threshold{{Text: "p95 < 100ms", Metric: "latency_p95", Op: "<", Limit: 100}})
		if got := strings.Join(codes(found), ", "); got != c.want || found == nil {
			t.Errorf("found %q, want %q", got, c.want)
		}
	}
}
