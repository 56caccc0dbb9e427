package eviction

import (
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/restart"
)

// viewShelfLife is how old a view may be. It is older if a read hangs.
const viewShelfLife = 20 * time.Second

// A view is the selected pods and Pinot's live servers, as they were last read.
type view struct {
	// began is when the last reads were sent.
	began             time.Time
	podsErr, pinotErr error
	// pods stays as it was if they cannot be listed. knowsPods means that they have been once.
	pods      []restart.Pod
	knowsPods bool
	live      []string
	// changed is when a server last came or went.
	changed time.Time
}

// A ruling holds an eviction back, or has the servers that must be cleared first. The zero value lets it through.
type ruling struct {
	held    string
	toClear []string
}

func hold(format string, args ...any) ruling { return ruling{held: fmt.Sprintf(format, args...)} }

// rule says what the view alone shows of a pod's eviction.
func (v view) rule(namespace, name string, now time.Time) ruling {
	i := slices.IndexFunc(v.pods, func(p restart.Pod) bool { return p.Namespace == namespace && p.Name == name })
	switch {
	case v.knowsPods && i < 0:
		return ruling{}
	case v.podsErr != nil:
		return hold("Cannot tell, as the pods cannot be listed: %v", v.podsErr)
	case i < 0 || now.Sub(v.began) > viewShelfLife:
		return hold("Cannot tell, as Pinot or Kubernetes has not answered lately.")
	case v.pods[i].Terminating || !v.pods[i].IsRunning:
		return ruling{}
	case v.pinotErr != nil:
		return hold("Cannot tell, as Pinot cannot be read: %v.", v.pinotErr)
	}
	pod := v.pods[i]
	live := v.liveIn(pod)
	switch stray := v.strayServer(); {
	case len(live) > 0:
	case len(pod.Servers) == 0 && stray != "":
		return hold("Cannot tell which server runs in this pod. No selected pod has the name, or the address and port, of %s.", stray)
	default:
		return ruling{}
	}
	for _, other := range v.pods {
		if other.Terminating && len(v.liveIn(other)) > 0 {
			return hold("The pod %s is stopping. Wait until its server is back.", other.Name)
		}
	}
	return ruling{toClear: live}
}

func (v view) liveIn(pod restart.Pod) []string {
	return slices.DeleteFunc(slices.Clone(pod.Servers), func(server string) bool { return !slices.Contains(v.live, server) })
}

// strayServer returns a live server that matches no pod, if there is one.
func (v view) strayServer() string {
	for _, server := range v.live {
		if !slices.ContainsFunc(v.pods, func(p restart.Pod) bool { return slices.Contains(p.Servers, server) }) {
			return server
		}
	}
	return ""
}
