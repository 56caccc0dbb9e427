package pinottest

import (
	"cmp"
	"fmt"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A TableSpec describes a table. Zero values give one idle Kafka topic of two partitions, with two replicas.
type TableSpec struct {
	Name       string
	Partitions int   // of each topic
	Subset     []int // the only partitions that the table reads
	Topics     int
	Replicas   int
	StreamType string

	Rate       int64 // records a second, to each partition
	Speed      int64 // the most that a consumer reads in a second
	FlushRows  int64
	CommitTime time.Duration
	History    int // finished segments in each partition
	Retention  time.Duration
	Compacted  bool
	KeepFor    time.Duration // Pinot's retention, which deletes nothing here

	Upsert        string // FULL or PARTIAL
	Dedup         bool
	Pauseless     bool
	Partitioned   bool
	ReadCommitted bool
	FromLargest   bool
	DropAllRows   bool
	KeepOneIn     int64 // a filter lets one record in this many through
	Sorted        bool  // a commit turns the rows round
	TimeFromClock bool  // the records have no time, so each consumer gives its rows the time at which it started
	QueryQuota    int   // queries a second
	Protection    pinot.Protection
	Task          string // a minion task that the config names
	// TimeUnit is what a value of 1 in the time column stands for: a millisecond, or some whole minutes.
	TimeUnit time.Duration
}

// A Table is a real-time table and its stream.
type Table struct {
	spec       TableSpec
	cluster    *Cluster
	clock      time.Time // how far it has been simulated
	partitions []*partition
	streams    []map[string]string // nil until the config is changed
	config     revision
	// filter is one that has been set since, and keepOneIn is what it lets through. indexes counts the edits that change no row.
	filter           string
	keepOneIn        int64
	indexes          int
	skipsInvalidJSON bool

	paused, disabled          bool
	pauseReason, pauseComment string
	pausedTopics              []int
	forceCommitted            []string
	rebalancing               bool
	deepStoreBroken, locked   bool
	buildsBroken, quiet       bool
	hasUpload                 bool
	queries, segmentsMade     int
	queryTimes                []time.Time // of the last second
	unrouted                  int
	throttle                  float64
	speeds                    [2]int64 // by server
	blocked                   [2]bool  // by server
	oldSegmentError           [2]bool  // by server, of partition 0's first segment
}

type partition struct {
	id  int
	log log
	// sequence is that of the newest segment, or -1 if Pinot has none.
	sequence   int
	start, end int64
	created    time.Time
	status     pinot.SegmentStatus
	sealed     bool // ONLINE in the ideal state
	closed     bool // a Kinesis shard that has been read to its end
	replicas   map[int]*replica

	forced      bool
	dueSince    time.Time
	halfSince   time.Time
	unloaded    []int // the sequences of finished segments that were reset, and that Helix has yet to load again
	uploadStuck int   // the sequence of a pauseless segment that is COMMITTING, or -1
	poison      int64
	undecodable []int64 // offsets
	fatal       *fatalRecord
	aborted     Span // of records that a default fetch does not get past

	older     map[int]olderSegment // by sequence
	committed map[int]holding      // by sequence
	ownCopies map[int]holding      // by sequence: what a replica has built for itself, if that is not the committed copy
	deleted   map[int]bool         // by sequence
	rewritten map[int]int64        // by sequence: the rows that a task has left
	copies    map[int]copyFaults   // by sequence
	sealing   holding              // of a commit that is half finished

	everRead, passedOver []Span
	keysLost             [2]bool // by server: it has dropped a consumer, and with it the earlier rows of that consumer's keys
	wrongValues          bool
	wedged               [2]bool // by server
}

type olderSegment struct {
	start, end int64
	created    time.Time
	abandoned  bool // it went OFFLINE, and was never committed
}

type replica struct {
	offline  bool // in the ideal state
	failed   bool // ERROR in the external view
	failedAt time.Time
	consumer *consumer
	// unassigned means that Helix last worked out the assignments while the replica was in ERROR, and so does not start it.
	unassigned bool
	// clings means that it is OFFLINE in the ideal state, and that its server cannot finish dropping it.
	clings bool
	// newSession means that its server has had a new ZooKeeper session since the replica went OFFLINE.
	newSession bool
}

type consumer struct {
	// offset is what Pinot shows. position is where Kafka's client reads next, which differs after a jump until a record comes.
	offset, position int64
	held             holding
	rows             int64
	shape            shape
	jump             struct{ from, to int64 } // the latest
	lastRow          time.Time
	lastRowAge       time.Duration
	dropsRecord      bool // when it is interrupted
	dead, frozen     bool
	trace            string // of its death, unless the disk was full
	started, wakes   time.Time
	building         bool
	fetchesFar       bool // it was started with a larger fetch size
}

// AddTable creates a table that is already consuming.
func (c *Cluster) AddTable(spec TableSpec) *Table {
	spec.Partitions, spec.Replicas, spec.Topics = cmp.Or(spec.Partitions, 2), cmp.Or(spec.Replicas, 2), cmp.Or(spec.Topics, 1)
	spec.Speed, spec.FlushRows = cmp.Or(spec.Speed, 100_000), cmp.Or(spec.FlushRows, 5_000_000)
	spec.StreamType, spec.Retention = cmp.Or(spec.StreamType, "kafka"), cmp.Or(spec.Retention, 7*24*time.Hour)
	spec.KeepOneIn = cmp.Or(spec.KeepOneIn, 1)
	spec.TimeUnit = cmp.Or(spec.TimeUnit, time.Millisecond)
	t := &Table{spec: spec, cluster: c, clock: time.Now(), keepOneIn: spec.KeepOneIn}
	t.config = revision{created: t.clock, written: t.clock}
	for topic := range spec.Topics {
		for i := range spec.Partitions {
			if p := t.addPartition(pinot.TableConfig{}.PartitionID(topic, i)); t.reads(p) {
				p.sequence = spec.History - 1
				t.segmentsMade += spec.History
				t.openSegment(p, 0)
			}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tables[spec.Name] = t
	return t
}

func (t *Table) addPartition(id int) *partition {
	p := &partition{id: id, sequence: -1, uploadStuck: -1, poison: -1}
	p.log.setRate(t.clock, t.spec.Rate)
	t.partitions = append(t.partitions, p)
	return p
}

func (t *Table) partition(id int) *partition {
	for _, p := range t.partitions {
		if p.id == id {
			return p
		}
	}
	panic(fmt.Sprintf("pinottest: table %s has no partition %d", t.spec.Name, id))
}

func (p *partition) topic() int { return p.id / 10000 }

func (p *partition) replica(server int) *replica { return p.replicas[server] }

func (p *partition) consuming() bool {
	for _, r := range p.replicas {
		if !p.sealed && !r.offline {
			return true
		}
	}
	return false
}

func (t *Table) segmentName(p *partition, sequence int) string {
	return fmt.Sprintf("%s__%d__%d__20260101T0000Z", t.spec.Name, p.id, sequence)
}

func (t *Table) openSegment(p *partition, start int64) {
	if p.replicas != nil {
		if p.older == nil {
			p.older = map[int]olderSegment{}
		}
		p.older[p.sequence] = olderSegment{start: p.start, end: p.end, created: p.created, abandoned: !p.sealed}
	}
	p.sequence++
	t.segmentsMade++
	p.start, p.created, p.status = start, t.clock, pinot.InProgress
	p.sealed, p.forced, p.dueSince = false, false, time.Time{}
	p.replicas = map[int]*replica{}
	for i := range t.spec.Replicas {
		server := (p.id + i) % len(t.cluster.servers)
		p.replicas[server] = &replica{}
		t.startConsumer(p, server)
	}
}
