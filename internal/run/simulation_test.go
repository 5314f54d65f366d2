package run_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"abreast/internal/analysis"
	"abreast/internal/fake"
	"abreast/internal/load"
	"abreast/internal/model"
	"abreast/internal/redact"
	"abreast/internal/result"
	"abreast/internal/run"
	"abreast/internal/study"
)

const ms = time.Millisecond

var plain = fake.Server{Work: ms / 10}

type silent struct{}

func (silent) Say(string)                  {}
func (silent) Doing(string, time.Duration) {}

// simulation is a study of the subjects a and b, on a simulated clock.
type simulation struct {
	*testing.T
	place  *fake.Place
	text   string
	dir    string
	header result.Run
	budget time.Duration
	// adjust, if set, changes the plan as a command may after selecting it.
	adjust func(*study.Plan)
}

func simulate(t *testing.T, a, b fake.Server, text string, test func(*simulation)) {
	synctest.Test(t, func(t *testing.T) {
		where := fake.NewPlace(map[string]fake.Server{"a": a, "b": b, "db": plain})
		test(&simulation{T: t, place: where, text: "rounds: 3\nsubjects: {a: {run: a}, b: {run: b}}\n" + text, dir: t.TempDir()})
		if where.Running() > 0 || where.Overlaps > 0 {
			t.Errorf("%d processes were left, and %d bursts met a rival awake", where.Running(), where.Overlaps)
		}
	})
}

func (s *simulation) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *simulation) runner(ctx context.Context) *run.Runner {
	s.must(os.WriteFile(filepath.Join(s.dir, "load.js"), nil, 0o600))
	parsed, err := study.Parse("study.yaml", []byte(s.text), s.dir)
	s.must(err)
	plan, err := parsed.Select(study.Selection{})
	s.must(err)
	if s.adjust != nil {
		s.adjust(plan)
	}
	runner, err := run.New(ctx, run.Options{
		Plan: plan, Place: s.place, Progress: silent{}, Secrets: redact.ForPlan(plan, nil), Header: s.header, Settled: analysis.Settled, Beaten: analysis.Beaten, Budget: s.budget,
		Drivers: map[model.Protocol]load.Driver{
			model.HTTP:  fake.Driver{Place: s.place},
			model.K6:    fake.Driver{Place: s.place, Declared: load.Traits{ShortestBurst: time.Second}},
			model.Kafka: fake.Driver{Place: s.place, Declared: load.Traits{Preloads: true}},
		},
	})
	s.must(err)
	return runner
}

// measure runs the study, or goes on with it.
func (s *simulation) measure(ctx context.Context) (*result.Record, error) {
	runner := s.runner(ctx)
	s.must(os.MkdirAll(filepath.Join(s.dir, "out"), 0o700))
	folder, earlier, err := result.Reopen(filepath.Join(s.dir, "out"))
	s.must(err)
	defer folder.Close()
	return runner.Run(ctx, folder, earlier)
}

func (s *simulation) run() (*result.Record, *analysis.Summary) {
	record, err := s.measure(s.Context())
	if err != nil {
		s.Fatal(err)
	}
	return record, analysis.Analyse(record)
}

func codes(summary *analysis.Summary) (all []string) {
	for _, f := range summary.Findings {
		if f.Code != "few-samples" {
			all = append(all, f.Code)
		}
	}
	return all
}

const get = "workloads: {w: {request: GET /, connections: 4, duration: 1s}}\n"

func with(change func(*fake.Server)) fake.Server {
	server := plain
	change(&server)
	return server
}

func TestBothSchedulesFindAKnownDifference(t *testing.T) {
	for _, mode := range []string{"slices", "blocks"} {
		simulate(t, plain, fake.Server{Work: ms / 8}, "schedule: "+mode+"\n"+get, func(s *simulation) {
			record, summary := s.run()
			c := summary.Verdicts[0].Judged[0]
			if c.Verdict != analysis.Worse || fmt.Sprintf("%.3f", *c.Ratio) != "0.800" || codes(summary) != nil || !summary.Complete {
				t.Errorf("%s: %s at %v, with %v", mode, c.Verdict, *c.Ratio, codes(summary))
			}
			for _, trial := range record.Trials {
				if (trial.SliceSeconds > 0) != (mode == "slices") || fmt.Sprintf("%.3f", trial.Load.Seconds) != "1.000" || trial.Start == nil {
					t.Errorf("%s: %v s in slices of %v", mode, trial.Load.Seconds, trial.SliceSeconds)
				}
			}
		})
	}
}

