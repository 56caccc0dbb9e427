package health

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// lateFrom is the staleness from which a partition is given a reason.
const lateFrom = 30 * time.Second

// A Delay says why a partition that is not stalled is late.
type Delay string

// The delays.
const (
	TopicRateLimit  Delay = "topic_rate_limit"
	ServerRateLimit Delay = "server_rate_limit"
	SlowCommits     Delay = "slow_commits"
	SlowServer      Delay = "slow_server"
	HotPartition    Delay = "hot_partition"
	ProducerSurge   Delay = "producer_surge"
	CatchingUp      Delay = "catching_up"
	SlowReading     Delay = "slow_reading"
)

// A Lateness is a delay with its numbers, beside those of the partition's Flow.
type Lateness struct {
	Delay Delay
	// Server is that of the slowest replica.
	Server string
	Beside Comparison
	// CommitShare is the share of its time that goes to commits.
	CommitShare float64
	// MayBeLimited means that the server has a rate limit, and that we cannot tell whether that is used up.
	MayBeLimited bool

	hasCommitted bool    // since it last kept up
	isSteady     bool    // some consumer on that server reads without a sleep
	share, usual float64 // 0 is none
}

// A Comparison is the rate, in records a second, that a delay sets the flow against. The zero value is none.
type Comparison struct {
	With Yardstick
	Rate float64
}

// A Yardstick names such a rate.
type Yardstick string

// The yardsticks.
const (
	Limit  Yardstick = "limit"
	Usual  Yardstick = "usual"
	Others Yardstick = "others"
)

// A ServerLoad is a server's rate limit, and what all the tables that are watched read there in a second.
type ServerLoad struct {
	Limit pinot.ServerLimit
	Reads float64
}

// delays run in order; the first that fits wins.
var delays = []struct {
	delay Delay
	fits  func(lateCase) (Comparison, bool)
	Explanation
}{
	{TopicRateLimit, lateCase.meetsTopicLimit, Explanation{Notice, "its share of the topic's rate limit caps it",
		"Raise topic.consumption.rate.limit in the table's config, which the partitions share evenly, or partition.consumption.rate.limit if it has that. Pinot applies the change from each partition's next segment."}},
	{ServerRateLimit, lateCase.meetsServerLimit, Explanation{Notice, "its server's rate limit, which all tables there share, caps it",
		"Raise " + pinot.ServerLimitKey + " in the cluster's config, which applies at once. Do not remove it, as the consumers would stay throttled."}},
	{SlowCommits, lateCase.commitsMuch, Explanation{Notice, "it reads nothing during its commits, and they take a large share of its time",
		"Raise the table's flush threshold, so that it commits less often. That applies from each partition's next segment."}},
	{SlowServer, lateCase.isOnSlowServer, Explanation{Notice, "its server reads more slowly than another does",
		"Find what slows that server down: its CPU, its garbage collection or its disk."}},
	{HotPartition, lateCase.isHot, Explanation{Notice, "it gets far more records than the other partitions",
		"Have the producer spread its keys more evenly. More partitions do not help one hot key."}},
	{ProducerSurge, lateCase.hasSurged, Explanation{Notice, "the producer has sent far more than usual",
		"Wait if it is catching up. If it is not, slow the producer down."}},
	{CatchingUp, lateCase.isCatchingUp, Explanation{Notice, "it is reading a backlog, as after a pause or a restart",
		"Wait."}},
	{SlowReading, lateCase.readsSlowly, Explanation{Notice, "it reads more slowly than its records come",
		"Add partitions to the topic, as one thread reads each."}},
}

// Delays lists every delay.
func Delays() []Delay {
	all := make([]Delay, len(delays))
	for i, d := range delays {
		all[i] = d.delay
	}
	return all
}

// Explain describes the delay.
func (d Delay) Explain() Explanation {
	if i := slices.Index(Delays(), d); i >= 0 {
		return delays[i].Explanation
	}
	return Explanation{}
}

