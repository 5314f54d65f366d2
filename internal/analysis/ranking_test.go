package analysis

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"abreast/internal/result"
	"abreast/internal/schedule"
)

// entry is a simulated subject: its true speed, and the deviation of its logarithm in a round.
type entry struct{ speed, deviation float64 }

func entries(deviation float64, speeds ...float64) (all []entry) {
	for _, speed := range speeds {
		all = append(all, entry{speed, deviation})
	}
	return all
}

// race measures the subjects a, b, c and so on for a fixed count of rounds or, for 0, under the real rules
// for stopping and dropping out, with time for 20 rounds of all. It returns the number of trials too.
func race(random *rand.Rand, noise func(*rand.Rand, int) float64, grid string, rounds int, all []entry) (*Summary, int) {
	r := study(0)
	for i := range all {
		r.Run.Subjects = append(r.Run.Subjects, result.Subject{Name: string(rune('a' + i)), Grid: grid})
	}
	if r.Run.Judge = []string{"throughput"}; rounds == 0 {
		r.Run.Stopping = &result.Stopping{BudgetSeconds: 20}
	}
	look := func() bool {
		if r.Run.DropsPoints() {
			r.Run.Stopping.Drop(Beaten(r))
		}
		return Settled(r)
	}
	for stop := false; !stop; stop = r.Run.Rounds == rounds || rounds == 0 && schedule.Stop(&r.Run, time.Second, 2, look) {
		r.Run.Rounds++
		r.Run.Seconds++
		for i, s := range r.Run.Subjects {
			if r.Run.DroppedAt(s.Name) == nil {
				ok := int64(1e6 * all[i].speed * math.Exp(all[i].deviation*noise(random, r.Run.Rounds)))
				r.Trials = append(r.Trials, result.Trial{Subject: s.Name, Workload: "read", Round: r.Run.Rounds, Load: &result.Load{Seconds: 1, Figures: result.Figures{OK: ok}}})
			}
		}
	}
	return Analyse(r), len(r.Trials)
}

// orderOf writes a ranking like "b < a c", with each tie in the order of the alphabet.
func orderOf(r Ranking) string {
	var tiers []string
	for _, tier := range r.Order {
		tiers = append(tiers, strings.Join(slices.Sorted(slices.Values(tier)), " "))
	}
	return strings.Join(tiers, " < ")
}

// partsTwins reports whether any subjects of one true speed have different ranks.
func partsTwins(s *Summary, all []entry) bool {
	rankAt := map[float64]int{}
	for _, standing := range s.Standings {
		speed := all[standing.Subject[0]-'a'].speed
		if rank, seen := rankAt[speed]; seen && rank != standing.Rank {
			return true
		}
		rankAt[speed] = standing.Rank
	}
	return false
}

func TestFiveSubjectsAreRankedWithTheirTie(t *testing.T) {
	t.Parallel()
	random, right := rand.New(rand.NewPCG(1, 2)), 0
	for range 40 {
		if s, _ := race(random, noises["normal"], "", 0, entries(0.02, 1, 1.2, 0.8, 1.2, 1.1)); orderOf(s.Ranking[0]) == "b d < e < a < c" {
			right++
		}
	}
	if t.Logf("right in %d of 40 runs", right); right < 38 {
		t.Fail()
	}
}

