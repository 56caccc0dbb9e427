package engine_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// retriesTake is how long a read must fail for, so that the client's retries fail too.
const retriesTake = time.Second

const standDownCall = "/segmentStoppedConsuming"

type networkState struct {
	// A proxy answers 404 until notFoundUntil, for the paths that begin with notFoundPrefix.
	notFoundUntil  time.Time
	notFoundPrefix string
	downUntil      time.Time
	failingUntil   map[string]time.Time // by path
	// unseen means that a person's pause has come since the remediator last read the pause status.
	unseen bool
	// An attempt is counted when a change follows a notification that came while no repair was under way.
	mayAttempt bool
	attempts   int // since the journal began
}

// network stands between the remediator and Pinot.
func (c *chaos) network(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
	path := r.URL.Path
	if path == "/databases" { // a sweep begins here, and would otherwise race with the recovery that starts beside it
		time.Sleep(time.Microsecond)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.catchUp()
	isChange := (r.Method == http.MethodPost && path != "/sql") || path == standDownCall
	readsPause := strings.HasSuffix(path, "/pauseStatus")
	guardsRepair := readsPause && c.process.Status().Repairing > 0
	risk := 1200
	if isChange || (guardsRepair && c.chance("tense read", 10)) {
		risk = 12
	}
	if c.chance("pause at "+path, 2*risk) {
		c.personPauses()
	}
	if isChange && c.chance("fault before a change", 12) {
		c.disturbPinot()
	}
	if c.chance("outage at "+path, risk) {
		c.downUntil = time.Now().Add(c.seconds("outage", 0, 300))
		c.note("Pinot is out of reach for %s", time.Until(c.downUntil))
	}
	if time.Now().Before(c.downUntil) {
		return nil, errLost
	}
	if c.proxyAnswers(path, risk) {
		return c.proxysNotFound(isChange), nil
	}
	if !isChange && c.readFails(path) {
		return c.failedRead(path), nil
	}

	var resp *http.Response
	if isChange {
		c.checkChange(path)
		c.trackChange(r.URL, func() { resp = deliver() })
	} else {
		c.trackRead(path)
		resp = deliver()
	}
	switch {
	case c.chance("kill at "+path, risk):
		c.note("the remediator is killed")
		c.killProcess()
		c.score[processKills]++
	case c.chance("lost reply at "+path, risk):
		c.score[lostReplies]++
	case c.chance("error at "+path, risk):
		if isChange {
			c.note("that is answered with a 500")
		}
		return replyOf(http.StatusInternalServerError), nil
	default:
		c.unseen = c.unseen && !readsPause
		return resp, nil
	}
	return nil, errLost
}

// checkChange holds a change that is about to reach Pinot to a person's pause, and to the budget.
func (c *chaos) checkChange(path string) {
	isResume := strings.HasSuffix(path, resume)
	touchesPause := isResume || strings.HasSuffix(path, pause)
	if touchesPause && c.personHeld {
		if !c.unseen {
			c.fail("%s replaced a person's pause that the remediator had seen", path)
		}
		c.personHeld = false
		c.score[pauseRaces]++
	}
	if !isResume && c.mayAttempt && !c.leavesReplicaOut() {
		c.mayAttempt = false
		c.attempts++
		if c.attempts > c.settings.Budget {
			c.fail("%d attempts on a budget of %d", c.attempts, c.settings.Budget)
		}
	}
}

// leavesReplicaOut reports whether the step under way is a repeated stand-down, which spends no budget.
func (c *chaos) leavesReplicaOut() bool {
	incidents := c.process.Incidents("orders")
	return len(incidents) > 0 && incidents[0].Step != nil && incidents[0].Step.Action.Again
}

// proxyAnswers reports whether a proxy has lost its route to Pinot, for this path or for all.
func (c *chaos) proxyAnswers(path string, risk int) bool {
	if c.chance("404 at "+path, risk) {
		c.notFoundUntil = time.Now().Add(c.seconds("404", 1, 90))
		c.notFoundPrefix = oneOf(c, "404 for", path, "/")
		c.note("a proxy answers 404 under %s for %s", c.notFoundPrefix, time.Until(c.notFoundUntil))
		c.score[proxyFailures]++
	}
	return time.Now().Before(c.notFoundUntil) && strings.HasPrefix(path, c.notFoundPrefix)
}

func (c *chaos) proxysNotFound(isChange bool) *http.Response {
	if isChange {
		c.note("a change is answered with a 404")
		c.score[changesNotFound]++
	}
	resp := replyOf(http.StatusNotFound)
	resp.Body = io.NopCloser(strings.NewReader("404 page not found"))
	return resp
}

func (c *chaos) readFails(path string) bool {
	if c.chance("failed read of "+path, 200) {
		c.failingUntil[path] = time.Now().Add(retriesTake)
		c.note("a read of %s fails", path)
		if path == "/sql" {
			c.score[failedQueries]++
		} else {
			c.score[failedReads]++
		}
	}
	return time.Now().Before(c.failingUntil[path])
}

// A broker answers 200, and with no rows, when a server has not answered it.
func (c *chaos) failedRead(path string) *http.Response {
	if path != "/sql" || c.chance("query error", 2) {
		return replyOf(http.StatusInternalServerError)
	}
	resp := replyOf(http.StatusOK)
	resp.Body = io.NopCloser(strings.NewReader(`{"resultTable":{"rows":[]},"exceptions":[],"numServersQueried":1,"numServersResponded":0}`))
	return resp
}

// unreliableKafka stands between the remediator and Kafka.
type unreliableKafka struct{ c *chaos }

func (k unreliableKafka) fails(read string) bool {
	k.c.mu.Lock()
	defer k.c.mu.Unlock()
	k.c.catchUp()
	if !k.c.chance(read, 40) {
		return false
	}
	k.c.note("%s fails", read)
	k.c.score[failedKafkaReads]++
	return true
}

func (k unreliableKafka) Read(ctx context.Context, from stream.Position, to int64, most int) ([]*kgo.Record, int64, error) {
	if k.fails("a read of records") {
		return nil, from.Offset, errors.New("kafka: unable to dial")
	}
	return k.c.cluster.Read(ctx, from, to, most)
}

func (k unreliableKafka) Topic(ctx context.Context, brokers, name string) (stream.Topic, error) {
	if k.fails("a read of Kafka's offsets") {
		return stream.Topic{}, errLost
	}
	return k.c.cluster.Topic(ctx, brokers, name)
}

func (k unreliableKafka) NextRecord(ctx context.Context, at stream.Position) (stream.Record, error) {
	if k.fails("a read of a record in Kafka") {
		return stream.Record{}, errLost
	}
	return k.c.cluster.NextRecord(ctx, at)
}
