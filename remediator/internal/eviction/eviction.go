// Package eviction is an admission webhook that holds back the eviction of a server's pod until its restart is safe.
// It answers from memory, so that the API server never waits.
package eviction

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/clearance"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/restart"
)

const (
	readEvery = 3 * time.Second
	// answerShelfLife lets an answer wait for the next try of whoever evicts. kubectl drain tries every 5 s.
	answerShelfLife = 30 * time.Second
	// An eviction that has been let through shows in its pod within takesEffect, unless something else refuses it.
	takesEffect = 5 * time.Second
)

// ErrNoPods means that the config does not select the servers' pods.
var ErrNoPods = errors.New("the eviction webhook needs remediation.restart.kubernetes in the config, which selects the servers' pods")

// A Webhook lets one server go at a time.
type Webhook struct {
	env *env.Env
	// peek is Desk.Peek.
	peek func(server string, since time.Time) clearance.Reply

	mu   sync.Mutex
	view view
	// last is the pod of a live server that was last let go, at lastTime.
	last     string
	lastTime time.Time
}

// New returns a webhook that holds everything back until Run has read the pods.
func New(env *env.Env, peek func(server string, since time.Time) clearance.Reply) *Webhook {
	return &Webhook{env: env, peek: peek}
}

// Run keeps the view current until ctx ends.
func (w *Webhook) Run(ctx context.Context) {
	for {
		w.read(ctx)
		if !sleep.For(ctx, readEvery) {
			return
		}
	}
}

func (w *Webhook) read(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, viewShelfLife)
	defer cancel()
	began := time.Now()
	// Pinot gets only a part of the time, so that the other pods of the namespace can go while it hangs.
	forPinot, cancelPinot := context.WithTimeout(ctx, viewShelfLife/2)
	defer cancelPinot()
	servers, serversErr := w.env.Client().Servers(forPinot)
	live, liveErr := w.env.Client().LiveServers(forPinot)
	slices.Sort(live)
	pods, podsErr := w.listPods(ctx, servers)

	w.mu.Lock()
	defer w.mu.Unlock()
	w.view.began = began
	w.view.podsErr = podsErr
	w.view.pinotErr = cmp.Or(serversErr, liveErr)
	if podsErr == nil {
		w.view.pods = pods
		w.view.knowsPods = true
	}
	if !slices.Equal(live, w.view.live) {
		w.view.live = live
		w.view.changed = time.Now()
	}
}

func (w *Webhook) listPods(ctx context.Context, servers []string) ([]restart.Pod, error) {
	way, err := w.env.RestartWay()
	if lister, listsPods := way.(restart.PodLister); listsPods {
		return lister.Pods(ctx, servers)
	}
	return nil, cmp.Or(err, ErrNoPods)
}

// An Eviction is a request to evict a pod.
type Eviction struct {
	Namespace, Pod string
	IsOurs, DryRun bool
}

// Judge says why an eviction must wait. It is empty if it may go ahead.
func (w *Webhook) Judge(e Eviction) (held string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	ruling := w.view.rule(e.Namespace, e.Pod, time.Now())
	if !e.IsOurs {
		held = cmp.Or(ruling.held, w.whyNotCleared(e.Pod, ruling.toClear))
	}
	takesServerDown := e.IsOurs || len(ruling.toClear) > 0
	if held == "" && takesServerDown && !e.DryRun {
		w.last = e.Pod
		w.lastTime = time.Now()
	}
	return held
}

func (w *Webhook) whyNotCleared(pod string, servers []string) string {
	since := slices.MaxFunc([]time.Time{time.Now().Add(-answerShelfLife), w.view.changed, w.lastTime}, time.Time.Compare)
	mayNotShowYet := w.last != pod && w.view.began.Before(w.lastTime.Add(takesEffect))
	if len(servers) > 0 && mayNotShowYet {
		return fmt.Sprintf("The pod %s has just been let go. Wait until its server is back.", w.last)
	}
	for _, server := range servers {
		reply := w.peek(server, since)
		if reply.Answer == policy.Yes {
			continue
		}
		if len(reply.Reasons) == 0 {
			return reply.Summary
		}
		return fmt.Sprintf("%s %s For all reasons, run pinot-remediator can-restart %s.", reply.Summary, reply.Reasons[0], server)
	}
	return ""
}
