package audit

import (
	"context"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/exporter/internal/replicas"
	"github.com/pinot-guard/pinot-guard/internal/facts"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	// PollsPerRound is no multiple of the polls between row counts. A broker takes the replicas in turn, so each round could meet the same one.
	PollsPerRound = 13
	// RereadHistoryEvery is for what the number of segments does not show.
	RereadHistoryEvery = 6 * time.Hour
	totalAgainAfter    = 10 * time.Minute // if that has failed

	// The newest segments of a table that are followed, and of each partition before Pinot 1.0.
	mostSegments = 10_000
	mostOneByOne = 20

	mibPerSecond = 10
)

// A Follower keeps one table's account from its polls. It is not safe for concurrent use.
// A round costs a table that is well two or three requests, and reads its history only when its segments have changed.
type Follower struct {
	// AcceptsConfigDrops is as in Scope.
	AcceptsConfigDrops bool

	table   string
	sources func() Sources
	pace    *Pace

	trails      map[int]*trail // nil until the history has been read
	historyRead time.Time
	// nextThorough is when the history is next read with the rows of its segments totalled.
	nextThorough time.Time
	balance      balanceCheck
	// hasChanged means that the history is out of date. isLost means that the trails do not reach the newest segments.
	hasChanged, isLost bool
	// waitsIn is the lane whose turn a read of the history is waiting for.
	waitsIn *lane
	// reportsNoJumps is set for a release that has no route for them.
	reportsNoJumps bool

	pollsLeft int // until the next round
	closeLook backoff
	// wasOverfull means that the last round counted more rows than offsets.
	wasOverfull bool
	// sparseRounds counts down from when offsets with no record were found, which make it costly or impossible to tell drops.
	sparseRounds int
	diverged     map[string]Divergence // by segment
	copies       copyIndex
	replicas     replicas.Watch
	offlineHalf  offlineHalf
	boundary     boundaryWatch
	topics       topicWatch
}

// NewFollower returns a follower that has read nothing yet.
func NewFollower(table string, sources func() Sources, pace *Pace) *Follower {
	return &Follower{
		table:    table,
		sources:  sources,
		pace:     pace,
		waitsIn:  &pace.routine,
		diverged: map[string]Divergence{},
		copies:   copyIndex{coversOnly: true},
	}
}

// CanAccountFor reports whether a table's positions are numbers.
func CanAccountFor(config pinot.TableConfig) bool {
	return !slices.ContainsFunc(config.Streams, func(s pinot.Stream) bool { return !s.IsKafka() })
}

// Step takes each poll's look. It returns an account if this poll has brought a round.
func (f *Follower) Step(ctx context.Context, look *facts.Look) (_ Account, isNew bool) {
	isUsable := look.Failure == "" && look.Unasked == "" && !look.Pause.Disabled && CanAccountFor(look.Config)
	if !isUsable || look.Time.Before(f.historyRead) {
		return Account{}, false
	}
	f.hasChanged = f.topics.note(look.Config) || f.hasChanged
	r := f.newRound(look)
	r.Pinot = r.Pinot.Routine()
	r.keepUp(ctx)
	r.followCopies(ctx)
	r.turn = f.takeTurn()
	f.pollsLeft--
	awaitsFirstTurn := f.trails == nil && f.waitsIn != nil
	isDue := !awaitsFirstTurn && (f.pollsLeft <= 0 || r.isUrgent)
	if !isDue && r.turn == nil {
		return Account{}, false
	}
	isFirst := f.trails == nil
	knownToDiffer := len(f.diverged)
	result := r.run(ctx)
	switch {
	case len(f.diverged) > knownToDiffer: // a second look confirms it, or ends it before it can alert
		f.pollsLeft = 1
	case r.hasOnset:
		f.pollsLeft = pollsAfterOnset
	case isFirst && f.trails != nil: // so that the tables do not go through their rounds together
		f.pollsLeft = 1 + rand.N(PollsPerRound)
	default:
		f.pollsLeft = PollsPerRound
	}
	return result, true
}

// takeTurn returns the lane that the caller must leave, or nil.
func (f *Follower) takeTurn() *lane {
	if f.waitsIn == nil || !f.waitsIn.enter() {
		return nil
	}
	turn := f.waitsIn
	f.waitsIn = nil
	return turn
}

func (f *Follower) newRound(look *facts.Look) *round {
	a := newAuditor(f.sources(), Options{Table: f.table, Scope: Scope{AcceptsConfigDrops: f.AcceptsConfigDrops}, MiBPerSecond: mibPerSecond}, io.Discard)
	a.config = look.Config
	a.offline = &f.offlineHalf
	if len(look.LeftBehind()) > 0 { // another topic's offsets would be worse than none
		a.Kafka = nil
	}
	return &round{Follower: f, auditor: a, look: look}
}

// A backoff spaces the close looks at a table whose rows never match its offsets, as on one with a filter.
type backoff struct{ wait, left int }

const mostRoundsToWait = 32

func (b *backoff) isDue() bool {
	if b.left > 0 {
		b.left--
		return false
	}
	b.left = b.wait
	b.wait = min(2*b.wait+1, mostRoundsToWait)
	return true
}
