// Package clearance answers the people and programs that restart Pinot's servers. It only reads.
package clearance

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/survey"
)

// A Question is about one server. Each is also the name of its route.
type Question string

// The two halves of a safe restart.
const (
	CanRestart Question = "can-restart"
	CaughtUp   Question = "caught-up"
)

const (
	// patience is how long Ask waits for an answer.
	patience = 10 * time.Second
	// An answer that came between two calls of Ask goes to the second, if that follows at once.
	bridged = 500 * time.Millisecond
)

// A Reply is an answer, or else says that there is none yet.
type Reply struct {
	policy.Clearance
	// Pending means that the check goes on. The answer is then CannotTell.
	Pending bool `json:"pending,omitempty"`
}

// A Desk has at most one inquiry under way for each question and server, however many ask.
type Desk struct {
	ctx      context.Context // ends at shutdown
	env      *env.Env
	surveyor *survey.Surveyor
	fleet    func() policy.Fleet

	mu        sync.Mutex
	inquiries map[subject]*inquiry
	running   sync.WaitGroup
}

type subject struct {
	question Question
	server   string
}

type inquiry struct {
	began time.Time
	// done is closed once there is an answer.
	done   chan struct{}
	answer policy.Clearance
}

// NewDesk returns a desk whose inquiries end with ctx. fleet gives what the remediator is doing.
func NewDesk(ctx context.Context, env *env.Env, surveyor *survey.Surveyor, fleet func() policy.Fleet) *Desk {
	return &Desk{ctx: ctx, env: env, surveyor: surveyor, fleet: fleet, inquiries: map[subject]*inquiry{}}
}

// Wait returns when no inquiry runs any more.
func (d *Desk) Wait() { d.running.Wait() }

// Ask takes a server as a person names it. If the reply is pending, ask again at once.
func (d *Desk) Ask(ctx context.Context, question Question, name string) (Reply, error) {
	servers, err := d.env.Client().Servers(ctx)
	if err != nil {
		return Reply{Clearance: unread(subject{question, name}, err)}, nil
	}
	server, err := resolve(name, servers)
	if err != nil {
		return Reply{}, err
	}
	about := subject{question, server}
	i := d.inquiryInto(about, time.Now().Add(-bridged))
	select {
	case <-i.done:
	case <-time.After(patience):
	case <-ctx.Done():
	}
	return i.reply(about), nil
}

// Peek says at once whether a server may be restarted, by an answer that has come since a time. If none has, it has one sought.
func (d *Desk) Peek(server string, since time.Time) Reply {
	about := subject{CanRestart, server}
	return d.inquiryInto(about, since).reply(about)
}

func (d *Desk) inquiryInto(about subject, answeredSince time.Time) *inquiry {
	d.mu.Lock()
	defer d.mu.Unlock()
	if last := d.inquiries[about]; last != nil && (!last.isDone() || last.answer.Checked.After(answeredSince)) {
		return last
	}
	i := &inquiry{began: time.Now(), done: make(chan struct{})}
	d.inquiries[about] = i
	d.running.Go(func() {
		defer close(i.done)
		if about.question == CaughtUp {
			i.answer = d.surveyor.IsBack(d.ctx, about.server)
		} else {
			i.answer = d.surveyor.MayRestart(d.ctx, about.server, d.fleet)
		}
	})
	return i
}

func (i *inquiry) isDone() bool {
	select {
	case <-i.done:
		return true
	default:
		return false
	}
}

func (i *inquiry) reply(about subject) Reply {
	if i.isDone() {
		return Reply{Clearance: i.answer}
	}
	summary := fmt.Sprintf("Cannot tell yet: the tables on %s are being checked, so far for %s.", about.server, time.Since(i.began).Round(time.Second))
	return Reply{policy.Clearance{Server: about.server, Answer: policy.CannotTell, Summary: summary, Reasons: []policy.Reason{}}, true}
}

func unread(about subject, err error) policy.Clearance {
	reasons := []policy.Reason{policy.Unread("", err)}
	if about.question == CaughtUp {
		return policy.IsBack(about.server, reasons, time.Now())
	}
	return policy.MayRestart(about.server, reasons, time.Now())
}
