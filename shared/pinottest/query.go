package pinottest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

var (
	fromClause     = regexp.MustCompile(` FROM (\S+)`)
	segmentLiteral = regexp.MustCompile(`'([^']+)'`)
	firstRowsLimit = regexp.MustCompile(`\$docId < (\d+)`)
	positionList   = regexp.MustCompile(`ADD\(\$docId, 0\) IN \(([^)]*)\)`)
	timeLimit      = regexp.MustCompile(`" <= (\d+)`)
)

// query knows the kinds of query that package pinot sends.
func (c *Cluster) query(r *http.Request) any {
	var query struct{ SQL string }
	if err := json.NewDecoder(r.Body).Decode(&query); err != nil {
		return failure{http.StatusInternalServerError, err.Error()}
	}
	t := c.tables[pinot.TableName(strings.ReplaceAll(firstGroup(fromClause, query.SQL), `"`, ""))]
	if t == nil {
		return json.RawMessage(`{"exceptions": [{"errorCode": 190, "message": "TableDoesNotExistError"}]}`)
	}
	t.advance()
	if t.isOverQuota() {
		return json.RawMessage(`{"exceptions": [{"errorCode": 429, "message": "Request exceeds query quota for table"}]}`)
	}
	t.queries++
	if asked := t.queries % len(c.servers); c.servers[asked].state == Hung {
		return json.RawMessage(`{"resultTable":{"rows":[]},"exceptions":[],"numServersQueried":1,"numServersResponded":0}`)
	}
	var rows []string
	switch {
	case strings.Contains(query.SQL, "SUM("):
		rows = t.digestRows(query.SQL)
	case strings.HasPrefix(query.SQL, "SELECT COUNT(*)") && strings.Contains(query.SQL, "$segmentName"):
		rows = []string{t.totalRow(query.SQL)}
	case strings.Contains(query.SQL, "GROUP BY"):
		rows = t.copyRows(query.SQL)
	case positionList.MatchString(query.SQL):
		rows = t.sampleRows(query.SQL)
	default:
		rows = []string{t.contentsRow(query.SQL)}
	}
	return fmt.Appendf(nil, `{"resultTable":{"rows":[%s]},"exceptions":[],"numServersQueried":1,"numServersResponded":1,"numSegmentsQueried":%d}`,
		strings.Join(rows, ","), t.routedSegments())
}

func (t *Table) isOverQuota() bool {
	t.queryTimes = slices.DeleteFunc(t.queryTimes, func(at time.Time) bool { return time.Since(at) >= time.Second })
	if t.spec.QueryQuota > 0 {
		t.queryTimes = append(t.queryTimes, time.Now())
	}
	return len(t.queryTimes) > t.spec.QueryQuota
}

// routedSegments counts the segments that the broker knows a server for.
func (t *Table) routedSegments() (n int) {
	for _, p := range t.partitions {
		n += p.sequence + 1 - len(p.deleted) - len(p.unloaded)
	}
	if t.oldSegmentError[0] && t.oldSegmentError[1] {
		n--
	}
	return n - t.unrouted
}

// LeaveUnrouted makes the broker count n segments fewer, as it does for empty ones, or while it is late to route a new one.
func (t *Table) LeaveUnrouted(n int) { t.change(func() { t.unrouted = n }) }