func TestEveryProtocolHasTheSameObservers(t *testing.T) {
	for _, workload := range []string{"request: GET /", "k6: load.js", "kafka: {broker: db}"} {
		for hog, want := range map[float64][]string{0: nil, 0.3: {"noisy-machine"}} {
			simulate(t, plain, plain, "dependencies: {db: {run: db, ready: {log: up}}}\nworkloads: {w: {"+workload+"}}", func(s *simulation) {
				s.place.Hog = hog
				record, summary := s.run()
				if trial := record.Trials[0]; trial.Usage == nil || len(trial.Dependencies) != 1 || !slices.Equal(codes(summary), want) {
					t.Errorf("%s beside a hog of %v: %v, in %+v", workload, hog, codes(summary), trial)
				}
			})
		}
	}
}

const chain = "workloads:\n  w: {request: 'GET /${n}', matrix: {n: [1, 2]}, duration: 200ms}\n  x: {request: GET /, after: w, duration: 200ms}\n  y: {request: GET /, iterations: 9}\n"

func TestARunThatIsInterruptedAtAnyMomentIsResumedWhole(t *testing.T) {
	for after := 100 * ms; after < 40*time.Second; after += 1300 * ms {
		simulate(t, plain, plain, chain, func(s *simulation) {
			ctx, cancel := context.WithTimeout(s.Context(), after)
			defer cancel()
			if first, err := s.measure(ctx); err == nil != first.Run.Complete || slices.ContainsFunc(first.Trials, func(t result.Trial) bool { return t.Failure != nil }) {
				t.Fatalf("after %s: %v", after, err)
			}
			if record, summary := s.run(); len(record.Trials) != 24 || !summary.Complete {
				t.Errorf("after %s: %d trials", after, len(record.Trials))
			}
		})
	}
}

func TestResumingMeasuresLostLinesAgain(t *testing.T) {
	simulate(t, plain, plain, chain, func(s *simulation) {
		s.run()
		file := filepath.Join(s.dir, "out", result.TrialsFile)
		text, _ := os.ReadFile(file)
		lines := strings.SplitAfter(string(text), "\n")
		if err := os.WriteFile(file, []byte(strings.Join(slices.Concat(lines[1:5], lines[12:]), "")), 0o600); err != nil {
			t.Fatal(err)
		}
		if record, summary := s.run(); len(record.Trials) != 24 || !summary.Complete {
			t.Errorf("%d trials", len(record.Trials))
		}
	})
}

func TestNoTrialIsRecordedWithoutItsSchedule(t *testing.T) {
	simulate(t, plain, plain, get, func(s *simulation) {
		out := filepath.Join(s.dir, "out")
		s.place.Servers["a"] = with(func(a *fake.Server) {
			a.Burst = func(time.Duration, *fake.Outcome) { _ = os.Mkdir(filepath.Join(out, "study.json.partial"), 0o700) }
		})
		if _, err := s.measure(s.Context()); err == nil {
			t.Error("the run went on, though study.json could not be written")
		}
		if trials, err := os.ReadFile(filepath.Join(out, result.TrialsFile)); err != nil || len(trials) > 0 {
			t.Errorf("%d bytes of trials were recorded: %v", len(trials), err)
		}
	})
}

func TestASubjectThatDiesTwiceIsLeftOutAndItsRivalGoesOn(t *testing.T) {
	for _, mode := range []string{"slices", "blocks"} {
		simulate(t, plain, with(func(s *fake.Server) { s.DiesAfter = 20_000 }), "schedule: "+mode+"\n"+get, func(s *simulation) {
			record, summary := s.run()
			if len(record.Trials) != 5 || s.place.Starts["b"] != 3 || summary.ExitStatus() != result.ExitFailed || !strings.Contains(summary.Failures[0].Message, "at 4 connections, after") {
				t.Errorf("%s: %d trials, %v, %+v", mode, len(record.Trials), s.place.Starts, summary.Failures)
			}
		})
	}
}

func TestOneLostRequestIsNoHang(t *testing.T) {
	for lost, hangs := range map[float64]bool{1: false, 16: true} {
		bursts := 0
		losing := with(func(s *fake.Server) {
			s.Burst = func(_ time.Duration, o *fake.Outcome) {
				if bursts++; bursts%30 == 0 {
					o.Requests, o.TimedOut, o.Max = 0, lost, 10*time.Second
				}
			}
		})
		simulate(t, plain, losing, "schedule: slices\n"+get, func(s *simulation) {
			if _, summary := s.run(); slices.Contains(codes(summary), "subject-died") != hangs {
				t.Errorf("%v lost: %v", lost, codes(summary))
			}
		})
	}
}

func TestASearchFindsEachSubjectsCapacity(t *testing.T) {
	simulate(t, plain, fake.Server{Work: ms / 5}, "workloads: {w: {request: GET /, capacity: true, thresholds: [p95 < 1ms]}}", func(s *simulation) {
		record, _ := s.run()
		for _, trial := range record.Trials {
			want := map[string]float64{"a": 10_000, "b": 5000}[trial.Subject]
			if got := trial.Capacity.Requests; got > want || got < want/1.06 || trial.Load.Pace.Rate > want || trial.Machine == nil {
				t.Errorf("%s: %v", trial.Subject, got)
			}
		}
	})
}

