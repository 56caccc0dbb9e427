package pinottest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

var (
	fromClause     = regexp.MustCompile(` FROM (\S+)`)
	segmentLiteral = regexp.MustCompile(`'([^']+)'`)
	firstRowsLimit = regexp.MustCompile(`\$docId < (\d+)`)
	timeLimit      = regexp.MustCompile(`" <= (\d+)`)
)

// query knows the two kinds of query that package pinot sends.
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
	t.queries++
	if asked := t.queries % len(c.servers); c.servers[asked].state == Hung {
		return json.RawMessage(`{"resultTable":{"rows":[]},"exceptions":[],"numServersQueried":1,"numServersResponded":0}`)
	}
	var rows []string
	if strings.Contains(query.SQL, "GROUP BY") {
		rows = t.copyRows(query.SQL)
	} else {
		rows = []string{t.contentsRow(query.SQL)}
	}
	return fmt.Appendf(nil, `{"resultTable":{"rows":[%s]},"exceptions":[],"numServersQueried":1,"numServersResponded":1,"numSegmentsQueried":%d}`,
		strings.Join(rows, ","), t.routedSegments())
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
		for _, held := range t.servedCopies(p) {
			if c := t.copyOf(held, 0, time.Time{}); c.Rows > fullest.Rows {
				fullest = c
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

// servedCopies returns the copies of the consuming segment that the broker can ask.
func (t *Table) servedCopies(p *partition) []holding {
	var copies []holding
	for server := range t.cluster.servers {
		if r := p.replica(server); r != nil && r.consumer != nil {
			copies = append(copies, r.consumer.held)
		}
	}
	return copies
}

// copyRows takes the replicas in turn, as the broker does.
func (t *Table) copyRows(sql string) []string {
	firstRows, _ := strconv.ParseInt(firstGroup(firstRowsLimit, sql), 10, 64) // 0 if there is no limit
	var until time.Time
	if units, err := strconv.ParseInt(firstGroup(timeLimit, sql), 10, 64); err == nil {
		until = time.Unix(0, (units+1)*int64(t.spec.TimeUnit)-1)
	}
	var rows []string
	for _, literal := range segmentLiteral.FindAllStringSubmatch(sql, -1) {
		p, sequence := t.findSegment(literal[1])
		if p == nil {
			continue
		}
		held := p.committed[sequence]
		if own, built := p.ownCopies[sequence]; built && t.queries%2 == 0 {
			held = own
		}
		if served := t.servedCopies(p); sequence == p.sequence && len(served) > 0 {
			held = served[t.queries%len(served)]
		}
		switch c := t.copyOf(held, firstRows, until); {
		case c.Rows == 0:
		case strings.Contains(sql, "MAX("):
			rows = append(rows, fmt.Sprintf("[%s,%d,%s,%s]", jsonText(literal[1]), c.Rows, t.double(c.Oldest), t.double(c.Newest)))
		default:
			rows = append(rows, fmt.Sprintf("[%s,%d]", jsonText(literal[1]), c.Rows))
		}
	}
	return rows
}
