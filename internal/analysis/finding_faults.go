package analysis

import (
	"fmt"
	"slices"

	"abreast/internal/number"
	"abreast/internal/result"
)

// faultBypassed detects a subject that would look immune only because it has the dependency's real address.
func faultBypassed(s *trialSet) *detection {
	for _, t := range s.trials {
		if i := slices.IndexFunc(t.Dependencies, func(d result.DependencyUse) bool { return d.Bypassed }); i >= 0 {
			return &detection{
				severity: SeverityInvalid,
				message:  fmt.Sprintf("%s never connected to the proxy that injects the faults of %s, so none reached it.", t.Subject, t.Dependencies[i].Name),
				advice:   "Have it take the dependency's address from the variables that it is given, and not from a fixed port.",
			}
		}
	}
	return nil
}

func fallbackResponses(s *trialSet) *detection {
	for _, t := range s.trials {
		if i := slices.IndexFunc(t.Differences, func(d result.Difference) bool { return d.UnderFaults }); i >= 0 {
			return &detection{
				severity: SeverityWarning, voids: []string{"goodput", "throughput", "error_rate", metricRecovery}, direction: Optimistic, underFaults: true,
				evidence: differenceEvidence(t.Differences[i:i+1], "when healthy", "under faults"),
				message:  fmt.Sprintf("Under faults, %s gave %s another kind of response, which still counted as a success.", t.Subject, t.Differences[i].Request),
				advice:   "If that is a failure, tell it from a success under expect. If it is a good fallback, list the field under ignore.",
			}
		}
	}
	return nil
}

// lateUnderFaults detects a generator whose own lateness uses up much of the deadline.
func lateUnderFaults(s *trialSet) *detection {
	const quantile = 0.95
	t := s.usually(func(t *result.Trial) bool {
		return t.Load != nil && t.Load.Pace != nil && result.Millis(t.Load.Pace.Lateness.Quantile(quantile)) > t.Load.DeadlineMillis/2
	})
	if t == nil {
		return nil
	}
	return &detection{
		severity: SeverityWarning, voids: append(s.speed(), metricRecovery), direction: Pessimistic,
		message: fmt.Sprintf("The generator sent one request in 20 to %s over %s ms late, with a deadline of %s ms.",
			t.Subject, number.Short(result.Millis(t.Load.Pace.Lateness.Quantile(quantile))), number.Short(t.Load.DeadlineMillis)),
		advice: "Lower the rate, give the generator more cores, or stop other work on the machine.",
	}
}

// notRecovered voids nothing: it is the subject's result.
func notRecovered(s *trialSet) *detection {
	det := &detection{severity: SeverityWarning, affects: []string{metricRecovery}}
	for _, t := range s.trials {
		if t.Load == nil {
			continue
		}
		all := t.Load.Recoveries()
		switch i := slices.IndexFunc(all, func(r result.Recovery) bool { return r.Never }); {
		case t.Crash != nil:
			det.message = fmt.Sprintf("%s did not survive the faults. %s", t.Subject, t.Crash.Message)
			det.evidence, det.advice = []string{t.Crash.Log}, "Its requests count as missed from then on. Find the cause in its log."
		case i < 0:
			continue
		case det.evidence == nil:
			det.message = fmt.Sprintf("%s had not recovered %s s after the faults of %s ended.", t.Subject, number.Short(all[i].Seconds), t.Load.Phases[all[i].Phase-1].Name)
			det.advice = "Its recovery time is at least that. Look for retries that keep it overloaded, or for connections that it never replaces; or make the last phase longer."
		}
		det.weight++
	}
	if det.weight == 0 {
		return nil
	}
	det.message += fmt.Sprintf(" This happened in %.0f of %s.", det.weight, number.Plural(len(s.trials), "round"))
	return det
}
