package httpload

import (
	"bytes"
	"context"
	"fmt"
	"net/http"

	"abreast/internal/result"
)

// openAtOnce is how many users of a loop connect and log in at a time, so that the server's
// backlog does not overflow.
const openAtOnce = 32

// prepare connects the users and logs them in. After one has failed to connect, it leaves the rest to a burst.
func (l *loop) prepare(ctx context.Context) (err error) {
	login, next := l.plan.login, 0
	eager := max(len(l.users)-l.plan.job.Spare/l.loops*l.plan.job.Streams, 1)
	l.untimed = func(u *user, k kind, cause error) {
		switch {
		case k >= notConnected:
			next = eager
		case k != success && err == nil:
			err = l.loginFailure(u, k, cause)
		case k == success:
			u.at++
			if u.loggedIn = u.at == len(login); !u.loggedIn {
				l.issue(u, login[u.at])
				return
			}
		}
		u.parser.Release()
		u.sent = nil
	}
	defer func() { l.untimed = nil }()
	if len(login) == 0 && l.plan.job.NoKeepAlive {
		return nil
	}
	for l.tick(); err == nil && (next < eager || l.busy > 0); {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if next == eager || l.busy >= openAtOnce {
			l.turn(never)
			continue
		}
		u := &l.users[next]
		if next++; len(login) == 0 {
			l.busy++
			l.dial(u)
		} else {
			l.plan.drawLogin(&u.values)
			l.issue(u, login[0])
		}
	}
	for i := eager; i < len(l.users) && len(login) > 0; i++ {
		l.users[i].borrowLogin(&l.users[i%eager])
	}
	return err
}

// borrowLogin gives a spare user the captures and the cookies of one that has logged in.
func (u *user) borrowLogin(from *user) {
	u.loggedIn, u.cookies = from.loggedIn, from.cookies.clone()
	for slot := range from.captured {
		u.captured[slot], u.bases[slot] = bytes.Clone(from.captured[slot]), bytes.Clone(from.bases[slot])
	}
}

func (l *loop) loginFailure(u *user, k kind, cause error) error {
	step := l.describe(u, k, cause)
	return &result.Failure{Kind: result.FailedSetup, Message: fmt.Sprintf("the login step %q failed: %s", step.Step, step.Problem), Step: step}
}

// renewal is a user's progress from a 401 to a new token. The request is first sent again, since a token that has
// expired stays so, and a server that refuses at random must not pass for one. Then the user logs in, and
// sends it a last time. A 401 to that counts as any other failure.
type renewal struct {
	stage renewalStage
	// steps, at and iteration say where the flow goes on after the login.
	steps     []*step
	at        int
	iteration Iteration
}

type renewalStage uint8

const (
	notRefused renewalStage = iota
	confirming
	loggingIn
	retrying
)

// renew looks at each response of a job that has a login. It reports true if it has sent the user's next
// request itself, so that this response is not counted.
func (l *loop) renew(u *user) bool {
	s, r := u.step, &u.renewal
	if s.login || l.untimed != nil {
		return false
	}
	unauthorized := http.StatusUnauthorized
	if s.call != nil {
		unauthorized = result.GRPCUnauthenticated
	}
	refused := u.parser.Status == unauthorized && !s.allows(unauthorized)
	switch {
	case !refused && r.stage == confirming:
		c := &l.batch.steps[s.figures]
		c.kinds[badStatus]++
		c.addStatus(unauthorized)
		if l.phases != nil {
			l.phases.countRefusal(u, unauthorized)
		}
		fallthrough
	case !refused, r.stage == retrying:
		r.stage = notRefused
		return false
	case r.stage == notRefused:
		r.stage = confirming
		u.random = u.replay
	default:
		*r = renewal{loggingIn, u.steps, u.at, u.iteration()}
		l.retired = append(l.retired, l.plan.secretsOf(u)...)
		l.batch.relogins++
		l.plan.drawLogin(&u.values)
		u.steps, u.at, u.loggedIn = l.plan.login, 0, false
	}
	l.busy--
	u.parser.Release()
	u.idleSince = l.age + l.now
	l.issue(u, u.steps[u.at])
	return true
}

// afterLogin starts a user's iteration, or takes up the one in which its token expired.
func (l *loop) afterLogin(u *user) {
	u.loggedIn = true
	if r := &u.renewal; r.stage == loggingIn {
		l.underway++
		l.plan.redraw(&u.values, r.iteration)
		u.steps, u.at, r.stage = r.steps, r.at, retrying
	} else {
		l.begin(u)
	}
}
