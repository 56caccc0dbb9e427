package audit

import (
	"context"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A topicWatch says which reads of a Follower's history must look for a change of topic: the first, and all after a change.
type topicWatch struct {
	names      []string // of the last look
	hasChanged bool
	// wasSearched means that a search has got all its answers. Until then, retryAt is when the last failed one is made again.
	wasSearched bool
	retryAt     time.Time
	// unsure has the partitions for which the last search could not tell.
	unsure map[int]bool
}

// note reports whether the config names another topic than at the last look.
func (w *topicWatch) note(config pinot.TableConfig) (isNew bool) {
	for i, s := range config.Streams {
		switch {
		case i == len(w.names):
			w.names = append(w.names, s.Topic)
		case w.names[i] != s.Topic:
			w.names[i] = s.Topic
			isNew = true
		}
	}
	w.hasChanged = w.hasChanged || isNew
	return isNew
}

func (w *topicWatch) isRetryDue() bool { return !w.wasSearched && time.Now().After(w.retryAt) }

func (r *round) searchTopics(ctx context.Context, history map[int]chain) {
	w := &r.topics
	if w.wasSearched && !w.hasChanged {
		return
	}
	known := len(r.failures)
	r.readTopics(ctx)
	r.findTopicChanges(ctx, history, r.open)
	w.wasSearched = len(r.failures) == known
	w.retryAt = time.Now().Add(totalAgainAfter)
	w.unsure = map[int]bool{}
	for id, c := range history {
		p := r.partitions[id]
		isUnsure := p != nil && p.TopicIsUnsure
		if isUnsure || !w.wasSearched {
			w.unsure[id] = true
		}
		hasEarlierTopic := slices.ContainsFunc(c.segments, func(s account.Segment) bool { return s.OfEarlierTopic })
		w.hasChanged = w.hasChanged || isUnsure || hasEarlierTopic
	}
}
