package facts

import (
	"regexp"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A Segment is a segment of the ideal state, and its metadata.
type Segment struct {
	pinot.Segment
	pinot.SegmentMetadata
}

// A Reach says how far a census of a segment got.
type Reach struct {
	// Unseen counts the replicas that never answered.
	Unseen int
	// LookAlike means that some of its servers share a host, so that their answers cannot be told apart.
	LookAlike bool
}

// A Census is what the replicas of one segment answered. A replica that reads on may have given several answers.
type Census struct {
	Copies  []pinot.Copy
	Samples []pinot.Sample
	Reach
}

var instanceName = regexp.MustCompile(`^Server_(.+)_\d+$`)

// HostOf returns the host in a server's name, or the whole name if it is not of Pinot's usual form.
func HostOf(server string) string { return instanceName.ReplaceAllString(server, "$1") }

// Positions returns the rows that stand for the first so many of a segment: up to 128 at even steps, and the last.
// A row that is lost or gained anywhere moves the last one. The steps are powers of two, so that copies of any size share most.
func Positions(rows int64) []int64 {
	const most = 128
	step := int64(1)
	for (rows-1)/most >= step {
		step *= 2
	}
	var positions []int64
	for i := range int64(most) {
		if i*step < rows-1 {
			positions = append(positions, i*step)
		}
	}
	if rows > 0 {
		positions = append(positions, rows-1)
	}
	return positions
}