func firstGroup(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// double returns a time as Pinot gives the MIN or MAX of the time column.
func (t *Table) double(at time.Time) string {
	return strconv.FormatFloat(float64(at.UnixNano()/int64(t.spec.TimeUnit)), 'E', -1, 64)
}

func (t *Table) contentsRow(sql string) string {
	var rows int64
	var latest time.Time
	add := func(c pinot.Copy) {
		rows += c.Rows
		if c.Newest.After(latest) {
			latest = c.Newest
		}
	}
	for _, p := range t.partitions {
		for _, held := range p.committed {
			add(t.copyOf(held, 0, time.Time{}))
		}
		var fullest pinot.Copy
		for _, r := range p.replicas {
			if r.consumer != nil && r.consumer.rows > fullest.Rows {
				fullest = t.copyOf(r.consumer.held, 0, time.Time{})
			}
		}
		add(fullest)
	}
	switch {
	case !strings.Contains(sql, "MAX("):
		return fmt.Sprintf("[%d]", rows)
	case rows == 0:
		return `[0,"-Infinity"]`
	}
	return fmt.Sprintf("[%d,%s]", rows, t.double(latest))
}

// An answer is the copy of a segment that one query reaches.
type answer struct {
	segment, host string // as JSON
	held          holding
	sorted        bool
	hasOwnValues  bool
}

// answersTo takes the replicas in turn, as the broker does.
func (t *Table) answersTo(sql string) []answer {
	var answers []answer
	for _, literal := range segmentLiteral.FindAllStringSubmatch(sql, -1) {
		p, sequence := t.findSegment(literal[1])
		if p == nil {
			continue
		}
		isOpen := sequence == p.sequence && !p.sealed
		var servers []int
		for server := range t.cluster.servers {
			state := t.stateOf(p, sequence, server, true)
			if state == pinot.Online || (isOpen && state == pinot.Consuming && p.replica(server).consumer != nil) {
				servers = append(servers, server)
			}
		}
		if len(servers) == 0 {
			continue
		}
		server := servers[t.queries%len(servers)]
		if t.cluster.PrefersServer0 {
			server = servers[0]
		}
		a := answer{segment: jsonText(literal[1]), host: jsonText(fmt.Sprint("pinot-", server)), held: p.committed[sequence], sorted: t.spec.Sorted && !isOpen}
		if own, built := p.ownCopies[sequence]; built && server == 0 {
			a.held = own
		}
		a.hasOwnValues = server == 0 && p.copies[sequence].valuesDiffer
		if rows, isRewritten := p.rewritten[sequence]; isRewritten {
			a.held = holding{{to: rows, shape: shape{keepOneIn: 1}}}
		}
		if isOpen {
			a.held = p.replica(server).consumer.held
		}
		answers = append(answers, a)
	}
	return answers
}

func (t *Table) copyRows(sql string) []string {
	firstRows, _ := strconv.ParseInt(firstGroup(firstRowsLimit, sql), 10, 64) // 0 if there is no limit
	var until time.Time
	if units, err := strconv.ParseInt(firstGroup(timeLimit, sql), 10, 64); err == nil {
		until = time.Unix(0, (units+1)*int64(t.spec.TimeUnit)-1)
	}
	var rows []string
	for _, a := range t.answersTo(sql) {
		group := a.segment
		if strings.Contains(sql, "$hostName") {
			group += "," + a.host
		}
		switch c := t.copyOf(a.held, firstRows, until); {
		case c.Rows == 0:
		case strings.Contains(sql, "MAX("):
			rows = append(rows, fmt.Sprintf("[%s,%d,%s,%s]", group, c.Rows, t.double(c.Oldest), t.double(c.Newest)))
		default:
			rows = append(rows, fmt.Sprintf("[%s,%d]", group, c.Rows))
		}
	}
	return rows
}

// sampleRows gives each row one column, which is its record's number.
func (t *Table) sampleRows(sql string) []string {
	var rows []string
	for _, a := range t.answersTo(sql) {
		for text := range strings.SplitSeq(firstGroup(positionList, sql), ", ") {
			position, _ := strconv.ParseInt(text, 10, 64)
			if a.sorted {
				position = t.rowsIn(a.held) - 1 - position
			}
			if record, found := t.recordAt(a.held, position); found && position >= 0 {
				rows = append(rows, fmt.Sprintf("[%s,%s,%s,%d]", a.segment, a.host, text, record))
			}
		}
	}
	return rows
}
