package kube

import (
	"context"
	"fmt"
	"sync"
	"syscall"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

const (
	// gracePeriod is that of a pod that names none, such as those of Pinot's chart.
	gracePeriod  = 30 * time.Second
	pollInterval = 200 * time.Millisecond
)

// A Kubelet stands in for the kubelet and the StatefulSet controller of one pod. When the pod is evicted,
// it ends the pod's process, replaces the pod with a new one of the same name, and starts the process again.
type Kubelet struct {
	Pod Pod

	api     *Server
	process *stack.Process
	cancel  context.CancelFunc
	done    chan struct{}
	err     error // may be read once done is closed

	mu        sync.Mutex
	restarts  int
	whileDown func(context.Context)
}

// StartKubelet makes the pod of a process that is already running. The caller calls Stop.
func (s *Server) StartKubelet(ctx context.Context, pod Pod, process *stack.Process) (*Kubelet, error) {
	if _, err := s.CreatePod(ctx, pod); err != nil {
		return nil, err
	}
	k := &Kubelet{Pod: pod, api: s, process: process, done: make(chan struct{})}
	ctx, k.cancel = context.WithCancel(ctx)
	go func() {
		defer close(k.done)
		for tick := time.Tick(pollInterval); ctx.Err() == nil && k.err == nil; <-tick {
			k.err = k.restartIfEvicted(ctx)
		}
	}()
	return k, nil
}

// Stop lets a restart that has begun finish, and removes the pod. It leaves the process running.
func (k *Kubelet) Stop() error {
	k.cancel()
	<-k.done
	if k.err != nil {
		return fmt.Errorf("the kubelet of %s gave up: %w", k.Pod.Name, k.err)
	}
	return k.api.RemovePod(context.Background(), k.Pod.Namespace, k.Pod.Name)
}

// Restarts counts the evicted pods whose process the kubelet has begun to end.
func (k *Kubelet) Restarts() int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.restarts
}

// WhileDown has do called in each restart, when the new pod is there and its process has yet to start. Stop ends its context.
func (k *Kubelet) WhileDown(do func(context.Context)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.whileDown = do
}

func (k *Kubelet) restartIfEvicted(untilStop context.Context) error {
	ctx := context.WithoutCancel(untilStop)
	state, err := k.api.PodState(ctx, k.Pod.Namespace, k.Pod.Name)
	if err != nil || !state.Terminating {
		return err
	}
	k.mu.Lock()
	k.restarts++
	k.mu.Unlock()
	k.process.StopWithin(syscall.SIGTERM, gracePeriod)
	if err := k.api.RemovePod(ctx, k.Pod.Namespace, k.Pod.Name); err != nil {
		return err
	}
	if _, err := k.api.CreatePod(ctx, k.Pod); err != nil {
		return err
	}
	k.mu.Lock()
	whileDown := k.whileDown
	k.mu.Unlock()
	if whileDown != nil {
		whileDown(untilStop)
	}
	return k.process.Start()
}