func TestTwinsAreSeldomParted(t *testing.T) {
	if testing.Short() {
		t.Skip("it simulates thousands of runs")
	}
	t.Parallel()
	// In the first, a third subject is so near the twins that it often beats just one of them.
	near, apart := entries(0.05, 1, 1.1, 1.1, 1.22, 0.8), entries(0.1, 1, 4, 4, 16, 64)
	noisyTwins := append(entries(0.01, 1, 0.2, 0.3, 0.4, 0.5, 0.6), entries(0.1, 2, 2)...)
	for _, c := range []struct {
		name, grid string
		rounds     int
		all        []entry
	}{{"near", "", 6, near}, {"near", "", 0, near}, {"apart", "", 0, apart}, {"near", "grid", 0, near}, {"noisy twins", "grid", 0, noisyTwins}, {"noisy twins", "grid", 6, noisyTwins}} {
		const runs = 250
		random, parted := rand.New(rand.NewPCG(1, 2)), 0
		for _, noise := range []string{"normal", "heavy-tailed", "drifting", "two-humped"} {
			for range runs {
				if s, _ := race(random, noises[noise], c.grid, c.rounds, c.all); partsTwins(s, c.all) {
					parted++
				}
			}
		}
		share := float64(parted) / (4 * runs)
		if t.Logf("%s %s, rounds %d: parted in %.1f%%", c.name, c.grid, c.rounds, 100*share); share > 0.05 {
			t.Fail()
		}
	}
}

func TestAGridFindsItsBestInHalfTheTrials(t *testing.T) {
	t.Parallel()
	all := entries(0.02, 1, 0.5, 0.6, 0.7, 0.8, 0.9, 1.1, 1.2, 1.3, 1.45, 1.25, 1.05)
	const runs = 10
	random, trials, inFull := rand.New(rand.NewPCG(1, 2)), 0, 0
	for range runs {
		s, n := race(random, noises["normal"], "grid", 0, all)
		if !slices.Equal(s.Ranking[0].Order[0], []string{"j"}) || !s.Complete || s.Trials != s.PlannedTrials || s.ExitStatus() != 0 {
			t.Fatalf("%s, with %d of %d trials", orderOf(s.Ranking[0]), s.Trials, s.PlannedTrials)
		}
		_, full := race(random, noises["normal"], "", 0, all)
		trials, inFull = trials+n, inFull+full
	}
	if t.Logf("%d trials a run, against %d as separate subjects", trials/runs, inFull/runs); 2*trials > inFull {
		t.Fail()
	}
}

func TestAChainOfTiesIsOneRankWithRangesOfPlaces(t *testing.T) {
	s := analyse(t, paced(paced(study(4, "a", "b", "c"), "b", 1.02), "c", 1.04))
	if got := fmt.Sprint(s.Ranking[0].Order, s.Ranking[0].Best, s.Standings); got != "[[c b a]] [c b] [{c 1 1 2 0} {b 1 1 3 0} {a 1 2 3 0}]" {
		t.Error(got)
	}
}

func TestSubjectsThatEachWinACellShareARank(t *testing.T) {
	r := paced(withCells(study(4, "a", "b", "c"), 2), "c", 0.2)
	edit(r, "b", func(t *result.Trial) { speedUp(t, map[string]float64{"0": 2, "1": 0.5}[t.Params[0].Value]) })
	s := analyse(t, r)
	if got := fmt.Sprint(orderOf(s.Ranking[0]), ", ", orderOf(s.Ranking[2]), s.Standings); got != "b < a < c, a < b < c[{a 1 1 2 0} {b 1 1 2 0} {c 3 3 3 0}]" {
		t.Error(got)
	}
}

func TestALossThatOnlyTheCorrectionHidesKeepsASubjectFromBeingAhead(t *testing.T) {
	for _, subject := range []string{"a", "b"} { // the earlier of the pair, and the later
		r := paced(withCells(study(4, "a", "b", "c"), 2), "c", 0.001)
		edit(r, subject, func(t *result.Trial) {
			speedUp(t, map[string]float64{"0": 2, "1": []float64{0.05, 0.1, 0.2, 0.4}[t.Round-1]}[t.Params[0].Value])
		})
		r.Run.Judge = []string{"throughput"}
		for _, name := range []string{"d", "e", "f"} { // Subjects that are like c only make the family larger.
			r.Run.Subjects = append(r.Run.Subjects, result.Subject{Name: name})
			for _, trial := range r.Trials {
				if trial.Subject == "c" {
					trial.Subject = name
					r.Trials = append(r.Trials, trial)
				}
			}
		}
		s := analyse(t, r)
		if best := s.Ranking[1].Best; len(best) != 2 {
			t.Fatalf("the loss of %s should not be significant among all pairs, but the best are %v", subject, best)
		}
		if first, second := s.Standings[0], s.Standings[1]; first.Highest != 1 || second.Highest != 1 || second.Rank != 1 {
			t.Errorf("%s is twice as fast in one cell, and a seventh as fast in the other: %+v", subject, s.Standings)
		}
	}
}

