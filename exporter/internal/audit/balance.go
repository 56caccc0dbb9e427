package audit

import "github.com/pinot-guard/pinot-guard/shared/pinot"

// A table's balance is its reachable segments less those that its sequences stand for.
// A commit or a new partition leaves it as it is, and a deletion does not.
func balanceOf(reachable int, newest map[int]pinot.Segment) int {
	for _, segment := range newest {
		reachable -= segment.Sequence + 1
	}
	return reachable
}

// A balanceCheck tells from the broker's count of segments whether the history is still up to date.
type balanceCheck struct {
	// ofHistory is the balance by the controller, when the history was read.
	ofHistory int
	// brokerDiffersBy is not 0 where the broker leaves segments out, such as empty ones.
	brokerDiffersBy int
}

func (b *balanceCheck) agrees(ofBroker int) bool { return ofBroker == b.ofHistory+b.brokerDiffersBy }

// compare reports whether a difference between the broker and a fresh history can be trusted, which takes two reads.
// A broker that is late to route a new segment gives the same count as it would after a deletion.
func (b *balanceCheck) compare(ofBroker int) (isTrusted bool) {
	difference := ofBroker - b.ofHistory
	isTrusted = difference == 0 || difference == b.brokerDiffersBy
	b.brokerDiffersBy = difference
	return isTrusted
}
