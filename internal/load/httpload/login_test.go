package httpload

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"abreast/internal/result"
	"abreast/internal/study"
)

// tokenServer gives tokens that last for some requests, and notes the paths that it served.
type tokenServer struct {
	sync.Mutex
	lasts, logins, requests int
	left                    map[string]int
	served                  []string
	refuses                 func(s *tokenServer, path string) bool
	// redirects makes it add a slash to each path before it looks at the token.
	redirects bool
}

func (s *tokenServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	defer s.Unlock()
	if r.URL.Path == "/login" {
		s.logins++
		token := fmt.Sprint("token-number-", s.logins)
		s.left[token] = s.lasts
		fmt.Fprintf(w, `{"token": %q}`, token)
		return
	}
	if s.redirects && !strings.HasSuffix(r.URL.Path, "/") {
		http.Redirect(w, r, r.URL.Path+"/", http.StatusTemporaryRedirect)
		return
	}
	s.requests++
	token := r.Header.Get("Authorization")
	if s.left[token]--; s.left[token] < 0 || s.refuses != nil && s.refuses(s, r.URL.Path) {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	s.served = append(s.served, r.URL.Path)
}

func (s *tokenServer) load(t *testing.T, job Job) (*result.Load, []string) {
	return s.loadFor(t, job, Burst{Iterations: 30})
}

func (s *tokenServer) loadFor(t *testing.T, job Job, burst Burst) (*result.Load, []string) {
	s.left = map[string]int{}
	signed := func(path string) study.Step {
		return study.Step{Request: "POST " + path, Headers: map[string]string{"Authorization": "${token}"}, Follow: &s.redirects}
	}
	job.URL, job.Flows = serve(t, s.ServeHTTP), flowOf(signed("/a/${seq}"), signed("/b/${seq}"))
	job.Login = []study.Step{{Request: "POST /login", Capture: map[string]study.Capture{"token": {JSON: "token"}}}}
	engine := mustOpen(t, job)
	mustRun(t, engine, burst)
	return mustTake(t, engine), engine.Secrets()
}

func TestAUserWhoseTokenExpiresLogsInAndGoesOn(t *testing.T) {
	onBothLoops(t, func(t *testing.T, job Job) {
		server := &tokenServer{lasts: 7}
		load, secrets := server.load(t, job)
		wantCounts(t, load, 60, result.Failed{})
		equal(t, "logins after the first", load.Relogins, 8)
		equal(t, "the first token is still a secret", slices.Contains(secrets, "token-number-1"), true)
		for pair := range slices.Chunk(server.served, 2) {
			equal(t, "the second step of an iteration", pair[1], strings.Replace(pair[0], "/a/", "/b/", 1))
		}
	})
}

func TestATokenThatExpiresBehindARedirectIsRenewed(t *testing.T) {
	onBothLoops(t, func(t *testing.T, job Job) {
		load, _ := (&tokenServer{lasts: 7, redirects: true}).load(t, job)
		wantCounts(t, load, 60, result.Failed{})
		equal(t, "logins after the first", load.Relogins, 8)
	})
}

func TestA401ThatIsNoExpiryIsAFailure(t *testing.T) {
	onBothLoops(t, func(t *testing.T, job Job) {
		always, _ := (&tokenServer{lasts: 1000, refuses: func(_ *tokenServer, path string) bool { return path[1] == 'b' }}).load(t, job)
		wantCounts(t, always, 30, result.Failed{Status: 30})

		flaky := &tokenServer{lasts: 1000, refuses: func(s *tokenServer, _ string) bool { return s.requests%10 == 0 }}
		load, _ := flaky.load(t, job)
		wantCounts(t, load, 60, result.Failed{Status: int64(flaky.requests / 10)})
		equal(t, "logins", flaky.logins, 1)
	})
}

func TestA401ThatDoesNotRepeatCostsItsPhaseGoodput(t *testing.T) {
	flaky := &tokenServer{lasts: 1000, refuses: func(s *tokenServer, _ string) bool { return s.requests%10 == 0 }}
	const length = 200 * time.Millisecond
	burst := Burst{Rate: 150, Duration: length, Phases: []study.Phase{{Name: "only", For: study.Duration(length)}}}
	load, _ := flaky.loadFor(t, Job{Connections: 1, Deadline: time.Minute}, burst)
	var good int64
	for _, n := range load.Phases[0].Good {
		good += n
	}
	equal(t, "some were refused", load.Failed.Status > 0, true)
	equal(t, "failures in the phase", load.Phases[0].Failed, load.Failed)
	equal(t, "successes that needed no repeat", good, load.OK-load.Failed.Status)
}