func TestFindingsHoldForEveryPair(t *testing.T) {
	r := paced(paced(paced(study(4, "a", "b", "c", "d"), "b", 1.5), "c", 2), "d", 3)
	r.Run.Subjects[3].Differences = []result.Difference{{Request: "GET /", Against: "a"}}
	for _, compresses := range []string{"a", "b"} {
		edit(r, compresses, func(t *result.Trial) { t.Load.Encodings = []string{"gzip"} })
	}
	// The fastest responds differently, and c may be ahead only because it does not compress.
	if got := orderOf(analyse(t, r).Ranking[0]); got != "a b c" {
		t.Error(got)
	}
}

func TestARunGoesOnUntilTheRankingIsSettled(t *testing.T) {
	r := paced(paced(study(4, "a", "b", "c"), "b", 2, 2.1), "c", 2.2, 2)
	if Settled(r) {
		t.Error("b and c are neither the same nor told apart")
	}
	if r.Run.Revisions = true; !Settled(r) {
		t.Error("revisions are held only to their baseline")
	}
}

func TestWhichPointsAreBeaten(t *testing.T) {
	for want, change := range map[string]func(*result.Record){
		"[c]": func(*result.Record) {},
		"[] where it needs less memory, which is judged": func(r *result.Record) {
			r.Run.Judge = []string{"throughput", "rss_peak"}
			edit(r, "c", func(t *result.Trial) { t.Usage.PeakBytes /= 2 })
		},
		"[] where it wins a cell": func(r *result.Record) {
			edit(r, "c", func(t *result.Trial) { speedUp(t, map[string]float64{"0": 1.5, "1": 3}[t.Params[0].Value]) })
		},
		"[] where the winner is of another grid": func(r *result.Record) { r.Run.Subjects[1].Grid = "other" },
		"[] where the winner responds differently": func(r *result.Record) {
			r.Run.Subjects[1].Differences = []result.Difference{{Request: "GET /", Against: "a"}}
		},
	} {
		r := paced(paced(withCells(study(2, "a", "b", "c"), 2), "b", 2), "c", 1.5)
		for i := range r.Run.Subjects {
			r.Run.Subjects[i].Grid = "api"
		}
		change(r)
		if got := fmt.Sprint(Beaten(r)); got != strings.Fields(want)[0] {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTheFrontHoldsThePointsThatNothingBeatsAtBoth(t *testing.T) {
	r := study(4, "small", "fast", "neither", "twin", "slow")
	for subject, figures := range map[string][2]float64{"small": {1, 10}, "fast": {2, 40}, "neither": {1.5, 50}, "twin": {1.99, 40.1}, "slow": {0.8, 9.99}} {
		edit(paced(r, subject, figures[0]), subject, func(t *result.Trial) { t.Usage.PeakBytes = int64(figures[1] * 1e6) })
	}
	for _, p := range analyse(t, r).Tradeoffs[0].Points {
		if p.Front == (p.Subject == "neither" || p.Subject == "slow") {
			t.Errorf("%+v", p)
		}
	}
}

func TestADroppedPointGainsNothingFromFasterRounds(t *testing.T) {
	r := &row{metric: result.MetricNamed("throughput"), values: map[string][]RoundValue{"a": {{1, 400}, {2, 100}, {3, 25}}, "b": {{1, 200}}}}
	if got := r.levels(); math.Abs(got["a"]-100) > 1e-9 || math.Abs(got["b"]-50) > 1e-9 {
		t.Error(got)
	}
}
