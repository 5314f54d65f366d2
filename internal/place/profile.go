package place

import (
	"context"

	"abreast/internal/profile"
)

// Profilable is an Instance whose CPU can be profiled. Its errors are not failures of the subject. Each
// is a clause that says why there is no profile, and after a colon what would give one.
type Profilable interface {
	// BeginProfile is called while the instance is awake.
	BeginProfile(ctx context.Context) (Profiling, error)
}

// Profiling is a profile that is being taken.
type Profiling interface {
	// Watch is called just before each burst of load, and the function that it returns just after.
	Watch() (stop func())
	// End is called once, while the instance is awake or after it has died.
	End(ctx context.Context) (*profile.Profile, error)
}
