package fleet

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	// recentSegments is how many of a partition's finished segments are not yet its history.
	recentSegments = 2
	// A server opens every segment for a longer list of names.
	mostNamesPruned = 10
)

var (
	// Pinot answers these from each segment's metadata, unless it has to leave replaced rows out.
	fromMetadata = regexp.MustCompile(`^SELECT COUNT\(\*\)(, MAX\("[^"]+"\))? FROM \S+( WHERE \$segmentName IN \([^()]*\))?$`)

	tableOfQuery  = regexp.MustCompile(` FROM "([^"]+)_REALTIME"`)
	filterOfQuery = regexp.MustCompile(` WHERE (.*?)(?: GROUP BY | ORDER BY | LIMIT |$)`)
	namesSegments = regexp.MustCompile(`^\$segmentName (= '[^']+'|IN \([^()]*\))$`)
	sequenceOf    = regexp.MustCompile(`'[^']+__\d+__(\d+)__[^']+'`)
)

// A query is the body of a request to the broker.
type query struct{ SQL, QueryOptions string }

func (q query) table() string { return firstGroup(tableOfQuery, q.SQL) }

// readsHistory takes the sequence of the table's consuming segments. A query that it does not understand reads the history.
func (q query) readsHistory(consuming int) bool {
	if fromMetadata.MatchString(q.SQL) && strings.Contains(q.QueryOptions, "skipUpsert=true") {
		return false
	}
	return !keepsToSequencesFrom(consuming-recentSegments, firstGroup(filterOfQuery, q.SQL))
}

func keepsToSequencesFrom(oldest int, filter string) bool {
	keeps := func(part string) bool { return keepsToSequencesFrom(oldest, part) }
	if parts := splitOutsideBrackets(filter, " OR "); len(parts) > 1 {
		return !slices.ContainsFunc(parts, func(part string) bool { return !keeps(part) })
	}
	if parts := splitOutsideBrackets(filter, " AND "); len(parts) > 1 {
		return slices.ContainsFunc(parts, keeps)
	}
	if strings.HasPrefix(filter, "(") && strings.HasSuffix(filter, ")") {
		return keeps(filter[1 : len(filter)-1])
	}
	names := sequenceOf.FindAllStringSubmatch(filter, -1)
	isOld := func(name []string) bool {
		sequence, _ := strconv.Atoi(name[1]) // the pattern takes only digits
		return sequence < oldest
	}
	return namesSegments.MatchString(filter) && len(names) <= mostNamesPruned && !slices.ContainsFunc(names, isOld)
}

func splitOutsideBrackets(text, separator string) []string {
	var parts []string
	depth := 0
	for piece := range strings.SplitSeq(text, separator) {
		if depth == 0 {
			parts = append(parts, piece)
		} else {
			parts[len(parts)-1] += separator + piece
		}
		depth += strings.Count(piece, "(") - strings.Count(piece, ")")
	}
	return parts
}

func firstGroup(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

func TestAQueryOfTheHistoryIsKnownByItsSQL(t *testing.T) {
	const (
		consuming    = 9
		all, valid   = "timeoutMs=5000;skipUpsert=true", "timeoutMs=5000"
		old, recent  = "'t__0__6__20260101T0000Z'", "'t__0__7__20260101T0000Z'"
		count, sum   = `SELECT COUNT(*) FROM "t_REALTIME"`, `SELECT SUM("amount") FROM "t_REALTIME"`
		onlyOld      = "$segmentName IN (" + old + ")"
		onlyRecent   = "$segmentName IN (" + recent + ")"
		recentInPart = "($segmentName = " + recent + " AND $docId < 5)"
	)
	for q, want := range map[query]bool{
		{count, all}: false,
		{`SELECT COUNT(*), MAX("time") FROM "t_REALTIME"`, all}:                false,
		{count + " WHERE " + onlyOld, all}:                                     false,
		{sum + " WHERE " + onlyRecent + " GROUP BY $segmentName LIMIT 1", all}: false,
		{sum + " WHERE (" + recentInPart + " OR " + onlyRecent + ")", valid}:   false,

		{count, valid}:                       true,
		{count + ` WHERE "amount" > 0`, all}: true,
		{sum, all}:                           true,
		{sum + " WHERE " + onlyOld, all}:     true,
		{sum + " WHERE $segmentName NOT IN (" + recent + ")", all}:                               true,
		{sum + " WHERE " + recentInPart + " OR $docId < 5", all}:                                 true,
		{sum + " WHERE $segmentName IN (" + strings.Repeat(recent+", ", 10) + recent + ")", all}: true,
	} {
		if have := q.readsHistory(consuming); have != want {
			t.Errorf("%+v reads the history: want %t, have %t", q, want, have)
		}
	}
}
