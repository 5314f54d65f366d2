package place

import (
	"fmt"

	"abreast/internal/result"
)

// Failure makes a sentence about what was started, from a predicate such as "ended with exit status 1.".
// Whatever befalls a dependency is of the kind FailedDependency.
func (s StartSpec) Failure(kind result.FailureKind, predicate string) *result.Failure {
	if s.Dependency {
		return &result.Failure{Kind: result.FailedDependency, Message: "The dependency " + s.Name + " " + predicate}
	}
	return &result.Failure{Kind: kind, Message: "The subject " + s.Name + " " + predicate}
}

// OneReplica is the failure of a start that asks for several replicas, in a place that has only one.
func (s StartSpec) OneReplica() error {
	if s.Limits.Replicas <= 1 {
		return nil
	}
	return s.Failure(result.FailedStart, fmt.Sprintf("is to have %d replicas, which takes a cluster: run with --on kubernetes.", s.Limits.Replicas))
}

// MemoryVars tell a subject its limit in bytes, and are nil for 0. Go's own limit is soft, and leaves
// out the program itself, so it needs some room.
func MemoryVars(limit int64) map[string]string {
	if limit == 0 {
		return nil
	}
	return map[string]string{"MEMORY": fmt.Sprint(limit), "GOMEMLIMIT": fmt.Sprint(limit / 10 * 9)}
}

// Megabytes writes a size for a message or a setting.
func Megabytes(bytes int64) string {
	if bytes < 10e6 {
		return fmt.Sprintf("%.3g MB", float64(bytes)/1e6)
	}
	return fmt.Sprintf("%.0f MB", float64(bytes)/1e6)
}