// ExplainLateness gives each late partition its delay, or takes its Late away if none fits, as when it stands still.
func (t *Table) ExplainLateness(o *Observation, loadOf func(server string) ServerLoad) {
	for i := range t.Partitions {
		p := &t.Partitions[i]
		if p.Late == nil {
			continue
		}
		c := lateCase{Observation: o, Partition: p, table: t, load: loadOf(p.Late.Server)}
		for _, d := range delays {
			if beside, fits := d.fits(c); fits {
				p.Late.Beside = beside
				p.Late.Delay = d.delay
				break
			}
		}
		if p.Late.Delay == "" {
			p.Late = nil
			continue
		}
		if p.Late.Delay == ServerRateLimit { // one batch in a short window looks like a pace above the limit
			p.Flow.Reads *= c.load.Limit.PerSecond / max(c.load.Reads, c.load.Limit.PerSecond)
		}
		isCapped := p.Late.Delay == TopicRateLimit || p.Late.Delay == ServerRateLimit
		p.Late.MayBeLimited = !isCapped && c.load.Limit != pinot.ServerLimit{}
		if p.Cause == Lagging {
			p.Evidence = p.LateEvidence()
		}
	}
}

// Explain gives a late partition's delay, unless it has a graver thing to say.
func (p Partition) Explain() Explanation {
	if !p.IsOnlyLate() {
		return p.Finding.Explain()
	}
	e := p.Late.Delay.Explain()
	e.Summary = cmp.Or(p.Cause.Explain().Summary, "the partition is a little behind") + ": " + e.Summary
	return e
}

// IsOnlyLate reports whether its delay is what there is to say of it.
func (p Partition) IsOnlyLate() bool {
	return p.Late != nil && p.Late.Delay != "" && (p.Cause == Lagging || p.Cause == "")
}

// A lateCase is one late partition under judgement.
type lateCase struct {
	*Observation
	*Partition
	table *Table
	load  ServerLoad
}

const (
	// nearly is the share of another's rate from which a rate counts as the same.
	nearly = 0.7
	// farMore is how many times another a rate must be to stand out.
	farMore          = 2
	largeCommitShare = 1.0 / 3
)

func (c lateCase) batch() int { return c.Config.StreamOf(c.ID).RateLimit.BatchOrDefault() }

// The config may have been read after the segment began, so either share can be the one that holds.
func (c lateCase) meetsTopicLimit() (Comparison, bool) {
	for _, share := range []float64{c.Late.share, c.shareOfLimit(c.ID)} {
		isLowerThanServers := c.load.Limit.PerSecond == 0 || share <= c.load.Limit.PerSecond
		if isLowerThanServers && c.Flow.isAbout(c.Flow.Reads, share, c.batch()) && !c.waitsToCommit() {
			return Comparison{Limit, share}, true
		}
	}
	return Comparison{}, false
}

func (c lateCase) meetsServerLimit() (Comparison, bool) {
	limit := c.load.Limit.PerSecond
	if c.Late.isSteady {
		return Comparison{Limit, limit}, c.reads() && c.Flow.isAbout(c.load.Reads, limit, c.batch())
	}
	return Comparison{Limit, limit}, !c.waitsToCommit() && c.Flow.isAbout(c.load.Reads, limit, c.batch()*c.consumersOn(c.Late.Server))
}

func (c lateCase) waitsToCommit() bool { return c.replicaOn(c.Late.Server).isDue }

// One commit that has not ended may be failing, and a higher flush threshold does nothing for that.
func (c lateCase) commitsMuch() (Comparison, bool) {
	return Comparison{}, c.Late.hasCommitted && c.Late.CommitShare >= largeCommitShare
}

// isOnSlowServer looks for a replica that gets about as many records, and keeps up.
// There must be one elsewhere, and none here, unless that one reads the very same records.
func (c lateCase) isOnSlowServer() (Comparison, bool) {
	keepsUp := func(r Replica) bool { return r.Lag != nil && *r.Lag*farMore*farMore < *c.Lag }
	var fastest float64
	var someKeepsUpHere bool
	for _, other := range c.table.Partitions {
		if other.Flow == nil || other.Flow.Arrives < nearly*c.Flow.Arrives {
			continue
		}
		someKeepsUpHere = someKeepsUpHere || keepsUp(other.replicaOn(c.Late.Server))
		if slices.ContainsFunc(other.Replicas, keepsUp) {
			fastest = max(fastest, other.Flow.Arrives)
		}
	}
	isAloneBehind := slices.ContainsFunc(c.Replicas, keepsUp) || !someKeepsUpHere
	return Comparison{Others, fastest}, c.fallsBehind() && fastest > 0 && isAloneBehind
}