func TestFixingTheRoundsOfAPlanKeepsTheDefaultWindow(t *testing.T) {
	simulate(t, plain, plain, "", func(s *simulation) {
		s.text = "subjects: {a: {run: a}}\nworkloads: {w: {request: GET /}}\n"
		s.adjust = func(plan *study.Plan) { plan.Rounds = 2 }
		if record, _ := s.run(); len(record.Trials) != 2 || math.Round(record.Trials[0].Load.Seconds) != study.DefaultDuration.D().Seconds() {
			t.Errorf("%d trials, the first of %v s", len(record.Trials), record.Trials[0].Load.Seconds)
		}
	})
}

func TestVerifyShowsNoSecretInASkippedSubjectsName(t *testing.T) {
	simulate(t, plain, plain, "", func(s *simulation) {
		s.text = "subjects: {a: {run: a}, b: {run: b, needs: [no-such-program], vary: {API_TOKEN: [k7Qz91xPa4, m3Rt58wLb2]}}}\n" + get
		_, skipped, err := s.runner(s.Context()).Verify(s.Context())
		if err != nil || len(skipped) != 2 || !strings.Contains(skipped[0].Subject, redact.Blank) || strings.Contains(fmt.Sprint(skipped), "k7Qz91xPa4") {
			t.Errorf("skipped %v: %v", skipped, err)
		}
	})
}

func TestAnOlderRevisionIsNotMeasuredInWhatItLacks(t *testing.T) {
	old := with(func(s *fake.Server) {
		s.Respond = func(request string) (int, string) {
			return map[bool]int{true: 404, false: 200}[request == "GET /new"], "{}"
		}
	})
	text := "gate: {throughput: 5%}\nworkloads: {w: {request: GET /}, new: {request: GET /new, after: w}, seeded: {request: GET /, setup: [GET /new]}}"
	simulate(t, old, plain, text, func(s *simulation) {
		s.header.Revisions = true
		if record, summary := s.run(); len(record.Trials) != 12 || summary.Gate.Outcome != analysis.GatePassed || !summary.Complete {
			t.Errorf("%d trials: %s", len(record.Trials), summary.Gate.Sentence)
		}
	})
}

// noisy is a server each of whose starts has a speed of its own.
func noisy(work time.Duration, deviation float64) fake.Server {
	random, speed, last := rand.New(rand.NewPCG(1, uint64(work))), 0.0, time.Hour
	return fake.Server{Work: work, Burst: func(age time.Duration, o *fake.Outcome) {
		if age < last {
			speed = math.Exp(deviation * random.NormFloat64())
		}
		last, o.Requests, o.Mean = age, o.Requests*speed, time.Duration(float64(o.Mean)/speed)
	}}
}

func TestAutomaticRoundsStopWhenTheVerdictIsSettled(t *testing.T) {
	simulate(t, plain, noisy(ms/5, 0.03), get, func(s *simulation) {
		s.text = strings.TrimPrefix(s.text, "rounds: 3\n")
		if _, summary := s.run(); *summary.Stopped != (analysis.Stopped{Reason: result.StoppedSettled, Rounds: 4}) || summary.Verdicts[0].Verdict != analysis.Worse {
			t.Errorf("%+v: %s", summary.Stopped, summary.Verdicts[0].Sentence)
		}
	})
}

func TestAutomaticRoundsKeepTheirBudgetAndCanGoOn(t *testing.T) {
	simulate(t, plain, noisy(ms/10, 0.3), get, func(s *simulation) {
		s.text = strings.Replace(s.text, "rounds: 3", "budget: 1m", 1)
		first, summary := s.run()
		if summary.Stopped.Reason != result.StoppedBudget || first.Run.Seconds > 60 || first.Run.Seconds < 50 {
			t.Fatalf("%+v after %v s", summary.Stopped, first.Run.Seconds)
		}
		if again, _ := s.run(); len(again.Trials) != len(first.Trials) || !again.Run.Complete {
			t.Fatalf("resuming with no budget gave %d trials for %d", len(again.Trials), len(first.Trials))
		}
		s.budget = time.Minute
		second, summary := s.run()
		spent := 0.0
		for _, look := range second.Run.Stopping.Looks {
			spent += look.Alpha
		}
		if second.Run.Rounds <= first.Run.Rounds+5 || second.Run.Seconds > first.Run.Seconds+61 || spent > 0.05 || !summary.Complete {
			t.Errorf("%d rounds after %d, in %v s, spent %v", second.Run.Rounds, first.Run.Rounds, second.Run.Seconds, spent)
		}
	})
}
