package pinottest

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// copyFaults are what is wrong with the copies of one segment. Those that are one server's are server 0's.
type copyFaults struct {
	failed        [2]bool // by server
	unloaded      bool
	moved         bool // the server is no longer among its replicas
	valuesDiffer  bool
	onlyOnServers bool
	partitions    string // as JSON, if its rows are of others too
}

func (f copyFaults) addTo(metadata map[string]string) {
	if f.onlyOnServers {
		metadata["segment.download.url"] = ""
	}
	if f.partitions != "" {
		metadata["segment.partition.metadata"] = f.partitions
	}
}

func (p *partition) editCopies(sequence int, edit func(*copyFaults)) {
	if p.copies == nil {
		p.copies = map[int]copyFaults{}
	}
	faults := p.copies[sequence]
	edit(&faults)
	p.copies[sequence] = faults
}

func (t *Table) editCopies(partition, sequence int, edit func(*copyFaults)) {
	t.change(func() { t.partition(partition).editCopies(sequence, edit) })
}

// FailDownload puts a finished segment in ERROR on a server. A reset mends that, unless the deep store is broken.
func (t *Table) FailDownload(partition, sequence, server int) {
	t.editCopies(partition, sequence, func(f *copyFaults) { f.failed[server] = true })
}

// LeaveUnloaded has server 0 keep a finished segment OFFLINE, until Helix next works out the assignments.
func (t *Table) LeaveUnloaded(partition, sequence int) {
	t.editCopies(partition, sequence, func(f *copyFaults) { f.unloaded = true })
}

// TakeOffServer takes server 0 out of a segment's replicas, or puts it back.
func (t *Table) TakeOffServer(partition, sequence int, isOff bool) {
	t.editCopies(partition, sequence, func(f *copyFaults) { f.moved = isOff })
}

// SpoilValues gives server 0 other values in the same rows of a segment, or the right ones again.
func (t *Table) SpoilValues(partition, sequence int, differ bool) {
	t.editCopies(partition, sequence, func(f *copyFaults) { f.valuesDiffer = differ })
}

// LoseUpload leaves a finished segment as a commit does whose upload failed, on a table with peer download.
func (t *Table) LoseUpload(partition, sequence int) {
	t.editCopies(partition, sequence, func(f *copyFaults) { f.onlyOnServers = true })
}

// MixPartitions has a finished segment's metadata list the partitions that its rows belong to, out of so many.
func (t *Table) MixPartitions(partition, sequence, count int, partitions ...int) {
	text := fmt.Sprintf(`{"columnPartitionMap":{"id":{"numPartitions":%d,"partitions":%s}}}`, count, jsonText(partitions))
	t.editCopies(partition, sequence, func(f *copyFaults) { f.partitions = text })
}

// BuildShortCopy gives server 0 a copy of its own of a finished segment, which lacks the first record.
func (t *Table) BuildShortCopy(partition, sequence int) {
	t.change(func() {
		p := t.partition(partition)
		p.keepOwnCopy(sequence, p.committed[sequence].withoutFirst())
	})
}

// CommitShortCopy is the reverse: only server 0 has the first record.
func (t *Table) CommitShortCopy(partition, sequence int) {
	t.change(func() {
		p := t.partition(partition)
		p.keepOwnCopy(sequence, p.committed[sequence])
		p.committed[sequence] = p.committed[sequence].withoutFirst()
	})
}

func (p *partition) keepOwnCopy(sequence int, own holding) {
	if p.ownCopies == nil {
		p.ownCopies = map[int]holding{}
	}
	p.ownCopies[sequence] = own
}

func (h holding) withoutFirst() holding {
	short := append(holding{}, h...)
	short[0].from++
	return short
}

// In a quiet cluster, a replica that was in ERROR stays OFFLINE after its reset.
func (t *Table) loadAgain(p *partition, sequence, server int) {
	if p.copies[sequence].failed[server] && !t.deepStoreBroken {
		p.editCopies(sequence, func(f *copyFaults) {
			f.failed[server] = false
			f.unloaded = t.quiet && server == 0
		})
	}
}

func (p *partition) loadAll() {
	for sequence := range p.copies {
		p.editCopies(sequence, func(f *copyFaults) { f.unloaded = false })
	}
}

// uploadCall takes server 0's copy, which then is the committed one.
func (t *Table) uploadCall(r *http.Request) any {
	if t.cluster.Old || t.cluster.Before15 {
		return noRoute
	}
	for _, name := range r.URL.Query()["segmentNames"] {
		p, sequence := t.findSegment(name)
		if p == nil || t.deepStoreBroken || !p.copies[sequence].onlyOnServers {
			continue
		}
		p.editCopies(sequence, func(f *copyFaults) { f.onlyOnServers = false })
		if own, built := p.ownCopies[sequence]; built {
			p.committed[sequence] = own
		}
	}
	return accepted
}

func (t *Table) failedSegmentsReply(*http.Request) any {
	if t.cluster.Old {
		return noRoute
	}
	reply := map[string][]string{}
	for _, p := range t.partitions {
		for _, sequence := range p.mayHaveFailed() {
			if t.stateOf(p, sequence, 0, true) == pinot.Error || t.stateOf(p, sequence, 1, true) == pinot.Error {
				reply[strconv.Itoa(p.id)] = append(reply[strconv.Itoa(p.id)], t.segmentName(p, sequence))
			}
		}
	}
	return reply
}

// mayHaveFailed spares a benchmark a walk through the history.
func (p *partition) mayHaveFailed() []int {
	sequences := append(slices.Collect(maps.Keys(p.copies)), 0, max(0, p.sequence))
	return slices.Compact(slices.Sorted(slices.Values(sequences)))
}

func (t *Table) totalRow(sql string) string {
	var rows int64
	for _, a := range t.answersTo(sql) {
		rows += t.rowsIn(a.held)
	}
	return fmt.Sprintf("[%d]", rows)
}

// digestRows gives each copy one sum, which is that of its first and last records' numbers.
func (t *Table) digestRows(sql string) []string {
	var rows []string
	for _, a := range t.answersTo(sql) {
		count := t.rowsIn(a.held)
		cut := regexp.MustCompile(regexp.QuoteMeta(strings.Trim(a.segment, `"`)) + `' AND \$docId < (\d+)`)
		if first, err := strconv.ParseInt(firstGroup(cut, sql), 10, 64); err == nil {
			count = min(count, first)
		}
		if count == 0 {
			continue
		}
		first, _ := t.recordAt(a.held, 0)
		last, _ := t.recordAt(a.held, count-1)
		sum := first + last
		if a.hasOwnValues {
			sum++
		}
		rows = append(rows, fmt.Sprintf("[%s,%s,%d,%d]", a.segment, a.host, count, sum))
	}
	return rows
}