func (c lateCase) isHot() (Comparison, bool) {
	var others []float64
	stream, _ := c.Config.Locate(c.ID)
	for _, other := range c.table.Partitions {
		if of, _ := c.Config.Locate(other.ID); of == stream && other.ID != c.ID && other.Flow != nil {
			others = append(others, other.Flow.Arrives)
		}
	}
	if len(others) == 0 {
		return Comparison{}, false
	}
	slices.Sort(others)
	median := others[len(others)/2]
	return Comparison{Others, median}, c.fallsBehind() && c.Flow.Arrives >= farMore*median
}

// hasSurged also goes by the rate at which the backlog came, as the surge may be over. Where nothing is usual yet, the present rate is.
func (c lateCase) hasSurged() (Comparison, bool) {
	usual := cmp.Or(c.Late.usual, c.Flow.Arrives)
	return Comparison{Usual, usual}, c.reads() && usual > 0 && max(c.backlogCameAt(), c.Flow.Arrives) >= farMore*usual
}

// backlogCameAt is the least rate at which the waiting records have come.
func (p Partition) backlogCameAt() float64 {
	if !p.Staleness.HasMost || p.Staleness.AtMost == 0 {
		return p.Flow.Arrives
	}
	return float64(*p.Lag) / p.Staleness.AtMost.Seconds()
}

func (c lateCase) isCatchingUp() (Comparison, bool) {
	_, isShrinking := c.CatchUp()
	return Comparison{}, isShrinking
}

func (c lateCase) readsSlowly() (Comparison, bool) { return Comparison{}, c.fallsBehind() }

func (c lateCase) reads() bool {
	return c.Flow.Reads > 0 && c.replicaOn(c.Late.Server).Activity == Moving
}

// fallsBehind is false where a stop, which may be a commit, accounts for the pace.
func (c lateCase) fallsBehind() bool {
	_, isShrinking := c.CatchUp()
	return c.reads() && !isShrinking && c.Late.CommitShare < largeCommitShare
}

// LateEvidence gives the numbers of a partition that is behind, and says when it will catch up.
func (p Partition) LateEvidence() string {
	evidence := fmt.Sprintf("partition %d is", p.ID)
	switch {
	case p.Lag == nil:
		evidence += " " + p.Staleness.String() + " behind"
	case p.Staleness.AtLeast < time.Second:
		evidence += fmt.Sprintf(" %d records behind", *p.Lag)
	default:
		evidence += fmt.Sprintf(" %d records behind, and the oldest has waited %s", *p.Lag, p.Staleness)
	}
	if p.Late != nil && p.Late.Delay != "" {
		evidence += "; " + p.lateNumbers()
	}
	if left, ok := p.CatchUp(); ok {
		return fmt.Sprintf("%s; it will catch up in about %s", evidence, left.Round(time.Second))
	}
	return evidence + "; it is not catching up"
}

func (p Partition) lateNumbers() string {
	l, flow := p.Late, p.Flow
	text := fmt.Sprintf("it gets %s records a second", rate(flow.Arrives))
	switch l.Delay {
	case TopicRateLimit:
		text += ", and is capped at " + rate(l.Beside.Rate)
	case ServerRateLimit:
		text += fmt.Sprintf(" and reads %s, and %s is capped at %s for all its tables", rate(flow.Reads), l.Server, rate(l.Beside.Rate))
	case SlowCommits:
		text += fmt.Sprintf(" and reads %s, and commits take %.0f%% of its time", rate(flow.Reads), 100*l.CommitShare)
	case SlowServer:
		text += fmt.Sprintf(", and %s reads %s while another server keeps up with %s", l.Server, rate(flow.Reads), rate(l.Beside.Rate))
	case HotPartition:
		text += fmt.Sprintf(" and reads %s, and the others get about %s", rate(flow.Reads), rate(l.Beside.Rate))
	case ProducerSurge:
		text += fmt.Sprintf(" and reads %s; it usually gets %s, and its backlog came at %s or more", rate(flow.Reads), rate(l.Beside.Rate), rate(p.backlogCameAt()))
	case CatchingUp, SlowReading:
		text += " and reads " + rate(flow.Reads)
	}
	if l.MayBeLimited {
		text += fmt.Sprintf("; %s also has a rate limit, which may be used up", l.Server)
	}
	return text
}

func rate(perSecond float64) string {
	if perSecond >= 10 {
		perSecond = math.Round(perSecond)
	}
	return strconv.FormatFloat(math.Round(perSecond*10)/10, 'f', -1, 64)
}
