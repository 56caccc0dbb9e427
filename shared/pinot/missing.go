package pinot

import (
	"regexp"
	"slices"
	"strings"
)

// A Replica is one server's copy of a segment.
type Replica struct{ Segment, Server string }

// A MissingError is the failure of a query whose only fault is that some servers lack segments which the external view gives them.
type MissingError struct {
	// Replicas are those of the segments that the query asked about.
	Replicas []Replica
	cause    error
}

func (e *MissingError) Error() string { return e.cause.Error() }

const codeSegmentMissing = 235

var missingMessage = regexp.MustCompile(`\d+ segments \[(.*)\] missing on server: (\S+)\s*$`)

// missingAmong returns the replicas of some segments that the reply says are missing. onlyFault is false if anything else is amiss, or nothing.
func (q queryReply) missingAmong(segments []string) (missing []Replica, onlyFault bool) {
	for _, exception := range q.Exceptions {
		parts := missingMessage.FindStringSubmatch(exception.Message)
		if exception.Code != codeSegmentMissing || parts == nil {
			return nil, false
		}
		for segment := range strings.SplitSeq(parts[1], ", ") {
			if slices.Contains(segments, segment) {
				missing = append(missing, Replica{Segment: segment, Server: parts[2]})
			}
		}
	}
	return missing, len(q.Exceptions) > 0 && q.Responded == q.Queried
}
